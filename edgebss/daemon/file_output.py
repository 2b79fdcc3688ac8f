"""Recording. When it fails it waits and tries again, and listening goes on."""

import collections
import time
from typing import Any

from edgebss.audio.recorder import MAX_EVENTS, SYNC_S, Recorder
from edgebss.config.service import FileOutput
from edgebss.daemon.output import RingOutput, readable
from edgebss.daemon.shared import DROPOUT_AT, DROPOUTS, LOST, TAP_COLUMNS, SharedMemory
from edgebss.dsp.arrays import Floats

RETRY_S = 10.0


class RecordingOutput(RingOutput):
    def __init__(self, settings: FileOutput) -> None:
        super().__init__("file")
        self.settings = settings
        self.wanted = False
        self._columns = {tap: TAP_COLUMNS[tap] for tap in [settings.tap, *["raw"] * settings.raw]}
        self._in_force: dict[str, Any] = {}
        self._changes: collections.deque[dict[str, Any]] = collections.deque(maxlen=MAX_EVENTS)
        self._recorder: Recorder | None = None
        self._retry_at = 0.0

    def switch(self, on: bool, shared: SharedMemory | None = None) -> None:
        """Starts or stops at the present sample, however far behind the disk is."""
        was_on, self.wanted, self._retry_at = self.wanted, on, 0.0
        if not on:
            self.problem = None
        if shared and on and not was_on:
            self.attach(shared, readable(shared))
        elif shared and not on:
            self.detach(readable(shared))

    def attach(self, shared: SharedMemory, position: int) -> None:
        if self.wanted:
            super().attach(shared, position)

    def describe(self, settings: dict[str, Any]) -> None:
        """What differs from the last time goes into the sidecar as a change."""
        if changed := {key: value for key, value in settings.items() if self._in_force.get(key, value) != value}:
            self._changes.append(changed)
        self._in_force = settings

    @property
    def keeps_sound(self) -> bool:
        return self.wanted and not self.problem

    def status(self) -> dict[str, Any]:
        path = self._recorder and self._recorder.path
        return {**super().status(), "recording": self.keeps_sound, "file": path and str(path)}

    def begin(self, shared: SharedMemory) -> None:
        tracks = {tap: columns.stop - columns.start for tap, columns in self._columns.items()}
        self._recorder = Recorder(self.settings, shared.timing.rate, tracks)
        self._changes.clear()
        self._shared = shared
        self._dropouts, self._lost = int(shared.counters[DROPOUTS]), int(shared.counters[LOST])

    def write(self, samples: Floats, position: int, skipped: int) -> None:
        assert self._recorder
        if time.monotonic() >= self._retry_at:
            self._recorder.settings_in_force = self._in_force
            try:
                if skipped:
                    self._recorder.note("dropouts", {"lost_frames": skipped, "cause": "slow disk"})
                if len(samples):
                    behind = readable(self._shared) - position + len(samples) > SYNC_S * self._shared.timing.rate
                    tracks = {tap: samples[:, columns] for tap, columns in self._columns.items()}
                    self._recorder.write(tracks, more_waiting=behind)
                    self.problem = None
            except OSError as error:
                self._stop_for(error)
        while self._changes:
            self._recorder.note("changes", self._changes.popleft())
        dropouts, at, lost = (int(self._shared.counters[slot]) for slot in (DROPOUTS, DROPOUT_AT, LOST))
        if (dropouts, lost) != (self._dropouts, self._lost) and at <= position:
            self._recorder.note(
                "dropouts", {"lost_frames": lost - self._lost or None, "cause": "capture"}, position - at
            )
            self._dropouts, self._lost = dropouts, lost

    def end(self) -> None:
        assert self._recorder
        try:
            self._recorder.close()
        except OSError as error:
            self._stop_for(error)

    def _stop_for(self, error: OSError) -> None:
        self.problem = self.lost_sound = f"recording into {self.settings.directory} has stopped: {error.strerror}"
        self._retry_at = time.monotonic() + RETRY_S
