"""What the benchmark knows of a project."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from contest.work import Work

from real import debian

TUNING, TIMING, UNSEEN = "tuning", "timing", "unseen"
SEEDS = {TUNING: 1, TIMING: 2, UNSEEN: 3}
WORKLOADS = Path(__file__).resolve().parent / "workloads"


@dataclass(frozen=True)
class Order:
    """An input to be generated in ``folder``. ``stock`` holds the project's own programs."""

    mode: str
    folder: Path
    source: Path
    stock: Path


@dataclass(frozen=True)
class Scored:
    """``tune``'s own ``words``, and a ``script`` that does the same work.

    Its cost is the CPU times that it prints for a ``pattern``, or else its own.
    """

    words: tuple[str, ...]
    script: str
    pattern: str = ""


@dataclass(frozen=True)
class Project:
    """The build's commands are for a shell at the top of the sources.

    They take the compilers from ``$CC`` and ``$CXX``. ``$EXTRA`` has the flags of a hand-made
    build, and is empty otherwise; with clang, ``$LTO_AR`` then names an archiver for its objects.
    In a workload, ``@`` is the folder of its input.
    """

    name: str
    package: str
    make: str
    files: tuple[str, ...]  # the program to tune, then the other products that workloads need
    workload: tuple[str, ...]  # arguments for each of its runs, in tuning and in timing
    unseen: tuple[str, ...]  # likewise, for a mode that tuning never runs
    modes: str  # those two, in words
    generate: Callable[[Order], None]
    configure: str = ":"
    clean: str = ""  # if its build does not notice every file that is out of date
    is_below_o3: bool = False  # by its own build's flags
    unseen_program: str = ""  # if it is not the tuned one
    suite: str = ""  # the project's own tests; prints "passed NAME" for each that does
    tools: str = ""
    assemble: Callable[[Work, Path], Path] | None = None  # from the package to what is built
    budget: float | None = None  # set for one that is there for its unseen mode, or its score
    scored: Scored | None = None  # in place of the workloads

    @property
    def program(self) -> str:
        return self.files[0]

    def source(self, work: Work) -> Path:
        package = debian.source(work, self.package)
        return self.assemble(work, package) if self.assemble else package

    def runs(self, mode: str, inputs: Path) -> list[list[str]]:
        lines = self.unseen if mode == UNSEEN else self.workload
        return [[word.replace("@", str(inputs)) for word in shlex.split(line)] for line in lines]

    def script(self, mode: str, inputs: Path, program: str = "") -> str:
        """A workload for a shell in a folder that has ``files``."""
        if self.scored:
            return self.scored.script
        program = program or f"./{(mode == UNSEEN and self.unseen_program) or self.program}"
        return " && ".join(f"{program} {shlex.join(each)}" for each in self.runs(mode, inputs))
