#!/usr/bin/env bash
# Installs what tests and lints the console, outside the repository, and links it into tests/console.
set -euo pipefail

packages=(
    @eslint/js@10.0.1
    axe-core@4.14.1
    eslint@10.17.0
    globals@17.15.1
    playwright-core@1.66.1
    prettier@3.10.3
    typescript@7.1.2
    # For their types alone. The versions are those of gateway/console/vendor.
    htm@3.1.1
    marked@18.4.2
    preact@11.3.0
    uplot@1.6.32
)
folder="${DESKHAND_TEST_TOOLS:-$HOME/.cache/deskhand-test-tools}/console"

if [[ $(cat "$folder/installed" 2>/dev/null) != "${packages[*]}" ]]; then
    mkdir -p "$folder"
    npm install --prefix "$folder" --save-exact --ignore-scripts --no-audit --no-fund --loglevel=error "${packages[@]}"
    echo "${packages[*]}" >"$folder/installed"
fi
ln -sfn "$(cd "$folder" && pwd)/node_modules" "$(dirname "$0")/../console/node_modules"
