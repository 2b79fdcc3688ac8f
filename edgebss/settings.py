"""The base of every settings class. A field declares its type, range, default and help in one place:

attack_ms: Annotated[float, Meta(ge=1, le=100, description="...")] = 5.0
"""

from msgspec import Meta, Struct

__all__ = ["PATH", "Meta", "Settings"]

PATH = Meta(extra={"path": True})
"""Marks a str as a path. In a config file it counts from that file's folder, and ~ is expanded."""


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass
