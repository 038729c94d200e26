"""The results of every experiment: a line of JSON for each row."""

from __future__ import annotations

import fcntl
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.commands import BenchError
from benchmarks.timing import Estimate

Figure = Estimate | bool | float | str
Figures = dict[str, dict[str, Figure]]  # by the title of a table, then by its column


@dataclass(frozen=True)
class Result:
    experiment: str
    processor: str
    compiler: str
    settings: str
    name: str
    figures: Figures = field(default_factory=dict, compare=False)
    reports: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def conditions(self) -> str:
        """Only results that agree in these are shown together."""
        return f"{self.compiler} on {self.processor}; {self.settings}"


def read(path: Path) -> list[Result]:
    if not path.exists():
        return []
    with path.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)  # another run may be in the middle of a line
        lines = file.readlines()
    try:
        return [Result(**json.loads(line)) for line in lines]
    except (ValueError, TypeError) as error:
        raise BenchError(f"{path} is not a file of these results: {error}") from None


def append(path: Path, result: Result) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as lines:
        fcntl.flock(lines, fcntl.LOCK_EX)
        print(json.dumps(asdict(result)), file=lines)


def latest(results: Iterable[Result]) -> list[Result]:
    """A row that was measured again takes the place of the earlier one."""
    return list({each: each for each in results}.values())


def by_conditions(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.conditions, []).append(result)
    return groups
