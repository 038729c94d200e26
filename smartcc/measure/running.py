"""Running builds of a program on a workload."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from smartcc.errors import SmartccError, complaint
from smartcc.measure import builds, orphans, processes
from smartcc.measure.clock import Deadline
from smartcc.measure.processes import Finished, Job, Limits
from smartcc.measure.shadow import Shadow
from smartcc.measure.workload import EXE, OUT, Workload

# Under LD_AUDIT, glibc sets too little aside for a library such as jemalloc.
_MORE_STATIC_TLS = "glibc.rtld.optional_static_tls=65536"


class Slot:
    """Room for one run at a time: a place for its build, and a folder for all that it produces."""

    def __init__(self, workload: Workload, folder: Path) -> None:
        self._workload, self.folder = workload, folder / "run"
        self._shadow = Shadow(folder / "root", workload.originals or ["/program"])
        self._out, self._used = self.folder / "out", self.folder / "used"
        self._program = workload.argv[0] if workload.indirect else str(self._shadow.places[0])
        self._environment = workload.environment | self._redirection()
        self.stdout, self.stderr = self._streams("run")

    def load(self, build: Path) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        builds.install(build, self._shadow.places)

    def job(self, variables: Mapping[str, str]) -> Job:
        workload, program = self._workload, None
        self._shadow.refresh()
        if workload.scripts:
            argv = self._shell(" && ".join(f"({each}\n)" for each in workload.scripts))
        else:
            name, *arguments = workload.argv
            argv = [name, *(word.replace(OUT, str(self._out)) for word in arguments)]
            program = self._program
        environment = self._environment | dict(variables)
        streams = self.stdout, self.stderr
        return Job(argv, workload.folder, environment, *streams, workload.stdin, program)

    def shell_job(self, script: str, name: str, stdin: str = os.devnull) -> Job:
        folder = self._workload.folder
        return Job(self._shell(script), folder, self._environment, *self._streams(name), stdin)

    @property
    def places(self) -> list[Path]:
        return self._shadow.places

    def used_the_build(self) -> bool:
        return not self._workload.indirect or self._used.exists()

    def written(self) -> list[Path]:
        """The files at or under ``{out}``."""
        found = sorted([*self.folder.glob("out*"), *self.folder.glob("out*/**/*")])
        return list(filter(Path.is_file, found))

    def neutral(self, content: bytes) -> bytes:
        """A program that prints its own path, or its output's, prints the same in each slot."""
        content = content.replace(os.fsencode(self._shadow.root), b"")
        return content.replace(os.fsencode(self.folder), OUT.encode())

    def _redirection(self) -> dict[str, str]:
        """What share/runtime/redirect.c reads."""
        workload = self._workload
        if not workload.redirector:
            return {}
        tunables = filter(None, (_MORE_STATIC_TLS, workload.environment.get("GLIBC_TUNABLES")))
        variables = {"LD_AUDIT": workload.redirector, "SMARTCC_USED": str(self._used)}
        variables["GLIBC_TUNABLES"] = ":".join(tunables)
        for number, original in enumerate(workload.originals):
            variables[f"SMARTCC_FROM_{number}"] = original
            variables[f"SMARTCC_TO_{number}"] = str(self.places[number])
        return variables

    def _shell(self, script: str) -> list[str]:
        for mark, path in ((EXE, self._program), (OUT, str(self._out))):
            script = script.replace(mark, shlex.quote(path))
        return ["/bin/sh", "-c", script]

    def _streams(self, name: str) -> tuple[Path, Path]:
        return self.folder / f"{name}.stdout", self.folder / f"{name}.stderr"


@dataclass(frozen=True)
class Run:
    """What a run produced stays in its slot until the runner is used again."""

    build: Path
    slot: Slot
    finished: Finished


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
    ) -> list[Run]:
        slots = self._slots[: len(programs)]
        try:
            for slot, build in zip(slots, programs, strict=True):
                slot.load(build)
                self._prepare(slot, deadline)
            jobs = [slot.job(variables or {}) for slot in slots]
            finished = processes.run(jobs, limits, deadline, one_core, watch)
        finally:
            with processes.STARTING:
                orphans.end()
        return list(map(Run, programs, slots, finished))

    def _prepare(self, slot: Slot, deadline: Deadline) -> None:
        if self.workload.prepare:
            job = slot.shell_job(self.workload.prepare, "prepare")
            (prepared,) = processes.run([job], Limits(), deadline)
            if prepared.status:
                said = complaint(job.stderr.read_bytes())
                raise SmartccError(f"--prepare {processes.describe(prepared)}{said}; correct it.")
