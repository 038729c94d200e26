"""The results of a round: a line of JSON for each compiler, level, program and contender."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from smartcc.kd.decisions import this_cpu

DUEL = "tuned_over_pgo"  # in place of a contender: those two builds, timed beside each other


@dataclass
class Result:
    """``estimate`` has speedup, low and high. It is empty where ``failure`` tells what happened."""

    compiler: str
    level: int
    program: str
    contender: str
    compiler_version: str
    processor: str
    budget: float
    seed: int
    samples: int
    binary: str  # its digest, by which the work folder keeps it
    estimate: dict[str, float] = field(default_factory=dict)
    failure: str = ""
    search: dict[str, Any] = field(default_factory=dict)


Table = dict[str, dict[str, Result]]  # by contender, then by program


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path

    def all(self) -> list[Result]:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return [Result(**json.loads(line)) for line in lines]

    def find(self, compiler: str, level: int, program: str, contender: str) -> Result | None:
        """Among those of this processor."""
        return (
            self.tables()
            .get(_heading(compiler, level, this_cpu()), {})
            .get(contender, {})
            .get(program)
        )

    def save(self, result: Result) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as lines:
            print(json.dumps(asdict(result)), file=lines)

    def tables(self) -> dict[str, Table]:
        """One for each compiler, level and processor, by its heading."""
        tables: dict[str, Table] = {}
        for each in self.all():
            table = tables.setdefault(_heading(each.compiler, each.level, each.processor), {})
            table.setdefault(each.contender, {})[each.program] = each
        return tables


def _heading(compiler: str, level: int, processor: str) -> str:
    return f"{compiler} -O{level} on {processor}"


def speedups(table: Table, contender: str) -> dict[str, float]:
    """By program, without the builds that failed."""
    column = table.get(contender, {})
    return {name: result.estimate["speedup"] for name, result in column.items() if result.estimate}
