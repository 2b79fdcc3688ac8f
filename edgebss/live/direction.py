"""Placeholder: looks straight ahead."""

from edgebss.live.stage import Frames, StageSettings, Tracker


class DirectionSettings(StageSettings, frozen=True, tag="direction"):
    def build(self, frames: Frames) -> Tracker:
        return Ahead(frames)


class Ahead:
    direction_deg = None

    def __init__(self, frames: Frames) -> None:
        self.frames = frames

    def __call__(self, count: int) -> None:
        self.frames.look[:count], self.frames.focus[:count] = 0, 1
