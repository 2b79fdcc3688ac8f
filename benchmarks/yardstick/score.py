"""Scores a system's outputs against the references that scenes.py wrote.

    python score.py SCENES OUTPUTS [--suites NAME ...] [--json FILE]

OUTPUTS/<suite>/ holds, for each scene, either <id>.wav (one wanted talker; channel 0 is scored)
or <id>/*.wav (one file per source, in any order; channel 0 of each is scored).
Outputs must be as long as the mixture and aligned with it.
"""

from __future__ import annotations

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import soundfile as sf
from mir_eval.separation import bss_eval_sources
from numpy.typing import NDArray
from pesq import pesq
from pystoi import stoi

Audio = NDArray[np.float64]
RATE = 16_000
SETTLE = 2 * RATE  # Samples that an adaptive system gets to converge before scoring starts.


def read(path: Path) -> Audio:
    return np.asarray(sf.read(path, always_2d=True)[0].T)


def si_sdr(reference: Audio, estimate: Audio) -> float:
    target = reference * (reference @ estimate) / (reference @ reference)
    return float(10 * np.log10((target @ target + 1e-20) / ((estimate - target) @ (estimate - target) + 1e-20)))


def score_talker(mix: Audio, reference: Audio, estimate: Audio) -> dict[str, float]:
    mix, reference, estimate = mix[SETTLE:], reference[SETTLE:], estimate[SETTLE:]
    return {
        "si_sdr_gain": si_sdr(reference, estimate) - si_sdr(reference, mix),
        "estoi_gain": float(stoi(reference, estimate, RATE, extended=True) - stoi(reference, mix, RATE, extended=True)),
        "pesq_gain": float(pesq(RATE, reference, estimate, "wb") - pesq(RATE, reference, mix, "wb")),
        "talker_level_db": float(20 * np.log10(abs(reference @ estimate) / (reference @ reference) + 1e-9)),
    }


def score_sources(mix: Audio, references: Audio, estimates: Audio) -> dict[str, float]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        sdr, sir, sar, _ = bss_eval_sources(references, estimates + 1e-12)
        before = bss_eval_sources(references, np.tile(mix, (len(references), 1)), compute_permutation=False)[0]
    return {"sdr_gain": float(sdr.mean() - before.mean()), "sdr": sdr.mean(), "sir": sir.mean(), "sar": sar.mean()}


def score_suite(scenes: Path, outputs: Path) -> dict[str, float]:
    rows = []
    for path in sorted((scenes / "mix").glob("*.wav")):
        mix, references = read(path)[0], read(scenes / "ref" / path.name)
        files = [outputs / path.name] if len(references) == 1 else sorted((outputs / path.stem).glob("*.wav"))
        estimates = np.stack([read(file)[0] for file in files]) if files else np.empty((0, 0))
        if estimates.shape != references.shape or not np.isfinite(estimates).all():
            raise SystemExit(f"{path.stem}: wanted finite audio of shape {references.shape}, got {estimates.shape}")
        single = len(references) == 1
        rows.append(
            score_talker(mix, references[0], estimates[0]) if single else score_sources(mix, references, estimates)
        )
    if not rows:
        raise SystemExit(f"no scenes under {scenes}")
    return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("outputs", type=Path)
    parser.add_argument("--suites", nargs="+")
    parser.add_argument("--json", type=Path)
    args = parser.parse_args()
    results = {}
    for suite in args.suites or sorted(p.name for p in args.outputs.iterdir() if (args.scenes / p.name).is_dir()):
        results[suite] = score_suite(args.scenes / suite, args.outputs / suite)
        print(f"{suite:16}", "  ".join(f"{key} {value:+7.3f}" for key, value in results[suite].items()), flush=True)
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
