"""Our network for two talkers on one microphone. training/talkers makes it."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from edgebss.batch.hann_stft import HannStft
from edgebss.dsp.arrays import Floats

MODEL = Path(__file__).parents[1] / "models" / "talkers.onnx"
STFT = HannStft(768, 256)
FRAME_MULTIPLE = 4


@functools.cache
def _session() -> Any:
    from edgebss.dsp.onnx import open_session

    return open_session(MODEL)


def talker_masks(power: Floats) -> Floats:
    """From power (frame, bin) under STFT to masks (2, frame, bin). What the two leave is not speech."""
    padded = np.pad(power, ((0, -len(power) % FRAME_MULTIPLE), (0, 0)))
    return _session().run(None, {"power": padded})[0][:, : len(power)]


def split_talkers(sound: Floats) -> Floats:
    """Two talkers, (2, sample), in no set order. Where there is only one, the other is near silence."""
    spectra = STFT(sound)
    return STFT.inverse(talker_masks(np.abs(spectra) ** 2) * spectra, len(sound))


def split_talkers_carefully(sound: Floats) -> Floats:
    return split_talkers(sound)
