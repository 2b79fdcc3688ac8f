"""The sounds and rooms that the classic stages are fitted on."""

import argparse
import pickle
from pathlib import Path

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from edgebss.live.timing import Timing
from training.simulation.rooms import RATE, Room, make_room
from training.simulation.sounds import Sounds, load_clips

ROOMS = 700
TIMING = Timing(RATE, hop_ms=8)  # The stages update every 8 ms at either hop.


def parse_arguments(description: str, scenes: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="holds speech/ and noise/, at 16 kHz")
    parser.add_argument("--scenes", type=int, default=scenes, help="how many scenes of 8 s to fit on")
    parser.add_argument("--cache", type=Path, default=Path("build/classic/material.pickle"))
    return parser.parse_args()


def load_material(corpus: Path, cache: Path, rng: np.random.Generator) -> tuple[Sounds, list[Room]]:
    if not cache.exists():
        cache.parent.mkdir(parents=True, exist_ok=True)
        rooms = [make_room(np.random.default_rng(seed)) for seed in range(ROOMS)]
        cache.write_bytes(pickle.dumps((load_clips(corpus / "speech"), load_clips(corpus / "noise"), rooms)))
    voices, noises, rooms = pickle.loads(cache.read_bytes())
    return Sounds(voices, noises, rng), rooms


def spectra_of(samples: np.ndarray, later: int = 0, chosen: slice = slice(None)) -> np.ndarray:
    """(..., frame, bin) as the live analysis sees them, or as it would `later` samples on."""
    padding = [(0, 0)] * (samples.ndim - 1) + [(TIMING.frame - TIMING.hop - later, later)]
    frames = sliding_window_view(np.pad(samples, padding), TIMING.frame, axis=-1)[..., :: TIMING.hop, :]
    return scipy.fft.rfft(frames[..., chosen, :] * TIMING.analysis_window())
