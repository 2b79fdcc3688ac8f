"""From a tap to the samples that a device plays."""

import numpy as np
from numpy.typing import NDArray

from edgebss.dsp import native
from edgebss.dsp.arrays import Floats
from edgebss.dsp.steps import Step
from edgebss.hearing.biquads import a_weighting
from edgebss.hearing.limiter import Limiter
from edgebss.hearing.slots import SECTIONS

Doubles = NDArray[np.float64]

QUADRATURE_FROM_HZ = 140.0


def quadrature_pair(rate: int) -> Floats:
    """(branch, section): all-passes 90° apart, from an elliptic half-band (Valenzuela and Constantinides 1983)."""
    selectivity = np.tan((1 - 4 * QUADRATURE_FROM_HZ / rate) * np.pi / 4) ** 2
    root = (1 - selectivity**2) ** 0.25
    e = 0.5 * (1 - root) / (1 + root)
    nome = e + 2 * e**5 + 15 * e**9 + 150 * e**13
    angles, m = np.arange(1, 2 * SECTIONS + 1) * np.pi / (4 * SECTIONS + 1), np.arange(-8, 8)[:, None]
    above = ((-1.0) ** m * nome ** ((m + 0.5) ** 2) * np.sin((2 * m + 1) * angles)).sum(axis=0)
    below = ((-1.0) ** m * nome ** (m**2) * np.cos(2 * m * angles)).sum(axis=0)
    w = (above / below) ** 2
    x = np.sqrt((1 - w * selectivity) * (1 - w / selectivity)) / (1 + w)
    return np.ascontiguousarray(((1 - x) / (1 + x)).reshape(SECTIONS, 2).T, np.float32)


def earphone_steps(rate: int, tap: Floats, panel: Doubles, loop: Doubles, readings: Doubles, out: Floats) -> list[Step]:
    """Each takes one block. The limiter is the last that changes `out`."""
    limiter = Limiter(len(out), out, readings)
    memory = np.zeros((2, 4 * SECTIONS + 1), np.float32)
    play = native.bind(
        "earphones.play", tap, panel, readings, loop, quadrature_pair(rate), memory, np.zeros(6), limiter.state, out
    )
    dose = native.bind(
        "earphones.count_dose", out, panel, a_weighting(rate), np.zeros((2, 2, 2)), np.zeros(1), readings
    )
    return [Step(play, rate), limiter.step, Step(dose, rate)]
