#!/usr/bin/env bash
# Installs the Python packages that tests run, into a virtual environment of their own.
set -euo pipefail

packages=(
    kurrentdbclient==1.3.5
    mcp==2.4.1
    openpyxl==3.1.5
    opentelemetry-proto==1.46.2
    ruff==0.17.8
)
venv="${DESKHAND_TEST_TOOLS:-$HOME/.cache/deskhand-test-tools}/python"

[[ $(cat "$venv/installed" 2>/dev/null) == "${packages[*]}" ]] && exit
[[ -x $venv/bin/python ]] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet "${packages[@]}"
echo "${packages[*]}" >"$venv/installed"
