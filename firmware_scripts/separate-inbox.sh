#!/bin/bash
# Separate each file in HOME/inbox into HOME/separated/<stem>/, and move the original there too.
# A file that cannot be separated goes to HOME/failed/<stem>/, beside the error message.
# Usage: separate-inbox.sh HOME [options for `edgebss separate`]
set -euo pipefail

home=$1
shift
# A file that changed this recently may still be arriving. Copying can keep mtime, but not ctime.
settled_before=$(($(date +%s) - ${EDGEBSS_SETTLE_S:-20}))

unused_name() {
    local name=$1 number=1
    while [[ -e $name ]]; do name=$1-$((++number)); done
    printf '%s' "$name"
}

for file in "$home"/inbox/*; do
    [[ -f $file && $(stat -c %Z "$file") -le $settled_before ]] || continue
    name=${file##*/}
    stem=${name%.*}
    work=$home/.separating
    rm -rf "$work"
    mkdir -p "$work/$stem"
    if edgebss separate "$file" -o "$work" "$@" 2>"$work/.error"; then
        shelf=$home/separated
    else
        shelf=$home/failed
        tee "$work/$stem/error.txt" <"$work/.error" >&2
    fi
    mkdir -p "$shelf"
    result=$(unused_name "$shelf/$stem")
    mv -T "$work/$stem" "$result"
    mv -T "$file" "$result/original${name#"$stem"}"
    rm -rf "$work"
    echo "$name: $result"
done
