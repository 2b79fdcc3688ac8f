"""What stands between the input and everything that has a memory."""

import math

from edgebss.hearing.slots import BAD_SAMPLES, CLIPPED
from edgebss.kernels.declare import D1, F2, guard_kernel

FAR_PAST_FULL_SCALE = 16.0
CLIPPING = 0.98
DC_MEMORY_S = 0.08  # A first-order high-pass at 2 Hz. A steeper or higher one would bend the talker's phase.


@guard_kernel
def clean_input(raw: F2, state: D1, loop: D1, readings: D1, clean: F2, rate: int, block: int, blocks: int) -> None:
    """Silences non-finite samples in `raw` (sample, microphone), and writes it without DC to `clean`, transposed.

    The state holds both offsets and the number of samples heard: a plain mean at first removes an offset at once.
    """
    offset0, offset1, heard = state[0], state[1], state[2]
    settled = DC_MEMORY_S * rate
    loop[CLIPPED] = 0
    for n in range(block * blocks):
        for microphone in range(2):
            x = raw[n, microphone]
            if not abs(x) < CLIPPING:
                loop[CLIPPED] = 1
                if not abs(x) <= FAR_PAST_FULL_SCALE:
                    raw[n, microphone] = math.copysign(FAR_PAST_FULL_SCALE, x) if math.isfinite(x) else 0.0
                    readings[BAD_SAMPLES] += 1
        heard = min(heard + 1, settled)
        step = 1 / heard
        offset0 = offset0 * (1 - step) + raw[n, 0] * step
        offset1 = offset1 * (1 - step) + raw[n, 1] * step
        clean[0, n] = raw[n, 0] - offset0
        clean[1, n] = raw[n, 1] - offset1
    state[0], state[1], state[2] = offset0, offset1, heard
