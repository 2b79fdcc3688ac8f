"""`filterbank-nmf`: two talkers on one microphone (Ismael and Kadhim 2023, "NNMF with speaker clustering in a uniform
filter-bank for blind speech separation").

NMF splits each of 257 sub-bands into sub-signals, speaker clustering gives each frame of each sub-signal to a talker,
and synthesis adds each talker's up.
"""

import functools

import numpy as np

from edgebss.batch.method import RATE, Separator, Task
from edgebss.batch.nmf import factorise
from edgebss.batch.one_microphone_settings import FilterbankNmfSettings
from edgebss.batch.stft import Stft
from edgebss.batch.talkers_network import split_talkers
from edgebss.batch.two_voices import TwoVoices
from edgebss.dsp import native
from edgebss.dsp.arrays import Floats
from edgebss.errors import InputError

STFT = Stft(512, 128)
TINY = np.float32(1e-9)
MEL_BANDS, CEPSTRA, CLUSTERING_ROUNDS = 40, 20, 20
# The weight of two witnesses to whose a sub-signal is in a frame: its bin in that frame, and itself in all frames.
TRUST = {"network": (0.9, 0.15), "euclidean": (0.0, 1.0)}


def network_clusters(sound: Floats) -> Floats:
    """The first talker's share of each (frame, bin)."""
    first, second = np.abs(STFT(split_talkers(sound))) + TINY
    return first / (first + second)


def euclidean_clusters(magnitudes: Floats) -> Floats:
    """Two-means on the frames' mel cepstra. Each frame goes whole to the nearer talker."""
    mel = np.log1p(np.arange(STFT.bins) * (RATE / STFT.size / 700))
    triangles = np.maximum(1 - np.abs(mel[:, None] * ((MEL_BANDS - 1) / mel[-1]) - np.arange(MEL_BANDS)), 0)
    cosines = np.cos(np.pi / MEL_BANDS * np.outer(np.arange(MEL_BANDS) + 0.5, np.arange(2, CEPSTRA)))
    cepstra = np.log(magnitudes @ triangles + 0.1 * magnitudes.mean() + TINY) @ cosines
    loudness = np.square(magnitudes).sum(axis=1) + TINY
    cepstra -= np.average(cepstra, axis=0, weights=loudness)
    first = cepstra @ np.linalg.eigh(cepstra.T * loudness @ cepstra)[1][:, -1] > 0
    for _ in range(CLUSTERING_ROUNDS):
        centres = [np.average(cepstra, axis=0, weights=loudness * members + TINY) for members in (first, ~first)]
        first = np.less(*(np.linalg.norm(cepstra - centre, axis=1) for centre in centres))
    return np.broadcast_to(first[:, None], magnitudes.shape).astype(np.float32)


def _odds(share: Floats, trust: float) -> Floats:
    share = np.clip(share, 1e-3, 1 - 1e-3)
    return (share / (1 - share)) ** np.float32(trust)


def split(sound: Floats, settings: FilterbankNmfSettings) -> Floats:
    """Two talkers, (2, sample), that add up to the sound."""
    spectra = STFT(sound)
    magnitudes = np.abs(spectra)
    weights, atoms = factorise(magnitudes, settings.components, settings.iterations)
    model = weights @ atoms + TINY
    share = network_clusters(sound) if settings.clustering == "network" else euclidean_clusters(magnitudes)

    # Sub-signal (k, f) has the energy H[t, k] W[k, f] · energy[t, f] in frame t.
    energy = magnitudes**2 / model + TINY
    shares = share, weights.T @ (energy * share) / (weights.T @ energy)
    odds = (_odds(part, trust) for part, trust in zip(shares, TRUST[settings.clustering], strict=True))
    mask = np.empty_like(model)
    native.bind("sub_signals.sum_first_talker", weights, atoms, *odds, mask)(settings.mask == "binary")
    talker = STFT.inverse(spectra * (mask / model), len(sound))
    return np.stack([talker, sound - talker])


def build(task: Task) -> Separator:
    if task.settings.sources not in (None, 2):
        raise InputError(
            "filterbank-nmf gives two talkers. auto gives one, or up to four from a recording with two microphones."
        )
    return TwoVoices("filterbank-nmf", functools.partial(split, settings=task.settings.filterbank_nmf))
