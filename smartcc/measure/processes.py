"""Running processes that may hang, eat memory or leave children behind."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from smartcc.measure import cores, orphans
from smartcc.measure.clock import Clock, Deadline, OutOfTime

TIMEOUT, MEMORY, FLOOD = "timeout", "memory", "flood"
# Held while starting a process or writing a program. Until its exec, a child holds every thread's
# files open, and a file that is open for writing cannot be run.
STARTING = threading.Lock()
_POLL_SECONDS = 0.1
_SCAN_SECONDS = 0.7  # finding a process's children means reading every process
_WATCH_SECONDS = 0.004


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    folder: str
    environment: dict[str, str]
    stdout: Path
    stderr: Path
    stdin: str = os.devnull
    executable: str | None = None


@dataclass(frozen=True)
class Limits:
    seconds: float = float("inf")
    memory: float = psutil.virtual_memory().total / 2
    output: float = 2 << 30


@dataclass
class Finished:
    """How a job ended.

    ``exceeded`` names the limit that ended it, if any. The last five fields come from polling the
    job while it runs.
    """

    status: int = 0
    cpu: float = 0.0
    wall: float = 0.0
    exceeded: str | None = None
    memory: int = 0
    polls: int = 0
    idle_polls: int = 0
    parallel_polls: int = 0
    has_threads: bool = False


def run(
    jobs: Sequence[Launch],
    limits: Limits,
    until: Clock | Deadline,
    one_core: bool = False,
    watch: bool = False,
) -> list[Finished]:
    """Run the jobs at once, each in a process group that is gone when this returns."""
    with started(jobs, until, one_core) as children:
        for child in children:
            while not child.done.wait(_WATCH_SECONDS if watch else _POLL_SECONDS):
                if until.left <= 0:
                    raise OutOfTime
                for each in children:
                    each.inspect(limits, watch)
    return [child.result for child in children]


@contextlib.contextmanager
def started(
    jobs: Sequence[Launch], until: Clock | Deadline, one_core: bool
) -> Iterator[list[Child]]:
    clock = until.clock if isinstance(until, Deadline) else until
    clock.wait_while_paused()
    if until.left <= 0:
        raise OutOfTime
    children: list[Child] = []
    try:
        with _pinned() if one_core else contextlib.nullcontext():
            children.extend(Child(job, clock) for job in jobs)
        clock.running.update(children)
        yield children
    finally:
        for child in children:
            child.end()
        clock.running.difference_update(children)


@contextlib.contextmanager
def _pinned() -> Iterator[None]:
    """Pin this thread to one core, which the children that it starts then inherit."""
    allowed = os.sched_getaffinity(0)
    core = max(fast := cores.fastest(allowed))
    if _is_idle():  # it would get nothing of a core that another program uses
        loads = dict(enumerate(each.user for each in psutil.cpu_times_percent(percpu=True)))
        core = min(fast, key=lambda each: loads.get(each, 0.0))
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _is_idle() -> bool:
    return os.sched_getscheduler(0) == os.SCHED_IDLE


def process_tree(pid: int) -> list[psutil.Process]:
    """The process, then its descendants. Raises psutil.Error if it is gone."""
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def _work_in_parallel(running: list[psutil.Process]) -> bool:
    """Whether several of these running processes have work of their own.

    On a busy machine, a shell that has started a child counts as running until it gets its turn to
    wait. Such a parent has used less than a clock tick.
    """
    parents = {each.ppid() for each in running}
    return sum(each.pid not in parents or any(each.cpu_times()[:2]) for each in running) > 1


class Child:
    def __init__(self, job: Launch, clock: Clock) -> None:
        self._clock, self._guard, self._next_scan = clock, clock.guard, _SCAN_SECONDS
        self._idle_tree: list[psutil.Process] = []
        self.job, self.result, self.done = job, Finished(), threading.Event()
        with (
            open(job.stdin, "rb") as stdin,
            job.stdout.open("wb") as out,
            job.stderr.open("wb") as errors,
            STARTING,
        ):
            self._start = self._clock.spent
            self._popen = subprocess.Popen(
                job.argv,
                executable=job.executable,
                cwd=job.folder,
                env=job.environment,
                stdin=stdin,
                stdout=out,
                stderr=errors,
                # Linux shares the processor among sessions first, whatever their priority.
                start_new_session=not _is_idle(),
                process_group=0 if _is_idle() else None,
            )
            self.pid = self._popen.pid
            orphans.OURS.add(self.pid)
        if self._guard:
            self._guard.note(self.pid, is_running=True)
        threading.Thread(target=self._reap, daemon=True).start()

    def _reap(self) -> None:
        _, status, usage = os.wait4(self.pid, 0)
        self.result.wall = max(self._clock.spent - self._start, 1e-6)
        self.result.cpu = usage.ru_utime + usage.ru_stime
        self.result.status = self._popen.returncode = os.waitstatus_to_exitcode(status)
        self.done.set()

    def inspect(self, limits: Limits, watch: bool) -> None:
        if self.done.is_set():
            return
        age = self._clock.spent - self._start
        if watch or age > self._next_scan:
            self._next_scan = age + _SCAN_SECONDS
            self._scan(limits, watch)
        if age > limits.seconds and not self._is_starved(limits):
            self.result.exceeded = TIMEOUT
        if self.job.stdout.stat().st_size + self.job.stderr.stat().st_size > limits.output:
            self.result.exceeded = FLOOD
        if self.result.exceeded:
            self.end()
            if self.result.exceeded == TIMEOUT and self.result.status != -signal.SIGKILL:
                self.result.exceeded = None  # it looked idle because it was ending by itself

    def _is_starved(self, limits: Limits) -> bool:
        """Whether the job is late only because other work has kept it from the processor."""
        try:
            tree = process_tree(self.pid)
            used = sum(sum(member.cpu_times()[:4]) for member in tree)
            is_running = any(member.status() == psutil.STATUS_RUNNING for member in tree)
            return used < limits.seconds and is_running
        except psutil.Error:  # a process has just ended, so the job is making progress
            return True

    def _scan(self, limits: Limits, watch: bool) -> None:
        with contextlib.suppress(psutil.Error):  # processes come and go while they are counted
            tree = process_tree(self.pid)
            memory = sum(member.memory_info().rss for member in tree)
            self.result.memory = max(self.result.memory, memory)
            if memory > limits.memory:
                self.result.exceeded = MEMORY
            if watch and tree[0].status() != psutil.STATUS_ZOMBIE:
                running = [member for member in tree if member.status() == psutil.STATUS_RUNNING]
                self.result.polls += 1
                self.result.parallel_polls += _work_in_parallel(running)
                # One idle poll may only have missed a child that was starting or ending.
                self.result.idle_polls += not running and tree == self._idle_tree
                self._idle_tree = [] if running else tree
                self.result.has_threads |= any(member.num_threads() > 1 for member in tree)

    def signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def end(self) -> None:
        self.signal(signal.SIGKILL)
        self.done.wait()
        orphans.OURS.discard(self.pid)
        if self._guard:
            self._guard.note(self.pid, is_running=False)


def describe(finished: Finished) -> str:
    """How a job ended, as the predicate of a sentence."""
    if finished.exceeded:
        return {
            TIMEOUT: f"did not finish within {finished.wall:.1f} s",
            MEMORY: "took too much memory",
            FLOOD: "printed too much",
        }[finished.exceeded]
    if finished.status < 0:
        return f"died of signal {-finished.status} ({signal.strsignal(-finished.status)})"
    return f"ended with exit status {finished.status}"
