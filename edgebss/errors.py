"""The errors that the command line shows as one message, and their exit codes."""

import difflib
from collections.abc import Iterable


class EdgebssError(Exception):
    """Something went wrong while running: a device, a disk, a broker."""

    exit_code = 1


class InputError(EdgebssError, ValueError):
    """The user gave something that cannot work: a setting, a file, an argument."""

    exit_code = 2


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the likely choice, or all of them."""
    known = sorted(choices)
    close = difflib.get_close_matches(word, known, n=1) or [c for c in known if word and c.startswith(word)]
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(known)}."
