#!/bin/bash
# Cross-build the wheel for a 64-bit Raspberry Pi, for install.sh --wheel.
# Usage: build-wheel.sh [OUTPUT_FOLDER]    (default: dist)
set -euo pipefail

project=$(dirname "$(dirname "$(readlink -f "$0")")")
output=${1:-$project/dist}

if [[ $(uname -m) != aarch64 ]] && ! command -v aarch64-linux-gnu-gcc >/dev/null; then
    echo "The ARM linker is missing: sudo apt install gcc-aarch64-linux-gnu libc6-dev-arm64-cross" >&2
    exit 1
fi
tools=$(mktemp -d)
trap 'rm -rf "$tools"' EXIT
python3 -m venv "$tools"
EDGEBSS_ARCH=aarch64 "$tools/bin/pip" wheel --quiet --no-deps --wheel-dir "$output" "$project"
ls "$output"/edgebss-*aarch64.whl
