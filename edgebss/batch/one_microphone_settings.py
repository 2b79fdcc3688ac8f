"""Settings of the one-microphone methods."""

from edgebss.settings import Settings


class FilterbankNmfSettings(Settings, frozen=True):
    pass


class RpcaFuzzySettings(Settings, frozen=True):
    pass
