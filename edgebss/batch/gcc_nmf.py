"""`gcc-nmf` (Wood, Rouat, Dupont and Pironkov 2017, as studied by Mai, Ramakrishnan and Syed).

NMF learns a dictionary from the mixture itself. In each frame, an atom goes to the direction that its own bins
point to, and a source's mask is the part of the model that its atoms make.
"""

import numpy as np

from edgebss.batch import full_rank
from edgebss.batch.field import Field, stft_for
from edgebss.batch.method import Separator, Task
from edgebss.batch.nmf import factorise
from edgebss.batch.settings import GccNmfSettings
from edgebss.batch.stereo import Positions, SeatedSeparator
from edgebss.dsp.arrays import Floats

SOFTNESS = 0.025  # An atom whose scores are this close is shared.


def build(task: Task) -> Separator:
    return GccNmf(task)


class GccNmf(SeatedSeparator):
    name = "gcc-nmf"

    def __init__(self, task: Task) -> None:
        super().__init__(task, task.settings.sources)
        self._settings = task.settings.gcc_nmf

    def split(self, mixture: Floats, positions: Positions) -> Floats:
        sources = masked(self, mixture, positions, self._settings)
        if self._settings.wiener:
            for frame_ms in (128, 256):
                field = Field.of(mixture, frame_ms)
                sources = full_rank.from_powers(field, field.powers(sources), held_steps=3, free_steps=3)
        return sources


def masked(separator: SeatedSeparator, mixture: Floats, positions: Positions, settings: GccNmfSettings) -> Floats:
    """Microphone 0 under each source's mask."""
    stft = stft_for(settings.frame_ms, mixture.shape[1])
    spectra = stft(mixture)
    powers = np.square(np.abs(spectra)).mean(axis=0)
    weights, atoms = factorise(powers, settings.dictionary_size, settings.iterations, settings.sparsity)
    phat = np.log(separator.likeness(spectra, positions))
    scores = phat @ (atoms / atoms.sum(axis=1, keepdims=True)).T  # The GCC of each atom: (source, frame, atom).
    owned = np.exp(np.maximum((scores - scores.max(axis=0)) / SOFTNESS, -15))
    masks = (owned * (weights / owned.sum(axis=0))) @ atoms
    masks /= masks.sum(axis=0) + np.float32(1e-35)
    return stft.inverse(masks * spectra[0], mixture.shape[1])
