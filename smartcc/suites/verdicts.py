"""Reading which tests passed from what their runner printed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_LONGEST_LINE = 400
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PASSED = ("Passed", "OK", "EXPECTEDFAIL", "PASS", "XFAIL", "PASSED", "ok", "passed")
_UNDECIDED = ("Skipped", "Not Run (Disabled)", "SKIP")
_SECONDS = r" +(?P<seconds>\d+\.\d+) ?s"
# ctest, Meson, pytest, automake, TAP, GoogleTest, Tcl suites such as redis's, unittest, and make.
_LINES = [
    re.compile(each)
    for each in (
        rf" *\d+/\d+ Test +#\d+: (?P<name>.+?) \.+[ *]*(?P<word>[A-Z].*?){_SECONDS}",
        rf" *\d+/\d+ (?:\S+ / )?(?P<name>.+?) +(?P<word>[A-Z]+){_SECONDS}",
        r"(?P<name>\S+::.+?) (?P<word>PASSED|FAILED|ERROR)\b",
        r"(?P<word>X?PASS|X?FAIL|ERROR|FAILED)(?::| +) *(?P<name>\S.*?)(?: - .*| \(.*)?$",
        r"(?P<word>ok|not ok) (?:\d+ )?(?:- )?(?P<name>[^#]+)$",
        r"\[ +(?P<word>OK|FAILED) +\] (?P<name>[^\s,]+\.[^\s,]+)",
        r"\[(?P<word>ok|err)\]: (?P<name>.+?)(?: \(\d+ ms\)| in tests/\S+)?$",
        r"(?:.*\] )?(?P<name>\S.*?) (?:\.\.\. )?(?P<word>(?<=\.\.\. )ok|FAIL|FAILED)$",
        r"\S*make(?:\[\d+\])?: \*\*\* \[(?P<name>[^\]]+)\] (?P<word>.+)",
    )
]
_BEGUN = re.compile(r"(\S+::.+?) $")


class Verdict(NamedTuple):
    """``seconds`` is zero if the runner does not say."""

    name: str
    passed: bool
    seconds: float


def read(lines: Iterable[bytes]) -> Iterator[Verdict]:
    for line in map(_text, lines):
        found = next(filter(None, (each.match(line.rstrip()) for each in _LINES)), None)
        if found and found["word"] not in _UNDECIDED:
            seconds = float(found.groupdict().get("seconds") or 0)
            yield Verdict(found["name"].strip(), found["word"] in _PASSED, seconds)


def unfinished(last_line: bytes) -> str:
    """The test that pytest had begun, if this is the end of what it printed."""
    return found[1] if (found := _BEGUN.match(_text(last_line))) else ""


def _text(line: bytes) -> str:
    return _COLOUR.sub("", line[:_LONGEST_LINE].decode(errors="replace"))
