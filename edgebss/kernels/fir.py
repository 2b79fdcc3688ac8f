"""The two-input filter, cross-faded from one frame's taps to the next."""

from edgebss.kernels.declare import F1, F2, F3, I1, f32, guard_kernel, inline, kernel
from edgebss.kernels.maths import memory_fence

BLOCK_INDEX, NEXT_FRAME, LATE = range(3)  # The slots of the counters.
TAPS_LIMIT = 1e4


@guard_kernel
def usable(taps: F2) -> int:
    """Whether all taps are finite and sane."""
    bad = 0
    for microphone in range(2):
        row = taps[microphone]
        for n in range(len(row)):
            bad += not abs(row[n]) < f32(TAPS_LIMIT)
    return bad == 0


@inline
def _renew(ring: F3, stamps: I1, fading: F3, counters: I1, due: int) -> None:
    """Ends the last cross-fade, and starts one toward the newest taps that are due and have arrived."""
    newest = due
    oldest = max(counters[NEXT_FRAME], due - len(stamps) // 2)
    while newest >= oldest and stamps[newest % len(stamps)] != newest:
        newest -= 1
    memory_fence()
    counters[LATE] += newest != due
    arrived = ring[newest % len(stamps)]
    fresh = newest >= oldest and usable(arrived)
    if fresh:
        counters[NEXT_FRAME] = newest + 1
    for microphone in range(2):
        old, new, source = fading[0, microphone], fading[1, microphone], arrived[microphone]
        for n in range(len(old)):
            old[n] = new[n]
        if fresh:
            for n in range(len(old)):
                new[n] = source[n]


@inline
def _blend(out: F1, at: int, old: f32, new: f32, faded: int, hop: int) -> None:
    if at < len(out):
        out[at] = old + (new - old) * (f32(faded + at + 1) / f32(hop))


@inline
def _convolve(history: F2, fading: F3, start: int, out: F1, faded: int, hop: int) -> None:
    """Four samples at a time, so that each tap is loaded once for eight products."""
    for group in range((len(out) + 3) // 4):
        at = 4 * group
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = f32(0)
        for microphone in range(2):
            x, old, new = history[microphone, start + at :], fading[0, microphone], fading[1, microphone]
            x1, x2, x3 = x[1:], x[2:], x[3:]
            for n in range(len(old)):
                a0 += old[n] * x[n]
                a1 += old[n] * x1[n]
                a2 += old[n] * x2[n]
                a3 += old[n] * x3[n]
                b0 += new[n] * x[n]
                b1 += new[n] * x1[n]
                b2 += new[n] * x2[n]
                b3 += new[n] * x3[n]
        _blend(out, at, a0, b0, faded, hop)
        _blend(out, at + 1, a1, b1, faded, hop)
        _blend(out, at + 2, a2, b2, faded, hop)
        _blend(out, at + 3, a3, b3, faded, hop)


@kernel
def filter_blocks(
    samples: F2,
    history: F2,
    ring: F3,
    stamps: I1,
    fading: F3,
    counters: I1,
    out: F1,
    block: int,
    hop_blocks: int,
    lag_blocks: int,
    blocks: int,
) -> None:
    kept = ring.shape[2] - 1
    for microphone in range(2):
        source, tail = samples[microphone], history[microphone, kept:]
        for n in range(blocks * block):
            tail[n] = source[n]
    for b in range(blocks):
        since_first = counters[BLOCK_INDEX] - (hop_blocks + lag_blocks - 1)
        phase = since_first % hop_blocks
        if since_first >= 0 and phase == 0:
            _renew(ring, stamps, fading, counters, since_first // hop_blocks)
        _convolve(history, fading, b * block, out[b * block : (b + 1) * block], phase * block, hop_blocks * block)
        counters[BLOCK_INDEX] += 1
    for microphone in range(2):
        row, newest = history[microphone], history[microphone, blocks * block :]
        for n in range(kept):
            row[n] = newest[n]
