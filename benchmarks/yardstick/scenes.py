"""Builds listening scenes from real speech and real noise, with their references.

    python scenes.py OUT --corpus DIR [--seed N] [--count N] [--suites NAME ...]

Writes OUT/<suite>/mix/<id>.wav, OUT/<suite>/ref/<id>.wav and OUT/<suite>/scenes.json.
A reference file has one channel per source to recover, as heard at microphone 0.
An angle is in degrees from broadside (straight ahead), positive toward microphone 1.
"""

from __future__ import annotations

import argparse
import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile as sf
from numpy.typing import NDArray
from scipy.signal import oaconvolve

Audio = NDArray[np.float64]
RATE = 16_000
SPACING_M = 0.058
EARLY_S = 0.05


@dataclass
class Scene:
    mix: Audio  # (microphones, samples)
    references: Audio  # (sources, samples)
    facts: dict[str, float] = field(default_factory=dict)


class Corpus:
    """Draws unit-power excerpts from a folder that holds speech/ and noise/."""

    def __init__(self, root: Path, rng: np.random.Generator) -> None:
        self.root, self.rng = root, rng

    def files(self, kind: str) -> list[Path]:
        found = sorted(p for p in (self.root / kind).glob("*") if p.suffix in {".flac", ".wav", ".opus", ".ogg"})
        if not found:
            raise SystemExit(f"no audio under {self.root / kind}")
        return found

    def excerpt(self, path: Path, seconds: float) -> Audio:
        audio = sf.read(path, always_2d=True)[0][:, 0]
        start = self.rng.integers(max(1, len(audio) - int(seconds * RATE)))
        piece = np.resize(np.roll(audio, -start), int(seconds * RATE))
        return piece / (piece.std() + 1e-9)

    def draw(self, kind: str, count: int, seconds: float) -> list[Audio]:
        files = self.files(kind)
        return [self.excerpt(files[i], seconds) for i in self.rng.choice(len(files), count, replace=False)]


def through(response: Audio, signal: Audio) -> tuple[Audio, Audio]:
    """The unit-power sound at both microphones, and its first 50 ms of reflections at microphone 0."""
    full = oaconvolve(signal[None], response, axes=1)[:, : len(signal)]
    cut = np.argmax(np.abs(response[0])) + int(EARLY_S * RATE)
    early = oaconvolve(signal, response[0, :cut])[: len(signal)]
    return full / full[0].std(), early / full[0].std()


class Room:
    """A random shoebox room with the two-microphone board in it."""

    def __init__(self, rng: np.random.Generator, rt60_s: float, spacing_m: float = SPACING_M) -> None:
        self.rng, self.rt60_s = rng, rt60_s
        self.size = rng.uniform([4.5, 4.5, 2.5], [8.0, 7.0, 3.2])
        self.centre = np.append(self.size[:2] / 2 + rng.uniform(-0.4, 0.4, 2), rng.uniform(0.9, 1.4))
        self.heading = rng.uniform(0, 2 * np.pi)
        self.spacing_m = spacing_m

    def _toward(self, angle_deg: float) -> Audio:
        angle = self.heading + np.radians(angle_deg)
        return np.array([np.cos(angle), np.sin(angle), 0.0])

    def response(self, angle_deg: float, distance_m: float) -> Audio:
        absorption, order = pra.inverse_sabine(self.rt60_s, self.size)
        room = pra.ShoeBox(self.size, fs=RATE, materials=pra.Material(absorption), max_order=min(order, 40))
        height = np.array([0, 0, self.rng.uniform(0.0, 0.3)])
        room.add_source(np.clip(self.centre + distance_m * self._toward(angle_deg) + height, 0.2, self.size - 0.2))
        half = self._toward(90) * self.spacing_m / 2
        room.add_microphone_array(np.stack([self.centre - half, self.centre + half], axis=1))
        room.compute_rir()
        length = min(len(rir[0]) for rir in room.rir)
        return np.stack([rir[0][:length] for rir in room.rir])

    def image(self, signal: Audio, angle_deg: float, distance_m: float) -> tuple[Audio, Audio]:
        return through(self.response(angle_deg, distance_m), signal)

    def surround(self, signals: list[Audio]) -> Audio:
        """Unit-power sound that arrives from all around."""
        angles = self.rng.uniform(0, 360) + np.linspace(0, 360, len(signals), endpoint=False)
        total = sum(self.image(s, a, self.rng.uniform(2, 4))[0] for s, a in zip(signals, angles, strict=True))
        return np.asarray(total / total[0].std())


def decibels(value: float) -> float:
    return float(10 ** (value / 20))


