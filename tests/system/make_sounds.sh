#!/bin/bash
# Runs in.wav through every kind of kernel, and through the daemon. Usage: make_sounds.sh EDGEBSS OUTPUT_FOLDER
set -euo pipefail
edgebss=$1 out=$2

for program in conversation classic sjd; do
    "$edgebss" enhance in.wav -o "$out/$program.wav" --program "$program"
done
"$edgebss" enhance in.wav -o "$out/fitted.wav" --set hearing.audiogram=audiogram.json
"$edgebss" separate in.wav -o "$out" --method sjd
"$edgebss" run --set capture=stdin --set "service={state_directory: $out/state, button: null, lights: null}" \
    --set "outputs=[{type: file, directory: $out/run, format: f32, min_free_mb: 0}]" <in.wav
mv "$out"/run/*.wav "$out/run.wav"
