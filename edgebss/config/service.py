"""Settings of the daemon: where it listens, where the sound goes, and how it is controlled."""

from edgebss.settings import Settings


class DeviceCapture(Settings, frozen=True, tag="device"):
    pass


class StdoutOutput(Settings, frozen=True, tag="stdout"):
    pass


class ServiceSettings(Settings, frozen=True):
    pass


Capture = DeviceCapture
Output = StdoutOutput
