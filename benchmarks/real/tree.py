"""A copy of a project's sources, built by its own build system."""

from __future__ import annotations

import json
import shlex
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from contest.arena import JOBS, SMARTCC, Compiler
from contest.commands import BenchError, environment, run
from contest.work import Work

from real.project import TUNING, Project


class Tree:
    """Made afresh in ``folder``, and configured."""

    def __init__(self, project: Project, work: Work, folder: Path, **variables: str) -> None:
        self.project, self.folder = project, folder
        self.variables = {"EXTRA": "", "JOBS": str(JOBS), **variables}
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(project.source(work), folder, symlinks=True)
        self.shell(project.configure)
        self.log = ""

    def shell(self, script: str, **variables: str) -> str:
        return run(["sh", "-ec", script], self.folder, self.variables | variables)

    def make(self) -> float:
        """Returns the seconds that it took, and leaves what it printed in ``log``."""
        start = time.monotonic()
        self.log = self.shell(
            f'log=$({self.project.make} 2>&1) || {{ echo "$log" >&2; exit 1; }}; echo "$log"'
        )
        return time.monotonic() - start

    def keep(self, folder: Path) -> Path:
        """Copy the products to a folder in which the workloads can run."""
        shutil.rmtree(folder, ignore_errors=True)
        for name in self.project.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.folder / name, folder / name)
        loaded = run(["ldd", self.project.program], folder, own_libraries(folder))
        for name in self.project.files:
            if ".so" in name and str(folder / name) not in loaded:
                raise BenchError(f"a copy of {self.project.program} would not load its own {name}.")
        return folder


def own_libraries(folder: Path) -> dict[str, str]:
    """Copies of programs must not load the libraries of the tree that they were built in."""
    return {"LD_LIBRARY_PATH": str(folder)}


def bare(compiler: Compiler) -> dict[str, str]:
    return {"CC": compiler.cc, "CXX": compiler.cxx}


class SmartTree(Tree):
    """Built through a smartcc that starts from the starter KD alone."""

    def __init__(
        self, project: Project, compiler: Compiler, work: Work, folder: Path, **settings: str
    ) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        variables = dict(zip(("CC", "CXX"), SMARTCC, strict=True)) | settings
        variables |= {f"SMARTCC_{name}": value for name, value in bare(compiler).items()}
        state = str(folder / "state")
        super().__init__(project, work, folder / "tree", SMARTCC_HOME=state, **variables)

    def tune_command(self, inputs: Path, options: Sequence[str] = ()) -> list[str]:
        start = ["smartcc", "tune", "--json", "--jobs", str(JOBS), *options]
        if self.project.scored:
            return [*start, *self.project.scored.words]
        program, runs = f"./{self.project.program}", self.project.runs(TUNING, inputs)
        if len(runs) == 1:
            return [*start, "--", program, *runs[0]]
        return [*start, "--run", self.project.script(TUNING, inputs, "{exe}"), "--", program]

    def tune(self, inputs: Path, options: Sequence[str]) -> dict[str, Any]:
        log = shlex.quote(str(self.folder.with_name("tune.log")))
        command = f"{shlex.join(self.tune_command(inputs, options))} 2>{log}"
        return dict(json.loads(self.shell(f"{command} || {{ cat {log} >&2; exit 1; }}")))

    def seconds_to_resume(self, inputs: Path, options: Sequence[str]) -> float | None:
        """Until another tune says that it starts a new trial, whereupon it is interrupted."""
        argv, start = self.tune_command(inputs, options), time.monotonic()
        variables, pipe = environment() | self.variables, subprocess.PIPE
        with subprocess.Popen(
            argv, cwd=self.folder, env=variables, stdout=pipe, stderr=pipe
        ) as tuner:
            assert tuner.stderr
            has_started = any(b"earlier trials" in line for line in tuner.stderr)
            seconds = round(time.monotonic() - start, 2)
            tuner.terminate()
            tuner.communicate()
        return seconds if has_started else None

    def apply(self, adopted: bool) -> float:
        """Rebuild as a user does, and return the seconds. Without a gain, stock may be pinned."""
        self.shell("smartcc apply")
        if self.project.clean:
            self.shell(f"{self.project.clean}; {self.project.configure}")
        seconds = self.make()
        programs = json.loads(self.shell("smartcc status --json"))["programs"]
        if (adopted and not programs) or not all(each["applied"] for each in programs):
            raise BenchError(f"the result is not applied after a rebuild: {programs}")
        return seconds

    def instructions(self, inputs: Path) -> str:
        exports = " ".join(f"{name}={shlex.quote(value)}" for name, value in self.variables.items())
        tune = shlex.join(self.tune_command(inputs))
        folder = shlex.quote(str(self.folder))
        return f"cd {folder}\nexport {exports}\n{tune}\nsmartcc apply && {self.project.make}"
