#!/usr/bin/env bash
# Installs the OpenAPI client generator, into a virtual environment of its own.
set -euo pipefail

packages=(attrs==26.1.0 httpx==0.28.1 openapi-python-client==0.29.1)
venv="${DESKHAND_TEST_TOOLS:-$HOME/.cache/deskhand-test-tools}/openapi"

[[ $(cat "$venv/installed" 2>/dev/null) == "${packages[*]}" ]] && exit
[[ -x $venv/bin/python ]] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet "${packages[@]}"
echo "${packages[*]}" >"$venv/installed"
