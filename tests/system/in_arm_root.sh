#!/bin/bash
# Installs the wheel in an arm64 Debian root and makes its sounds, on an emulated Cortex-A53 (the Zero 2 W's core).
# Usage: unshare --map-root-user --mount --pid --fork in_arm_root.sh ROOT
# The namespace keeps qemu's registration away from the host, which needs Linux 6.7.
set -euo pipefail
root=$1
(($$ == 1)) || exit 1

in_root() { chroot "$root" /usr/bin/env -i -C /check PATH=/usr/bin QEMU_CPU=cortex-a53 "$@"; }

mount -t binfmt_misc none /mnt
cat /usr/lib/binfmt.d/qemu-aarch64.conf >/mnt/register
mount --rbind /dev "$root/dev"
[[ ! -L $root/proc ]] || unlink "$root/proc" # As debootstrap leaves it when it runs in a container.
mkdir -p "$root/proc"
mount -t proc proc "$root/proc"
pip=$(echo "$root"/usr/share/python-wheels/pip-*.whl)
in_root python3 -m venv --without-pip venv
in_root venv/bin/python "${pip#"$root"}/pip" install -q --no-index --find-links wheels --no-compile edgebss
in_root ./make_sounds.sh venv/bin/edgebss "$(in_root uname -m)"
