"""The stages that a program can list, and the built-in programs."""

from edgebss.live.direction import DirectionSettings
from edgebss.live.direction_mask import DirectionMaskSettings
from edgebss.live.gcc_nmf import GccNmfSettings
from edgebss.live.network import NetworkSettings
from edgebss.live.online_nmf import OnlineNmfSettings
from edgebss.live.sjd import SjdSettings

AnyStage = (
    DirectionSettings | NetworkSettings | DirectionMaskSettings | GccNmfSettings | SjdSettings | OnlineNmfSettings
)

PROGRAMS: dict[str, tuple[AnyStage, ...]] = {
    "conversation": (NetworkSettings(),),
    "classic": (GccNmfSettings(), SjdSettings(), OnlineNmfSettings()),
    "gcc-nmf": (GccNmfSettings(),),
    "sjd": (DirectionMaskSettings(), SjdSettings(mask=False)),
    "online-nmf": (OnlineNmfSettings(),),
    "bypass": (),
}
