"""Looks for what is wrong with the card, the mixer and the microphones. It listens for a moment, and plays nothing."""

import os
import re
import resource
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from edgebss.audio import mixer
from edgebss.audio.device import PortAudio, same_letters
from edgebss.audio.drift import least_delay
from edgebss.audio.files import SoundReader
from edgebss.config.schema import Config
from edgebss.config.service import HAT_NAME, DeviceCapture, FileCapture, MqttOutput, device_output, state_directory
from edgebss.daemon.control_socket import NotRunning, ask
from edgebss.daemon.fitting import Fitting
from edgebss.daemon.realtime import AUDIO_PRIORITY
from edgebss.dsp.arrays import Floats
from edgebss.errors import EdgebssError

BOOT_FILE = Path("/boot/firmware/config.txt")
SOUND_DEVICES = Path("/dev/snd")
LISTEN_S, SETTLE_S = 1.5, 0.3
SILENT_DBFS, LOPSIDED_DB = -100.0, 15.0
ECHO_MS, TARGET_MS = 30.0, 10.0

HAT_VERSIONS = {"ALC Function": "v1 (WM8960)", "AGC Switch": "v2 (TLV320AIC3104)"}
AUTOMATIC_GAINS = ("ALC Function", "Noise Gate Switch", "AGC Switch", "Auto Gain Control")
LOUD_ABOVE = {"Headphone Playback Volume": 121, "HP Playback Volume": 0}  # 0 dB on the v1 and on the v2.
CAPTURE_GAINS = ("Capture Volume", "PGA Capture Volume")

RESEAT = "check the capture switches in alsamixer, then seat the card again with the power off"
LOWER_GAIN = "lower the capture gain in /etc/edgebss/mixer.conf or alsamixer, then calibrate again"
UNMIX = "name the card itself in `capture.name`, not a plugin that mixes it to mono"


class Finding(NamedTuple):
    level: Literal["ok", "note", "FAULT"]
    subject: str
    text: str
    cure: str | None = None


def examine(config: Config, sockets: list[Path]) -> Iterator[Finding]:
    status = None
    try:
        status = ask(sockets, "status")["status"]
    except NotRunning:
        pass
    except EdgebssError as error:
        yield Finding("FAULT", "service", str(error))
    yield from examine_cards(config)
    yield from _permissions(config, status)
    try:
        if status:
            yield from _service(status)  # It holds the card, so its own measurements are used.
        else:
            yield from _listen(config)
    except EdgebssError as error:
        yield Finding("FAULT", "device", str(error), "take a name from `edgebss devices`; stop what else uses the card")
    if (output := device_output(config.outputs)) and re.search(r"blue(alsa|z|tooth)|a2dp", output.name, re.IGNORECASE):
        yield Finding("FAULT", "output", "Bluetooth adds 100 ms or more, heard as an echo", "use wired earphones")


def examine_cards(config: Config) -> Iterator[Finding]:
    names = [config.capture.name] if isinstance(config.capture, DeviceCapture) else []
    names += [output.name] if (output := device_output(config.outputs)) else []
    for name in dict.fromkeys(names):
        if card := mixer.find_card(name):
            controls = mixer.read_controls(card)
            is_hat = HAT_NAME in same_letters(card.name)
            versions = [
                f", a ReSpeaker 2-Mics HAT {text}" for key, text in HAT_VERSIONS.items() if is_hat and key in controls
            ]
            yield Finding("ok", "card", card.name + "".join(versions))
            yield from judge_mixer(card, controls)
        elif HAT_NAME in same_letters(name):
            yield _missing_hat()


def _missing_hat() -> Finding:
    boot = BOOT_FILE.read_text(errors="replace") if BOOT_FILE.exists() else ""
    if overlay := re.search(r"^dtoverlay=(\S*(?:respeaker|seeed)\S*)", boot, re.MULTILINE):
        cure = (
            "reboot. If it stays away, the HAT is loose or of the other version: run firmware_scripts/install.sh again"
        )
        return Finding("FAULT", "card", f"the overlay {overlay[1]} is enabled, but the HAT's card is absent", cure)
    cure = "run firmware_scripts/install.sh and reboot, or name another card in `capture.name`"
    return Finding("FAULT", "card", "the HAT's card is absent, and no overlay for it is enabled", cure)


