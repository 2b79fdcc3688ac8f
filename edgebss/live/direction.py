"""Follows the conversation: GCC-PHAT finds where each new sound comes from, and a voice detector whether to care."""

import math
from typing import Annotated

import numpy as np

from edgebss.dsp import native
from edgebss.live.cues import UPDATE_MS, WIDTH, load_model, new_memory
from edgebss.live.stage import Frames, StageSettings, Tracker
from edgebss.live.voice import VoiceDetector
from edgebss.settings import Meta

SEATS = 6
MOST_DIRECTIONS = 128
RESOLVED_PHASE = 0.9  # Radians between neighbouring directions. Bins that turn faster could miss a peak.


class DirectionSettings(StageSettings, frozen=True, tag="direction"):
    """The tracker behind `look_deg: auto`. Every program runs it first; list it only to change a setting."""

    rival_hold_s: Annotated[
        float, Meta(ge=0.1, le=3600, description="The longest pause in which a rival who talks on is not followed.")
    ] = 30.0

    def build(self, frames: Frames) -> Tracker:
        return DirectionTracker(self, frames)


class DirectionTracker:
    def __init__(self, settings: DirectionSettings, frames: Frames) -> None:
        phases = frames.phase_per_bin * np.arange(WIDTH)
        count = min(MOST_DIRECTIONS, 4 * max(6, math.ceil(2.2 * phases[-1] / RESOLVED_PHASE / 4)))
        turns = np.outer(np.linspace(-1.1, 1.1, count), phases)
        steering = np.concatenate([np.cos(turns), -np.sin(turns)], axis=1).astype(np.float32)
        bins = np.arange(WIDTH)
        usable = (phases * 2.2 / count < RESOLVED_PHASE) & (bins >= 4) & (bins < frames.timing.frame // 2)
        emphasis = usable * np.minimum(phases / 1.2, 1) / (1 + (bins / 160) ** 2)  # Low bins say little of direction.

        self.voice = VoiceDetector()
        table = load_model("bearing")
        self.cues = np.zeros(len(table), np.float32)
        self.heard = np.zeros(6, np.float32)  # The last bearing: its sine, the chance that it is a voice's, and more.
        seats = np.zeros((9, SEATS))
        seats[3] = 60  # All have long been silent.
        self._floor = np.array([0, 0, 0, 0, 0, math.inf])
        self._scalars = (settings.rival_hold_s, UPDATE_MS // frames.timing.hop_ms)
        self._run = native.bind(
            "direction.track",
            *(frames.spectra, frames.paired, frames.look, frames.focus, np.zeros(1, np.int64), *self.voice.arrays),
            *(new_memory(), np.zeros(2 * WIDTH, np.float32), steering, (emphasis / emphasis.sum()).astype(np.float32)),
            *(table, self.cues, self.heard, seats, np.zeros((SEATS, SEATS)), self._floor),
        )

    def __call__(self, count: int) -> None:
        self._run(*self._scalars, count)

    @property
    def direction_deg(self) -> float | None:
        sine = self._floor[-1]
        return math.degrees(math.asin(sine)) if abs(sine) <= 1 else None
