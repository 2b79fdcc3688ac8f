"""Fits the weights of edgebss/batch/speechiness.py, and prints them.

    python -m training.speechiness CORPUS [--check OTHER_CORPUS]

A corpus has speech/ and noise/ at 16 kHz. Excerpts get a synthetic room, and the leakage of an imperfect separation.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.signal import fftconvolve

from edgebss.batch.method import RATE
from edgebss.batch.speechiness import Frames, features

RIDGE = 0.03


def melody(rng: np.random.Generator, length: int) -> NDArray[np.float64]:
    """A solo instrument, plucked or held, which the corpus lacks."""
    sound, time_s = np.zeros(length + RATE), np.arange(RATE) / RATE
    envelope = np.exp(-rng.uniform(1, 12) * time_s) * np.minimum(time_s / 10 ** rng.uniform(-3, -1), 1)
    lowest_hz, tilt, click = 2 ** rng.uniform(5.7, 8.7), rng.uniform(0.6, 2), rng.uniform(0, 1)
    wave = np.fft.irfft(np.append(0, np.arange(1.0, 14) ** -tilt), 1024) * 512
    vibrato = rng.choice([0, 0, 0.01]) * np.sin(2 * np.pi * 5.5 * time_s)
    for at in np.cumsum(rng.integers(1, 3, 60) * rng.integers(RATE // 8, RATE // 2)):
        if at < length:
            cycles = np.cumsum(lowest_hz * 2 ** (rng.integers(12) / 12) * (1 + vibrato)) / RATE
            sound[at : at + RATE] += wave[(cycles % 1 * 1024).astype(int)] * envelope
            sound[at : at + 200] += click * rng.standard_normal(200)
    return sound[:length]


def examples(corpus: Path, count: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    rng = np.random.default_rng(0)
    sounds = [
        [soundfile.read(path, seconds * RATE, always_2d=True)[0][:, 0] for path in sorted((corpus / kind).iterdir())]
        for kind, seconds in (("noise", 60), ("speech", 10))
    ]

    def excerpt(is_speech: bool, length: int) -> NDArray[np.float64]:
        whole = sounds[is_speech][rng.integers(len(sounds[is_speech]))]
        sound = np.resize(whole[rng.integers(max(len(whole) - length, 1)) :], length)
        if not is_speech and rng.random() < 0.3:
            sound = melody(rng, length)
        decay = 10 ** (-3 * np.arange(RATE // 2) / (RATE * rng.uniform(0.1, 0.6)))
        room = rng.standard_normal(len(decay)) * decay
        room *= 10 ** rng.uniform(-1.2, 0.1) / np.linalg.norm(room)
        room[0] = 1
        sound = fftconvolve(sound, room)[:length]
        return sound / (sound.std() + 1e-9)

    labels = np.arange(count) % 2 == 1
    rows = []
    for is_speech in labels.tolist():
        length = int(rng.uniform(3, 8) * RATE)
        sound = excerpt(is_speech, length) + excerpt(not is_speech, length) * 10 ** rng.uniform(-2, -0.5)
        rows.append(features(Frames(sound.astype(np.float32))))
    return np.array(rows, np.float64), labels


def fit(rows: NDArray[np.float64], labels: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Ridge logistic regression, by Newton's method."""
    weights = np.zeros(rows.shape[1])
    for _ in range(30):
        chances = 1 / (1 + np.exp(-rows @ weights))
        curvature = (rows.T * (chances * (1 - chances))) @ rows + RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, rows.T @ (labels - chances) - RIDGE * weights)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--check", type=Path, help="a corpus to measure on")
    args = parser.parse_args()
    sets = {"fitted": examples(args.corpus, 1600)} | ({"checked": examples(args.check, 400)} if args.check else {})
    weights = fit(*sets["fitted"])
    print(f"WEIGHTS = {tuple(weights.round(2).tolist())}")
    for name, (rows, labels) in sets.items():
        right = (rows @ weights > 0) == labels
        print(f"{name}: {right[labels].mean():.1%} of speech and {right[~labels].mean():.1%} of the rest are right")


if __name__ == "__main__":
    main()
