"""What Python and the hearing kernels both need to know: sizes, and the slots of the arrays that they share."""

BANDS = 12
WARPED_TAPS = 48
CEPSTRUM = 16  # A third of the taps, so that the steepest standard audiogram's response dies away in them.
DETECTOR_TAPS = 24

SOFT_DB_SPL, NORMAL_DB_SPL, LOUD_DB_SPL = 40.0, 65.0, 95.0
EXPANSION_RANGE_DB = 15.0
SAFE_DBA = 70.0  # Heard round the clock, this comes to under half the weekly dose.
LOW_CEILING_DBFS = -20.0
MAX_DELAY_BLOCKS = 128
PARTITIONS = 16  # Blocks that the canceller spans, from the earliest at which sound can come back.
SECTIONS = 2  # In each branch of the frequency shifter's quadrature pair.

# The rows of the compressor's curves.
SOFT, NORMAL, LOUD, ATTACK, RELEASE = range(5)

# The panel, which Python writes between blocks.
(
    REVISION,  # Changes with the volume and the fitting.
    VOLUME_DB,
    MAX_GAIN_DB,
    INPUT_DB_SPL,
    OUTPUT_DB_SPL,
    EXPANSION_DB_SPL,
    FITTED,  # 1 with an audiogram.
    EARPHONE_VOLUME_DB,  # For earphones whose tap has no volume of its own.
    EARPHONE_CEILING_DBFS,
    FORWARD_GAIN,  # From microphone to earphone samples, in the strongest band.
    DELAY_BLOCKS,  # Blocks of the round trip in which nothing can come back.
    CALIBRATED,
    FEEDBACK_CONTROL,
    DOSE_ALLOWED_PA2H,
    PANEL_SIZE,
) = range(15)

# The readings, which the kernels write.
(
    LIMITER_DB,
    LIMITED_BLOCKS,
    HOWL_GUARD_DB,
    HOWLS,
    CANCELLING,
    BAD_SAMPLES,
    OUTPUT_DBA,
    DOSE_CUT_DB,
    DOSE_PA2H,
    READINGS_SIZE,
) = range(10)

# What the canceller, the howl guard and the earphones' stage tell each other.
CANCEL_BLOCKS, RELEARN, CLIPPED, SHIFT_HZ, SHIFTED, LOOP_SIZE = range(6)

# A limiter's state. Python sets the first two.
CEILING, OPEN, LIMITER_SIZE = 0, 1, 8
