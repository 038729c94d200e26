#!/bin/sh
# Builds the library and tool beside this script in a scratch folder, tunes them from their tests,
# and measures the gain.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
cp -R "$(dirname "$0")" "$scratch/words"
cd "$scratch/words"
unset MAKEFLAGS MAKELEVEL SMARTCC_MODE
export SMARTCC_HOME="$scratch/state"

step() {
    printf '\n$ %s\n' "$*"
    "$@"
}

step smartcc build
step smartcc compare --budget 10s -- ./words 30
step smartcc explain scan.c
step smartcc status
