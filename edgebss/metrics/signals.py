"""Reads the files to compare as mono signals of one rate and length."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from edgebss.audio.files import SoundReader, find_inputs
from edgebss.dsp.arrays import Floats
from edgebss.errors import InputError

MAX_SIGNALS = 8
RATES = range(4_000, 384_001)
LENGTH_SLACK_S = 0.1  # Codecs pad the end.


class Signal(NamedTuple):
    name: str
    samples: Floats
    rate: int


def read_file(path: Path, channel: int | None) -> list[Signal]:
    """One signal a channel, or just `channel`. Channels that are all alike are one signal."""
    with SoundReader(path, (0,)) as reader:
        every_channel = tuple(range(reader.available))
    with SoundReader(path, every_channel) as reader:
        if reader.rate not in RATES:
            raise InputError(f"{path} has {reader.rate} samples a second; {RATES[0]} to {RATES[-1]} can be scored")
        samples, rate = reader.read_all(), reader.rate
    if not len(samples):
        raise InputError(f"{path} is empty")
    if not np.isfinite(samples).all():
        raise InputError(f"{path} holds samples that are not finite numbers")
    if (samples == samples[:, :1]).all():
        return [Signal(str(path), np.ascontiguousarray(samples[:, 0]), rate)]
    if channel is not None and not 0 <= channel < samples.shape[1]:
        raise InputError(f"--channel is {channel}, but {path} has only channels 0 to {samples.shape[1] - 1}")
    chosen = range(samples.shape[1]) if channel is None else [channel]
    return [Signal(f"{path}:{index}", np.ascontiguousarray(samples[:, index]), rate) for index in chosen]


def read_signals(paths: Sequence[Path], channel: int | None, role: str) -> list[Signal]:
    signals: list[Signal] = []
    for path in find_inputs(paths):
        signals += read_file(path, channel)
        if len(signals) > MAX_SIGNALS:
            raise InputError(f"there are more than {MAX_SIGNALS} {role}; score one recording's sources at a time")
    return signals


def align(signals: Sequence[Signal]) -> list[Floats]:
    """All at the first one's rate, and cut to the shortest."""
    first = signals[0]
    for signal in signals:
        seconds, expected = len(signal.samples) / signal.rate, len(first.samples) / first.rate
        if abs(seconds - expected) > LENGTH_SLACK_S:
            raise InputError(
                f"{signal.name} lasts {seconds:.2f} s and {first.name} {expected:.2f} s; they must be equally long"
            )
    sounds = [s.samples if s.rate == first.rate else soxr.resample(s.samples, s.rate, first.rate) for s in signals]
    length = min(map(len, sounds))
    return [sound[:length] for sound in sounds]
