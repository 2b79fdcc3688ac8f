"""What the sound path reports."""

from typing import Any, Self

from msgspec import Struct
from numpy.typing import NDArray

from edgebss.hearing import slots

SIZE = slots.READINGS_SIZE


class Readings(Struct, frozen=True):
    limiter_db: float  # How far the limiter has the earphones down now; without any, the most processed tap.
    limited_blocks: int
    howl_guard_db: float  # How far the howl guard has them down.
    howls: int
    cancelling: bool  # Whether the feedback canceller is at work.
    bad_samples: int  # Input samples that were not finite, or far past full scale.
    output_dba: float | None  # At the louder ear, over the last second. Needs a calibration.
    dose_cut_db: float  # How far a used-up dose has them down.
    dose_pa2h: float  # Since this sound path was built.

    @classmethod
    def from_array(cls, array: NDArray[Any]) -> Self:
        values = array.tolist()
        return cls(
            limiter_db=round(values[slots.LIMITER_DB], 1),
            limited_blocks=int(values[slots.LIMITED_BLOCKS]),
            howl_guard_db=round(values[slots.HOWL_GUARD_DB], 1),
            howls=int(values[slots.HOWLS]),
            cancelling=bool(values[slots.CANCELLING]),
            bad_samples=int(values[slots.BAD_SAMPLES]),
            output_dba=round(values[slots.OUTPUT_DBA], 1) or None,
            dose_cut_db=round(values[slots.DOSE_CUT_DB], 1),
            dose_pa2h=values[slots.DOSE_PA2H],
        )
