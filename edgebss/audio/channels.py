"""Which of an input's channels are the microphones."""

from edgebss.errors import InputError

MAX_CHANNELS = 64


def choose_channels(available: int, chosen: tuple[int, ...] | None, origin: str) -> list[int]:
    if not 1 <= available <= MAX_CHANNELS:
        raise InputError(f"{origin} has {available} channels; the limit is {MAX_CHANNELS}")
    if chosen is None and available > 2:
        raise InputError(
            f"{origin} has {available} channels. Choose the two microphones, counting from 0, "
            "with the setting array.channels: --set 'array.channels=[0,1]'"
        )
    if chosen and max(chosen) >= available:
        raise InputError(f"array.channels names channel {max(chosen)}, but {origin} has only 0 to {available - 1}")
    return list(chosen or range(available))
