"""The results folder: one JSON file for each compiler, level, program and contender."""

from __future__ import annotations

import json
import platform
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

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
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> list[Result]:
        return [_read(path) for path in sorted(self.folder.glob("*-O[23]-*.json"))]

    def find(self, compiler: str, level: int, program: str, contender: str) -> Result | None:
        path = self._path(compiler, level, program, contender)
        return _read(path) if path.exists() else None

    def save(self, result: Result) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self._path(result.compiler, result.level, result.program, result.contender)
        lines = [f' "{key}": {json.dumps(value)}' for key, value in asdict(result).items()]
        draft = path.with_suffix(".draft")
        draft.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        draft.replace(path)

    def tables(self) -> dict[str, Table]:
        """The results under headings such as ``gcc -O3``."""
        tables: dict[str, Table] = {}
        for result in self.all():
            table = tables.setdefault(f"{result.compiler} -O{result.level}", {})
            table.setdefault(result.contender, {})[result.program] = result
        return tables

    def _path(self, compiler: str, level: int, program: str, contender: str) -> Path:
        return self.folder / f"{compiler}-O{level}-{program}-{contender}.json"


def _read(path: Path) -> Result:
    return Result(**json.loads(path.read_text()))


def speedups(table: Table, contender: str) -> dict[str, float]:
    """By program, without the builds that failed."""
    column = table.get(contender, {})
    return {name: result.estimate["speedup"] for name, result in column.items() if result.estimate}


def processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()
