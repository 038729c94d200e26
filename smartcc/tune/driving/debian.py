"""What is particular to the build of a Debian package."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from smartcc.measure.suites import console

_BUILDERS = ("dpkg-buildpackage", "debuild")
# dh prints each step of its sequence like this.
_TEST_STEP = re.compile(r"   (dh_auto_test\b.*|debian/rules \w+_dh_auto_test\S*)")
_OPTIONS = re.compile(r"   dh_\w+(?: -[ai])?((?: -O\S+)+)")
_GOAL = "smartcc-tests"


def is_built_by(command: Sequence[str]) -> bool:
    return os.path.basename(command[0]) in _BUILDERS


def packages(folder: str) -> Iterator[str]:
    """Yield the files that the last build of this tree has put beside it."""
    if (listed := Path(folder, "debian", "files")).is_file():
        for line in listed.read_text(errors="replace").splitlines():
            name = os.path.basename(line.partition(" ")[0])
            for each in {name, name.replace(".buildinfo", ".changes")}:
                yield os.path.join(os.path.dirname(folder), each)


def test_command(log: Path, makefile: Path) -> list[str] | None:
    """Return a command that repeats only the tests of the build that wrote this log, if dh ran any.

    It goes through debian/rules, for the variables that that exports. Its own rule is written to
    ``makefile``, as make would pass an ``--eval`` on to the project's makefiles.
    """
    with log.open("rb") as file:
        lines = [os.fsdecode(each).rstrip() for each in console.line_starts(file) if b"dh_" in each]
    steps = dict.fromkeys(found[1] for found in map(_TEST_STEP.fullmatch, lines) if found)
    options = next((found[1] for found in map(_OPTIONS.fullmatch, lines) if found), "")
    if not steps:
        return None
    recipe = f"export DH_OPTIONS={shlex.quote(options.strip())}; {'; '.join(steps)}"
    makefile.write_bytes(os.fsencode(f"{_GOAL}:\n\t{recipe.replace('$', '$$')}\n"))
    return ["dpkg-architecture", "-c", "make", "-f", "debian/rules", "-f", str(makefile), _GOAL]
