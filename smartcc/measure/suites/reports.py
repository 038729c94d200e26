"""The reports that test runners write: asking for one, and reading its verdicts.

A report may hold all that its tests printed, so each is read as a stream.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any, BinaryIO
from xml.parsers import expat

from smartcc.measure.suites import console, make, meson
from smartcc.measure.suites.suite import BUILD, USE, Suite
from smartcc.measure.suites.verdicts import TestStatus, Verdict

_CHUNK, _LONGEST_STRING = 1 << 16, 1 << 14
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_ONE_COMMAND = re.compile(r"(?:\s*cd [^;&|<>()#\n]+&&)?([^;&|<>()#`\n]+)")


class RunnerReport:
    """The report of one run, in a new ``folder``. This base class is for a runner that has none.

    A report is made before the run starts. If it is not ``complete``, the suite may have other
    steps than the tests that it lists.
    """

    complete = True

    def __init__(self, suite: Suite, folder: Path) -> None:
        self._suite, self._folder = suite, folder

    def options(self) -> list[str]:
        """What to append to the suite's command."""
        return []

    def verdicts(self) -> list[Verdict] | None:
        """Return the verdicts, or None if the runner left no complete report, as after a crash."""
        return None


class CTestReport(RunnerReport):
    def options(self) -> list[str]:
        return ["--output-junit", str(self._folder / "junit.xml")]

    def verdicts(self) -> list[Verdict] | None:
        if (cases := junit_cases(self._folder / "junit.xml")) is None:
            return None
        return [_verdict(c["name"], status, c) for c in cases if (status := self._status(c))]

    @staticmethod
    def _status(case: dict[str, str]) -> TestStatus | None:
        """Return a test's status, or None if it was skipped on purpose.

        ctest also writes "skipped" for a test that it could not start, which it counts as failed.
        """
        reason = case.get("skipped", "")
        if case.get("status") == "disabled" or reason.startswith(("SKIP_", "Disabled")):
            return None
        if reason.startswith("Unable to find executable"):
            return TestStatus.NOT_BUILT
        return TestStatus.PASSED if case.get("status") == "run" else TestStatus.FAILED


class PytestReport(RunnerReport):
    def options(self) -> list[str]:
        """Ask for a JUnit report in the xunit1 format, the only one that gives each test's file."""
        return [f"--junit-xml={self._folder / 'junit.xml'}", "-o", "junit_family=xunit1"]

    def verdicts(self) -> list[Verdict] | None:
        if (cases := junit_cases(self._folder / "junit.xml")) is None:
            return None
        return [_verdict(self._node_id(c), status, c) for c in cases if (status := self._status(c))]

    @staticmethod
    def _status(case: dict[str, str]) -> TestStatus | None:
        if "failure" in case or "error" in case:
            return TestStatus.FAILED
        return None if "skipped" in case else TestStatus.PASSED

    @staticmethod
    def _node_id(case: dict[str, str]) -> str:
        """The name by which pytest's user knows the test."""
        file, owner = case.get("file", ""), case.get("classname", "")
        module = file.removesuffix(".py").replace("/", ".")
        if file and f"{owner}.".startswith(f"{module}."):
            owner = file + owner.removeprefix(module).replace(".", "::")
        return f"{owner}::{case['name']}" if owner else case["name"]


class MesonReport(RunnerReport):
    def options(self) -> list[str]:
        return [f"--logbase={self._folder / 'log'}"]

    def verdicts(self) -> list[Verdict] | None:
        """Read every log in the folder, since a test set-up adds its name to the file's name."""
        names, found = meson.TestNames(self._suite.folder), []
        try:
            for path in self._folder.glob("log*.json"):
                with path.open("rb") as file:
                    for test in json_lines(file):
                        if test["result"] not in ("SKIP", "IGNORED"):
                            is_good = test["result"] in ("OK", "EXPECTEDFAIL")
                            status = TestStatus.PASSED if is_good else TestStatus.FAILED
                            found.append(Verdict(names.of(test["name"]), status, test["duration"]))
        except (ValueError, KeyError):
            return None
        return found or None


