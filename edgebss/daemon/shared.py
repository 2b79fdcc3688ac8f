"""The memory that the daemon's processes share. Each value has one writer, so nobody ever waits for a lock."""

import functools
import math
import mmap
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgebss.dsp import native
from edgebss.hearing import readings
from edgebss.live.fir import TapsRing
from edgebss.live.timing import Timing

COUNTERS = 12
# The slots of `counters`. Positions count samples since this memory was made.
(
    WRITTEN,
    ORIGIN_NS,  # When sample 0 would have been captured, had none been lost.
    LAST_NS,
    DROPOUTS,
    DROPOUT_AT,
    LOST,
    BUSY_NS,
    WORST_NS,
    LATE,  # Frames whose taps came too late.
    END,  # The length of a file or pipe that has ended; -1 until then.
    ANALYSED,  # In frames.
    ALLOWED,  # How far a pipe may be read before the outputs catch up.
) = range(COUNTERS)

# The slots of `knobs`, which the supervisor writes. REVISION moves after any other.
VOLUME_DB, MUTED, DOSE_LEFT, CEILING, REVISION = range(5)

TAP_COLUMNS = {"raw": slice(0, 2), "enhanced": slice(2, 3), "fitted": slice(3, 5)}
TAP_BLOCKS = 4000  # 8 s: how long a disk or a pipe may stall before its output has a gap.
SHORT_BLOCKS = 256
FILTER_SLOTS = 32
HISTOGRAM_STEP_S, HISTOGRAM_BINS = 1e-5, 1000


class SharedMemory:
    """Made afresh without `descriptor`; other processes map it with one."""

    def __init__(self, timing: Timing, descriptor: int | None = None) -> None:
        self.timing = timing
        self._used = 0
        filters_bytes = TapsRing.size_bytes(timing, FILTER_SLOTS)
        size = (5 * TAP_BLOCKS + 4 * SHORT_BLOCKS) * timing.block * 4 + filters_bytes + 65536
        self.file = os.fdopen(os.memfd_create("edgebss") if descriptor is None else descriptor, "r+b", buffering=0)
        self.file.truncate(size)
        self._memory = mmap.mmap(self.file.fileno(), size, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        self.counters = self._carve(np.int64, COUNTERS)
        self.knobs = self._carve(np.float64, 5)
        self.readings = self._carve(np.float64, readings.SIZE)
        self.histogram = self._carve(np.int64, HISTOGRAM_BINS)  # Of the time that a block took.
        self.taps = self._carve(np.float32, TAP_BLOCKS * timing.block, 5)
        self.earphones = self._carve(np.float32, SHORT_BLOCKS * timing.block, 2)
        self.clean = self._carve(np.float32, 2, SHORT_BLOCKS * timing.block)
        self.filters = TapsRing(timing, FILTER_SLOTS, self._carve(np.uint8, filters_bytes))
        self.written = functools.partial(native.bind("stream.acquire", self.counters), WRITTEN)
        if descriptor is None:
            self.filters.clear()
            self.counters[END] = -1

    def copy_taps(self, start: int, count: int) -> NDArray[np.float32]:
        """`count` rows from position `start` on. (numpy's `take(mode="wrap")` would slow down with every lap.)"""
        first = self.taps[start % len(self.taps) :][:count]
        return np.concatenate([first, self.taps[: count - len(first)]])

    def block_time_s(self, quantile: float) -> float:
        """The time within which that share of the blocks was done, rounded up."""
        totals = self.histogram.cumsum()
        return float(np.searchsorted(totals, quantile * totals[-1]) + 1) * HISTOGRAM_STEP_S

    def _carve(self, dtype: type, *shape: int) -> NDArray[Any]:
        array: NDArray[Any] = np.ndarray(shape, dtype, self._memory, self._used)
        self._used += math.ceil(array.nbytes / 64) * 64
        return array
