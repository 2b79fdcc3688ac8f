"""One block through the sound path: all that runs in the audio callback."""

import os
from time import monotonic_ns

from edgebss.daemon.shared import DOSE_LEFT, LATE, MUTED, REVISION, VOLUME_DB, SharedMemory
from edgebss.dsp import native
from edgebss.dsp.arrays import Floats
from edgebss.hearing.design import HearingDesign
from edgebss.live.sound_path import SoundPath

NO_DEADLINE_NS = 2**62


class Engine:
    """Rings `bell`, an eventfd, after each hop. Blocks further apart than `slack_ns` mean that sound was lost."""

    def __init__(self, shared: SharedMemory, design: HearingDesign, bell: int, slack_ns: int = NO_DEADLINE_NS) -> None:
        self.next_design: HearingDesign | None = None  # Taken up between two blocks.
        self.blocks = 0
        self._design: HearingDesign | None = None
        self._path = path = SoundPath(design, shared.timing, shared.filters)
        self._bell, self._slack_ns = bell, slack_ns
        self._rate, self._hop_blocks = shared.timing.rate, shared.timing.hop_blocks
        self._knobs, self._counters = shared.knobs.data, shared.counters.data  # Quicker to index than arrays.
        self._revision = -1.0
        self._busy_ns = 0
        self._publish = native.bind(
            "stream.publish",
            *(path.raw, path.enhanced, path.fitted, path.earphones, path.clean, path.readings),
            *(shared.taps, shared.earphones, shared.clean, shared.readings, shared.counters, shared.histogram),
        )
        self._turn_knobs()

    def process(self, captured: Floats, flagged: bool = False) -> Floats:
        """Takes (block, microphone), and gives what the earphones play."""
        began_ns = monotonic_ns()
        path = self._path
        if self._knobs[REVISION] != self._revision:
            self._turn_knobs()
        if (design := self.next_design) is not self._design and design is not None:
            self._design = design
            path.refit(design)
        path.raw[:] = captured
        path.process()
        self._publish(self._rate, self._slack_ns, began_ns, self._busy_ns, flagged)
        self.blocks += 1
        if not self.blocks % self._hop_blocks:
            self._counters[LATE] = path.fir.late_frames
            os.eventfd_write(self._bell, 1)
        self._busy_ns = monotonic_ns() - began_ns
        return path.earphones

    def _turn_knobs(self) -> None:
        self._revision = self._knobs[REVISION]
        self._path.set_volume(self._knobs[VOLUME_DB])
        self._path.set_mute(bool(self._knobs[MUTED]))
        self._path.set_dose_left(self._knobs[DOSE_LEFT])