class AutomakeReport(RunnerReport):
    """Each test leaves a .trs file in the build tree. Those of earlier runs do not count."""

    complete = False  # a makefile may add its own checks, as by the goal check-local

    def __init__(self, suite: Suite, folder: Path) -> None:
        super().__init__(suite, folder)
        self._earlier = self._files()

    def verdicts(self) -> list[Verdict] | None:
        found: list[Verdict] = []
        for path, _ in sorted(self._files() - self._earlier):
            name = os.path.relpath(path.with_suffix(""), self._suite.folder)
            with path.open("rb") as file:
                found += trs_verdicts(name, console.line_starts(file))
        return found or None

    def _files(self) -> set[tuple[Path, int]]:
        paths = filter(Path.is_file, Path(self._suite.folder).rglob("*.trs"))
        return {(path, path.stat().st_mtime_ns) for path in paths}


def kind_of(suite: Suite) -> type[RunnerReport]:
    """Choose the kind of report from the command, so that one given by ``--test`` gets one too."""
    if suite.kind in (BUILD, USE):
        return RunnerReport
    words = _runner_words(suite.command)
    program = os.path.basename(words[0]) if words else ""
    if program == "ctest" and not {"--build-and-test", "--output-junit", "-S"} & {*words}:
        return CTestReport
    if program == "meson" and words[1:2] == ["test"]:
        return MesonReport
    if program == "pytest" or (program.startswith("python") and words[1:3] == ["-m", "pytest"]):
        return RunnerReport if "no:junitxml" in suite.command else PytestReport
    return AutomakeReport if make.is_from_automake(suite.folder) else RunnerReport


def _runner_words(command: str) -> list[str]:
    """Return the program and its arguments, or nothing if options cannot safely be appended."""
    masked = _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), command)
    if not (found := _ONE_COMMAND.fullmatch(masked)):
        return []
    try:
        words = shlex.split(command[found.start(1) :])
    except ValueError:
        return []
    return [] if "--" in words else list(dropwhile(make.ASSIGNMENT.match, words))


def junit_cases(path: Path) -> list[dict[str, str]] | None:
    """Return the attributes of each test case, or None if the report cannot be read.

    The message of a failure, error or skip is added under the name of its XML element.
    """
    cases: list[dict[str, str]] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag == "testcase":
            cases.append({"name": ""} | attributes)
        elif tag in ("failure", "error", "skipped") and cases:
            cases[-1][tag] = attributes.get("message", "")[:100]

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    try:
        with path.open("rb") as file:
            parser.ParseFile(file)
    except (OSError, expat.ExpatError):
        return None
    return cases


def _verdict(name: str, status: TestStatus, case: dict[str, str]) -> Verdict:
    return Verdict(name, status, float(case.get("time") or 0))


def json_lines(file: BinaryIO, chunk_size: int = _CHUNK) -> Iterator[Any]:
    """The value on each line, with an empty string in place of each very long one."""
    line, string, is_inside, carried = b"", b"", False, b""
    while chunk := file.read(chunk_size):
        # With these two escapes spelled out, each remaining quote starts or ends a string.
        chunk = (carried + chunk).replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
        chunk, carried = (chunk[:-1], b"\\") if chunk.endswith(b"\\") else (chunk, b"")
        for number, piece in enumerate(chunk.split(b'"')):
            if number:
                if is_inside:
                    line += b'"%s"' % (string if len(string) < _LONGEST_STRING else b"")
                string, is_inside = b"", not is_inside
            if is_inside:
                string = (string + piece)[:_LONGEST_STRING]
            elif b"\n" in piece:
                *whole, line = (line + piece).split(b"\n")
                yield from map(json.loads, filter(bytes.strip, whole))
            else:
                line += piece
    if line.strip():
        yield json.loads(line)


def trs_verdicts(name: str, lines: Iterable[bytes]) -> Iterator[Verdict]:
    """Yield the verdicts in a .trs file. A TAP script has one for each of its checks."""
    for line in lines:
        field, result, *_ = (*line.split(), b"", b"")
        if field == b":test-result:" and result != b"SKIP":
            is_good = result in (b"PASS", b"XFAIL")
            yield Verdict(name, TestStatus.PASSED if is_good else TestStatus.FAILED)