def capture(scene: Scene, rng: np.random.Generator) -> Scene:
    """Applies what a cheap board adds: an unknown level, unequal microphones and self-noise."""
    gain = decibels(rng.uniform(-42, -24)) / scene.mix[0].std()
    gain = min(gain, 0.7 / np.abs(scene.mix).max())
    mix = scene.mix * gain
    mix[1:] *= decibels(rng.uniform(-1.5, 1.5))
    mix += rng.normal(0, decibels(-80), mix.shape)
    return Scene(mix, scene.references * gain, scene.facts)


def listening(
    corpus: Corpus,
    *,
    talkers: int = 0,
    machine: bool = False,
    babble: bool = False,
    background_db: tuple[float, float],
    steered: bool = False,
    distance_m: tuple[float, float] = (0.5, 1.2),
    rt60_s: tuple[float, float] = (0.2, 0.6),
    seconds: float = 12,
) -> Scene:
    """One wanted talker near the look direction, among unwanted sound."""
    rng = corpus.rng
    room = Room(rng, rng.uniform(*rt60_s))
    voices = corpus.draw("speech", 1 + talkers + (6 if babble else 0), seconds)
    look = float(rng.choice([-90, -45, 45, 90])) if steered else 0.0
    angle = look + rng.uniform(-10, 10)
    mix, reference = room.image(voices[0], angle, rng.uniform(*distance_m))

    for rival in voices[1 : 1 + talkers] + (corpus.draw("noise", 1, seconds) if machine else []):
        rival_angle = rng.uniform(-180, 180)
        while abs(np.sin(np.radians(rival_angle)) - np.sin(np.radians(look))) < 0.6:
            rival_angle = rng.uniform(-180, 180)
        level = rng.uniform(-3, 3) - 3 * max(0, talkers - 1)
        mix = mix + room.image(rival, rival_angle, rng.uniform(1.0, 2.0))[0] * decibels(level)

    noise = corpus.files("noise")[rng.integers(len(corpus.files("noise")))]
    around = voices[1 + talkers :] if babble else [corpus.excerpt(noise, seconds) for _ in range(6)]
    mix = mix + room.surround(around) * decibels(rng.uniform(*background_db))
    return Scene(mix, reference[None], {"look_deg": look, "target_deg": angle, "rt60_s": room.rt60_s})


def unaimed(corpus: Corpus) -> Scene:
    """The `talker` scene, with the look direction left for the system to find."""
    scene = SUITES["talker"](corpus)
    del scene.facts["look_deg"]
    return scene


