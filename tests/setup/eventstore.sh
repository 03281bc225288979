#!/usr/bin/env bash
# Builds the reader in tests/clients/eventstore, which is slow to compile and so is kept out of the workspace.
set -euo pipefail

tools="${DESKHAND_TEST_TOOLS:-$HOME/.cache/deskhand-test-tools}"
source="$(cd "$(dirname "$0")/../clients/eventstore" && pwd)"
built=$(cat "$source"/Cargo.{toml,lock} "$source/src/main.rs" | cksum)

[[ -x $tools/bin/eventstore-reader && $(cat "$tools/eventstore/built" 2>/dev/null) == "$built" ]] && exit
nice cargo build --quiet --locked --manifest-path "$source/Cargo.toml" --target-dir "$tools/eventstore"
mkdir -p "$tools/bin"
install "$tools/eventstore/debug/eventstore-reader" "$tools/bin/"
echo "$built" >"$tools/eventstore/built"
