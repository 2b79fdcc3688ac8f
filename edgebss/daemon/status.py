"""The status that `edgebss ctl` and MQTT give."""

from typing import Any

import msgspec
import numpy as np

from edgebss.config.service import device_output
from edgebss.daemon import realtime
from edgebss.daemon import shared as slots
from edgebss.daemon.outputs import Outputs
from edgebss.daemon.pipeline import Pipeline
from edgebss.daemon.shared import TAP_COLUMNS, SharedMemory
from edgebss.daemon.state import StateStore
from edgebss.hearing.readings import Readings

LEVEL_S = 0.25
SILENCE_DBFS = -120.0


def levels_dbfs(shared: SharedMemory) -> dict[str, Any]:
    count = round(LEVEL_S * shared.timing.rate)
    recent = shared.copy_taps(shared.written() - count, count)

    def decibels(power: Any) -> list[float]:
        return (10 * np.log10(np.maximum(power, 10 ** (SILENCE_DBFS / 10), dtype=float))).round(1).tolist()

    levels = decibels(np.einsum("nc,nc->c", recent, recent) / len(recent))
    return {
        "raw": levels[TAP_COLUMNS["raw"]],
        "raw_peak": decibels([np.abs(recent[:, microphone]).max() ** 2 for microphone in range(2)]),
        "enhanced": levels[TAP_COLUMNS["enhanced"]][0],
        "fitted": levels[TAP_COLUMNS["fitted"]],
    }


def problems(pipeline: Pipeline, outputs: Outputs, store: StateStore) -> list[str]:
    found = [pipeline.missing, pipeline.analysis.problem, store.problem]
    if (health := pipeline.analysis.heard.microphones)[0].isdecimal():
        found.append(f"microphone {health}, so only the other one is used")
    found += [output.problem for output in outputs.running.values()]
    return list(dict.fromkeys(filter(None, found)))


def controls(pipeline: Pipeline, outputs: Outputs, store: StateStore) -> dict[str, Any]:
    """The part of the status that is cheap enough to follow all the time."""
    return {
        "state": pipeline.state,
        **msgspec.structs.asdict(pipeline.analysis.steering),
        "volume_db": store.state.volume_db,
        "muted": store.state.muted,
        "recording": any(recorder.keeps_sound for recorder in outputs.recorders),
        "microphones": pipeline.analysis.heard.microphones,
        "programs": pipeline.config.program_names(),
    }


def measurements(pipeline: Pipeline, outputs: Outputs) -> dict[str, Any]:
    heard, shared = pipeline.analysis.heard, pipeline.shared
    counters = shared.counters.tolist() if shared else [0] * slots.COUNTERS
    rate = shared.timing.rate if shared else 1
    sound_s = counters[slots.WRITTEN] / rate
    workers = {"audio": pipeline.worker, "analysis": pipeline.analysis.worker}
    if pipeline.player:
        workers["player"] = pipeline.player.worker
    return {
        "device": pipeline.opened and pipeline.opened.name,
        "rate_hz": shared and rate,
        "sound_s": round(sound_s, 3),
        "delay_ms": _delay_ms(pipeline),
        "levels_dbfs": levels_dbfs(shared) if shared else dict.fromkeys(("raw", "raw_peak", "enhanced", "fitted")),
        "direction_deg": None if heard.direction_deg is None else round(heard.direction_deg),
        "looking_deg": round(heard.look_deg),
        "load": {"sound": round(counters[slots.BUSY_NS] / 1e9 / (sound_s or 1), 4), "analysis": round(heard.load, 4)},
        "worst_block_ms": round(counters[slots.WORST_NS] / 1e6, 3),
        "p999_block_ms": shared and round(shared.block_time_s(0.999) * 1e3, 2),
        "worst_analysis_ms": round(heard.worst_s * 1e3, 3),
        "dropouts": pipeline.earlier[slots.DROPOUTS] + counters[slots.DROPOUTS],
        "lost_s": round(pipeline.earlier_lost_s + counters[slots.LOST] / rate, 3),
        "late_analyses": pipeline.earlier[slots.LATE] + counters[slots.LATE],
        "skipped_analyses": heard.skipped_frames,
        "restarts": {"audio": pipeline.restarts, "analysis": pipeline.analysis.restarts},
        "realtime": realtime.has_realtime_thread(pipeline.worker.pid),
        "pids": {role: worker.pid for role, worker in workers.items()},
        "hearing": _hearing(pipeline),
        "outputs": _earphones(pipeline) + [output.status() for output in outputs.running.values()],
    }


def _delay_ms(pipeline: Pipeline) -> float | None:
    """From the buffers as PortAudio reports them, without the converters."""
    opened, shared = pipeline.opened, pipeline.shared
    if not (opened and shared):
        return None
    if opened.round_trip_s is not None:
        buffers_s = opened.round_trip_s
    elif pipeline.player and pipeline.player.playing:
        buffers_s = pipeline.player.playing.delay_s
    else:
        return None
    return round(1e3 * (buffers_s + shared.timing.delay / opened.rate_hz), 1)


def _hearing(pipeline: Pipeline) -> dict[str, Any] | None:
    if not (pipeline.shared and pipeline.design):
        return None
    return {
        "calibrated": pipeline.design.calibrated,
        "capped": pipeline.design.cap_reason,
        "ceiling_dbfs": round(pipeline.design.ceiling_dbfs, 1),
        "weekly_dose_used": round(pipeline.caretaker.dose_used, 4),
        **msgspec.structs.asdict(Readings.from_array(pipeline.shared.readings)),
    }


def _earphones(pipeline: Pipeline) -> list[dict[str, Any]]:
    if not (output := device_output(pipeline.config.outputs)):
        return []
    player = pipeline.player
    return [
        {
            "type": "device",
            "name": output.name,
            "problem": player.problem if player else pipeline.problem,
            "own_clock": player is not None,
            "slips": player.playing.slips if player and player.playing else 0,
        }
    ]