def judge_mixer(card: mixer.Card, controls: dict[str, str]) -> Iterator[Finding]:
    def setting(name: str, value: object) -> str:
        return f"amixer -c {card.id} cset name='{name}' {value}"

    faults = []
    for name, text in controls.items():
        values = text.lower().split(",")
        if name in AUTOMATIC_GAINS and set(values) != {"off"}:
            faults.append((f"{name} is {text}, so the gain moves by itself", setting(name, 0)))
        elif name in LOUD_ABOVE and max(map(int, values)) > LOUD_ABOVE[name]:
            faults.append(
                (f"{name} is above 0 dB, which can harm hearing", setting(name, max(0, LOUD_ABOVE[name] - 20)))
            )
        elif name in CAPTURE_GAINS and len(set(values)) > 1:
            faults.append((f"{name} differs between the microphones: {text}", setting(name, min(map(int, values)))))
        elif name.endswith("Capture Switch") and "off" in values and HAT_NAME in same_letters(card.name):
            faults.append((f"{name} is {text}", setting(name, "on")))
        elif name.endswith("Bypass Switch") and re.search("Output|HP Mixer", name) and "on" in values:
            faults.append((f"{name} is on, so the microphone bypasses the limiter", setting(name, "off")))
    yield from (Finding("FAULT", "mixer", text, cure) for text, cure in faults)
    if not controls:
        yield Finding("note", "mixer", f"{card.name} shows no controls", "if it has any, install alsa-utils")
    elif not faults:
        yield Finding("ok", "mixer", "no automatic gain, and nothing set too loud")


def _permissions(config: Config, status: dict[str, Any] | None) -> Iterator[Finding]:
    if not status and any(not os.access(path, os.R_OK | os.W_OK) for path in SOUND_DEVICES.glob("pcm*")):
        cure = "sudo adduser $USER audio, then log in again"
        yield Finding("FAULT", "permissions", "this user may not open the sound cards", cure)
    may = os.geteuid() == 0 or not 0 <= resource.getrlimit(resource.RLIMIT_RTPRIO)[0] < AUDIO_PRIORITY
    is_realtime = status["realtime"] or status["state"] != "running" if status else may
    if isinstance(config.capture, DeviceCapture) and not is_realtime:
        cure = "run it as the service, or allow `rtprio 80` in /etc/security/limits.conf"
        yield Finding("note", "permissions", "without real-time priority, other work causes dropouts", cure)
    for output in config.outputs:
        secret = Path(output.password_file) if isinstance(output, MqttOutput) and output.password_file else None
        if secret and os.access(secret, os.F_OK) and secret.stat().st_mode & 0o007:
            yield Finding("FAULT", "permissions", "every user can read the MQTT password", f"chmod o= {secret}")


def judge_microphones(samples: Floats) -> Iterator[Finding]:
    """`samples` is (sample, microphone)."""
    sound = np.nan_to_num(samples.astype(float), posinf=0, neginf=0)
    clipped = (np.abs(sound) >= 0.99).mean(axis=0)
    sound -= sound.mean(axis=0)
    levels = 10 * np.log10(np.mean(sound**2, axis=0) + 1e-14)
    faults = [
        Finding("FAULT", "microphones", f"channel {index} is dead, at {level:.0f} dBFS", RESEAT)
        for index, level in enumerate(levels)
        if level < max(SILENT_DBFS, levels.max() - LOPSIDED_DB)
    ]
    if not faults and len(levels) == 2 and np.corrcoef(sound.T)[0, 1] ** 2 > 1 - 1e-6:
        faults.append(Finding("FAULT", "microphones", "the two channels are duplicates", UNMIX))
    faults += [
        Finding("FAULT", "microphones", f"channel {index} is clipped in {share:.1%} of its samples", LOWER_GAIN)
        for index, share in enumerate(clipped)
        if share > 1e-3
    ]
    yield from faults or [Finding("ok", "microphones", " and ".join(f"{level:.0f}" for level in levels) + " dBFS")]
    if len(levels) == 1:
        yield Finding("note", "microphones", "with one microphone, voices cannot be told apart by direction")


