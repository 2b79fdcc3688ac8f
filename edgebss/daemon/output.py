"""The base of the outputs that read the shared ring, each on its own thread and at its own pace."""

import collections
import threading
from collections.abc import Callable
from typing import Any

from edgebss.daemon.shared import END, TAP_COLUMNS, SharedMemory
from edgebss.dsp.arrays import Floats

MAX_READ_S = 2.0  # A reader that is behind takes big bites, since on a busy board each one waits its turn.
MAX_QUEUED_STREAMS = 4


def readable(shared: SharedMemory) -> int:
    """How many samples have come out of the filter."""
    through = max(0, shared.written() - shared.timing.delay)
    return through if shared.counters[END] < 0 else min(through, int(shared.counters[END]))


class Cursor:
    """Reads (sample, 5) with the filter's delay taken out, so that all taps line up as in `enhance`."""

    def __init__(self, shared: SharedMemory, position: int) -> None:
        self.shared, self.position = shared, position
        self.stop: int | None = None

    def read(self) -> tuple[Floats, int]:
        """The next samples, and how many before them were overwritten because this reader was slow."""
        shared, timing, raw = self.shared, self.shared.timing, TAP_COLUMNS["raw"]
        end = readable(shared) if self.stop is None else self.stop
        start = self.position
        count = max(0, min(end - start, round(MAX_READ_S * timing.rate)))
        rows = shared.copy_taps(start, count + timing.delay)
        if count and shared.written() + timing.block - start > len(shared.taps):
            start, count = end, 0
        samples = rows[timing.delay :][:count]
        samples[:, raw] = rows[:count, raw]
        skipped, self.position = start - self.position, start + len(samples)
        return samples, skipped


class RingOutput:
    """Subclasses get `begin`, any number of `write`, and `end` for each stream, and then `finish`."""

    poll_s = 0.05

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.problem: str | None = None
        self.lost_sound: str | None = None  # Why, if sound that was wanted is missing.
        self.reader_left = False
        self.skipped_s = 0.0
        self.reached = 0  # The position at which it last stopped reading a stream.
        self._cursors: collections.deque[Cursor] = collections.deque()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._pump, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def attach(self, shared: SharedMemory, position: int) -> None:
        if len(self._cursors) >= MAX_QUEUED_STREAMS:  # A stalled output must not pin every stream's memory.
            self._cursors.pop()
        self._cursors.append(Cursor(shared, position))

    def detach(self, position: int) -> None:
        """The stream is read up to `position`, or a little further if a read was under way."""
        for cursor in self._cursors.copy():
            if cursor.stop is None:
                cursor.stop = position

    def close(self) -> None:
        self._closing.set()

    def join(self, timeout_s: float) -> bool:
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def position(self) -> int | None:
        """Where it is in the newest stream."""
        cursors = self._cursors.copy()
        return cursors[-1].position if cursors and self.alive else None

    @property
    def keeps_sound(self) -> bool:
        """Whether sound is being stored or sent away, which the lights show."""
        return False

    def status(self) -> dict[str, Any]:
        return {"type": self.kind, "problem": self.problem, "skipped_s": round(self.skipped_s, 3)}

    def describe(self, settings: dict[str, Any]) -> None:
        """Hears of the settings in force, whenever they may have changed."""

    def report(self, controls: dict[str, Any], status: Callable[[], dict[str, Any]]) -> None:
        """Called many a second, with the cheap part of the status and a way to get all of it."""

    def begin(self, shared: SharedMemory) -> None:
        raise NotImplementedError

    def write(self, samples: Floats, position: int, skipped: int) -> None:
        """`samples` end at `position`, and `skipped` were lost before them."""
        raise NotImplementedError

    def end(self) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        pass

    def _pump(self) -> None:
        try:
            while self._cursors or not self._closing.is_set():
                if self._cursors:
                    self._drain(self._cursors[0])
                    self._cursors.popleft()
                else:
                    self._closing.wait(self.poll_s)
        except OSError as error:
            self.problem = f"the {self.kind} output has stopped: {error.strerror}"
            self.reader_left = isinstance(error, BrokenPipeError)
            self.lost_sound = None if self.reader_left else self.problem
            self._cursors.clear()
        finally:
            self.finish()

    def _drain(self, cursor: Cursor) -> None:
        self.begin(cursor.shared)
        rate = cursor.shared.timing.rate
        while cursor.stop is None or cursor.position < cursor.stop:
            samples, skipped = cursor.read()
            if skipped:
                self.skipped_s += skipped / rate
                self.lost_sound = f"the {self.kind} output was too slow, and has missed {self.skipped_s:.1f} s"
            self.write(samples, cursor.position, skipped)
            if len(samples) < round(MAX_READ_S * rate):
                self._closing.wait(self.poll_s)
        self.reached = cursor.position
        self.end()
