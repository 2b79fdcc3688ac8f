"""Measures two-microphone batch separation, and prints the tables of docs/benchmarks/separation.md.

    OMP_NUM_THREADS=1 python benchmarks/separation.py SCENES CORPUS [--only PART ...]

SCENES holds the yardstick's two-talkers, three-talkers, sisec-two and sisec-three. CORPUS holds dev/.
`--only speed` redoes the timings.
"""

import argparse
import functools
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyroomacoustics
import soundfile
import soxr
from scipy import fft, linalg, signal
from yardstick import scenes as yardstick
from yardstick.separation_peers import PEERS

from edgebss import separate
from edgebss.batch.diagonalization import Diagonalization
from edgebss.batch.field import Field
from edgebss.batch.method import Task, build
from edgebss.batch.settings import SeparationSettings, SjdSettings

RATE = 16_000
DISTORTION_TAPS = 512
SUITES = ("two-talkers", "sisec-two", "three-talkers", "sisec-three")
PAIRS = SUITES[:2]
VARIANTS: dict[str, tuple[str, dict[str, Any], tuple[str, ...]]] = {
    "`sjd`, bins weighted alike": ("sjd", {"sjd.emphasis_hz": None}, PAIRS),
    "`sjd`, sections of 8 frames": ("sjd", {"sjd.section_frames": 8}, PAIRS),
    "`activation-sjd`, linear": ("activation-sjd", {"activation_sjd.wiener": False}, SUITES[2:]),
    "`activation-sjd`, from GCC-NMF": ("activation-sjd", {"activation_sjd.activations": "gcc-nmf"}, SUITES[2:]),
    "`activation-sjd`, from the network": ("activation-sjd", {"activation_sjd.activations": "network"}, SUITES[2:]),
    "`gcc-nmf`, masks alone": ("gcc-nmf", {"gcc_nmf.wiener": False}, SUITES),
}
# Linux charges a child with its parent's peak memory, so a small process stands between this one and the command.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"
)


class Scene(NamedTuple):
    mixture: np.ndarray  # (samples, 2)
    references: np.ndarray  # (source, samples)
    spacing_cm: float = 5.8  # As told to edgebss.
    rate: int = RATE


def sdr_gain(scene: Scene, estimates: np.ndarray) -> float:
    """As mir_eval's bss_eval_sources. SDR needs only the projection on the estimate's own reference, which is quick."""
    size = fft.next_fast_len(len(scene.mixture) + DISTORTION_TAPS, real=True)
    candidates = np.vstack([estimates, scene.mixture[:, 0]]).astype(np.float64)
    spectra, table = fft.rfft(candidates, size), []
    for reference in fft.rfft(scene.references.astype(np.float64), size):
        cross = fft.irfft(spectra * reference.conj(), size)[:, :DISTORTION_TAPS].T
        own = fft.irfft(np.abs(reference) ** 2, size)[:DISTORTION_TAPS]
        explained = (cross * linalg.solve_toeplitz(own, cross)).sum(axis=0)
        table.append(10 * np.log10(explained / ((candidates**2).sum(axis=1) - explained + 1e-20) + 1e-20))
    sdr, rows = np.array(table), range(len(table))
    return float(max(sdr[rows, order].mean() for order in itertools.permutations(rows)) - sdr[:, -1].mean())


@functools.cache
def suite(folder: Path) -> list[Scene]:
    def read(kind: str, name: str) -> np.ndarray:
        return soundfile.read(folder / kind / f"{name}.wav", dtype="float32")[0]

    facts = json.loads((folder / "scenes.json").read_text())
    return [Scene(read("mix", name), read("ref", name).T, facts[name].get("spacing_cm", 5.8)) for name in facts]


def mean_gain(scenes: Iterable[Scene], method: str, changes: dict[str, Any] | None = None) -> str:
    gains = []
    for scene in scenes:
        settings = {f"separate.{key}": value for key, value in (changes or {}).items()}
        settings["array.spacing_cm"] = scene.spacing_cm
        result = separate(scene.mixture, scene.rate, settings, method=method, sources=len(scene.references))
        gains.append(sdr_gain(scene, result.sources))
    return f"{np.mean(gains):.1f} ({min(gains):.1f})"


