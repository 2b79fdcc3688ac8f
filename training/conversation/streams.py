"""Scenes that are under way. Each step continues a few, so that the network's memory spans more than one step."""

import dataclasses

import numpy as np
import torch

from edgebss.live.timing import Timing
from training.conversation.examples import Example, make_example
from training.conversation.model import State, empty_state
from training.simulation.scenes import SceneMaker

PIECES = 4  # To a scene.
POOL = 40


@dataclasses.dataclass
class Stream:
    example: Example | None = None
    piece: int = PIECES
    state: State = dataclasses.field(default_factory=empty_state)


class Streams:
    def __init__(self, scenes: SceneMaker, timing: Timing, rng: np.random.Generator) -> None:
        self.scenes, self.timing, self.rng = scenes, timing, rng
        self._pool = [Stream() for _ in range(POOL)]
        self._drawn: list[Stream] = []

    def draw(self, count: int) -> tuple[Example, State]:
        """The next piece of `count` scenes, with axes (frame, stream, ...)."""
        self._drawn = [self._pool[index] for index in self.rng.choice(POOL, count, replace=False)]
        for stream in self._drawn:
            if stream.piece == PIECES:
                stream.example, stream.piece = make_example(self.scenes(), self.timing), 0
                if self.rng.random() < 0.4:  # Otherwise the memory runs on, as it does for hours in use.
                    stream.state = empty_state()
        fields = (
            torch.stack([getattr(stream.example, field.name).chunk(PIECES)[stream.piece] for stream in self._drawn], 1)
            for field in dataclasses.fields(Example)
        )
        states = zip(*(stream.state for stream in self._drawn), strict=True)
        return Example(*fields), tuple(torch.cat(parts, 1) for parts in states)

    def advance(self, state: State) -> None:
        parts = zip(*(part.detach().chunk(len(self._drawn), 1) for part in state), strict=True)
        for stream, own in zip(self._drawn, parts, strict=True):
            stream.state, stream.piece = own, stream.piece + 1
