"""Where compiled kernels lie, and how to tell whether they match their source."""

import re
import zlib
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
SOURCES = PACKAGE / "kernels"  # Only in a checkout.
BUILT = PACKAGE / "_native"
CPUS = {"x86_64": ("x86-64-v3", "x86-64"), "aarch64": ("cortex-a53",)}


def library_path(module: str, cpu: str) -> Path:
    return BUILT / f"{module}.{cpu}.so"


def manifest_path(module: str, cpu: str) -> Path:
    return BUILT / f"{module}.{cpu}.json"


def source_checksum(module: str) -> int:
    """Covers the module, everything of ours that it imports, and the compiler script."""
    files = [SOURCES / f"{module}.py"]
    for file in files:
        for name in re.findall(r"^from edgebss\.([\w.]+) import", file.read_text("utf-8"), re.MULTILINE):
            imported = PACKAGE / f"{name.replace('.', '/')}.py"
            if imported not in files and imported.exists():
                files.append(imported)
    return zlib.crc32(b"".join(file.read_bytes() for file in [*files, SOURCES / "build.py"]))
