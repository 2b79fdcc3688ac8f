"""Writes what must outlast a power cut."""

import os
from pathlib import Path

import msgspec


def store(path: Path, content: msgspec.Struct) -> None:
    """Leaves either the old JSON file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    with draft.open("wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(content)) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
