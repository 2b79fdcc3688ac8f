"""Sound devices through PortAudio, found by name and opened with pinned buffers."""

import contextlib
import ctypes
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

from edgebss.audio.blocks import Callback, in_blocks
from edgebss.audio.channels import choose_channels
from edgebss.config.service import DeviceCapture, Output, device_output
from edgebss.errors import InputError
from edgebss.live.timing import Timing

PREFERRED_RATE_HZ = 48_000  # Converters delay a fixed number of samples, so a high rate is the quicker one.
CARD_BUFFER_BLOCKS = 3
CARD_NUMBER = re.compile(r" \((?:plug)?hw:(\d+),\d+\)$")

Direction = Literal["capture", "playback"]


class DeviceUnavailable(InputError):
    """A device is absent or busy, which may pass."""


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    host: str
    inputs: int
    outputs: int
    rate_hz: int
    input_latency_s: float = 0.0
    output_latency_s: float = 0.0

    @property
    def card(self) -> int | None:
        """The ALSA card's number, which can change from one boot to the next."""
        found = CARD_NUMBER.search(self.name)
        return int(found[1]) if found else None

    @property
    def lasting_name(self) -> str:
        return CARD_NUMBER.sub("", self.name)

    def shares_clock_with(self, other: "Device") -> bool:
        same_card = self.card is not None and self.card == other.card
        return self == other or same_card or self.host == other.host == "JACK"


@dataclass(frozen=True)
class Route:
    """What one stream opens. `microphones` are the capture's channels that are used."""

    capture: Device | None
    playback: Device | None
    rate_hz: int
    buffer_blocks: int | None
    microphones: tuple[int, ...] = ()

    @property
    def block(self) -> int:
        return Timing(self.rate_hz).block

    @property
    def on_jack(self) -> bool:
        return any(device and device.host == "JACK" for device in (self.capture, self.playback))


def same_letters(name: str) -> str:
    """Makes `seeed2micvoicec` a part of `seeed-2mic-voicecard`."""
    return re.sub(r"[\W_]", "", CARD_NUMBER.sub("", name).casefold())


def find_device(devices: list[Device], name: str, direction: Direction) -> Device:
    """The one device of that name. Only sound cards match by a part: `default` must never become `sysdefault`."""
    usable = [device for device in devices if (device.inputs if direction == "capture" else device.outputs)]
    letters = same_letters(name)
    cards = [device for device in usable if device.card is not None and letters]
    found = (
        [device for device in usable if device.name.casefold() == name.casefold()]
        or [device for device in cards if letters == same_letters(device.name)]
        or [device for device in cards if letters in same_letters(device.name) and not name.isdecimal()]
    )
    if len(found) == 1:
        return found[0]
    if found:
        raise DeviceUnavailable(f"{name!r} fits {' and '.join(repr(d.name) for d in found)}; give more of the name")
    others = ", ".join(repr(device.lasting_name) for device in usable) or "none"
    raise DeviceUnavailable(f"{direction} device {name!r} is absent, or busy in another program (free: {others})")


class _DeviceInfo(ctypes.Structure):
    """The start of PortAudio's PaDeviceInfo."""

    _fields_ = (
        ("version", ctypes.c_int),
        ("name", ctypes.c_char_p),
        ("host", ctypes.c_int),
        ("inputs", ctypes.c_int),
        ("outputs", ctypes.c_int),
        ("low_input_latency_s", ctypes.c_double),
        ("low_output_latency_s", ctypes.c_double),
    )


