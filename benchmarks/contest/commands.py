"""Running the commands that build and tune."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

_STEERING = tuple(
    "MAKE MFLAGS SMARTCC_ CPPFLAGS CFLAGS CXXFLAGS LDFLAGS LLVM_PROFILE GCOV_".split()
)


class BenchError(Exception):
    """Something that keeps a result from being measured."""


class CommandFailed(BenchError):
    def __init__(self, argv: Sequence[str], status: int, stderr: str) -> None:
        super().__init__(f"{shlex.join(argv)}\nended with status {status}\n{stderr[-2000:]}")
        self.stderr = stderr


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def exit_status(resumable: Callable[[], bool]) -> int:
    """Run a benchmark, which tells whether all went well."""
    try:
        return 0 if resumable() else 1
    except BenchError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("Interrupted; the same command goes on from here.")
        return 130


def environment() -> dict[str, str]:
    """The caller's variables, less those that would steer a build."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_STEERING)}


def run(
    argv: Sequence[str], folder: Path | None = None, variables: Mapping[str, str] | None = None
) -> str:
    done = subprocess.run(
        argv,
        cwd=folder,
        env={**environment(), **(variables or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise CommandFailed(argv, done.returncode, done.stderr)
    return done.stdout
