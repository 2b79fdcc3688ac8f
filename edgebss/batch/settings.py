"""Settings of batch separation."""

from edgebss.settings import Settings


class SeparationSettings(Settings, frozen=True):
    pass