@contextlib.contextmanager
def _hushed() -> Iterator[None]:
    """ALSA and JACK print dozens of lines about everything that PortAudio probes."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


class Stream:
    """Its latencies are those of the buffers that PortAudio negotiated, without the converters."""

    def __init__(self, stream: Any, route: Route) -> None:
        self._stream = stream
        block_s = route.block / route.rate_hz
        if route.on_jack:  # There the stream's own figures leave the period out, and can wrap around.
            self.input_latency_s = max(block_s, route.capture.input_latency_s) if route.capture else 0.0
            self.output_latency_s = max(block_s, route.playback.output_latency_s) if route.playback else 0.0
            self.round_trip_s = self.input_latency_s + self.output_latency_s
        else:  # ALSA starts both sides together, so a sample waits for one playback buffer.
            self.input_latency_s, self.output_latency_s = stream.get_input_latency(), stream.get_output_latency()
            self.round_trip_s = block_s + self.output_latency_s

    def start(self) -> None:
        try:
            self._stream.start_stream()
        except OSError as error:
            raise DeviceUnavailable(f"the device does not start: {error}") from None

    def close(self) -> None:
        """May hang if the device was lost, so the daemon ends the whole process instead."""
        self._stream.close()


class PortAudio:
    """The devices as they are now. PortAudio never looks again, so close this and make another to find new ones."""

    def __init__(self) -> None:
        try:
            import pyaudio
        except ImportError:
            raise InputError(
                "sound devices need PyAudio: install portaudio19-dev, then this package with its `device` extra"
            ) from None
        self._pyaudio = pyaudio
        self._library = ctypes.CDLL(pyaudio.pa.__file__)  # Through it, PortAudio's and ALSA's own functions.
        self._abandoned = False
        try:
            with _hushed():
                self._host = pyaudio.PyAudio()
        except OSError as error:
            raise DeviceUnavailable(f"PortAudio does not start: {error}") from None
        self.devices = [self._describe(index) for index in range(self._host.get_device_count())]

    def route(
        self, capture: DeviceCapture, outputs: tuple[Output, ...] = (), channels: tuple[int, ...] | None = None
    ) -> Route:
        """The capture, with the device output if that runs on its clock."""
        source = find_device(self.devices, capture.name, "capture")
        # ALSA's plugins claim any number of channels, so there the count says nothing.
        available = source.inputs if source.inputs < 32 else max(2, max(channels or (0,)) + 1)
        microphones = tuple(choose_channels(available, channels, f"the device {source.lasting_name!r}"))
        playback = None
        if output := device_output(outputs):
            with contextlib.suppress(DeviceUnavailable):
                sink = find_device(self.devices, output.name, "playback")
                playback = sink if sink.shares_clock_with(source) else None
        rates = [capture.rate_hz] if capture.rate_hz else [PREFERRED_RATE_HZ, source.rate_hz]
        routes = [Route(source, playback, rate, capture.buffer_blocks, microphones) for rate in rates]
        return self._first_supported(routes, source)

    def playback_route(self, name: str, rate_hz: int, buffer_blocks: int | None) -> Route:
        """An output alone, at `rate_hz` if it can."""
        sink = find_device(self.devices, name, "playback")
        rates = (rate_hz, PREFERRED_RATE_HZ, sink.rate_hz)
        return self._first_supported([Route(None, sink, rate, buffer_blocks) for rate in rates], sink)

    def open(self, route: Route, callback: Callback, *, start: bool = True) -> Stream:
        """Calls `callback` on PortAudio's thread, once a block."""
        devices = [device for device in (route.capture, route.playback) if device]
        for device in devices:
            if blocks := route.buffer_blocks or (CARD_BUFFER_BLOCKS if device.card is not None else None):
                self._pin_buffers(device, ((blocks - 1) * route.block + 0.5) / route.rate_hz)
        try:
            with _hushed():
                opened = self._host.open(
                    rate=route.rate_hz,
                    channels=self._channels(route),
                    format=self._pyaudio.paFloat32,
                    input=route.capture is not None,
                    output=route.playback is not None,
                    input_device_index=route.capture and route.capture.index,
                    output_device_index=route.playback and route.playback.index,
                    # Asked for a size on JACK, PortAudio holds a whole block back, even where the period is the same.
                    frames_per_buffer=0 if route.on_jack else route.block,
                    stream_callback=in_blocks(callback, route.block, self._channels(route), route.microphones),
                    start=False,
                )
        except OSError as error:
            names = {device.lasting_name for device in devices}
            raise DeviceUnavailable(f"cannot open {' and '.join(map(repr, names))}: {error}") from None
        with contextlib.suppress(AttributeError):  # Probing loaded every ALSA plugin, some with a whole ffmpeg.
            self._library.snd_config_update_free_global()
        stream = Stream(opened, route)
        if start:
            stream.start()
        return stream

    def abandon(self) -> None:
        """Makes `close` do nothing, since closing a stream that has stalled can hang."""
        self._abandoned = True

    def close(self) -> None:
        if not self._abandoned:
            with _hushed():
                self._host.terminate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _describe(self, index: int) -> Device:
        info = self._host.get_device_info_by_index(index)
        host = self._host.get_host_api_info_by_index(info["hostApi"])["name"].split()[0]
        inputs, outputs = info["maxInputChannels"], info["maxOutputChannels"]
        latencies_s = info["defaultLowInputLatency"], info["defaultLowOutputLatency"]
        return Device(index, str(info["name"]), host, inputs, outputs, round(info["defaultSampleRate"]), *latencies_s)

    @staticmethod
    def _channels(route: Route) -> int:
        """PyAudio takes one count for both directions."""
        return max(max(route.microphones, default=0) + 1, min(2, route.playback.outputs) if route.playback else 1)

    def _first_supported(self, routes: list[Route], device: Device) -> Route:
        for route in routes:
            sides: dict[str, int] = {}
            for side, used in (("input", route.capture), ("output", route.playback)):
                if used:
                    sides[f"{side}_device"] = used.index
                    sides[f"{side}_channels"] = self._channels(route)
                    sides[f"{side}_format"] = self._pyaudio.paFloat32
            try:
                with _hushed():
                    self._host.is_format_supported(route.rate_hz, **sides)
                return route
            except ValueError as error:
                reason, code = error.args[0], error.args[-1]
            if code == self._pyaudio.paInvalidChannelCount and route.capture and route.playback:
                # The two sides differ in their channels, so the output gets a stream of its own.
                alone = [Route(r.capture, None, r.rate_hz, r.buffer_blocks, r.microphones) for r in routes]
                return self._first_supported(alone, device)
        raise DeviceUnavailable(
            f"{device.lasting_name!r} cannot run at {routes[0].rate_hz} Hz: {reason} (its own rate is {device.rate_hz})"
        )

    def _pin_buffers(self, device: Device, latency_s: float) -> None:
        """PyAudio always asks for the device's default latency, about 8 ms each way, so that default is replaced."""
        self._library.Pa_GetDeviceInfo.restype = ctypes.POINTER(_DeviceInfo)
        info = self._library.Pa_GetDeviceInfo(device.index).contents
        info.low_input_latency_s = info.low_output_latency_s = latency_s
