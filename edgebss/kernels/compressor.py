"""The compressor that hearing/compressor.py describes."""

from edgebss.hearing.slots import (
    ATTACK,
    BANDS,
    CEPSTRUM,
    DETECTOR_TAPS,
    EXPANSION_DB_SPL,
    EXPANSION_RANGE_DB,
    FITTED,
    INPUT_DB_SPL,
    LOUD,
    LOUD_DB_SPL,
    MAX_GAIN_DB,
    NORMAL,
    NORMAL_DB_SPL,
    OUTPUT_DB_SPL,
    RELEASE,
    REVISION,
    SOFT,
    SOFT_DB_SPL,
    VOLUME_DB,
    WARPED_TAPS,
)
from edgebss.kernels.declare import D1, D2, F1, F2, F3, f32, inline, kernel
from edgebss.kernels.levels import through_biquads
from edgebss.kernels.maths import clamp, exp, log

WARP, STARTED, SEEN_REVISION, BAND_LIMITED = range(4)  # The slots of the state.
POWER, LAST_POWER, HEARD = range(3)  # The rows of the meters. Their last column is the whole signal.
LEVEL, GAIN, GLIDE = range(3)  # The rows of the bands.
OLD, NEW, WEIGHTED = range(3)  # The rows of the filters. Taps follow CEPSTRUM zeros.

TAPERED = 16
INSTANTS = 4  # At which a block's envelopes are read.
SPREAD_DB = 6.0  # A band counts as at most this much quieter than its neighbour, which keeps the filter smooth.
GLIDE_DB = 0.3  # A block, after a change of volume or fitting.
FADE = 0.02  # A block, when the rumble filter comes or goes.


