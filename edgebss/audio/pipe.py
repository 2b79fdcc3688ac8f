"""Sound on standard input and standard output."""

import io
import os
import select
import struct
from collections.abc import Iterator

import numpy as np

from edgebss.audio import pcm
from edgebss.audio.channels import choose_channels
from edgebss.audio.resampling import Resampler
from edgebss.config.service import StdinCapture, StdoutOutput
from edgebss.dsp.arrays import Floats
from edgebss.errors import InputError

MAX_HEADER_BYTES = 1 << 20
WAV_EXTENSIBLE = 0xFFFE
WAV_FORMATS = {(1, 8): "u8", (1, 16): "s16", (1, 24): "s24", (1, 32): "s32", (3, 32): "f32", (3, 64): "f64"}
CONTAINERS = (b"fLaC", b"OggS", b"FORM", b"caff", b"RIFX", b"riff", b".snd", b"ID3\x03", b"ID3\x04")
METADATA = (b"LIST", b"id3 ", b"ID3 ", b"cue ", b"bext", b"iXML", b"smpl", b"JUNK", b"_PMX")


class PipeReader:
    """Raw samples, or a WAV stream. A pipe's header cannot know the length, so the sound runs until the pipe ends."""

    def __init__(self, pipe: io.BufferedReader, settings: StdinCapture, chosen: tuple[int, ...] | None) -> None:
        self._pipe = pipe
        self.rate, self._channels, self._format = settings.rate_hz, settings.channels, str(settings.format)
        self._declared_bytes: int | None = None
        self._pending = pipe.read(4)
        if self._pending in CONTAINERS:
            raise InputError("standard input takes WAV or raw samples; decode this first: ffmpeg -i FILE -f wav -")
        if self._pending in (b"RIFF", b"RF64"):
            self._pending = b""
            self._read_header()
        self._chosen = choose_channels(self._channels, chosen, "standard input")

    def chunks(self) -> Iterator[Floats]:
        """(sample, microphone), as soon as they arrive."""
        frame_bytes = self._channels * pcm.SAMPLE_BYTES[self._format]
        for data in self._sample_bytes():
            data = self._pending + data
            whole = len(data) - len(data) % frame_bytes
            self._pending = data[whole:]
            yield pcm.decode(data[:whole], self._format, self._channels)[:, self._chosen]

    def _sample_bytes(self) -> Iterator[bytes]:
        yield b""
        left = self._declared_bytes or 0
        while left and (data := self._pipe.read1(min(left, 65536))):
            left -= len(data)
            yield data
        if self._declared_bytes:
            # If the length was true after all, what follows is a pad byte or a tag, which must not be played.
            padding = self._declared_bytes % 2
            following = self._pipe.read(padding + 4)
            if following[padding:] in (b"", *METADATA) or following[padding:].startswith((b"TAG", b"ID3")):
                return
            yield following
        while data := self._pipe.read1(65536):
            yield data

    def _read_header(self) -> None:
        self._pipe.read(8)
        layout, header_bytes = b"", 0
        while True:
            start = self._pipe.read(8)
            name, size = struct.unpack("<4sI", start.ljust(8, b"\0"))
            if name == b"data" and len(layout) >= 16:
                break
            header_bytes += 8 + size
            if len(start) < 8 or header_bytes > MAX_HEADER_BYTES:
                raise InputError("standard input starts like a WAV file, but its header is damaged or cut short")
            body = self._pipe.read(size + size % 2)
            layout = body if name == b"fmt " else layout
        kind, self._channels, self.rate, _, _, bits = struct.unpack_from("<HHIIHH", layout)
        if kind == WAV_EXTENSIBLE:
            kind = int.from_bytes(layout[24:26], "little")
        if (kind, bits) not in WAV_FORMATS:
            raise InputError(f"standard input is a compressed WAV (format {kind}); convert it to PCM first")
        self._format, self._declared_bytes = WAV_FORMATS[kind, bits], size


class PipeWriter:
    """Raw samples to a descriptor, without a buffer. Waits while the reader is slow."""

    def __init__(self, descriptor: int, settings: StdoutOutput, rate_hz: int, channels: int) -> None:
        self._descriptor, self._format, self._channels = descriptor, settings.format, channels
        self._resample = Resampler(rate_hz, settings.rate_hz or rate_hz, channels)

    def write(self, samples: Floats, *, last: bool = False) -> None:
        data = memoryview(pcm.encode(self._resample(samples, last=last), self._format))
        while data:
            select.select([], [self._descriptor], [])  # Some readers hand over a pipe that does not block.
            data = data[os.write(self._descriptor, data) :]

    def finish(self) -> None:
        self.write(np.zeros((0, self._channels), np.float32), last=True)
