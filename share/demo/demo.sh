#!/bin/sh
# Builds the library and tool beside this script, tunes them from their tests, and builds them
# again, in a scratch folder.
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

step env CC=smartcc make -B
step ./words 30
step smartcc tune
step smartcc apply
step env CC=smartcc make
step ./words 30
step smartcc explain scan.c
step smartcc status