@inline
def _feed(source: F1, sections: D2, memory: D2, line: F2, state: D1, wanted: float) -> None:
    """Row t + 1 of the line becomes its contents at sample t: y_n(t) = y_(n-1)(t - 1) + λ (y_n(t - 1) - y_(n-1)(t))."""
    block = len(source)
    first, last = line[0], line[block]
    for n in range(WARPED_TAPS):
        first[n] = last[n]
    share = state[BAND_LIMITED]
    step = clamp(wanted - share, -FADE, FADE) / block
    for t in range(block):
        share += step
        x = float(source[t])
        line[t + 1, 0] = x + share * (through_biquads(x, sections, memory) - x)
    state[BAND_LIMITED] = share
    warp = f32(state[WARP])
    for group in range((block + 3) // 4):  # Four samples at once, since one alone would wait on itself.
        at = 4 * group
        before, r0, r1, r2, r3 = line[at], line[at + 1], line[at + 2], line[at + 3], line[at + 4]
        past, x0, x1, x2, x3 = before[0], r0[0], r1[0], r2[0], r3[0]
        for n in range(1, WARPED_TAPS):
            y0 = past + warp * (before[n] - x0)
            y1 = x0 + warp * (y0 - x1)
            y2 = x1 + warp * (y1 - x2)
            y3 = x2 + warp * (y2 - x3)
            past, x0, x1, x2, x3 = before[n], y0, y1, y2, y3
            r0[n], r1[n], r2[n], r3[n] = y0, y1, y2, y3


@inline
def _measure(line: F2, detectors: F3, meters: F2, block: int) -> None:
    """Each band's level in dBFS, over this block and the last."""
    power, last, heard = meters[POWER], meters[LAST_POWER], meters[HEARD]
    for band in range(BANDS):
        in_phase, quadrature, total = detectors[band, 0], detectors[band, 1], f32(0)
        for instant in range(1, INSTANTS + 1):
            row, a, b = line[instant * block // INSTANTS], f32(0), f32(0)
            for n in range(DETECTOR_TAPS):
                a += in_phase[n] * row[n]
                b += quadrature[n] * row[n]
            total += a * a + b * b
        power[band] = total / f32(INSTANTS)
    total = f32(0)
    for t in range(1, block + 1):
        total += line[t, 0] * line[t, 0]
    power[BANDS] = total / f32(block)
    for band in range(BANDS + 1):
        heard[band] = f32(4.3429448) * log(f32(0.5) * (power[band] + last[band]) + f32(1e-20))
        last[band] = power[band]
    for band in range(BANDS):
        heard[band] = min(heard[band], heard[BANDS])
    for band in range(1, BANDS):
        heard[band] = max(heard[band], heard[band - 1] - f32(SPREAD_DB))
    for band in range(BANDS - 2, -1, -1):
        heard[band] = max(heard[band], heard[band + 1] - f32(SPREAD_DB))


@inline
def _gains(heard: F1, panel: D1, curves: F3, bands: F3, started: bool, changed: bool) -> None:
    full_scale, volume, cap = f32(panel[INPUT_DB_SPL]), f32(panel[VOLUME_DB]), f32(panel[MAX_GAIN_DB])
    silent = f32(panel[EXPANSION_DB_SPL] - EXPANSION_RANGE_DB)
    to_samples = full_scale - f32(panel[OUTPUT_DB_SPL])
    for ear in range(2):
        for band in range(BANDS):
            now = max(heard[band] + full_scale, silent)
            level = bands[LEVEL, ear, band] + full_scale if started else now
            level += (now - level) * curves[ATTACK if now > level else RELEASE, ear, band]
            bands[LEVEL, ear, band] = level - full_scale
            soft, normal, loud = curves[SOFT, ear, band], curves[NORMAL, ear, band], curves[LOUD, ear, band]
            lower = clamp((level - f32(SOFT_DB_SPL)) / f32(NORMAL_DB_SPL - SOFT_DB_SPL), f32(0), f32(1))
            upper = clamp((level - f32(NORMAL_DB_SPL)) / f32(LOUD_DB_SPL - NORMAL_DB_SPL), f32(0), f32(1))
            gain = min(soft + lower * (normal - soft) + upper * (loud - normal), cap)
            gain = min(gain, gain * clamp((level - silent) / f32(EXPANSION_RANGE_DB), f32(0), f32(1)))
            gain = min(gain + volume, cap) + to_samples
            glide = bands[GAIN, ear, band] - gain if changed else bands[GLIDE, ear, band]
            glide -= clamp(glide, f32(-GLIDE_DB), f32(GLIDE_DB))
            bands[GLIDE, ear, band] = glide
            bands[GAIN, ear, band] = gain + glide


@inline
def _minimum_phase(gains: F2, cepstra: F2, filters: F3) -> None:
    """h(0) = exp c(0), and n h(n) = Σ k c(k) h(n - k)."""
    for ear in range(2):
        old, new, weighted = filters[OLD, ear], filters[NEW, ear], filters[WEIGHTED, ear]
        for n in range(CEPSTRUM + WARPED_TAPS):
            old[n] = new[n]
        for k in range(CEPSTRUM):
            c = f32(0)
            for band in range(BANDS):
                c += gains[ear, band] * cepstra[band, k]
            weighted[CEPSTRUM - 1 - k] = c
        new[CEPSTRUM] = exp(weighted[CEPSTRUM - 1])
        for k in range(CEPSTRUM):
            weighted[k] *= f32(CEPSTRUM - 1 - k)
    left, right, left_c, right_c = filters[NEW, 0], filters[NEW, 1], filters[WEIGHTED, 0], filters[WEIGHTED, 1]
    for n in range(1, WARPED_TAPS):
        a = b = f32(0)
        left_past, right_past = left[n + 1 :], right[n + 1 :]
        for k in range(CEPSTRUM):
            a += left_c[k] * left_past[k]
            b += right_c[k] * right_past[k]
        left[CEPSTRUM + n], right[CEPSTRUM + n] = a * (f32(1) / f32(n)), b * (f32(1) / f32(n))
    for n in range(TAPERED):  # Cut off sharply, a band with much gain would leak into one with little.
        kept = f32(n + 1) / f32(TAPERED + 1)
        kept *= kept * (f32(3) - f32(2) * kept)
        left[CEPSTRUM + WARPED_TAPS - 1 - n] *= kept
        right[CEPSTRUM + WARPED_TAPS - 1 - n] *= kept


@inline
def _filter(line: F2, filters: F3, ears: F2, started: bool) -> None:
    """Cross-fades from the last block's filters to this one's."""
    first = OLD if started else NEW
    old_left, old_right = filters[first, 0, CEPSTRUM:], filters[first, 1, CEPSTRUM:]
    new_left, new_right = filters[NEW, 0, CEPSTRUM:], filters[NEW, 1, CEPSTRUM:]
    step = f32(1) / f32(len(ears))
    for t in range(len(ears)):
        row, share, left, right = line[t + 1], f32(t + 1) * step, f32(0), f32(0)
        for n in range(WARPED_TAPS):
            left += row[n] * (old_left[n] + share * (new_left[n] - old_left[n]))
            right += row[n] * (old_right[n] + share * (new_right[n] - old_right[n]))
        ears[t, 0], ears[t, 1] = left, right


@kernel
def compress(
    source: F1,
    panel: D1,
    curves: F3,
    sections: D2,
    memory: D2,
    detectors: F3,
    cepstra: F2,
    line: F2,
    meters: F2,
    bands: F3,
    filters: F3,
    state: D1,
    ears: F2,
    block: int,
    blocks: int,
) -> None:
    for b in range(blocks):
        started = state[STARTED] > 0
        if not started:
            state[BAND_LIMITED] = panel[FITTED]
        _feed(source[b * block : (b + 1) * block], sections, memory, line, state, panel[FITTED])
        _measure(line, detectors, meters, block)
        _gains(meters[HEARD], panel, curves, bands, started, started and state[SEEN_REVISION] != panel[REVISION])
        _minimum_phase(bands[GAIN], cepstra, filters)
        _filter(line, filters, ears[b * block : (b + 1) * block], started)
        state[STARTED], state[SEEN_REVISION] = 1, panel[REVISION]
