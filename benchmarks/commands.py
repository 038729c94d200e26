"""Running the commands that fetch, build and tune."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

_STEERING = tuple(
    "MAKE MFLAGS SMARTCC_ CPPFLAGS CFLAGS CXXFLAGS LDFLAGS LLVM_PROFILE GCOV_".split()
)


class BenchError(Exception):
    """Something that keeps a result from being measured."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    """These, and those of the caller's that would not steer a build."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_STEERING)}
    return {**kept, **variables}


def shell(script: str) -> list[str]:
    return ["sh", "-ec", script]


def output(argv: Sequence[str], folder: Path | None = None, /, **variables: str) -> bytes:
    env = environment(variables)
    done = subprocess.run(argv, cwd=folder, env=env, input=b"", capture_output=True)
    if done.returncode:
        said = (done.stderr or done.stdout)[-2000:].decode(errors="replace")
        raise BenchError(f"{shlex.join(argv)}\nended with status {done.returncode}\n{said}")
    return done.stdout


def run(argv: Sequence[str], folder: Path | None = None, /, **variables: str) -> str:
    return output(argv, folder, **variables).decode(errors="replace")
