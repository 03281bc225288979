#!/usr/bin/env bash
# Adds an SMTP server and the Standard Webhooks verifier to the virtual environment that python.sh makes.
set -euo pipefail

packages=(
    aiosmtpd==1.4.6
    standardwebhooks==1.4.2
)
venv="${DESKHAND_TEST_TOOLS:-$HOME/.cache/deskhand-test-tools}/python"

[[ $(cat "$venv/installed-notices" 2>/dev/null) == "${packages[*]}" ]] && exit
[[ -x $venv/bin/python ]] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet "${packages[@]}"
echo "${packages[*]}" >"$venv/installed-notices"
