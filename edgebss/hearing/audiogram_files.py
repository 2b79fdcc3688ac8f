"""Finds the entries of an audiogram in JSON, YAML and CSV, however they are laid out. Their values stay text."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from edgebss.errors import InputError
from edgebss.typed_yaml import parse_yaml

MAX_BYTES = 1024 * 1024
HERTZ = r"k?hz|k"
ROLES = {  # The words that give a key or a heading its meaning. The first role that fits counts.
    "ignored": {"bone", "bc", "ucl", "ldl", "mcl", "aided", "average", "pta"},
    "left": {"left", "l", "le", "lt"},
    "right": {"right", "r", "re", "rt"},
    "both": {"both", "binaural"},
    "frequency": {"frequency", "frequencies", "freq", "freqs", "f", "hz", "khz", "cfs"},
    "ear": {"ear", "side"},
    "listener": {"listener", "name", "patient", "subject", "person", "id"},
    "level": {"level", "levels", "threshold", "thresholds", "db", "dbhl", "hl", "loss"},
}
EARS = ("left", "right", "both")


class Entry(NamedTuple):
    listener: str
    ear: str
    frequency: str
    level: str
    where: str = ""  # How a message about it starts.


def parse_number(text: str, unit: str = HERTZ) -> float | None:
    spelled = re.sub(r"(?<=\d)[\s'](?=\d{3}\b)", "", text.strip()).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    match = re.fullmatch(rf"([+-]?(\d{{1,9}}(\.\d*)?|\.\d+)(e[+-]?\d\d?)?)\s*({unit})?", spelled, re.IGNORECASE)
    return float(match[1]) if match else None


def read_entries(path: Path) -> list[Entry]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the audiogram {path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 1024} KiB for an audiogram")
    text, suffix = content.decode(json.detect_encoding(content), "replace"), path.suffix.lower()
    if suffix not in (".json", ".yaml", ".yml", ".csv", ".tsv", ".txt"):
        raise InputError(f"{path}: an audiogram is a .json, .yaml or .csv file. A spreadsheet can be saved as CSV.")
    tree = parse_yaml(text, str(path)) if suffix in (".yaml", ".yml") else None
    try:
        if suffix == ".json":
            tree = json.loads(text, object_pairs_hook=_unique, parse_float=str, parse_int=str, parse_constant=str)
        return list(_from_text(text) if suffix in (".csv", ".tsv", ".txt") else _from_tree(tree, ""))
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"{key!r} is given twice")
        mapping[key] = value
    return mapping


def _role(label: Any) -> str | None:
    if parse_number(str(label)) is not None:
        return "number"
    words = set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", str(label)).lower()))
    roles = [role for role, names in ROLES.items() if words & names]
    if "left" in roles and "right" in roles:
        return None
    return roles[0] if roles else None


def _text(value: Any) -> str:
    return "" if value is None else str(value)


def _from_tree(tree: Any, listener: str) -> Iterator[Entry]:
    if isinstance(tree, list):
        for item in tree:
            yield from _from_tree(item, listener)
    if not isinstance(tree, dict):
        return
    parts: dict[str | None, list[Any]] = {}
    for key, value in tree.items():
        # A key that holds ears of its own is a listener's name, even if it is R, 7 or "left-handed Lee".
        if _holds_ears(value) and not (_role(key) == "number" and _is_flat(value)):
            yield from _from_tree(value, listener or ("" if key.lower() in ("audiogram", "listeners") else key))
        else:
            parts.setdefault(_role(key), []).append((key, value))
    names = [value for _, value in parts.get("listener", []) if isinstance(value, str)]
    listener = listener or (names[0] if names else "")
    frequencies = parts["frequency"][0][1] if "frequency" in parts else None
    for ear in EARS:
        for key, levels in parts.get(ear, []):
            yield from (Entry(listener, ear, *pair) for pair in _pairs(key, frequencies, levels))
    if "ear" in parts and "level" in parts:
        ear, (key, levels) = _ear(parts["ear"][0][1], ""), parts["level"][0]
        yield from (Entry(listener, ear, *pair) for pair in _pairs(key, frequencies, levels))
    for frequency, ears in parts.get("number", []):
        if not isinstance(ears, dict):
            raise InputError(f"{frequency} does not say which ear; put the levels under `left`, `right` or `both`")
        yield from _from_tree({**ears, "frequency": frequency}, listener)


def _holds_ears(tree: Any) -> bool:
    if isinstance(tree, dict):
        return any(_role(key) in (*EARS, "ear") or _holds_ears(value) for key, value in tree.items())
    return isinstance(tree, list) and any(map(_holds_ears, tree))


def _is_flat(tree: Any) -> bool:
    return isinstance(tree, dict) and not any(isinstance(value, dict | list) for value in tree.values())


def _pairs(key: str, frequencies: Any, levels: Any) -> Iterator[tuple[str, str]]:
    """(frequency, level) from one ear's mapping, list or single level."""
    if isinstance(levels, dict):
        by_role = {_role(inner): value for inner, value in levels.items()}
        if "level" in by_role:
            yield from _pairs(key, by_role.get("frequency", frequencies), by_role["level"])
        else:
            yield from ((frequency, _text(level)) for frequency, level in levels.items())
    elif isinstance(levels, list) and levels and all(isinstance(item, dict) for item in levels):
        for item in levels:
            yield from _pairs(key, None, item)
    elif levels is not None:
        if frequencies is None:
            raise InputError(f"{key} has no frequencies; write it as `{{250: 20, 500: 25}}`, or add `frequencies`")
        frequencies, levels = (value if isinstance(value, list) else [value] for value in (frequencies, levels))
        if len(levels) != len(frequencies):
            raise InputError(f"{key} has {len(levels)} levels for {len(frequencies)} frequencies")
        yield from zip(map(_text, frequencies), map(_text, levels), strict=True)


