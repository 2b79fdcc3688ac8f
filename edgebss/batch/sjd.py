"""`sjd`: synchronized joint diagonalization of two sources (Sawada 2017, as set out by Izumi et al.).

It is linear, so it leaves no artefacts. The activations start from the directions and are then free.
"""

from edgebss.batch.diagonalization import Diagonalization
from edgebss.batch.method import Separator, Task
from edgebss.batch.stereo import Positions, SeatedSeparator
from edgebss.dsp.arrays import Floats
from edgebss.errors import InputError

HELD_ITERATIONS = 4


def build(task: Task) -> Separator:
    if task.settings.sources not in (None, 2):
        raise InputError(f"sjd gives two sources, not {task.settings.sources}. Use auto, activation-sjd or gcc-nmf.")
    return Sjd(task)


class Sjd(SeatedSeparator):
    name = "sjd"

    def __init__(self, task: Task) -> None:
        super().__init__(task, 2)
        self._settings = task.settings.sjd

    def split(self, mixture: Floats, positions: Positions) -> Floats:
        field, strengths = self.aimed_field(mixture, positions, self._settings.frame_ms)
        model = Diagonalization(field, strengths, self._settings)
        model.run(HELD_ITERATIONS, free_activations=False)
        model.run(self._settings.iterations, free_activations=True)
        return field.sound(model.images())
