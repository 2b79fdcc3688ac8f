"""What `auto` does with one microphone: two talkers, or speech and the rest, whichever the recording holds."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edgebss.batch.method import Separator, Task
from edgebss.batch.talkers_network import STFT, split_talkers, split_talkers_carefully, talker_masks
from edgebss.batch.two_voices import TwoVoices
from edgebss.dsp.arrays import Floats
from edgebss.errors import InputError

FRAMES_AT_ONCE = 800
SECOND_TALKER = 0.08  # The share of the speech that a second talker must have.
AUDIBLE = 0.01  # The share of the sound under which speech, or the rest, is not a source.


class Census(NamedTuple):
    """Shares of a recording's energy."""

    first_talker: float
    second_talker: float
    rest: float


def take_census(pieces: Iterable[Floats]) -> Census:
    """Which talker is which does not matter here: in each stretch, the louder counts as the first."""
    energies = np.full(3, 1e-30)
    for piece in pieces:
        if not piece[0].any():
            continue
        peak = np.abs(piece[0]).max()
        power = np.abs(STFT(piece[0] / peak)) ** 2
        for stretch in np.array_split(power, -(-len(power) // FRAMES_AT_ONCE)):
            masks = talker_masks(stretch)
            speech = masks.sum(axis=0)
            # Where it is unsure the network halves a voice, so only what one mask has over the other is counted.
            lead = masks[0] - masks[1]
            talkers = sorted((np.vdot(np.maximum(side, 0) ** 2, stretch) for side in (lead, -lead)), reverse=True)
            spoken = np.vdot(speech**2, stretch) / (sum(talkers) + 1e-30)
            energies += (
                np.array([*np.multiply(talkers, spoken), np.vdot((1 - speech) ** 2, stretch)]) * float(peak) ** 2
            )
    return Census(*(energies / energies.sum()).tolist())


class SpeechAndRest(Separator):
    name = "speech-network"
    piece_s = 14.0

    def __init__(self, sources: int) -> None:
        self.sources = sources

    def __call__(self, mixture: Floats, start: int) -> Floats:
        speech = split_talkers(mixture[0]).sum(axis=0)
        return np.stack([speech, mixture[0] - speech])[: self.sources]


class Whole(Separator):
    name = "unchanged"
    sources = 1

    def __call__(self, mixture: Floats, start: int) -> Floats:
        return mixture[:1]


def build(task: Task) -> Separator:
    sources = task.settings.sources
    if sources is not None and sources > 2:
        raise InputError(
            f"{task.why_mono}, and one microphone gives at most two sources, not {sources}. "
            "auto, gcc-nmf and activation-sjd give up to four from a recording with two microphones."
        )
    if sources == 1:
        return SpeechAndRest(1)
    census = take_census(task.survey())
    speech = census.first_talker + census.second_talker
    if sources is None and speech < AUDIBLE:
        return Whole()
    if census.second_talker > min(SECOND_TALKER * speech, census.rest if sources else 1):
        return TwoVoices("talkers-network", split_talkers_carefully)
    return SpeechAndRest(2) if sources or census.rest > AUDIBLE else Whole()
