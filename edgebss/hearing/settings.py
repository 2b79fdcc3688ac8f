"""Settings of the hearing stages."""

from edgebss.settings import Settings


class HearingSettings(Settings, frozen=True):
    audiogram: str | None = None