def counted_right(scenes: list[Scene]) -> str:
    right = 0
    for scene in scenes:
        piece = soxr.resample(scene.mixture / scene.mixture.std(), scene.rate, RATE).T.astype(np.float32, order="C")
        right += build(Task(SeparationSettings(), 2, functools.partial(iter, [piece]))).sources == len(scene.references)
    return f"{right} of {len(scenes)}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def quality(scenes: Path, _: Path) -> None:
    row("SDR gain in dB (worst scene)", *SUITES)
    for method in ("auto", "sjd", "activation-sjd", "gcc-nmf"):
        names = PAIRS if method == "sjd" else SUITES
        row(f"`{method}`", *(mean_gain(suite(scenes / name), method) for name in names))
    row("counted right", *(counted_right(suite(scenes / name)) for name in SUITES))


def variants(scenes: Path, _: Path) -> None:
    for label, (method, changes, names) in VARIANTS.items():
        row(label, *(mean_gain(suite(scenes / name), method, changes) if name in names else "" for name in SUITES))


def dictionary(scenes: Path, _: Path) -> None:
    for key, value in (
        ("iterations", 50),
        ("iterations", 150),
        ("dictionary_size", 32),
        ("dictionary_size", 512),
        ("sparsity", 0.5),
    ):
        changes = {"gcc_nmf.wiener": False, f"gcc_nmf.{key}": value}
        row(f"{key} {value}", mean_gain(suite(scenes / "three-talkers")[:4], "gcc-nmf", changes))


def simulate(corpus: Path, kind: str, sources: int, spacing_m: float, count: int = 4) -> list[Scene]:
    """Like the yardstick's meetings. edgebss is told 5.8 cm whatever the spacing."""
    made = []
    for index in range(count):
        rng = np.random.default_rng([sources, round(1000 * spacing_m), index])
        room = yardstick.Room(rng, rng.uniform(0.15, 0.35), spacing_m)
        angles = np.linspace(-55, 55, sources) + rng.uniform(-6, 6, sources) if sources > 1 else [rng.uniform(-75, 75)]
        sounds = yardstick.Corpus(corpus / "dev", rng).draw(kind, sources, 10)
        images = np.stack([room.image(s, a, rng.uniform(0.8, 1.4))[0] for s, a in zip(sounds, angles, strict=True)])
        scene = yardstick.capture(yardstick.Scene(images.sum(axis=0), images[:, 0]), rng)
        made.append(Scene(scene.mix.T, scene.references))
    return made


def measured_rooms(corpus: Path, patterns: list[str], count: int = 4) -> list[Scene]:
    responses = [soundfile.read(next((corpus / "dev/rir").glob(pattern)))[0].T for pattern in patterns]
    made = []
    for index in range(count):
        voices = yardstick.Corpus(corpus / "dev", np.random.default_rng(index)).draw("speech", len(responses), 10)
        images = np.stack([yardstick.through(*pair)[0] for pair in zip(responses, voices, strict=True)]) / 30
        made.append(Scene(images.sum(axis=0).T, images[:, 0]))
    return made


def others(scenes: Path, corpus: Path) -> None:
    def at_8_khz(scene: Scene) -> Scene:
        return Scene(
            soxr.resample(scene.mixture, RATE, 8000), soxr.resample(scene.references.T, RATE, 8000).T, rate=8000
        )

    cases: dict[str, Callable[[], list[Scene]]] = {
        "three instruments": lambda: simulate(corpus, "music", 3, 0.058, count=6),
        "four talkers": lambda: simulate(corpus, "speech", 4, 0.058),
        "three talkers, 20 cm": lambda: simulate(corpus, "speech", 3, 0.2),
        "three talkers, 1 m": lambda: simulate(corpus, "speech", 3, 1.0),
        "three talkers, 8 kHz": lambda: [at_8_khz(scene) for scene in suite(scenes / "three-talkers")[:4]],
        "three talkers, a measured office": lambda: measured_rooms(
            corpus, ["polimiA*m48*", "polimiA*m01_d91*", "polimiA*p29*"]
        ),
        "two talkers, a dummy head": lambda: measured_rooms(corpus, ["airstairway*m45*", "airstairway*p30*"]),
    }
    row("SDR gain in dB (worst scene)", "`auto`", "`activation-sjd`", "`gcc-nmf`", "counted right")
    for label, make in cases.items():
        made = make()
        row(label, *(mean_gain(made, method) for method in ("auto", "activation-sjd", "gcc-nmf")), counted_right(made))
    row("one talker", "", "", "", counted_right(simulate(corpus, "speech", 1, 0.058, count=8)))


