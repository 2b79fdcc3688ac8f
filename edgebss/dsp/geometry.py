"""Two microphones on a line. Angles are degrees from broadside, positive toward microphone 1."""

SOUND_M_S = 343.0


def crossing_time_s(spacing_cm: float) -> float:
    """How long sound takes from one microphone to the other. Microphone 1 leads by this times the angle's sine."""
    return spacing_cm / 100 / SOUND_M_S
