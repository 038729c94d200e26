#!/bin/sh
# Builds the example beside this script at -O3, tunes it and rebuilds it, in a scratch folder.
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
step smartcc tune --budget "${DEMO_BUDGET:-40s}" -- ./words 30
step smartcc apply
step env CC=smartcc make
step ./words 30
step smartcc explain scan.c
step smartcc status