def judge_delay(delay_ms: float) -> Finding:
    text = f"{delay_ms:.1f} ms from microphone to ear, without the converters"
    if delay_ms > ECHO_MS:
        return Finding(
            "FAULT", "delay", text, "use wired earphones on the card itself, not Bluetooth or a sound server"
        )
    if delay_ms > TARGET_MS:
        return Finding(
            "note", "delay", text, "for less, play on the capture's own card and lower capture.buffer_blocks"
        )
    return Finding("ok", "delay", text)


def _listen(config: Config) -> Iterator[Finding]:
    capture = config.capture
    if isinstance(capture, FileCapture):
        with SoundReader(Path(capture.path), config.array.channels) as reader:
            if len(samples := reader.read(30 * reader.rate)):
                yield from judge_microphones(samples)
    if not isinstance(capture, DeviceCapture):
        return
    with PortAudio() as audio:
        route = audio.route(capture, config.outputs, config.array.channels)
        timing = config.analysis.timing(route.rate_hz)
        blocks: list[Floats] = []
        enough = threading.Event()

        def keep(captured: Floats, _flagged: bool) -> None:
            blocks.append(captured)
            if len(blocks) * route.block >= LISTEN_S * route.rate_hz:
                enough.set()

        stream = audio.open(route, keep)
        if not enough.wait(LISTEN_S + 5):
            audio.abandon()
            yield Finding("FAULT", "device", f"{capture.name} opens, but gives no sound", "check its overlay or cable")
            return
        stream.close()
        yield Finding("ok", "device", f"{capture.name} captures at {route.rate_hz} Hz")
        yield from judge_microphones(
            np.concatenate(blocks)[round(SETTLE_S * route.rate_hz) :, : len(route.microphones)]
        )
        if not (output := device_output(config.outputs)):
            return
        buffers_s = stream.round_trip_s
        if not route.playback:
            second_card = audio.playback_route(output.name, route.rate_hz, capture.buffer_blocks)
            buffers_s = least_delay(timing) / timing.rate + audio.open(second_card, keep, start=False).output_latency_s
        yield judge_delay(1e3 * (buffers_s + timing.delay / timing.rate))
    yield _judge_calibration(Fitting(config, timing, state_directory(config.service)).design.cap_reason)


def _judge_calibration(cap_reason: str | None) -> Finding:
    return Finding("note", "calibration", cap_reason) if cap_reason else Finding("ok", "calibration", "holds")


def _service(status: dict[str, Any]) -> Iterator[Finding]:
    if status["state"] != "running":
        cure = "plug it in, or take a name from `edgebss devices`; the sound then starts by itself"
        yield Finding("FAULT", "service", "; ".join(status["problems"]) or status["state"], cure)
        return
    yield Finding("ok", "service", f"listening to {status['device']} at {status['rate_hz']} Hz")
    for output in status["outputs"]:
        if output["problem"]:
            yield Finding("FAULT", "output", output["problem"], "remove that cause; the output comes back by itself")
    health, levels = status["microphones"], status["levels_dbfs"]
    if health != "ok":
        is_copy = health == "identical"
        text = "the two channels are duplicates" if is_copy else f"channel {health}"
        yield Finding("FAULT", "microphones", text, UNMIX if is_copy else RESEAT)
    elif status["muted"]:
        yield Finding("note", "microphones", "the sound is muted", "edgebss ctl unmute")
    elif max(levels["raw"]) < SILENT_DBFS:
        yield Finding("FAULT", "microphones", "both channels are dead", RESEAT)
    elif max(levels["raw_peak"]) > -1.5:
        yield Finding("FAULT", "microphones", "the input is clipped", LOWER_GAIN)
    else:
        yield Finding("ok", "microphones", " and ".join(f"{level:.0f}" for level in levels["raw"]) + " dBFS")
    if status["dropouts"] > 1 + status["sound_s"] / 600:
        text = f"{status['dropouts']} dropouts in {status['sound_s']:.0f} s"
        yield Finding("note", "service", text, "run `edgebss bench`, or raise capture.buffer_blocks")
    if status["delay_ms"]:
        yield judge_delay(status["delay_ms"])
        yield _judge_calibration(status["hearing"]["capped"])
