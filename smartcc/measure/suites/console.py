"""Reading verdicts from what a suite printed, for runners that write no report."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from smartcc.measure.suites.verdicts import TestStatus, Verdict

_LONGEST_LINE, _CHUNK = 400, 1 << 16
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PASSED = ("Passed", "OK", "EXPECTEDFAIL", "PASS", "XFAIL", "PASSED", "ok", "passed")
_UNDECIDED = ("Skipped", "Not Run (Disabled)", "SKIP")
_SECONDS = r" +(?P<seconds>\d+\.\d+) ?s"
_MAKE_GOAL = re.compile(r"\S*make(?:\[\d+\])?: (?:\*\*\* )?\[(?P<name>[^\]]+)\] (?P<word>.+)")
# ctest, Meson and pytest, where a script or a makefile calls them; then automake's serial tests,
# TAP, GoogleTest, Tcl suites such as redis's, and unittest.
_TESTS = [
    re.compile(each)
    for each in (
        rf" *\d+/\d+ Test +#\d+: (?P<name>.+?) \.+[ *]*(?P<word>[A-Z].*?){_SECONDS}",
        rf" *\d+/\d+ (?P<name>.+?) +(?P<word>[A-Z]+){_SECONDS}",
        r"(?P<name>\S+::.+?) (?P<word>PASSED|FAILED|ERROR)\b",
        r"(?P<word>X?PASS|X?FAIL|(?P<vague>ERROR)|FAILED)(?::| +) *"
        r"(?P<name>\S.*?)(?: - .*| \(.*)?$",
        r"(?P<word>ok|not ok) (?:\d+ )?(?:- )?(?P<name>[^#]+)$",
        r"\[ +(?P<word>OK|FAILED) +\] (?P<name>[^\s,]+\.[^\s,]+)",
        r"\[(?P<word>ok|err)\]: (?P<name>.+?)(?: \(\d+ ms\)| in tests/\S+)?$",
        r"(?:.*\] )?(?P<name>\S.*?) (?:\.\.\. )?(?P<word>(?<=\.\.\. )(?:ok|ERROR)|FAIL|FAILED)$",
    )
]
_BEGUN = re.compile(r"(\S+::.+?) $")


def line_starts(file: BinaryIO) -> Iterator[bytes]:
    """The start of each line. The rest of a long one is never held in memory."""
    while start := file.readline(_LONGEST_LINE):
        yield start
        rest = start
        while rest and not rest.endswith(b"\n"):
            rest = file.readline(_CHUNK)


def read(lines: Iterable[bytes], has_failed: bool, only_goals: bool = False) -> Iterator[Verdict]:
    """Yield the verdicts in a suite's output.

    No test counts as failed unless the suite ``has_failed``, whatever it printed.

    With ``only_goals``, it reads nothing but what make says of the goals that failed.
    """
    patterns = [_MAKE_GOAL] if only_goals else [_MAKE_GOAL, *_TESTS]
    for line in map(_text, lines):
        found = next(filter(None, (each.match(line.rstrip()) for each in patterns)), None)
        if not found or found["word"] in _UNDECIDED:
            continue
        parts = found.groupdict()
        if found["word"] in _PASSED:
            status = TestStatus.PASSED
        elif has_failed and not (parts.get("vague") or found["word"].endswith("(ignored)")):
            status = TestStatus.FAILED
        else:
            status = TestStatus.COMPLAINED
        yield Verdict(found["name"].strip(), status, float(parts.get("seconds") or 0))


def unfinished(output: Path) -> str:
    """The test that pytest had begun when this output ended, if there is one."""
    with output.open("rb") as file:
        file.seek(max(output.stat().st_size - _LONGEST_LINE, 0))
        found = _BEGUN.match(_text(file.read().rpartition(b"\n")[2]))
    return found[1] if found else ""


def _text(line: bytes) -> str:
    return _COLOUR.sub("", line[:_LONGEST_LINE].decode(errors="replace"))
