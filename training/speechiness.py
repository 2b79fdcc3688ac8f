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


def examples(corpus: Path, count: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    rng = np.random.default_rng(0)
    files = [sorted((corpus / kind).iterdir()) for kind in ("noise", "speech")]

    def excerpt(is_speech: bool, length: int) -> NDArray[np.float64]:
        with soundfile.SoundFile(rng.choice(files[is_speech])) as file:
            file.seek(rng.integers(max(file.frames - length, 1)))
            sound = np.resize(file.read(length, always_2d=True)[:, 0], length)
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
    sets = {"fitted": examples(args.corpus, 1200)} | ({"checked": examples(args.check, 400)} if args.check else {})
    weights = fit(*sets["fitted"])
    print(f"WEIGHTS = {tuple(weights.round(2).tolist())}")
    for name, (rows, labels) in sets.items():
        right = (rows @ weights > 0) == labels
        print(f"{name}: {right[labels].mean():.1%} of speech and {right[~labels].mean():.1%} of the rest are right")


if __name__ == "__main__":
    main()
