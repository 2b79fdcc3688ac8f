"""From the network's controls, in bands, to weights and activations, in bins."""

import numpy as np

from edgebss.kernels.declare import C3, F1, F2, F3, F4, f32, inline, kernel
from edgebss.kernels.maths import sigmoid
from edgebss.live.bands import BANDS, CONTROLS, SINGLE_BINS

GAIN, SUM_RE, SUM_IM, FREE_RE, FREE_IM, USE_FAST, USE_MEDIUM, USE_SLOW, TURN_SLOW, ACTIVATION = range(CONTROLS)


@inline
def _combine(x: F2, c: F3, boost: F1) -> None:
    """In place: the rows from SUM_RE to FREE_IM become the two complex weights.

    w_sum = g (1 + sum);  w_difference = g boost (free - Σ use_i c_i - j turn c_slow);  g = sigmoid(gain)
    """
    for u in range(BANDS):
        x[GAIN, u], x[ACTIVATION, u] = sigmoid(x[GAIN, u]), sigmoid(x[ACTIVATION, u])
    for i in range(3):
        use, real, imaginary = x[USE_FAST + i], c[i, 0], c[i, 1]
        for u in range(BANDS):
            x[FREE_RE, u] -= use[u] * real[u]
            x[FREE_IM, u] -= use[u] * imaginary[u]
    for u in range(BANDS):
        gain, turn = x[GAIN, u], x[TURN_SLOW, u]
        x[SUM_RE, u], x[SUM_IM, u] = gain * (f32(1) + x[SUM_RE, u]), gain * x[SUM_IM, u]
        x[FREE_RE, u] = gain * boost[u] * (x[FREE_RE, u] + turn * c[2, 1, u])
        x[FREE_IM, u] = gain * boost[u] * (x[FREE_IM, u] - turn * c[2, 0, u])


@inline
def _between(row: F1, below: np.uint32, share: f32) -> f32:
    return row[below] + share * (row[below + np.uint32(1)] - row[below])


@kernel
def apply(
    controls: F3, cancellers: F4, boost: F1, positions: F1, x: F2, weights: C3, activation: F2, count: int
) -> None:
    for t in range(count):
        for control in range(CONTROLS):
            for u in range(BANDS):
                x[control, u] = controls[t, u, control]
        _combine(x, cancellers[t], boost)
        w_sum, w_difference, share_of = weights[t, 0], weights[t, 1], activation[t]
        a, b, c, d, e = x[SUM_RE], x[SUM_IM], x[FREE_RE], x[FREE_IM], x[ACTIVATION]
        for k in range(SINGLE_BINS):
            w_sum[k], w_difference[k], share_of[k] = complex(a[k], b[k]), complex(c[k], d[k]), e[k]
        for k in range(SINGLE_BINS, len(positions)):
            below = np.uint32(min(positions[k], f32(BANDS - 2)))
            share = positions[k] - f32(below)
            w_sum[k] = complex(_between(a, below, share), _between(b, below, share))
            w_difference[k] = complex(_between(c, below, share), _between(d, below, share))
            share_of[k] = _between(e, below, share)
