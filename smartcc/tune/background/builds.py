"""The user's own builds: waiting for one to end, and handing a result to the next."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from smartcc.commands import own_code
from smartcc.errors import complaint
from smartcc.toolchain.naming import is_compiler

_BUILD_TOOLS = ("make", "gmake", "bmake", "remake", "ninja", "ninja-build", "samu")
_POLL_SECONDS, _LONGEST_PAUSE, _LONGEST_BUILD = 0.3, 10.0, 3600.0


def wait_for_the_build(folder: str, on_waiting: Callable[[], None] = lambda: None) -> None:
    """Wait for the user's build to end, as the link that woke the worker is seldom its last.

    A build tool that compiles nothing for a while is doing something else, as in ``make run``.
    """
    start = compiled = time.monotonic()
    is_told = False
    while (now := time.monotonic()) < start + _LONGEST_BUILD:
        names = set(_builders_in(folder))
        if any(map(is_compiler, names)):
            compiled = now
        if not names or now > compiled + _LONGEST_PAUSE:
            return
        if not is_told:
            on_waiting()
            is_told = True
        time.sleep(_POLL_SECONDS)


def _builders_in(folder: str) -> Iterator[str]:
    """The names of the compilers and build tools that run there."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_builder = (name := process.name()) in _BUILD_TOOLS or is_compiler(name)
            if is_builder and Path(process.cwd()).is_relative_to(folder):
                yield name


def mark_out_of_date(folder: str, program: str, say: Callable[[str], None]) -> None:
    """Run ``smartcc apply``, as a build remakes only what is out of date.

    It applies to one ``program``, or to all under the ``folder`` if the name is empty.
    """
    wait_for_the_build(folder)
    argv = [*own_code.command("smartcc.launch", "['smartcc', *sys.argv[1:]]"), "apply"]
    argv += [program] if program else []
    done = subprocess.run(argv, cwd=folder, input=b"", capture_output=True, check=False)
    if done.returncode:
        say(f"could not mark the build as out of date{complaint(done.stderr)}")
