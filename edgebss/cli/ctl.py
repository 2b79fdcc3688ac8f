"""edgebss ctl"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

COMMANDS = """commands:
  status                     what the daemon is doing (the default)
  program NAME | next
  volume DB | up | down      0 is the fitting's own level
  mute [on | off | toggle], unmute
  look DEGREES | auto
  suppression DB
  record on | off | toggle
  reload                     read the config again; a bad one changes nothing"""
SHOWN = {"program": "program", "volume": "volume_db", "look": "look_deg", "suppression": "suppression_db"}
SHOWN |= {"mute": "muted", "unmute": "muted", "record": "recording"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, parser.formatter_class = COMMANDS, argparse.RawDescriptionHelpFormatter
    parser.add_argument("words", nargs="*", default=["status"], metavar="COMMAND", help="a command and its value")
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")
    parser.add_argument("--socket", type=Path, help="the daemon's socket, if not the config's or the service's")


def socket_paths(args: argparse.Namespace) -> list[Path]:
    """Where a daemon with this config may listen: the user's own comes before the service."""
    from edgebss.config.places import SERVICE_SOCKET, default_state_directory

    if args.config or args.set:
        from edgebss.config.load import load_config
        from edgebss.config.service import socket_path

        service = load_config(args.config, args.set).service
        if service.socket or service.state_directory:
            return [socket_path(service)]
    return [default_state_directory() / "control.sock", SERVICE_SOCKET]


def run(args: argparse.Namespace) -> int:
    from edgebss.daemon.control_socket import ask

    answer = ask([args.socket] if args.socket else socket_paths(args), " ".join(args.words))
    if not answer["ok"]:
        print(f"edgebss: {answer['error']}", file=sys.stderr)
        return answer["exit_code"]
    status, name = answer["status"], args.words[0].lower()
    if args.json:
        print(json.dumps(status))
    elif name == "status":
        print("\n".join(_lines(status)))
    else:
        print(f"{SHOWN[name]}: {_text(status[SHOWN[name]])}" if name in SHOWN else "done")
    return 0


def _lines(status: dict[str, Any]) -> Iterator[str]:
    for key, value in status.items():
        if key in ("outputs", "problems"):
            yield from (f"{key[:-1]}: {_text(item)}" for item in value)
        elif value is not None or key == "direction_deg":
            yield f"{key}: {_text(value)}"


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items() if item is not None)
    if isinstance(value, list):
        return " ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "unknown" if value is None else str(value)
