"""Runs the edgebss command on the scenes, in the layout that score.py reads.

    python run_edgebss.py SCENES OUTPUTS --suites NAME ... [--command PATH] [--verb VERB] [-- more edgebss options]

A suite with one wanted talker goes through `edgebss enhance`, the others through `edgebss separate`.
The command learns only what a user would know: the look direction, the spacing and the number of talkers.
Prints the CPU seconds per second of audio, start-up included.
"""

from __future__ import annotations

import argparse
import json
import resource
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import soundfile as sf

SETTINGS = {"look_deg": "array.look_deg", "spacing_cm": "array.spacing_cm"}


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_suite(command: str, verb: str | None, scenes: Path, outputs: Path, extra: list[str]) -> float:
    alike: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for name, facts in json.loads((scenes / "scenes.json").read_text()).items():
        known = [f"--set={key}={facts[fact]}" for fact, key in SETTINGS.items() if fact in facts]
        alike[tuple(known)].append(scenes / "mix" / f"{name}.wav")
    mixes = [path for paths in alike.values() for path in paths]
    sources = sf.info(scenes / "ref" / mixes[0].name).channels
    verb = verb or ("enhance" if sources == 1 else "separate")
    counted = ["--sources", str(sources)] if sources > 1 else []

    shutil.rmtree(outputs, ignore_errors=True)
    outputs.mkdir(parents=True)
    start = children_cpu_s()
    for settings, paths in alike.items():
        subprocess.run(
            [command, verb, *paths, "-o", outputs, *counted, *settings, *extra], check=True, stdout=sys.stderr
        )
    cpu_s = children_cpu_s() - start
    if verb == "separate" and sources == 1:  # The wanted talker is the first source.
        for path in mixes:
            shutil.copy(outputs / path.stem / "source-1.wav", outputs / path.name)
    return float(cpu_s / sum(sf.info(path).duration for path in mixes))


def main() -> None:
    cut = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("outputs", type=Path)
    parser.add_argument("--suites", nargs="+", required=True)
    parser.add_argument("--command", default="edgebss")
    parser.add_argument("--verb", choices=["enhance", "separate"])
    args = parser.parse_args(sys.argv[1:cut])
    for suite in args.suites:
        cost = run_suite(args.command, args.verb, args.scenes / suite, args.outputs / suite, sys.argv[cut + 1 :])
        print(f"edgebss {suite}: {cost:.4f} CPU s per audio s", flush=True)


if __name__ == "__main__":
    main()