def _ear(label: Any, where: str) -> str:
    role = _role(label)
    if role not in EARS:
        raise InputError(f"{where}{_text(label)[:30]!r} is not an ear; write left, right or both")
    return str(role)


def _from_text(text: str) -> Iterator[Entry]:
    """Of the ways to split the lines into cells, takes the one that finds the fullest heading row."""
    best: tuple[int, list[tuple[int, list[str]]]] = (0, [])
    for delimiter in ",;\t| ":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
        rows = [(line, row) for line, row in rows if not row[0].startswith("#")]
        for index, (_, row) in enumerate(rows[:50]):
            if (meaningful := _heading_cells(row)) > best[0]:
                best = meaningful, rows[index:]
            if meaningful:
                break
        if best[0] and delimiter == "|":  # Spaces would also split "Left ear (dB HL)".
            break
    if not best[0]:
        raise InputError("found no heading row, such as `frequency,left,right` or `ear,250,500,1000`")
    yield from _from_table(best[1][0][1], best[1][1:])


def _column(heading: str) -> tuple[str | None, str | None]:
    """A heading's role, and the frequency in it: `L500` and `Right 2 kHz` have both."""
    role, frequency = _role(heading), re.search(r"\d[\d.,]*\s*k?", heading, re.IGNORECASE)
    if role == "number":
        return role, heading
    return role, frequency[0] if frequency and role in EARS else None


def _heading_cells(row: list[str]) -> int:
    columns = [_column(cell) for cell in row]
    roles = {role for role, _ in columns}
    long = "frequency" in roles and (roles & set(EARS) or {"ear", "level"} <= roles)
    wide = sum(frequency is not None for _, frequency in columns) >= 2 and (
        not roles & set(EARS) or "number" not in roles
    )
    return sum(role is not None for role, _ in columns) if long or wide else 0


def _from_table(heading: list[str], rows: list[tuple[int, list[str]]]) -> Iterator[Entry]:
    columns = [_column(cell) for cell in heading]
    roles = [role for role, _ in columns]
    if "number" in roles and "ear" not in roles:  # The corner of a wide table says anything, or nothing.
        if roles[0] == "number":
            raise InputError("the table does not say which ear; start with a heading such as `frequency,left,right`")
        roles[roles.index("number") - 1] = "ear"
    for line, cells in rows:
        where = f"line {line}: "
        if any(cells[len(heading) :]):
            raise InputError(f"{where}there are more cells than headings. With decimal commas, separate cells by `;`")
        cells = (cells + [""] * len(heading))[: len(heading)]
        row = dict(reversed(list(zip(roles, cells, strict=True))))
        levels = [
            (role, frequency, cell)
            for role, (_, frequency), cell in zip(roles, columns, cells, strict=True)
            if cell and (role in (*EARS, "number") or (role == "level" and "ear" in roles))
        ]
        if cells == heading or "ignored" in (_role(row.get("ear")), _role(row.get("frequency"))):
            continue
        for role, frequency, level in levels:
            ear = str(role) if role in EARS else _ear(row["ear"], where)
            yield Entry(row.get("listener", ""), ear, frequency or row.get("frequency", ""), level, where)
