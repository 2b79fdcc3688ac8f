"""The one set of commands that `edgebss ctl`, MQTT and the button all give, as lines of text."""

from typing import Annotated, Any, Literal, NamedTuple

from edgebss.errors import InputError, suggest
from edgebss.hearing.settings import MAX_VOLUME_DB, MIN_VOLUME_DB
from edgebss.live.settings import LookDeg, SuppressionDb
from edgebss.settings import Meta
from edgebss.typed_yaml import convert, normal_key

MAX_LINE = 256
VOLUME_STEP_DB = 3.0

Switch = bool | Literal["toggle"]
VALUES: dict[str, Any] = {
    "status": None,
    "reload": None,
    "program": str,
    "volume": Annotated[float, Meta(ge=MIN_VOLUME_DB, le=MAX_VOLUME_DB)] | Literal["up", "down"],
    "mute": Switch,
    "look": LookDeg,
    "suppression": SuppressionDb,
    "record": Switch,
}
SHORT_FOR = {"mute": "mute on", "unmute": "mute off"}
SAME_AS = {"volume_db": "volume", "look_deg": "look", "suppression_db": "suppression"}  # The names in the status.


class Command(NamedTuple):
    name: str
    value: Any = None


def parse_command(line: str) -> Command:
    if len(line) > MAX_LINE:
        raise InputError(f"a command is at most {MAX_LINE} characters")
    name, _, text = SHORT_FOR.get(line.strip().lower(), line.strip()).partition(" ")
    name, text = SAME_AS.get(normal_key(name), normal_key(name)), text.strip()
    if name not in VALUES:
        raise InputError(f"{name!r} is not a command. {suggest(name, VALUES)}")
    if (VALUES[name] is None) != (not text):
        raise InputError(f"{name} takes no value" if text else f"{name} needs a value")
    if not text:
        return Command(name)
    if VALUES[name] is Switch:
        text = {"1": "on", "0": "off"}.get(text, text)
    elif name in ("volume", "suppression"):
        text = text.lower().removesuffix("db")
    try:
        return Command(name, convert(text, VALUES[name]))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
