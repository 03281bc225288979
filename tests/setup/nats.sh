#!/usr/bin/env bash
# Installs two nats-server builds for the tests, changing no system package:
#   nats-server         2.12 or later, which has atomic batches
#   nats-server-oldest  2.10, the oldest that Deskhand supports
set -euo pipefail

tools="${DESKHAND_TEST_TOOLS:-$HOME/.cache/deskhand-test-tools}/bin"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$tools"

# fits PROGRAM LOWEST_MINOR HIGHEST_MINOR
fits() {
    local minor
    minor=$("$1" -v 2>/dev/null | sed -n 's/^nats-server: v2\.\([0-9]*\)\..*/\1/p') || return 1
    [[ -n $minor ]] && ((minor >= $2 && minor <= $3))
}

# Debian keeps one build in each suite, so the suite is the pin. apt checks Debian's signature.
from_debian() {
    local suite=$1 target=$2 folder="$scratch/$1" mirror
    command -v apt-get >/dev/null || return 1
    mkdir -p "$folder/lists/partial" "$folder/cache"
    # shellcheck disable=SC2016 # apt expands these fields.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
        awk '$2 !~ /-/ && !found { print $1; found = 1 }')
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$folder/sources.list"
    local options=(-qq -o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder/cache" -o Acquire::Languages=none
        -o "APT::Sandbox::User=$(id -un)")
    (
        cd "$folder" &&
            apt-get "${options[@]}" update &&
            apt-get "${options[@]}" download "nats-server/$suite" &&
            dpkg-deb -x nats-server_*.deb . &&
            install usr/*bin/nats-server "$target"
    )
}

# provide NAME DEBIAN_SUITE LOWEST_MINOR HIGHEST_MINOR
provide() {
    local target="$tools/$1" found
    fits "$target" "$3" "$4" && return
    if found=$(command -v nats-server) && fits "$found" "$3" "$4"; then
        ln -sf "$found" "$target"
    elif ! from_debian "$2" "$target" || ! fits "$target" "$3" "$4"; then
        echo "Could not install nats-server 2.$3 from Debian $2. Put a build of it at $target." >&2
        return 1
    fi
    "$target" -v
}

provide nats-server sid 12 999
provide nats-server-oldest trixie 10 10
