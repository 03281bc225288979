#!/usr/bin/env bash
# Installs the Debian packages of the programs that the tests need and this machine lacks.
set -euo pipefail

missing=()
command -v bwrap >/dev/null || missing+=(bubblewrap)
command -v chromium >/dev/null || [[ -n ${CHROMIUM:-} ]] || missing+=(chromium)
command -v npm >/dev/null || missing+=(nodejs npm)
for program in curl jq openssl shellcheck; do
    command -v "$program" >/dev/null || missing+=("$program")
done
# For the fault run.
for pair in ip:iproute2 nft:nftables mkfs.ext4:e2fsprogs xfs_io:xfsprogs faketime:faketime; do
    PATH=$PATH:/usr/sbin command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
((${#missing[@]})) || exit 0

if ! command -v apt-get >/dev/null; then
    echo "The tests need these programs; please install them: ${missing[*]}" >&2
    exit 1
fi
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
