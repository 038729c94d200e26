"""A workload: how to run one build of a program, and what counts as its result."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from smartcc.measure.processes import Job

EXE, OUT = "{exe}", "{out}"
_MAX_REWRITTEN_BYTES = 32 << 20


@dataclass(frozen=True)
class Workload:
    """``argv`` is the program as the user named it with its arguments, unless ``scripts`` run."""

    argv: tuple[str, ...]
    folder: str
    scripts: tuple[str, ...] = ()
    stdin: str = os.devnull
    prepare: str | None = None
    check: str | None = None
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))

    def __str__(self) -> str:
        return "; ".join(self.scripts) or shlex.join(self.argv)


class Run:
    """One run of one executable, with a fresh folder for all that it produces."""

    def __init__(self, workload: Workload, executable: Path, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        self._workload, self._executable, self._folder = workload, executable, folder
        self._out = folder / "out"
        if workload.scripts:
            script = " && ".join(f"({each}\n)" for each in workload.scripts)
            self.job = self.shell_job(script, "run", workload.stdin)
        else:
            name, *arguments = workload.argv
            argv = [name, *(word.replace(OUT, str(self._out)) for word in arguments)]
            self.job = self._job(argv, "run", workload.stdin, str(executable))

    def shell_job(self, script: str, name: str, stdin: str = os.devnull) -> Job:
        for mark, path in ((EXE, self._executable), (OUT, self._out)):
            script = script.replace(mark, shlex.quote(str(path)))
        return self._job(["/bin/sh", "-c", script], name, stdin, None)

    def _job(self, argv: list[str], name: str, stdin: str, executable: str | None) -> Job:
        streams = self._folder / f"{name}.stdout", self._folder / f"{name}.stderr"
        workload = self._workload
        return Job(argv, workload.folder, workload.environment, *streams, stdin, executable)

    def result(self) -> str:
        """A digest of standard output and of whatever was written at or under ``{out}``."""
        written = sorted([*self._folder.glob("out*"), *self._folder.glob("out*/**/*")])
        digest = hashlib.sha256()
        for path in (self.job.stdout, *filter(Path.is_file, written)):
            digest.update(os.fsencode(path.relative_to(self._folder)) + b"\0")
            digest.update(self._digest(path))
        return digest.hexdigest()

    def _digest(self, path: Path) -> bytes:
        if path.stat().st_size > _MAX_REWRITTEN_BYTES:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        # A program that prints its own path, or its output's, prints the same each time.
        content = path.read_bytes().replace(os.fsencode(self._executable.parent), EXE.encode())
        return hashlib.sha256(content.replace(os.fsencode(self._folder), OUT.encode())).digest()
