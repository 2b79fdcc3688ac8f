"""Reading a ring of samples between its samples."""

from edgebss.kernels.declare import F2, f32, kernel
from edgebss.kernels.maths import clamp, memory_fence


@kernel
def interpolate(
    ring: F2, phases: F2, out: F2, position: float, step: float, gain: float, gain_step: float, ceiling: float
) -> None:
    """out[n] is the ring at position + n * step. `phases` holds a windowed sinc at evenly spaced fractions, 0 to 1."""
    memory_fence()
    taps = phases.shape[1]
    for n in range(len(out)):
        at = position + n * step
        whole = int(at)
        between = (at - whole) * (len(phases) - 1)
        below, above, share = phases[int(between)], phases[int(between) + 1], f32(between - int(between))
        slot = (whole - taps // 2 + 1) % len(ring)
        left = right = f32(0)
        for k in range(taps):
            weight = below[k] + (above[k] - below[k]) * share
            left += weight * ring[slot, 0]
            right += weight * ring[slot, 1]
            slot = slot + 1 if slot + 1 < len(ring) else 0
        faded = min(1.0, gain + n * gain_step)
        out[n, 0] = clamp(left * faded, -ceiling, ceiling)
        out[n, 1] = clamp(right * faded, -ceiling, ceiling)
