"""Running a suite. A test that hangs is ended alone, so that its runner goes on with the next."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import psutil

from smartcc.measure import orphans, processes
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.processes import Child, Launch, Limits
from smartcc.suites import verdicts
from smartcc.suites.suite import Suite
from smartcc.toolchain.pgo import profile

_POLL_SECONDS = 0.25
_KNOWN_TO_HANG = 2.0  # seconds
_SHARE_TO_WAIT = 0.5
_IDLE_SHARE = 0.02  # of a core
_COMPILER = re.compile(
    r"cc1(plus|obj)?|lto1\S*|(g?cc|[cg]\+\+|clang(\+\+)?)(-\d+)?"
    r"|ld(\.(bfd|gold|lld))?|smartc(c|\+\+)"
)
_Command = tuple[str, ...]


@dataclass(frozen=True)
class Patience:
    """For how many seconds a test may print nothing, while it is idle and while it computes.

    A long suite's may for longer: for a share of the time in which the suite got on.
    """

    idle: float = 30.0
    busy: float = 120.0


@dataclass(frozen=True)
class SuiteRun:
    """The suite's command is among the names too. ``seconds`` are of each test, where known."""

    passed: frozenset[str]
    failed: frozenset[str]
    seconds: dict[str, float]
    status: int
    wall: float
    cpu: float

    def worse_than(self, other: SuiteRun) -> frozenset[str]:
        """The tests that fail only here. A suite that failed may not have reached some."""
        missing = other.passed - self.passed if self.status else frozenset()
        return (self.failed | missing) - other.failed


class SuiteRunner:
    """``hanging`` are the commands that it had to end, and ``deselected`` the tests among those.

    Each has the number of lines that were printed before. From there on, a later run does not wait
    for it. Until then it may be a worker that runs other tests.
    """

    def __init__(self, suite: Suite, environment: Mapping[str, str], scratch: Path) -> None:
        self.suite, self._environment = suite, {**environment, **suite.variables}
        self._streams = scratch / "stdout", scratch / "stderr"
        self.hanging: dict[_Command, int] = {}
        self.deselected: list[str] = []

    def run(self, variables: Mapping[str, str], patience: Patience, deadline: Deadline) -> SuiteRun:
        suite, options = self.suite, [f"{self.suite.deselect}={n}" for n in self.deselected]
        argv = ["/bin/sh", "-c", f"{suite.command} {shlex.join(options)}"]
        launch = Launch(argv, suite.folder, self._environment | dict(variables), *self._streams)
        try:
            with processes.started([launch], deadline, one_core=False) as (child,):
                ended = self._wait(child, patience, deadline)
        finally:
            with processes.STARTING:
                orphans.end()
        if ended and suite.deselect:
            with launch.stdout.open("rb") as lines:
                name = verdicts.unfinished(b"".join(deque(lines, maxlen=1)))
            if name and name not in self.deselected:
                self.deselected.append(name)
                return self.run(variables, patience, deadline)
        else:
            self.hanging |= ended
        return self._outcome(child.result)

    def _outcome(self, finished: processes.Finished) -> SuiteRun:
        found = [verdicts.Verdict(self.suite.command, not finished.status, finished.wall)]
        for stream in self._streams:
            with stream.open("rb") as lines:
                found += verdicts.read(lines)
        failed = frozenset(each.name for each in found if not each.passed)
        return SuiteRun(
            frozenset(each.name for each in found) - failed,
            failed,
            {each.name: each.seconds for each in found if each.seconds},
            finished.status,
            finished.wall,
            finished.cpu,
        )

    def _wait(self, child: Child, patience: Patience, deadline: Deadline) -> dict[_Command, int]:
        """Returns the commands that it ended."""
        clock, printed, ended = deadline.clock, -1, {}
        silence, start = _Silence({}, 0.0), clock.spent
        while not child.done.wait(_POLL_SECONDS):
            if deadline.left <= 0:
                raise OutOfTime
            child.inspect(Limits(), watch=False)
            orphans.reap()
            if (size := sum(each.stat().st_size for each in self._streams)) != printed:
                printed, silence = size, _Silence({}, clock.spent)
            elif any(map(_is_compiler, now := _cpu_seconds(child.pid))) or not silence.used:
                silence = _Silence(now, clock.spent)  # a build may take its time
            elif (age := clock.spent - silence.start) > min(_KNOWN_TO_HANG, patience.idle):
                is_idle = sum(now.values()) - sum(silence.used.values()) < _IDLE_SHARE * age
                usual = patience.idle if is_idle else patience.busy
                is_over = age > max(usual, _SHARE_TO_WAIT * (silence.start - start))
                for process, command in _innermost(now.keys() & silence.used.keys()).items():
                    is_known = command in self.hanging and self._lines() >= self.hanging[command]
                    if is_over or is_known:
                        ended[command], printed = self._lines(), -1  # before its shell tells of it
                        _end(process)
                start += age * (printed < 0)
        return ended

    def _lines(self) -> int:
        return sum(_lines_in(each, each.stat().st_size) for each in self._streams)


@dataclass(frozen=True)
class _Silence:
    """The processes that were there at its ``start``, with the CPU time that they had ``used``."""

    used: dict[psutil.Process, float]
    start: float


@lru_cache(maxsize=2)
def _lines_in(path: Path, size: int) -> int:
    with path.open("rb") as lines:
        return sum(1 for _ in lines)


def _cpu_seconds(root: int) -> dict[psutil.Process, float]:
    found = {}
    with contextlib.suppress(psutil.Error):
        for process in processes.process_tree(root):
            with contextlib.suppress(psutil.Error):
                if process.name() != profile.WRITER and process.status() != psutil.STATUS_ZOMBIE:
                    found[process] = sum(process.cpu_times()[:4])
    return found


def _innermost(lasting: set[psutil.Process]) -> dict[psutil.Process, _Command]:
    """Those that wait for none of the others, with their commands."""
    with contextlib.suppress(psutil.Error):  # one has ended, so the suite gets on
        parents = {each.ppid() for each in lasting}
        return {each: tuple(each.cmdline()) for each in lasting if each.pid not in parents}
    return {}


def _is_compiler(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return bool(_COMPILER.fullmatch(process.name()))
    return False


def _end(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            if each.name() != profile.WRITER:
                each.kill()
