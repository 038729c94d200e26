#!/bin/sh
# Builds the example beside this script, tunes it and rebuilds it, all in a scratch folder.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 1' HUP INT TERM
cp -R "$(dirname "$0")" "$scratch/sketch"
cd "$scratch/sketch"
unset MAKEFLAGS MAKELEVEL SMARTCC_MODE
export SMARTCC_HOME="$scratch/state"

step() {
    printf '\n$ %s\n' "$*"
    "$@"
}

step env CC=smartcc make -B
step ./sketch 60
step smartcc explain -- -O2 -Wall -c filters.c
step smartcc tune --budget "${DEMO_BUDGET:-40s}" -- ./sketch 60
step smartcc apply
step env CC=smartcc make
step ./sketch 60
step smartcc status
