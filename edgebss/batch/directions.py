"""Where the sound in a piece comes from.

Every 8 ms frame votes for the peak of its GCC-PHAT. Only onsets count, since they arrive before their reflections,
and a vote weighs much more where the frame's bins agree, since one source then has it alone. The search covers
spacings up to a metre whatever the settings say, so a wrong spacing does no harm.
"""

from typing import NamedTuple

import numpy as np

from edgebss.batch.method import RATE
from edgebss.batch.stft import Stft
from edgebss.dsp import native
from edgebss.dsp.arrays import Complexes, Floats
from edgebss.dsp.geometry import crossing_time_s

HOP = 128
SEARCH_STEP = 0.25
HISTOGRAM_STEP = 0.05
MIN_BLUR = 0.1
ONSET_MEMORY = 0.75
FULL_AGREEMENT = 0.7
VOTE_POWER = 8
MIN_PEAK_VOTES = 0.5  # A piece whose highest peak is lower holds only diffuse sound.


class Peak(NamedTuple):
    position: float
    strength: float


class Cue:
    """What tells sources apart: a complex number in each bin, whose angle depends on the source's position."""

    reach: float  # Positions lie within plus and minus this.
    blur = MIN_BLUR

    def __init__(self, frame: int) -> None:
        self.stft = Stft(frame, HOP)
        self._grid = np.arange(-self.reach, self.reach + SEARCH_STEP / 2, SEARCH_STEP)
        self._search = self.steering(self._grid, self.stft.bins).view(np.float32).T.copy()

    def measure(self, spectra: Complexes) -> Complexes:
        raise NotImplementedError

    def angles(self, positions: Floats, bins: int) -> Floats:
        raise NotImplementedError

    def steering(self, positions: Floats, bins: int) -> Complexes:
        """The cue (position, bin) of a lone source without reflections."""
        angles = self.angles(np.asarray(positions, np.float32), bins)
        return np.stack([np.cos(angles), np.sin(angles)], axis=-1).view(np.complex64)[..., 0]

    def votes(self, mixture: Floats) -> tuple[Floats, Floats]:
        """Positions and weights, (2, frame): of the whole band, and of the lower half for sources with no treble."""
        cues = self.measure(self.stft(mixture))
        levels = np.abs(cues)
        sampled = levels[::4]
        floor = 10 * np.partition(sampled, len(sampled) // 10, axis=0)[len(sampled) // 10] + np.float32(1e-6)
        weights = np.empty_like(levels)
        native.bind("spatial.onsets", cues, levels, floor, np.zeros_like(floor), weights)(ONSET_MEMORY)
        half, parts = self.stft.bins // 2, cues.view(np.float32)
        scores = parts[:, : 2 * half] @ self._search[: 2 * half]
        low = self._best(scores, weights[:, :half].sum(axis=1))
        scores += parts[:, 2 * half :] @ self._search[2 * half :]
        whole = self._best(scores, weights.sum(axis=1))
        return np.stack([whole[0], low[0]]), np.stack([whole[1], low[1] / 2])

    def _best(self, scores: Floats, possible: Floats) -> tuple[Floats, Floats]:
        best = np.clip(scores.argmax(axis=1), 1, len(self._grid) - 2)
        before, at, after = (scores[np.arange(len(best)), best + step] for step in (-1, 0, 1))
        between = np.clip((after - before) / np.maximum(4 * at - 2 * (before + after), 1e-9), -0.5, 0.5)
        agreement = at / (possible + 0.04 * self.stft.bins)  # A few bins agree by chance.
        return self._grid[best] + SEARCH_STEP * between, np.clip(agreement / FULL_AGREEMENT, 0, 1) ** VOTE_POWER

    def peaks(self, mixture: Floats) -> list[Peak]:
        """The piece's sources, strongest first. The strongest has 1, unless the piece has no clear source."""
        found = self.tally(*self.votes(mixture))
        highest = max([MIN_PEAK_VOTES] + [peak.strength for peak in found])
        return [Peak(position, strength / highest) for position, strength in found]

    def tally(self, positions: Floats, weights: Floats) -> list[Peak]:
        """The most prominent peaks of a histogram, strongest first."""
        cells = np.round((positions.ravel() + self.reach) / HISTOGRAM_STEP).astype(np.intp)
        counts = np.bincount(cells, weights.ravel(), round(2 * self.reach / HISTOGRAM_STEP) + 1)
        grid = np.arange(len(counts)) * HISTOGRAM_STEP - self.reach
        # A turn of the head moves a talker by more samples where the microphones are further apart.
        blur = max(self.blur, 0.03 * np.abs(grid[counts >= counts.max() / 4]).max()) / HISTOGRAM_STEP
        bell = np.exp(-0.5 * (np.arange(-round(4 * blur), round(4 * blur) + 1) / blur) ** 2)
        histogram = np.pad(np.convolve(counts, bell, "same"), 1)
        tops = 1 + np.flatnonzero((histogram[1:-1] > histogram[:-2]) & (histogram[1:-1] >= histogram[2:]))
        tallest = tops[np.argsort(-histogram[tops], kind="stable")[:12]]
        found = [Peak(float(grid[top - 1]), _prominence(histogram, top)) for top in tallest]
        return sorted(found, key=lambda peak: -peak.strength)

    def likeness(self, spectra: Complexes, positions: list[float], sharpness: float) -> Floats:
        """How well each bin fits each position, (position, frame, bin), with 1 for a perfect fit."""
        out = np.empty((len(positions), *spectra.shape[1:]), np.float32)
        steering = self.steering(np.array(positions, np.float32), spectra.shape[2])
        native.bind("spatial.likeness", self.measure(spectra), steering, out)(sharpness)
        return out


class Lead(Cue):
    """For spaced microphones. A position is the number of samples by which microphone 1 hears the source first."""

    def __init__(self, spacing_cm: float) -> None:
        self.reach = float(np.ceil(1.07 * crossing_time_s(max(spacing_cm, 100)) * RATE))
        super().__init__(256 if self.reach < 64 else 512)

    def measure(self, spectra: Complexes) -> Complexes:
        return spectra[1] * spectra[0].conj()

    def angles(self, positions: Floats, bins: int) -> Floats:
        return np.outer(positions, np.linspace(0, np.pi, bins, dtype=np.float32))


class Balance(Cue):
    """For coincident microphones and studio mixes. Positions -9 and 9 are channel 0 alone and channel 1 alone."""

    reach = 10.0
    blur = 0.3

    def __init__(self) -> None:
        super().__init__(256)

    def measure(self, spectra: Complexes) -> Complexes:
        return (spectra[1] + 1j * spectra[0]) * (spectra[1] - 1j * spectra[0]).conj()

    def angles(self, positions: Floats, bins: int) -> Floats:
        return np.outer(np.radians(90 - 10 * positions), np.ones(bins, np.float32))


def _prominence(histogram: Floats, top: int) -> float:
    """How far a peak stands above the highest saddle that joins it to a higher one."""
    saddle = 0.0
    for side in (histogram[top:], histogram[top::-1]):
        higher = np.flatnonzero(side > side[0])
        if len(higher):
            saddle = max(saddle, side[: higher[0]].min())
    return float(histogram[top] - saddle)
