"""WAV files whose header tells a wrong length.

A recorder that was killed, or that wrote to a pipe, leaves zero or an old length in the header, and libsndfile then
reads short without a word. It does cope with a length that is too large, so that is what it is shown.
"""

import io
import os
import re
import struct
from typing import Any

MAX_CHUNKS = 256


class _Patched(io.RawIOBase):
    """A file as it would be with four other bytes at one place."""

    def __init__(self, file: io.FileIO, at: int, patch: bytes) -> None:
        self._file, self._at, self._patch = file, at, patch

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        start, count = self._file.tell(), self._file.readinto(buffer) or 0
        for at in range(max(start, self._at), min(start + count, self._at + len(self._patch))):
            memoryview(buffer)[at - start] = self._patch[at - self._at]
        return count


def true_length_view(file: io.FileIO) -> io.RawIOBase | None:
    """A view in which the samples run to the end of the file, or None if the file needs none."""
    if not file.seekable():
        return None
    size, at = os.fstat(file.fileno()).st_size, 12
    start = os.pread(file.fileno(), 12, 0)
    if start[:4] != b"RIFF" or start[8:] != b"WAVE":
        return None

    def chunk_at(position: int) -> tuple[bytes, int]:
        return struct.unpack("<4sI", os.pread(file.fileno(), 8, position).ljust(8, b"\0"))

    def starts_metadata(position: int) -> bool:
        name, length = chunk_at(position)
        is_tag = name[:3] in (b"TAG", b"ID3")
        return is_tag or (bool(re.fullmatch(rb"[\w ]{4}", name)) and position + 8 + length <= size + 1)

    for _ in range(MAX_CHUNKS):
        name, length = chunk_at(at)
        end = at + 8 + length
        if name == b"data":
            if end + 1 >= size or starts_metadata(end) or starts_metadata(end + length % 2):
                return None
            return _Patched(file, at + 4, struct.pack("<I", min(size - at - 8, 2**32 - 1)))
        at = end + length % 2
    return None
