"""A copy of a project's sources, built by its own build system."""

from __future__ import annotations

import json
import shutil
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.catalogue import Project
from benchmarks.commands import BenchError, run, shell
from benchmarks.job import Job

JOBS = 2  # compilers at once, for every contender


def copy_shipped(source: Path, target: Path) -> None:
    """Copy the lock, the fragments and their profiles."""
    for path in source.glob("smartcc[.-]*"):
        (shutil.copytree if path.is_dir() else shutil.copy)(path, target / path.name)


class Tree:
    """Made afresh in the job's folder, and configured for the real compiler."""

    def __init__(
        self, job: Job, project: Project, name: str, flags: str = "", /, **variables: str
    ) -> None:
        self.project, self.folder = project, job.folder / name / "tree"
        self.variables = {
            "CC": job.compiler.cc,
            "CXX": job.compiler.cxx,
            "EXTRA": f"{job.settings.flags} {flags}".strip(),
            "JOBS": str(JOBS),
            "PROGRAM": project.program,
            "PYTHON": sys.executable,
            **variables,
        }
        self.seconds: dict[str, float] = {}
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(job.work.sources(project), self.folder, symlinks=True)
        self.shell(project.configure)

    def shell(self, script: str, **variables: str) -> str:
        return run(shell(script), self.folder, **self.variables | variables)

    def timed(self, step: str, script: str) -> str:
        start = time.monotonic()
        printed = self.shell(script)
        self.seconds[step] = round(time.monotonic() - start, 1)
        return printed

    def make(self, step: str = "first build") -> str:
        """Returns all that the build printed."""
        return self.timed(step, f"exec 2>&1; {self.project.make}")

    def products(self, folder: Path | None = None) -> Path:
        """Copy what the workloads need, by default to a folder beside the tree."""
        project, folder = self.project, folder or self.folder.with_name("products")
        if project.installed:
            self.shell("make install")
        for name in project.files:
            origin = f"installed/{project.installed[name]}" if project.installed else name
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.folder / origin, folder / name)
        if str(self.folder) in run(["ldd", project.program], folder, **project.libraries(folder)):
            raise BenchError(f"a copy of {project.program} would load a library of {self.folder}.")
        return folder


class SmartTree(Tree):
    """Built through a smartcc that starts from the starter KD alone."""

    def __init__(
        self, job: Job, project: Project, name: str, flags: str = "", /, **variables: str
    ) -> None:
        through = job.compiler.behind_smartcc(job.folder / name / "state")
        super().__init__(job, project, name, flags, **through | variables)

    def smartcc(self, verb: str, *words: str, **variables: str) -> dict[str, Any]:
        printed = run(
            ["smartcc", verb, "--json", *words], self.folder, **self.variables | variables
        )
        return dict(json.loads(printed))

    def apply(self) -> bool:
        """Rebuild as a user does. Tells whether every result is in its program then."""
        self.smartcc("apply")
        if self.project.clean:
            self.shell(f"{self.project.clean}; {self.project.configure}")
        self.make("build after apply")
        return all(each["applied"] for each in self.smartcc("status")["programs"])
