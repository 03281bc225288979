#!/usr/bin/env bash
# Adds Slack's own SDK, which signs the tests' requests and validates our blocks, to the tests' Python.
set -euo pipefail

package=slack_sdk==3.53.0
venv="${DESKHAND_TEST_TOOLS:-$HOME/.cache/deskhand-test-tools}/python"

[[ $(cat "$venv/installed-slack" 2>/dev/null) == "$package" ]] && exit
[[ -x $venv/bin/python ]] || python3 -m venv "$venv"
"$venv/bin/python" -m pip install --quiet "$package"
echo "$package" >"$venv/installed-slack"
