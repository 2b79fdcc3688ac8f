"""`auto`: the best that edgebss has for the channels and the sources.

With two microphones, direction masks start a full-rank spatial model. Short frames tell best who is where, and long
ones hold more of a room's response, so each pass hands its sound on to one with other frames. The last passes err
differently, and are averaged.
"""

import numpy as np

from edgebss.batch import full_rank
from edgebss.batch.clustering import FROM_DIRECTIONS, FROM_SOURCES, cluster
from edgebss.batch.directions import Lead
from edgebss.batch.field import Field
from edgebss.batch.method import Separator, Task
from edgebss.batch.stereo import Positions, SeatedSeparator
from edgebss.dsp.arrays import Floats


def build(task: Task) -> Separator:
    if task.channels == 1:
        from edgebss.batch import one_microphone

        return one_microphone.build(task)
    separator = FullRank(task, task.settings.sources)
    seating, sources = separator.seating, separator.sources
    if isinstance(seating.cue, Lead) and (sources == 1 or (sources, seating.heard) == (2, 1)):
        from edgebss.batch import lone_talker

        if lone_talker.is_talking(task, seating.clearest, over_background=seating.heard == 1):
            return lone_talker.LoneTalker(task, seating.clearest)
    return separator


class FullRank(SeatedSeparator):
    name = "full-rank"

    def split(self, mixture: Floats, positions: Positions) -> Floats:
        # A noise that rules some band would take one of only two sources' places there, so it gets one of its own.
        spare: Positions = [None] if len(positions) == 2 and None not in positions else []
        field, strengths = self.aimed_field(mixture, positions + spare, 128)
        rough = full_rank.from_shares(field, *cluster(field, strengths, FROM_DIRECTIONS), steps=1)[: len(positions)]
        field = Field.of(mixture, 256)
        better = full_rank.from_shares(field, *cluster(field, field.powers(rough), FROM_SOURCES), steps=2)
        passes = [better]
        # Two sources are parted by nulls, which want long frames. More must take turns too, which wants short ones.
        for frame_ms in (512,) if len(positions) == 2 else (512, 64, 256):
            field = Field.of(mixture, frame_ms)
            passes.append(full_rank.from_powers(field, field.powers(passes[-1]), held_steps=2, free_steps=2))
        return np.mean(passes[-3:], axis=0)
