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
tools=${DESKHAND_TEST_TOOLS:-$HOME/.cache/deskhand-test-tools}

install_in() {
    local folder=$1
    shift
    [[ $(cat "$folder/installed" 2>/dev/null) == "$*" ]] && return
    mkdir -p "$folder"
    npm install --prefix "$folder" --save-exact --ignore-scripts --no-audit --no-fund --loglevel=error "$@"
    echo "$*" >"$folder/installed"
}

install_in "$tools/console" "${packages[@]}"
# The generator of the API's types uses TypeScript 5 as a library, so it is kept apart.
install_in "$tools/api-types" openapi-typescript@7.13.0 typescript@5.9.3
ln -sfn "$(cd "$tools/console" && pwd)/node_modules" "$(dirname "$0")/../console/node_modules"
