"""Raw samples on standard output."""

import os

from edgebss.audio.pipe import PipeWriter
from edgebss.config.service import StdoutOutput
from edgebss.daemon.output import RingOutput
from edgebss.daemon.shared import TAP_COLUMNS, SharedMemory
from edgebss.dsp.arrays import Floats
from edgebss.errors import InputError

STDOUT = 1


class PipeOutput(RingOutput):
    poll_s = 0.008

    def __init__(self, settings: StdoutOutput) -> None:
        if os.isatty(STDOUT):
            raise InputError("the stdout output writes raw samples; pipe it into a program or a file")
        super().__init__("stdout")
        self._settings, self._columns = settings, TAP_COLUMNS[settings.tap]

    def begin(self, shared: SharedMemory) -> None:
        self._writer = PipeWriter(STDOUT, self._settings, shared.timing.rate, self._columns.stop - self._columns.start)

    def write(self, samples: Floats, position: int, skipped: int) -> None:
        self._writer.write(samples[:, self._columns])

    def end(self) -> None:
        self._writer.finish()
