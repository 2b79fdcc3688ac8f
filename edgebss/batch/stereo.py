"""What the two-microphone methods share: each starts from the seats, and separates whoever sounds in a piece."""

import numpy as np

from edgebss.batch.directions import Lead
from edgebss.batch.field import Field, stft_for
from edgebss.batch.method import RATE, Separator, Task
from edgebss.batch.seating import Seating
from edgebss.dsp.arrays import Complexes, Floats
from edgebss.errors import InputError

SHARPNESS = 3.0
ELSEWHERE = 0.3  # A source without a direction starts with the bins that fit the others less than this.

Positions = list[float | None]


def require_two_microphones(task: Task) -> None:
    if task.channels < 2:
        raise InputError(
            f"{task.settings.method} needs two microphones, but {task.why_mono}. "
            "Use auto, filterbank-nmf (two talkers) or rpca-fuzzy (a talker in noise)."
        )


class SeatedSeparator(Separator):
    speech_goes_first = True

    def __init__(self, task: Task, sources: int | None) -> None:
        require_two_microphones(task)
        self.seating = Seating(task, sources)
        self.sources = len(self.seating.seats)
        if isinstance(self.seating.cue, Lead):
            self.leads_s = tuple(None if seat is None else seat / RATE for seat in self.seating.seats)

    def __call__(self, mixture: Floats, start: int) -> Floats:
        present = self.seating.present(mixture)
        sources = np.zeros((self.sources, mixture.shape[1]), np.float32)
        sources[list(present)] = self.split(mixture, list(present.values())) if len(present) > 1 else mixture[0]
        return sources

    def split(self, mixture: Floats, positions: Positions) -> Floats:
        """Separates two or more sources."""
        raise NotImplementedError

    def likeness(self, spectra: Complexes, positions: Positions) -> Floats:
        """Strengths (source, frame, bin) from the directions alone."""
        strengths = self.seating.cue.likeness(spectra, [position or 0.0 for position in positions], SHARPNESS)
        if positions[-1] is None:
            strengths[-1] = ELSEWHERE
        return strengths

    def aimed_field(self, mixture: Floats, positions: Positions, frame_ms: int) -> tuple[Field, Floats]:
        stft = stft_for(frame_ms, mixture.shape[1])
        spectra = stft(mixture)
        strengths = self.likeness(spectra, positions)
        return Field(stft, spectra, mixture.shape[1]), strengths
