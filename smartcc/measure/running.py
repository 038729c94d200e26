"""Running builds of a program on a workload."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from smartcc.errors import SmartccError, complaint
from smartcc.measure import orphans, processes, serving
from smartcc.measure.clock import Deadline
from smartcc.measure.processes import Finished, Limits
from smartcc.measure.slot import STDERR, STDOUT, Slot
from smartcc.measure.workload import Workload

CRASHED, SERVER_FAILED = "crashed", "server_failed"


@dataclass
class Execution:
    """One run of a build on the workload.

    ``parts`` says how each command ended. For a client, the CPU time and memory are its server's. A
    ``failure`` is a short fixed name and a description such as "took too much memory". The ``slot``
    holds what the run produced until the runner is used again.
    """

    build: Path
    slot: Slot
    parts: list[Finished] = field(default_factory=list)
    outputs: dict[str, bytes] = field(default_factory=dict)
    failure: tuple[str, str] | None = None

    @property
    def wall(self) -> float:
        return sum(part.wall for part in self.parts)

    @property
    def cpu(self) -> float:
        return sum(part.cpu for part in self.parts)

    def printed(self, number: int) -> bytes:
        return b"\n".join(self.outputs[f"{number}.{stream}"] for stream in (STDOUT, STDERR))


class Runner:
    """Runs one build, or two at once. No process of a run outlives it."""

    def __init__(self, workload: Workload, scratch: Path) -> None:
        self.workload = workload
        self._slots = [Slot(workload, scratch / name) for name in "ab"]

    def run(
        self,
        programs: Sequence[Path],
        limits: Limits,
        deadline: Deadline,
        variables: Mapping[str, str] | None = None,
        one_core: bool = False,
        watch: bool = False,
    ) -> list[Execution]:
        """Run the builds side by side. If one fails a command, none runs the later commands.

        A test suite that has begun may pass the deadline, since it must clean up after itself.
        """
        if self.workload.is_test_suite and deadline.left > 0:
            deadline = Deadline(deadline.clock)
        runs, given = list(map(Execution, programs, self._slots)), variables or {}
        with contextlib.ExitStack() as stack:
            stack.callback(_end_orphans)
            for run in runs:
                run.slot.load(run.build)
                self._prepare(run.slot, deadline)
            servers = [
                stack.enter_context(
                    serving.server(self.workload, run.slot, given, deadline, one_core)
                )
                for run in runs
                if self.workload.serve
            ]
            for number in range(len(self.workload.commands)):
                if self._has_failed(runs, servers):
                    break
                before = [server.cpu() for server in servers]
                jobs = [run.slot.job(number, given) for run in runs]
                parts = processes.run(jobs, limits, deadline, one_core, watch)
                for at, (run, job, part) in enumerate(zip(runs, jobs, parts, strict=True)):
                    if servers:
                        part.cpu = servers[at].cpu() - before[at]
                        part.memory = servers[at].memory() if watch else 0
                    run.parts.append(part)
                    run.failure = _failure(part, job.stderr)
            self._has_failed(runs, servers)
        for run in runs:
            run.outputs = run.slot.outputs()
        return runs

    @staticmethod
    def _has_failed(runs: list[Execution], servers: list[serving.Server]) -> bool:
        for run, server in zip(runs, servers, strict=False):
            run.failure = (SERVER_FAILED, fault) if (fault := server.fault()) else run.failure
        return any(run.failure for run in runs)

    def _prepare(self, slot: Slot, deadline: Deadline) -> None:
        if self.workload.prepare:
            job = slot.shell_job(self.workload.prepare, "prepare")
            (prepared,) = processes.run([job], Limits(), deadline)
            if failure := _failure(prepared, job.stderr):
                raise SmartccError(f"--prepare {failure[1]}; correct it.")


def _failure(finished: Finished, errors: Path) -> tuple[str, str] | None:
    if not (finished.exceeded or finished.status):
        return None
    said = "" if finished.exceeded else complaint(errors.read_bytes())
    return finished.exceeded or CRASHED, processes.describe(finished) + said


def _end_orphans() -> None:
    with processes.STARTING:
        orphans.end()
