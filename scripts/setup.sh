#!/usr/bin/env bash
# Makes .venv with an editable edgebss. Usage: scripts/setup.sh EXTRAS [DEBIAN_PACKAGE ...]
set -euo pipefail
cd "$(dirname "$0")/.."
extras=$1
shift

missing=()
for package in gcc libc6-dev python3-venv "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
if ((${#missing[@]})) && command -v apt-get >/dev/null; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
elif ((${#missing[@]})); then
    echo "This is not Debian or Ubuntu, so install the likes of these yourself: ${missing[*]}" >&2
fi

[[ -x .venv/bin/pip ]] || python3 -m venv .venv
.venv/bin/pip install -q -e ".[$extras]"