def command(inputs: Path, *options: str) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of `edgebss separate`."""
    with tempfile.TemporaryDirectory() as output:
        arguments = [sys.executable, "-m", "edgebss", "separate", inputs, "-o", output, *options]
        cpu_s, megabytes = subprocess.check_output([sys.executable, "-c", METER, *arguments]).split()
    return float(cpu_s), float(megabytes)


def peer_cpu_s(peer: str, scene: Scene) -> tuple[float, float]:
    """In all, and for the iterations alone. A peer's time does not depend on the sound, so one scene will do."""
    frame, run = PEERS[peer]
    start = time.process_time()
    spectra = signal.stft(scene.mixture.T.astype(np.float64), nperseg=frame, noverlap=frame * 3 // 4)[2].T
    spectra = np.ascontiguousarray(spectra / np.abs(spectra).mean())
    iterating = time.process_time()
    separated = run(spectra, len(scene.references))
    iterated = time.process_time()
    signal.istft(separated.T, nperseg=frame, noverlap=frame * 3 // 4)
    return time.process_time() - start, iterated - iterating


def speed(scenes: Path, _: Path) -> None:
    row("CPU s per audio s", "edgebss", "peer", "ratio")
    for method, name, peer in (
        ("auto", "two-talkers", "cacgmm"),
        ("auto", "three-talkers", "cacgmm"),
        ("sjd", "two-talkers", "auxiva"),
        ("activation-sjd", "three-talkers", "fastmnmf2"),
        ("gcc-nmf", "three-talkers", None),
    ):
        all_scenes = suite(scenes / name)
        first, seconds = all_scenes[0], len(all_scenes[0].mixture) / RATE
        options = ("--method", method, "--sources", str(len(first.references)))
        ours = command(scenes / name / "mix", *options)[0] / (seconds * len(all_scenes))
        theirs, iterating = np.divide(peer_cpu_s(peer, first), seconds) if peer else (0, 0)
        row(
            f"`{method}`, {name}",
            f"{ours:.4f}",
            *([f"{peer} {theirs:.3f}", f"{theirs / ours:.0f}"] if peer else ["", ""]),
        )
        if method == "sjd":  # With AuxIVA's frames and number of iterations.
            field = Field.of(first.mixture.T / first.mixture.std(), 128)
            model = Diagonalization(
                field, np.random.default_rng(0).random((2, field.frames), np.float32), SjdSettings()
            )
            start = time.process_time()
            model.run(50, free_activations=True)
            ours = (time.process_time() - start) / seconds
            row("`sjd`, 50 iterations alone", f"{ours:.4f}", f"{peer} {iterating:.3f}", f"{iterating / ours:.0f}")


def memory(scenes: Path, _: Path) -> None:
    """The first three-talker scene over and over, at 48 kHz."""
    mixture = soxr.resample(suite(scenes / "three-talkers")[0].mixture, RATE, 48_000)
    row("peak MB; CPU s per audio s", "1 minute", "5 minutes")
    with tempfile.TemporaryDirectory() as folder:
        for minutes in (1, 5):
            soundfile.write(Path(folder, f"{minutes}.wav"), np.tile(mixture, (6 * minutes, 1)), 48_000)
        for method in ("auto", "sjd", "activation-sjd", "gcc-nmf"):
            used = {minutes: command(Path(folder, f"{minutes}.wav"), "--method", method) for minutes in (1, 5)}
            row(f"`{method}`", *(f"{mb:.0f}; {cpu_s / 60 / minutes:.3f}" for minutes, (cpu_s, mb) in used.items()))


def main() -> None:
    parts = {part.__name__: part for part in (quality, variants, dictionary, others, speed, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    pyroomacoustics.constants.set("num_threads", 1)
    for name in args.only:
        print(f"\n{name}\n", flush=True)
        parts[name](args.scenes, args.corpus)


if __name__ == "__main__":
    main()
