"""The steps that every program shares: from samples to sum and difference, and from weights to taps."""

import math

import numpy as np

from edgebss.kernels.declare import C1, C2, C3, F1, F2, F3, I1, c64, f32, inline, kernel
from edgebss.kernels.maths import memory_fence, power, scaled


@kernel
def cut(samples: F2, window: F1, windowed: F3, hop: int, count: int) -> None:
    """Windows `count` frames, then moves what the next frame still needs to the front of `samples`."""
    for microphone in range(2):
        row = samples[microphone]
        for t in range(count):
            source, out = row[t * hop :], windowed[t, microphone]
            for n in range(len(window)):
                out[n] = source[n] * window[n]
        kept = row[count * hop :]
        for n in range(len(window) - hop):
            row[n] = kept[n]


@inline
def _steer(steering: C1, phase_per_bin: float) -> None:
    step, turn = complex(math.cos(phase_per_bin), -math.sin(phase_per_bin)), complex(1, 0)
    for k in range(len(steering)):
        steering[k] = turn
        turn *= step


@inline
def _steering_for(steering: C1, steered_to: F1, phase_per_bin: float) -> None:
    if steered_to[0] != f32(phase_per_bin):
        steered_to[0] = phase_per_bin
        _steer(steering, phase_per_bin)


@kernel
def align(
    spectra: C3,
    gains: F2,
    paired: F1,
    look: F1,
    focus: F1,
    steering: C1,
    steered_to: F1,
    total: C2,
    difference: C2,
    activation: F2,
    weights: C3,
    phase_per_bin: float,
    count: int,
) -> None:
    """sum, difference = (x0 ± gain * exp(-j phase) * x1) / 2. Also resets the activation and the weights."""
    for t in range(count):
        look[t] *= paired[t]
        focus[t] *= paired[t]
        _steering_for(steering, steered_to, phase_per_bin * look[t])
        both = paired[t]
        g0, g1 = gains[t, 0] / (f32(1) + both), gains[t, 1] / (f32(1) + both)
        x0, x1, s, d = spectra[t, 0], spectra[t, 1], total[t], difference[t]
        for k in range(len(s)):
            left, right = scaled(x0[k], g0), scaled(x1[k] * steering[k], g1)
            s[k] = left + right
            d[k] = scaled(left - right, both)
        share, w0, w1 = activation[t], weights[t, 0], weights[t, 1]
        for k in range(len(s)):
            share[k] = 1
            w0[k] = w1[k] = c64(1)


@kernel
def respond(
    weights: C3,
    gains: F2,
    paired: F1,
    look: F1,
    steering: C1,
    steered_to: F1,
    responses: C3,
    phase_per_bin: float,
    floor: f32,
    count: int,
) -> None:
    """Each microphone's frequency response: `floor` of the plain microphone, and the rest from the weights."""
    bins = min(weights.shape[2], responses.shape[2])
    for t in range(count):
        _steering_for(steering, steered_to, phase_per_bin * look[t])
        both = paired[t]
        g0, g1 = gains[t, 0] / (f32(1) + both), gains[t, 1] / (f32(1) + both)
        w_sum, w_difference, h0, h1 = weights[t, 0], weights[t, 1], responses[t, 0], responses[t, 1]
        for k in range(bins):
            a = scaled(w_sum[k], f32(1) - floor) + floor
            b = scaled(scaled(w_difference[k], f32(1) - floor) + floor, both)
            h0[k] = scaled(a + b, g0)
            h1[k] = scaled((a - b) * steering[k], g1)
        if responses.shape[2] > bins:  # Above the analysis, one microphone follows the gain at 6.5 to 7.5 kHz.
            top = f32(0)
            for k in range(208, 240):
                top += power(w_sum[k])
            gain = floor + (f32(1) - floor) * min(f32(1), f32(math.sqrt(top / f32(32))))
            above0, above1 = h0[bins:], h1[bins:]
            for k in range(len(above0)):
                above0[k] = gain * gains[t, 0]
                above1[k] = gain * (f32(1) - gains[t, 0])


@kernel
def publish(impulses: F3, window: F1, taps: F3, stamps: I1, delay: int, first_frame: int, count: int) -> None:
    """Delays, windows and reverses each impulse response into its frame's slot, then stamps the slot."""
    length = len(window)
    for t in range(count):
        slot = (first_frame + t) % len(stamps)
        for microphone in range(2):
            impulse, out = impulses[t, microphone], taps[slot, microphone]
            ahead, ahead_out, later_window = impulse[len(impulse) - delay :], out[length - delay :], window[delay:]
            for n in range(delay):
                ahead_out[np.uint64(delay - 1 - n)] = ahead[n] * window[n]
            for n in range(length - delay):
                out[np.uint64(length - delay - 1 - n)] = impulse[n] * later_window[n]
        memory_fence()
        stamps[slot] = first_frame + t
