"""`auto`: the best that edgebss has for the channels and the sources.

With two microphones, direction masks start a full-rank spatial model. Short frames tell best who is where, and long
ones hold more of a room's response, so each pass hands its sound on to one with frames twice as long.
"""

from edgebss.batch import full_rank
from edgebss.batch.clustering import FROM_DIRECTIONS, FROM_SOURCES, cluster
from edgebss.batch.field import Field
from edgebss.batch.method import Separator, Task
from edgebss.batch.stereo import Positions, SeatedSeparator
from edgebss.dsp.arrays import Floats


def build(task: Task) -> Separator:
    if task.channels == 1:
        from edgebss.batch import one_microphone

        return one_microphone.build(task)
    return FullRank(task, task.settings.sources)


class FullRank(SeatedSeparator):
    name = "full-rank"

    def split(self, mixture: Floats, positions: Positions) -> Floats:
        field, strengths = self.aimed_field(mixture, positions, 128)
        rough = full_rank.from_shares(field, *cluster(field, strengths, FROM_DIRECTIONS), steps=1)
        field = Field.of(mixture, 256)
        better = full_rank.from_shares(field, *cluster(field, field.powers(rough), FROM_SOURCES), steps=2)
        field = Field.of(mixture, 512)
        return (better + full_rank.from_powers(field, field.powers(better), held_steps=2, free_steps=2)) / 2
