"""Running a suite. A test that hangs is ended alone, so that its runner goes on with the next."""

from __future__ import annotations

import contextlib
import shlex
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import psutil

from smartcc.measure import guard, orphans, processes
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.processes import Child, Launch, Limits
from smartcc.measure.suites import console, reports
from smartcc.measure.suites.reports import RunnerReport
from smartcc.measure.suites.suite import BUILD, USE, Suite
from smartcc.measure.suites.verdicts import SuiteRun as SuiteRun
from smartcc.measure.suites.verdicts import TestStatus, Verdict
from smartcc.toolchain.naming import is_compiler
from smartcc.toolchain.pgo import profile

_POLL_SECONDS = 0.25
_KNOWN_TO_HANG = 2.0  # seconds
_SHARE_TO_WAIT = 0.5
_IDLE_SHARE = 0.02  # of a core
_Command = tuple[str, ...]


@dataclass(frozen=True)
class Patience:
    """For how many seconds a test may print nothing, while it is idle and while it computes.

    It gets longer if its project gives it a longer time limit, and late in a long suite it gets
    half of the time that the suite has taken so far.
    """

    idle: float = 30.0
    busy: float = 120.0

    @classmethod
    def of(cls, idle: float) -> Patience:
        """Scale both limits so that ``idle`` is the value of the setting ``test_silence``."""
        return cls(idle, idle * cls.busy / cls.idle)


class SuiteRunner:
    """Runs one suite any number of times, and remembers which of its tests hang.

    ``hanging`` has each command that had to be ended, with the number of lines that the suite had
    printed by then. A later run ends that command at once, but only from that line on, as it may
    be a worker that runs other tests first. pytest dies with a test that hangs, so it is run again
    without that test, which is then among the ``deselected``.
    """

    def __init__(self, suite: Suite, environment: Mapping[str, str], scratch: Path) -> None:
        mark = {guard.MARK: str(scratch)}  # by which a test's daemon is found if smartcc is killed
        self.suite, self._environment = suite, {**environment, **suite.variables, **mark}
        self._streams = scratch / "stdout", scratch / "stderr"
        self.output = self._streams[0]
        self._report_folder = scratch / "report"
        self.hanging: dict[_Command, int] = {}
        self.deselected: list[str] = []

    def run(self, variables: Mapping[str, str], patience: Patience, deadline: Deadline) -> SuiteRun:
        shutil.rmtree(self._report_folder, ignore_errors=True)
        self._report_folder.mkdir()
        report = reports.kind_of(suite := self.suite)(suite, self._report_folder)
        options = [*report.options(), *(f"--deselect={name}" for name in self.deselected)]
        argv = ["/bin/sh", "-c", " ".join([suite.command, *map(shlex.quote, options)])]
        launch = Launch(argv, suite.folder, self._environment | dict(variables), *self._streams)
        try:
            with processes.started([launch], deadline, one_core=False) as (child,):
                ended = self._wait(child, patience, deadline)
        finally:
            with processes.STARTING:
                orphans.end()
        is_pytest = isinstance(report, reports.PytestReport)
        stuck = console.unfinished(launch.stdout) if ended and is_pytest else ""
        if stuck and stuck not in self.deselected:
            self.deselected.append(stuck)
            return self.run(variables, patience, deadline)
        self.hanging |= ended
        result = child.result
        return SuiteRun.of(self._verdicts(report, result), result.status, result.wall, result.cpu)

    def _verdicts(self, report: RunnerReport, finished: processes.Finished) -> Iterator[Verdict]:
        """Yield the verdicts from the runner's report, and from the output where that is
        incomplete.
        """
        status = TestStatus.FAILED if finished.status else TestStatus.PASSED
        yield Verdict(self.suite.command, status, finished.wall)
        if self.suite.kind == USE:
            return
        yield from (reported := report.verdicts()) or ()
        if reported is None or not report.complete:
            for stream in self._streams:
                with stream.open("rb") as file:
                    lines = console.line_starts(file)
                    yield from console.read(lines, bool(finished.status), bool(reported))

    def _wait(self, child: Child, patience: Patience, deadline: Deadline) -> dict[_Command, int]:
        """Wait for the suite to end. Returns the commands that hung, as in ``hanging``."""
        clock, printed, ended = deadline.clock, -1, {}
        silence, start = _Silence({}, 0.0), clock.spent
        while not child.done.wait(_POLL_SECONDS):
            if deadline.left <= 0:
                raise OutOfTime
            if self.suite.kind != BUILD:  # which may take whatever it takes without smartcc
                child.inspect(Limits(), watch=False)
            orphans.reap()
            if (size := sum(each.stat().st_size for each in self._streams)) != printed:
                printed, silence = size, _Silence({}, clock.spent)
            elif any(map(_is_compiler, now := _cpu_seconds(child.pid))) or not silence.used:
                silence = _Silence(now, clock.spent)  # a build may take its time
            elif (age := clock.spent - silence.start) > min(_KNOWN_TO_HANG, patience.idle):
                is_idle = sum(now.values()) - sum(silence.used.values()) < _IDLE_SHARE * age
                usual = max(patience.idle if is_idle else patience.busy, self.suite.timeout)
                is_over = age > max(usual, _SHARE_TO_WAIT * (silence.start - start))
                for process, command in _innermost(now.keys() & silence.used.keys()).items():
                    is_known = command in self.hanging and self._lines() >= self.hanging[command]
                    if is_over or is_known:
                        ended[command] = self._lines()  # before its shell reports the kill
                        _end(process)
                        printed = -1
                if printed < 0:  # the time of a hang does not make the suite a long one
                    start += age
        return ended

    def _lines(self) -> int:
        return sum(_lines_in(each, each.stat().st_size) for each in self._streams)


@dataclass(frozen=True)
class _Silence:
    """A period without output.

    ``used`` has the CPU time of each process that was running at its ``start``.
    """

    used: dict[psutil.Process, float]
    start: float


@lru_cache(maxsize=2)
def _lines_in(path: Path, size: int) -> int:
    """Count the lines of a file. ``size`` serves only as part of the cache's key."""
    with path.open("rb") as file:
        return sum(1 for _ in console.line_starts(file))


def _cpu_seconds(root: int) -> dict[psutil.Process, float]:
    found = {}
    with contextlib.suppress(psutil.Error):
        for process in processes.process_tree(root):
            with contextlib.suppress(psutil.Error):
                if process.name() != profile.WRITER and process.status() != psutil.STATUS_ZOMBIE:
                    found[process] = sum(process.cpu_times()[:4])
    return found


def _innermost(lasting: set[psutil.Process]) -> dict[psutil.Process, _Command]:
    """The processes that are the parent of none of the others, with their commands."""
    with contextlib.suppress(psutil.Error):  # one has ended, so the suite is making progress
        parents = {each.ppid() for each in lasting}
        return {each: tuple(each.cmdline()) for each in lasting if each.pid not in parents}
    return {}


def _is_compiler(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return is_compiler(process.name())
    return False


def _end(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            if each.name() != profile.WRITER:
                each.kill()
