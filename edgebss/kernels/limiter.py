"""Mute, and the limiter that hearing/limiter.py describes."""

import math

from edgebss.hearing.slots import CEILING, LIMITED_BLOCKS, LIMITER_DB, OPEN
from edgebss.kernels.declare import D1, F1, f32, guard_kernel, inline
from edgebss.kernels.maths import clamp

STARTED, FADER, GAIN, HELD = range(2, 6)  # The rest of the state.

MUTE_STEP = 0.1  # A block.
HOLD_BLOCKS = 8  # A period of the lowest pitch, so that a steady sound gets a steady gain.
RELEASE = 1.025  # A block: about 100 dB a second.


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
        state[STARTED], state[FADER], state[GAIN] = 1, state[OPEN], 1
    size = block * channels
    for b in range(blocks):
        samples, over = sound[b * size : (b + 1) * size], 0
        for n in range(size):
            x = samples[n] if abs(samples[n]) < f32(1e30) else f32(0)
            over += abs(x) > ceiling
            samples[n] = x
        fader, gain = state[FADER], state[GAIN]
        if fader < 1 or state[OPEN] < 1:
            state[FADER] = clamp(fader + (MUTE_STEP if state[OPEN] else -MUTE_STEP), 0.0, 1.0)
            _fade(samples, channels, fader, state[FADER])
        if over or gain < 1:
            peak = 1e-30
            for n in range(size):
                peak = max(peak, abs(samples[n]))
            state[HELD] = 0 if peak * gain > 0.98 * ceiling else state[HELD] + 1
            released = max(gain * RELEASE, min(2 * gain, 0.01)) if state[HELD] > HOLD_BLOCKS else gain
            state[GAIN] = _limit(samples, channels, ceiling, gain, min(released, ceiling / peak, 1.0))
            for n in range(size):
                samples[n] = max(-ceiling, min(samples[n], ceiling))
            readings[LIMITER_DB] = -20 * math.log10(state[GAIN]) + 0.0
            readings[LIMITED_BLOCKS] += 1
