"""What an experiment is given to measure one row."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.compiler import Compiler
from benchmarks.work import Work


@dataclass(frozen=True)
class Settings:
    """The options that a figure depends on. ``__main__`` explains them."""

    samples: int = 20
    contenders: Sequence[str] = ()
    flags: str = ""
    budget: str = ""
    trials: int = 0
    seed: int = 0
    options: str = ""
    jobs: int = 0

    def __str__(self) -> str:
        values = vars(self) | {"contenders": " ".join(self.contenders)}
        return ", ".join(f"{name} {value}" for name, value in values.items() if value)

    def words_for_build(self) -> list[str]:
        return [w for w in self.words_for_tune() if not w.startswith(("--trials=", "--seed="))]

    def words_for_tune(self) -> list[str]:
        values = {"budget": self.budget, "trials": self.trials, "seed": self.seed}
        chosen = (f"--{name}={value}" for name, value in values.items() if value)
        return [*chosen, *shlex.split(self.options)]


@dataclass(frozen=True)
class Job:
    """``folder`` is empty at first. What searches report is added to ``reports``, and stored."""

    name: str
    compiler: Compiler
    settings: Settings
    work: Work
    folder: Path
    reports: dict[str, Any] = field(default_factory=dict)
