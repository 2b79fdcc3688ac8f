"""Mute, and the limiter that hearing/limiter.py describes."""

import math

from edgebss.hearing.slots import CEILING, LIMITED_BLOCKS, LIMITER_DB, OPEN
from edgebss.kernels.declare import D1, F1, f32, guard_kernel, inline
from edgebss.kernels.maths import clamp

STARTED, FADER, GAIN, SUSTAINED, HELD = range(2, 7)  # The rest of the state.

MUTE_STEP = 0.1  # A block.
HOLD_BLOCKS = 8  # A period of the lowest pitch, so that a steady sound gets a steady gain.
# After a moment's excess the gain comes back at once, to the sustained gain. That follows slowly, and returns slowly.
QUICK_RELEASE, SUSTAINED_ATTACK, SUSTAINED_RELEASE = 1.5, 0.05, 1.02  # A block.


@inline
def _fade(samples: F1, channels: int, start: float, end: float) -> None:
    count = len(samples) // channels
    for t in range(count):
        share = start + (end - start) * (t + 1) / count
        for channel in range(channels):
            samples[t * channels + channel] *= share * share * (3 - 2 * share)


@inline
def _limit(samples: F1, channels: int, ceiling: float, gain: float, wanted: float) -> float:
    """Heads for `wanted`, in straight lines that are just steep enough to pass under every sample still to come."""
    count, turn, slope = len(samples) // channels, 0, 0.0
    for t in range(count):
        if t == turn:
            turn, slope = count, (wanted - gain) / (count - t)
            for later in range(t, count):
                for channel in range(channels):
                    size = abs(samples[later * channels + channel])
                    if size * (gain + slope * (later - t + 1)) > ceiling:
                        turn, slope = later + 1, (ceiling / size - gain) / (later - t + 1)
        gain += slope
        for channel in range(channels):
            samples[t * channels + channel] *= gain
    return wanted


@guard_kernel
def limit(sound: F1, state: D1, readings: D1, channels: int, block: int, blocks: int) -> None:
    """In place. Channels are interleaved."""
    # On the grid of 16-bit samples, so that rounding to integers cannot pass it either.
    ceiling = f32(clamp(math.floor(state[CEILING] * 32768), 1, 32767) / 32768)
    if not state[STARTED]:
        state[STARTED], state[FADER], state[GAIN], state[SUSTAINED] = 1, state[OPEN], 1, 1
    size = block * channels
    for b in range(blocks):
        samples, over = sound[b * size : (b + 1) * size], 0
        for n in range(size):
            x = samples[n] if abs(samples[n]) < f32(1e30) else f32(0)
            over += int(abs(x) > ceiling)
            samples[n] = x
        fader, gain = state[FADER], state[GAIN]
        if fader < 1 or state[OPEN] < 1:
            state[FADER] = clamp(fader + (MUTE_STEP if state[OPEN] else -MUTE_STEP), 0.0, 1.0)
            _fade(samples, channels, fader, state[FADER])
        if over or gain < 1 or state[SUSTAINED] < 1:
            peak = 1e-30
            for n in range(size):
                peak = max(peak, abs(samples[n]))
            sustained = state[SUSTAINED]
            state[HELD] = 0 if peak * sustained > 0.98 * ceiling else state[HELD] + 1
            if state[HELD] > HOLD_BLOCKS:
                sustained = min(max(sustained * SUSTAINED_RELEASE, min(2 * sustained, 0.01)), 1.0)
            wanted = min(gain * QUICK_RELEASE, sustained, float(ceiling / peak))
            state[GAIN] = _limit(samples, channels, float(ceiling), gain, wanted)
            state[SUSTAINED] = sustained + SUSTAINED_ATTACK * min(ceiling / peak - sustained, 0.0)
            for n in range(size):
                samples[n] = max(-ceiling, min(samples[n], ceiling))
            readings[LIMITER_DB] = -20 * math.log10(state[GAIN]) + 0.0
            readings[LIMITED_BLOCKS] += 1
