"""Judging whether a run did what stock does."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import Protocol

from smartcc.errors import complaint
from smartcc.measure import processes, rounding
from smartcc.measure.clock import Deadline
from smartcc.measure.processes import Limits
from smartcc.measure.running import Run
from smartcc.measure.workload import Workload

CRASHED, WRONG_OUTPUT = "crashed", "wrong_output"
_MAX_BYTES_IN_MEMORY = 32 << 20
# A coarse time can be the same in each of stock's runs, and yet differ in a faster build's.
_TELLS_OF_TIME = re.compile(
    rb"\d ?([munc\xb5]?s|m?secs?|\w*seconds?|min|fps|cycles|ticks|[kmg]?hz)\b|/s(ec)?\b|\d:\d\d"
    rb"|\b(times?|timing|elapsed|took|duration|speed|throughput|rate|real|user|sys|cpu|wall)\b",
    re.IGNORECASE,
)


class Rejected(Exception):
    """A build that failed, or did not do what stock does. ``outcome`` is a short fixed name.

    Where two builds ran, ``build`` is the one at fault.
    """

    def __init__(self, outcome: str, detail: str, build: Path | None = None) -> None:
        super().__init__(detail)
        self.outcome, self.build = outcome, build


class Check(Protocol):
    @property
    def is_vacuous(self) -> bool:
        """Whether any run that exits 0 would pass."""

    def learn(self, run: Run, deadline: Deadline) -> None:
        """Take in a run of stock. Raises Rejected if even that is wrong."""

    def judge(self, run: Run, deadline: Deadline) -> None:
        """Raises Rejected if the run is wrong."""


def of(workload: Workload) -> Check:
    return ByCommand(workload.check) if workload.check else SameOutput(workload.may_round)


def require_success(run: Run) -> None:
    finished = run.finished
    if finished.exceeded or finished.status:
        said = "" if finished.exceeded else complaint(run.slot.stderr.read_bytes())
        raise Rejected(finished.exceeded or CRASHED, processes.describe(finished) + said, run.build)


class ByCommand:
    is_vacuous = False

    def __init__(self, command: str) -> None:
        self._command = command

    def judge(self, run: Run, deadline: Deadline) -> None:
        job = run.slot.shell_job(self._command, "check", str(run.slot.stdout))
        if processes.run([job], Limits(), deadline)[0].status:
            raise Rejected(WRONG_OUTPUT, "failed --check", run.build)

    learn = judge


class SameOutput:
    """Standard output and ``{out}`` whole, and the lines of standard error that stock repeats."""

    def __init__(self, may_round: bool) -> None:
        self._may_round = may_round
        self._files: dict[str, bytes] | None = None
        self._errors: dict[int, bytes] = {}  # by the number of the line
        self._is_silent = True

    @property
    def is_vacuous(self) -> bool:
        return self._is_silent and not any(self._errors.values())

    def learn(self, run: Run, deadline: Deadline) -> None:
        if self._files is None:
            self._files, self._errors = self._read_files(run), _error_lines(run)
            self._is_silent = not any(map(_size, (run.slot.stdout, *run.slot.written())))
        if not self._has_same_files(run):
            raise Rejected(
                WRONG_OUTPUT, "gave different output from one run to the next", run.build
            )
        lines = _error_lines(run)
        self._errors = {at: line for at, line in self._errors.items() if lines.get(at) == line}

    def judge(self, run: Run, deadline: Deadline) -> None:
        if not self._has_same_files(run):
            raise Rejected(WRONG_OUTPUT, "gave other output than stock", run.build)
        lines = _error_lines(run)
        if not all(self._agree(lines.get(at, b""), line) for at, line in self._errors.items()):
            raise Rejected(WRONG_OUTPUT, "printed other messages than stock", run.build)

    def _has_same_files(self, run: Run) -> bool:
        found, wanted = self._read_files(run), self._files or {}
        return found.keys() == wanted.keys() and all(
            self._agree(found[n], wanted[n]) for n in found
        )

    def _agree(self, first: bytes, second: bytes) -> bool:
        return rounding.agree(first, second) if self._may_round else first == second

    def _read_files(self, run: Run) -> dict[str, bytes]:
        paths = (run.slot.stdout, *run.slot.written())
        return {str(path.relative_to(run.slot.folder)): self._content(run, path) for path in paths}

    def _content(self, run: Run, path: Path) -> bytes:
        if _size(path) > _MAX_BYTES_IN_MEMORY:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        content = run.slot.neutral(path.read_bytes())
        return content if self._may_round else hashlib.sha256(content).digest()


def _size(path: Path) -> int:
    return path.stat().st_size


def _error_lines(run: Run) -> dict[int, bytes]:
    with run.slot.stderr.open("rb") as file:
        lines = run.slot.neutral(file.read(_MAX_BYTES_IN_MEMORY // 8)).splitlines()
    return dict(enumerate(line for line in lines if not _TELLS_OF_TIME.search(line)))
