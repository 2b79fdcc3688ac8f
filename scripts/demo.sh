#!/usr/bin/env bash
# Sets up a checkout and runs `edgebss demo`.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh kernels
echo "The first run compiles the kernels, which takes about a minute." >&2
.venv/bin/edgebss demo "$@"
