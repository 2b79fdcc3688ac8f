"""Pairs estimates with references, and takes the measures of each pair."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr

from edgebss.dsp.arrays import Floats
from edgebss.metrics import framewise, perceptual
from edgebss.metrics.bss_eval import LIMIT_DB, Doubles, bss_eval, ratio_db
from edgebss.metrics.measures import HEADINGS
from edgebss.metrics.sdr import si_sdr

Scores = dict[str, float]  # NaN where a measure is undefined.


@dataclass
class Pair:
    """An attribute for each name in HEADINGS, computed when it is first asked for."""

    reference: Floats
    estimate: Floats
    rate: int
    sdr: float
    sir: float
    sar: float

    @cached_property
    def _speech(self) -> tuple[Floats, Floats, int]:
        """Both sounds at a rate that the speech measures are defined for."""
        rate = perceptual.WIDE_BAND if self.rate >= perceptual.WIDE_BAND else perceptual.NARROW_BAND
        if rate == self.rate:
            return self.reference, self.estimate, rate
        return soxr.resample(self.reference, self.rate, rate), soxr.resample(self.estimate, self.rate, rate), rate

    @cached_property
    def _frame_llr(self) -> Doubles:
        return framewise.over_frames(framewise.log_likelihood_ratio, *self._speech)

    @cached_property
    def _composite(self) -> tuple[float, float]:
        return perceptual.composite(self.pesq, framewise.mean_of_best(self._frame_llr), self.wss, self._speech[2])

    @property
    def si_sdr(self) -> float:
        return np.clip(si_sdr(self.reference, self.estimate), -LIMIT_DB, LIMIT_DB) if self.estimate.any() else np.nan

    @property
    def snr(self) -> float:
        sounds = self.reference, self.estimate - self.reference
        return ratio_db(*(np.einsum("t,t->", sound, sound, dtype=np.float64) for sound in sounds))

    @property
    def seg_snr(self) -> float:
        frames = framewise.over_frames(framewise.frame_snr_db, self.reference, self.estimate, self.rate)
        return frames.mean() if len(frames) else np.nan

    @property
    def estoi(self) -> float:
        return perceptual.estoi(self.reference, self.estimate, self.rate)

    @cached_property
    def pesq(self) -> float:
        return perceptual.pesq(*self._speech)

    @property
    def llr(self) -> float:
        return framewise.mean_of_best(np.minimum(self._frame_llr, 2))

    @cached_property
    def wss(self) -> float:
        return framewise.mean_of_best(framewise.over_frames(framewise.weighted_spectral_slope, *self._speech))

    @property
    def csig(self) -> float:
        return self._composite[0]

    @property
    def covl(self) -> float:
        return self._composite[1]


@dataclass(frozen=True)
class Match:
    """One reference's estimate, by index, and its scores; `gains` are those less the mixture's."""

    estimate: int
    scores: Scores
    gains: Scores | None


def _best_order(quality: Doubles) -> tuple[int, ...]:
    quality = np.nan_to_num(quality, nan=-LIMIT_DB)
    references, estimates = quality.shape
    orders = np.array(list(itertools.permutations(range(estimates), references)))
    return tuple(orders[quality[np.arange(references), orders].sum(axis=1).argmax()].tolist())


def compare(
    references: Sequence[Floats],
    estimates: Sequence[Floats],
    rate: int,
    measures: Sequence[str] = tuple(HEADINGS),
    mixture: Floats | None = None,
    in_order: bool = False,
) -> list[Match]:
    """A match for each reference. Sounds are mono, finite and equally long; estimates are no fewer than references."""
    sounds = [*estimates, *([] if mixture is None else [mixture])]
    sdr, sir, sar = bss_eval(references, sounds)
    alone = len(references) == 1
    order = range(len(references)) if in_order else _best_order((sdr if alone else sir)[:, : len(estimates)])

    def scores(reference: int, sound: int) -> Scores:
        at = reference, sound
        pair = Pair(references[reference], sounds[sound], rate, sdr[at], np.nan if alone else sir[at], sar[at])
        return {name: float(getattr(pair, name)) for name in measures}

    matches = []
    for reference, estimate in enumerate(order):
        after, gains = scores(reference, estimate), None
        if mixture is not None:
            before = scores(reference, -1)
            # A mixture has no artefacts, so its SAR is no baseline.
            gains = {name: np.nan if name == "sar" else after[name] - before[name] for name in measures}
        matches.append(Match(estimate, after, gains))
    return matches
