"""What the audio callback leaves in shared memory after each block."""

from edgebss.kernels.declare import D1, F1, F2, I1, inline, kernel
from edgebss.kernels.maths import memory_fence

# The slots of the counters, in the order of daemon/shared.py.
WRITTEN, ORIGIN_NS, LAST_NS, DROPOUTS, DROPOUT_AT, LOST, BUSY_NS, WORST_NS = range(8)
HISTOGRAM_STEP_NS = 10_000


@inline
def _count_dropout(counters: I1, gap_ns: int, flagged: bool, rate: int, block: int, slack_ns: int) -> None:
    """A gap that the card's buffer cannot bridge is a loss. The card's own report of it may come a little later."""
    too_long = gap_ns > slack_ns
    if too_long:
        counters[LOST] += int(gap_ns * 1e-9 * rate) - block
    if too_long or flagged:
        already_counted = counters[DROPOUTS] > 0 and counters[WRITTEN] - counters[DROPOUT_AT] < rate // 20
        if not already_counted:
            counters[DROPOUT_AT] = counters[WRITTEN]
            counters[DROPOUTS] += 1


@kernel
def publish(
    raw: F2,
    enhanced: F1,
    fitted: F2,
    earphones: F2,
    clean: F2,
    readings: D1,
    shared_taps: F2,
    shared_earphones: F2,
    shared_clean: F2,
    shared_readings: D1,
    counters: I1,
    histogram: I1,
    rate: int,
    slack_ns: int,
    began_ns: int,
    last_busy_ns: int,
    flagged: int,
) -> None:
    """Every ring holds whole blocks, so a block never wraps."""
    block, written = len(enhanced), counters[WRITTEN]
    taps, ears = shared_taps[written % len(shared_taps) :], shared_earphones[written % len(shared_earphones) :]
    for n in range(block):
        taps[n, 0], taps[n, 1], taps[n, 2] = raw[n, 0], raw[n, 1], enhanced[n]
        taps[n, 3], taps[n, 4] = fitted[n, 0], fitted[n, 1]
        ears[n, 0], ears[n, 1] = earphones[n, 0], earphones[n, 1]
    for microphone in range(2):
        source, target = clean[microphone], shared_clean[microphone, written % shared_clean.shape[1] :]
        for n in range(block):
            target[n] = source[n]
    for n in range(len(readings)):
        shared_readings[n] = readings[n]
    if written:
        _count_dropout(counters, began_ns - counters[LAST_NS], flagged != 0, rate, block, slack_ns)
        counters[BUSY_NS] += last_busy_ns
        counters[WORST_NS] = max(counters[WORST_NS], last_busy_ns)
        histogram[min(last_busy_ns // HISTOGRAM_STEP_NS, len(histogram) - 1)] += 1
    counters[LAST_NS] = began_ns
    counters[ORIGIN_NS] = began_ns - int((written + block) * 1e9 / rate)
    memory_fence()
    counters[WRITTEN] = written + block


@kernel
def acquire(counters: I1, slot: int) -> int:
    """Reads a counter so that whatever was stored before it is seen after it, on ARM too."""
    value = counters[slot]
    memory_fence()
    return value
