"""A workload: how to run one build of a program, and what counts as its result."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from smartcc.measure import builds, rounding
from smartcc.measure.processes import Job

EXE, OUT = "{exe}", "{out}"
_MAX_REWRITTEN_BYTES = 32 << 20
Result = dict[str, bytes]


@dataclass(frozen=True)
class Workload:
    """``argv`` is the program as the user named it with its arguments, unless ``scripts`` run.

    An ``indirect`` workload starts its own program, which reaches the build in some way. That, and
    a build with libraries, needs ``redirector`` to replace the ``originals`` of the build's files.
    """

    argv: tuple[str, ...]
    folder: str
    scripts: tuple[str, ...] = ()
    stdin: str = os.devnull
    prepare: str | None = None
    check: str | None = None
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    may_round: bool = False
    indirect: bool = False
    originals: tuple[str, ...] = ()
    redirector: str = ""

    def __str__(self) -> str:
        return "; ".join(self.scripts) or shlex.join(self.argv)

    def as_json(self) -> dict[str, object]:
        """What the user said; the rest belongs to a machine."""
        said = ("argv", "folder", "scripts", "stdin", "prepare", "check", "may_round", "indirect")
        return {name: getattr(self, name) for name in said}

    def agree(self, first: Result, second: Result) -> bool:
        if self.may_round and first.keys() == second.keys():
            return all(rounding.agree(first[name], second[name]) for name in first)
        return first == second


class Run:
    """One run of one build, with a fresh folder for all that it produces."""

    def __init__(
        self,
        workload: Workload,
        executable: Path,
        folder: Path,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self._workload, self._executable, self._folder = workload, executable, folder
        self._out, self._used = folder / "out", folder / "used"
        self._environment = workload.environment | self._redirection()
        name, *arguments = workload.argv
        self._program = name if workload.indirect else str(executable)
        if workload.scripts:
            argv = self._shell(" && ".join(f"({each}\n)" for each in workload.scripts))
        else:
            argv = [name, *(word.replace(OUT, str(self._out)) for word in arguments)]
        program = None if workload.scripts else self._program
        environment = self._environment | dict(variables or {})
        streams = self._streams("run")
        self.job = Job(argv, workload.folder, environment, *streams, workload.stdin, program)

    def shell_job(self, script: str, name: str, stdin: str = os.devnull) -> Job:
        folder = self._workload.folder
        return Job(self._shell(script), folder, self._environment, *self._streams(name), stdin)

    def used_the_build(self) -> bool:
        return not self._workload.indirect or self._used.exists()

    def result(self) -> Result:
        """Standard output and whatever was written at or under ``{out}``, or digests of them."""
        written = sorted([*self._folder.glob("out*"), *self._folder.glob("out*/**/*")])
        return {
            str(path.relative_to(self._folder)): self._content(path)
            for path in (self.job.stdout, *filter(Path.is_file, written))
        }

    def _redirection(self) -> dict[str, str]:
        """What share/runtime/redirect.c reads."""
        if not self._workload.redirector:
            return {}
        variables = {"LD_AUDIT": self._workload.redirector, "SMARTCC_USED": str(self._used)}
        for number, original in enumerate(self._workload.originals):
            variables[f"SMARTCC_FROM_{number}"] = original
            variables[f"SMARTCC_TO_{number}"] = str(builds.path_of(self._executable, number))
        return variables

    def _shell(self, script: str) -> list[str]:
        for mark, path in ((EXE, self._program), (OUT, str(self._out))):
            script = script.replace(mark, shlex.quote(path))
        return ["/bin/sh", "-c", script]

    def _streams(self, name: str) -> tuple[Path, Path]:
        return self._folder / f"{name}.stdout", self._folder / f"{name}.stderr"

    def _content(self, path: Path) -> bytes:
        if path.stat().st_size > _MAX_REWRITTEN_BYTES:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        # A program that prints its own path, or its output's, prints the same each time.
        content = path.read_bytes().replace(os.fsencode(self._executable.parent), EXE.encode())
        content = content.replace(os.fsencode(self._folder), OUT.encode())
        return content if self._workload.may_round else hashlib.sha256(content).digest()
