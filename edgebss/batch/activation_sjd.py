"""`activation-sjd` (Izumi, Tachioka, Uenohara and Furuya): SJD for more sources than microphones.

The activations are estimated beforehand and held, and the pseudo-inverse stands in for the inverse. Two microphones
give each output only one null, so a Wiener filter, fitted to those outputs, takes out what is left.
"""

from pathlib import Path

import numpy as np

from edgebss.batch import full_rank, gcc_nmf
from edgebss.batch.activation_file import ActivationFile
from edgebss.batch.clustering import Round, cluster
from edgebss.batch.diagonalization import Diagonalization
from edgebss.batch.directions import Lead, Peak
from edgebss.batch.field import Field
from edgebss.batch.method import RATE, Separator, Task
from edgebss.batch.settings import ActivationSjdSettings
from edgebss.batch.stereo import Positions, SeatedSeparator, require_two_microphones
from edgebss.dsp.arrays import Floats
from edgebss.errors import InputError

FROM_LINEAR = (Round(4, 1000), Round(8, 250, 0.3))


def build(task: Task) -> Separator:
    path = task.settings.activation_sjd.activation_file
    return GivenActivations(task, ActivationFile(Path(path))) if path else BlindActivations(task)


def _separate(field: Field, estimate: Floats, settings: ActivationSjdSettings) -> Floats:
    model = Diagonalization(field, estimate, settings)
    model.run(settings.iterations, free_activations=False)
    linear = field.sound(model.images())
    if not settings.wiener:
        return linear
    return full_rank.from_shares(field, *cluster(field, field.powers(linear), FROM_LINEAR), steps=2)


class BlindActivations(SeatedSeparator):
    name = "activation-sjd"

    def __init__(self, task: Task) -> None:
        super().__init__(task, task.settings.sources)
        self._settings, self._spacing_cm = task.settings, task.spacing_cm
        if task.settings.activation_sjd.activations == "network" and not isinstance(self.seating.cue, Lead):
            raise InputError(
                "the network needs spaced microphones, but these sources differ only in level. "
                "Set separate.activation_sjd.activations to directions or gcc-nmf."
            )

    def split(self, mixture: Floats, positions: Positions) -> Floats:
        settings = self._settings.activation_sjd
        field, strengths = self.aimed_field(mixture, positions, settings.frame_ms)
        if settings.activations == "gcc-nmf":
            strengths = field.powers(gcc_nmf.masked(self, mixture, positions, self._settings.gcc_nmf))
        elif settings.activations == "network":
            strengths = field.powers(self._heard_by_network(mixture, positions))
        return _separate(field, strengths, settings)

    def _heard_by_network(self, mixture: Floats, positions: Positions) -> Floats:
        from edgebss.batch.aimed_network import talker_at

        talkers = [talker_at(mixture, lead, self._spacing_cm) for lead in positions if lead is not None]
        return np.stack([*talkers, mixture[0] - sum(talkers)][: len(positions)])


class GivenActivations(Separator):
    """The sources are the file's columns, in its order."""

    name = "activation-sjd"

    def __init__(self, task: Task, given: ActivationFile) -> None:
        require_two_microphones(task)
        if task.settings.sources not in (None, given.sources):
            raise InputError(f"{given.path} describes {given.sources} sources, not {task.settings.sources}")
        self._settings, self._given = task.settings.activation_sjd, given
        self.sources = given.sources
        self.leads_s = self._locate(task)

    def _locate(self, task: Task) -> tuple[float | None, ...]:
        """Each source lies where the frames point that it has most to itself."""
        cue, start = Lead(task.spacing_cm), 0
        peaks: list[list[Peak]] = [[] for _ in range(self.sources)]
        for piece in task.survey():
            positions, weights = cue.votes(piece)
            powers = self._given.during(start + cue.stft.centres(piece.shape[1]), cue.stft.size)
            for found, share in zip(peaks, powers / (powers.sum(axis=0) + 1e-20), strict=True):
                found += cue.tally(positions, weights * share**4)[:1]
            start += piece.shape[1]
        return tuple(max(found, key=lambda peak: peak.strength).position / RATE if found else None for found in peaks)

    def __call__(self, mixture: Floats, start: int) -> Floats:
        field = Field.of(mixture, self._settings.frame_ms)
        powers = self._given.during(start + field.stft.centres(field.length), field.stft.size // 2)
        active = powers.any(axis=1)
        sources = np.zeros((self.sources, field.length), np.float32)
        if active.sum() > 1:
            activations = powers[active] + 1e-3 * powers[active].mean(axis=1, keepdims=True)
            sources[active] = _separate(field, activations, self._settings)
        else:
            sources[active] = mixture[0]
        return sources