def turns(corpus: Corpus, turn_s: float = 4, count: int = 5) -> Scene:
    """Two wanted talkers, one ahead and one to a side, take turns in noise. No look direction is given."""
    rng, seconds = corpus.rng, turn_s * count
    room = Room(rng, rng.uniform(0.2, 0.6))
    time_s = np.arange(int(seconds * RATE)) / RATE
    fade = np.clip(np.minimum(time_s % turn_s, turn_s - 0.3 - time_s % turn_s) / 0.02, 0, 1)
    angles = [rng.uniform(-10, 10), rng.choice([-1, 1]) * rng.uniform(40, 80)]
    images = [
        room.image(voice * fade * (time_s // turn_s % 2 == side), angles[side], rng.uniform(0.5, 1.2))
        for side, voice in enumerate(corpus.draw("speech", 2, seconds))
    ]
    noise = corpus.files("noise")[rng.integers(len(corpus.files("noise")))]
    background = room.surround([corpus.excerpt(noise, seconds) for _ in range(6)]) * decibels(rng.uniform(-2, 3))
    return Scene(images[0][0] + images[1][0] + background, (images[0][1] + images[1][1])[None], {"side_deg": angles[1]})


def measured(corpus: Corpus, seconds: float = 12) -> Scene:
    """A wanted talker ahead and a rival to one side, through responses measured in a real office."""
    rng = corpus.rng
    files = sorted((corpus.root / "rir").glob(f"polimi{rng.choice(list('ABC'))}_*"))
    off_axis = np.array([int(path.stem.split("_")[2][1:]) for path in files])
    ahead, aside = (files[rng.choice(np.flatnonzero(chosen))] for chosen in (off_axis <= 10, off_axis >= 39))
    wanted, rival = corpus.draw("speech", 2, seconds)
    mix, reference = through(sf.read(ahead)[0].T, wanted)
    mix = mix + through(sf.read(aside)[0].T, rival)[0] * decibels(rng.uniform(-3, 3))
    return Scene(mix, reference[None], {"look_deg": 0.0})


def meeting(corpus: Corpus, *, talkers: int, rt60_s: tuple[float, float], seconds: float = 10) -> Scene:
    """Talkers at distinct angles, all of them wanted, reverberation included."""
    rng = corpus.rng
    room = Room(rng, rng.uniform(*rt60_s))
    angles = rng.uniform(-75, 75, talkers)
    while np.diff(np.sort(angles)).min() < 30:
        angles = rng.uniform(-75, 75, talkers)
    voices = corpus.draw("speech", talkers, seconds)
    images = np.stack(
        [
            room.image(v, a, rng.uniform(0.8, 1.4))[0] * decibels(rng.uniform(-2, 2))
            for v, a in zip(voices, angles, strict=True)
        ]
    )
    facts = {f"source_{n + 1}_deg": float(a) for n, a in enumerate(angles)}
    return Scene(images.sum(axis=0), images[:, 0], facts | {"rt60_s": room.rt60_s})


def mono_talkers(corpus: Corpus) -> Scene:
    voices = np.stack(corpus.draw("speech", 2, 10))
    return Scene(voices.sum(axis=0, keepdims=True), voices)


def mono_noise(corpus: Corpus, *, snr_db: tuple[float, float], seconds: float) -> Scene:
    snr = corpus.rng.uniform(*snr_db)
    speech, noise = corpus.draw("speech", 1, seconds)[0], corpus.draw("noise", 1, seconds)[0]
    return Scene((speech + noise * decibels(-snr))[None], speech[None], {"snr_db": snr})


SUITES: dict[str, Callable[[Corpus], Scene]] = {
    "noise": partial(listening, background_db=(-5, 5)),
    "machine": partial(listening, machine=True, background_db=(-20, -10)),
    "talker": partial(listening, talkers=1, background_db=(-25, -15)),
    "cafe": partial(listening, talkers=2, babble=True, background_db=(-10, -3)),
    "steered": partial(listening, talkers=1, steered=True, background_db=(-15, -5)),
    "measured": measured,
    "quiet": partial(listening, background_db=(-35, -30)),
    "far": partial(listening, background_db=(-12, 0), distance_m=(1.8, 2.5), rt60_s=(0.5, 0.8)),
    "unaimed": unaimed,
    "turns": turns,
    "two-talkers": partial(meeting, talkers=2, rt60_s=(0.15, 0.45)),
    "three-talkers": partial(meeting, talkers=3, rt60_s=(0.15, 0.35)),
    "mono-talkers": mono_talkers,
    "mono-noise": partial(mono_noise, snr_db=(0, 10), seconds=8),
}
RECORDED = {"sisec-two": 2, "sisec-three": 3}


def recordings(corpus_root: Path, talkers: int) -> Iterator[Scene]:
    """The SiSEC live recordings at 5 cm, with least-squares estimates of each source's image as references."""
    for path in sorted((corpus_root / "recorded").glob(f"sisec_{talkers}src_*_mix.flac")):
        images = sorted(path.parent.glob(path.name.replace("_mix.", "_estimg_?.")))
        yield Scene(sf.read(path)[0].T, np.stack([sf.read(image)[0][:, 0] for image in images]), {"spacing_cm": 5.0})


def simulations(suite: str, corpus_root: Path, seed: int, count: int) -> Iterator[Scene]:
    for index in range(count):
        rng = np.random.default_rng([seed, zlib.crc32(suite.encode()), index])
        yield capture(SUITES[suite](Corpus(corpus_root, rng)), rng)


def build(out: Path, suite: str, corpus_root: Path, seed: int, count: int) -> None:
    facts = {}
    scenes = (
        recordings(corpus_root, RECORDED[suite]) if suite in RECORDED else simulations(suite, corpus_root, seed, count)
    )
    for index, scene in enumerate(scenes):
        name = f"{suite}-{index:02d}"
        for folder, audio in (("mix", scene.mix), ("ref", scene.references)):
            (out / suite / folder).mkdir(parents=True, exist_ok=True)
            sf.write(out / suite / folder / f"{name}.wav", audio.T, RATE, subtype="FLOAT")
        facts[name] = scene.facts
    (out / suite / "scenes.json").write_text(json.dumps(facts, indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--corpus", type=Path, required=True, help="holds speech/, noise/, rir/ and recorded/")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=8, help="scenes per suite")
    parser.add_argument("--suites", nargs="+", choices=[*SUITES, *RECORDED], default=[*SUITES, *RECORDED])
    args = parser.parse_args()
    pra.constants.set("num_threads", 1)
    for suite in args.suites:
        build(args.out, suite, args.corpus, args.seed, args.count)


if __name__ == "__main__":
    main()
