#!/usr/bin/env bash
# Installs the Node packages that tests run, outside the repository.
set -euo pipefail

packages=(
    @modelcontextprotocol/server-everything@2026.8.31
    @modelcontextprotocol/server-filesystem@2026.8.31
    oidc-provider@9.16.1
)
folder="${DESKHAND_TEST_TOOLS:-$HOME/.cache/deskhand-test-tools}/node"

[[ $(cat "$folder/installed" 2>/dev/null) == "${packages[*]}" ]] && exit
mkdir -p "$folder"
npm install --prefix "$folder" --save-exact --ignore-scripts --no-audit --no-fund --loglevel=error "${packages[@]}"
echo "${packages[*]}" >"$folder/installed"
