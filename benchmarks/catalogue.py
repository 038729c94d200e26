"""The rows of ``catalogue.toml``, which explains their keys."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.commands import shell

FOLDER = Path(__file__).resolve().parent
TUNING, TIMING, UNSEEN = "tuning", "timing", "unseen"
REAL, SMALL, SCORED, WHOLE, ALLOCATING = "real", "small", "scored", "whole", "allocating"


@dataclass(frozen=True)
class Project:
    name: str
    kind: str = ""
    needs: str = ""
    debian: str = ""
    pypi: str = ""
    assemble: str = ""
    configure: str = ""
    make: str = ""
    make_files: str = ""
    clean: str = ""
    is_below_o3: bool = False
    suite: str = ""
    tests: str = ""
    names_tests: bool = False
    program: str = ""
    target: str = ""
    others: Sequence[str] = ()
    installed: Mapping[str, str] = field(default_factory=dict)
    inputs: str = ""
    tuning: Sequence[str] = ("",)
    timing: Sequence[str] = ()
    unseen: Sequence[str] = ()
    unseen_program: str = ""
    script: str = ""
    tune: Sequence[str] = ()
    session: str = ""
    unseen_session: str = ""
    cost: str = ""
    is_parallel: bool = False
    budget: str = ""

    @property
    def files(self) -> list[str]:
        """What a workload needs of a build."""
        return [*self.installed] or [self.program, *self.others, *filter(None, [self.script])]

    @property
    def for_workloads(self) -> Project:
        """Its build gives only what they need."""
        return replace(self, make=self.make_files or self.make)

    def libraries(self, folder: Path) -> dict[str, str]:
        """The variables with which programs load those of this folder, and no other build's."""
        places = dict.fromkeys(str((folder / name).parent) for name in self.files)
        return {"LD_LIBRARY_PATH": ":".join(places)}

    @property
    def modes(self) -> list[str]:
        return [TUNING, TIMING, UNSEEN] if self.unseen else [TUNING, TIMING]

    def command(self, mode: str, inputs: Path) -> list[str]:
        """A workload, for a folder that has ``files``."""
        if self.session:
            return shell(self.unseen_session if mode == UNSEEN else self.session)
        program = (mode == UNSEEN and self.unseen_program) or self.program
        start = [sys.executable, "-S", "-B", self.script] if self.script else [f"./{program}"]
        runs = [[*start, *words] for words in self._arguments(mode, inputs)]
        return shell("; ".join(map(shlex.join, runs))) if runs[1:] else runs[0]

    def words_for_tune(self, inputs: Path) -> list[str]:
        if self.tune:
            return [*self.tune]
        if self.tuning[1:]:
            runs = (f"{{exe}} {shlex.join(words)}" for words in self._arguments(TUNING, inputs))
            return ["--run", " && ".join(runs), "--", f"./{self.program}"]
        target = ["--target", self.target or self.program] if self.target or self.script else []
        return [*target, "--", *self.command(TUNING, inputs)]

    def _arguments(self, mode: str, inputs: Path) -> list[list[str]]:
        lines = {TIMING: self.timing, UNSEEN: self.unseen}.get(mode) or self.tuning
        return [[word.replace("@", str(inputs)) for word in shlex.split(line)] for line in lines]


def is_installed(name: str) -> bool:
    """As a program on PATH, or as a Debian package."""
    query = shell(f"dpkg-query -s {shlex.quote(name)} 2>&1 | grep -q '^Status:.* installed'")
    return bool(shutil.which(name)) or not subprocess.call(query)


def _load() -> dict[str, Project]:
    projects: dict[str, Project] = {}
    for name, row in tomllib.loads((FOLDER / "catalogue.toml").read_text()).items():
        model = projects[row.pop("like")] if "like" in row else Project(name)
        projects[name] = replace(model, **{"name": name, "kind": "", **row})
    return projects


PROJECTS = _load()


def of_kind(*kinds: str) -> list[str]:
    return [name for name, project in PROJECTS.items() if project.kind in kinds]
