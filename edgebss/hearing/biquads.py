"""Second-order sections as rows of (b0, b1, b2, a1, a2), by the bilinear transform."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

RUMBLE_HZ, TOP_HZ = 100.0, 10_000.0
A_WEIGHTING_POLES_HZ = ((20.6, 20.6), (107.7, 737.9))


def _section(numerator: ArrayLike, denominator: ArrayLike) -> NDArray[np.float64]:
    """From polynomials in s = (1 - 1/z) / (1 + 1/z), highest power first."""
    powers = np.array([[1, -2, 1], [1, 0, -1], [1, 2, 1]])
    b, a = np.dot(numerator, powers), np.dot(denominator, powers)
    return np.concatenate([b, a[1:]]) / a[0]


def speech_band(rate: int) -> NDArray[np.float64]:
    """Butterworth filters against rumble, and against hiss above what any rule prescribes."""
    low, top = np.tan(np.pi * np.array([RUMBLE_HZ, TOP_HZ]) / rate)
    sections = [_section([1, 0, 0], [1, np.sqrt(2) * low, low**2])]
    if rate > 2.2 * TOP_HZ:
        sections.append(_section([0, 0, top**2], [1, np.sqrt(2) * top, top**2]))
    return np.array(sections)


def a_weighting(rate: int) -> NDArray[np.float64]:
    """Without the poles at 12 kHz, so it errs on the safe side: by 0.8 dB at 4 kHz."""
    poles = np.tan(np.pi * np.array(A_WEIGHTING_POLES_HZ) / rate)
    sections = np.array([_section([1, 0, 0], np.poly(-pair)) for pair in poles])
    at_1_khz = 1j * np.tan(np.pi * 1000 / rate)
    sections[0, :3] /= np.abs(np.prod(at_1_khz / (at_1_khz + poles)))
    return sections
