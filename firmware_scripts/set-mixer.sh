#!/bin/bash
# Apply a file of "control name = value" lines to the HAT's ALSA mixer.
# Usage: set-mixer.sh FILE
set -euo pipefail

card=seeed2micvoicec
status=0
while IFS='=' read -r name value; do
    read -r name <<<"$name"
    read -r value <<<"${value%%#*}"
    [[ -n $name && $name != '#'* ]] || continue
    if ! amixer -q -c "$card" cset "name=$name" "$value" </dev/null; then
        echo "$1: cannot set '$name' to '$value'; 'amixer -c $card contents' lists the controls" >&2
        status=1
    fi
done < <(tr -d '\r' <"$1" && echo)
exit "$status"
