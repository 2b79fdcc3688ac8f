"""The stages that a program can list, and the built-in programs."""

from edgebss.live.direction import DirectionSettings

AnyStage = DirectionSettings

PROGRAMS: dict[str, tuple[AnyStage, ...]] = {
    "conversation": (),
    "bypass": (),
}
