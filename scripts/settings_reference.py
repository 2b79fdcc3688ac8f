"""Prints docs/settings.md from the settings classes: python scripts/settings_reference.py > docs/settings.md"""

import json
from collections.abc import Iterator

import msgspec
from msgspec import inspect

from edgebss import typed_yaml
from edgebss.config.schema import Config

INTRODUCTION = f"""\
# Settings

Every command takes a YAML file with `-c FILE`, and any number of `--set dotted.key=value` on top of it.
`edgebss check FILE` names the path of a mistake, or prints the config with all its defaults.

```sh
edgebss check --set array.look_deg=30 --set outputs.0.type=stdout --set 'array.channels=[2,3]'
```

- Keys and fixed choices ignore letter case, and `-` stands for `_`. An unknown key, or one given twice, is an error.
- A value is read by the type of its key: `no` is a name where a name is wanted, and false where a switch is.
  `5,8` is 5.8; `1,000` is ambiguous and refused. An empty key keeps its default.
- A path in a file counts from that file's folder. A path in `--set` counts from the working directory.
- A file is UTF-8, or UTF-16 with a byte-order mark. Its limits are {typed_yaml.MAX_BYTES // 1024} KiB, \
{typed_yaml.MAX_DEPTH} levels and {typed_yaml.MAX_VALUES:,} values.

`scripts/settings_reference.py` makes this page from the settings classes."""


def unwrap(info: inspect.Type) -> tuple[list[inspect.Type], str]:
    """The types that a field allows, and its description."""
    if isinstance(info, inspect.Metadata):
        kinds, inner = unwrap(info.type)
        return kinds, (info.extra_json_schema or {}).get("description", inner)
    if isinstance(info, inspect.UnionType):
        return [kind for member in info.types for kind in unwrap(member)[0]], ""
    return [info], ""


def allowed(kind: inspect.Type) -> str:
    match kind:
        case inspect.IntType() | inspect.FloatType():
            low, high = kind.gt if kind.ge is None else kind.ge, kind.lt if kind.le is None else kind.le
            if low is None or high is None:
                return "number" if low is None else f"from {low:g}"
            return f"{low:g} to {high:g}"
        case inspect.LiteralType():
            return ", ".join(f"`{value}`" for value in kind.values)
        case inspect.CollectionType():
            return f"list of {', '.join(map(allowed, unwrap(kind.item_type)[0]))}"
        case inspect.StructType():
            return f"`{kind.tag}`" if kind.tag else "section"
    return {inspect.BoolType: "true, false", inspect.StrType: "text", inspect.DictType: "mapping"}[type(kind)]


def sections(kind: inspect.Type, path: str) -> Iterator[tuple[inspect.StructType, str]]:
    for option in unwrap(kind)[0]:
        if isinstance(option, inspect.StructType):
            yield option, path
            for field in option.fields:
                yield from sections(field.type, f"{path}.{field.name}".lstrip("."))
        elif isinstance(option, inspect.CollectionType):
            yield from sections(option.item_type, f"{path}[]")
        elif isinstance(option, inspect.DictType):
            yield from sections(option.value_type, f"{path}.NAME")


def rows(section: inspect.StructType) -> Iterator[str]:
    for field in section.fields:
        kinds, description = unwrap(field.type)
        values = ", ".join(allowed(kind) for kind in kinds if not isinstance(kind, inspect.NoneType))
        if values != "section":
            value = field.default_factory() if callable(field.default_factory) else field.default
            value = getattr(getattr(value, "__struct_config__", None), "tag", value)
            default = "required" if field.required else f"`{json.dumps(msgspec.to_builtins(value))}`"
            default = default.replace('"', "").replace("`null`", "none")
            yield f"| `{field.name}` | {values} | {default} | {description} |"


def reference() -> str:
    parts = [INTRODUCTION]
    for section, path in sections(inspect.type_info(Config), ""):
        if lines := list(rows(section)):
            title = (f"`{path}`" if path else "Top level") + (f" of type `{section.tag}`" if section.tag else "")
            parts.append(
                "\n".join([f"## {title}", "", "| Key | Values | Default | |", "| --- | --- | --- | --- |", *lines])
            )
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
