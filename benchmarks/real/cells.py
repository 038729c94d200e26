"""One project under one compiler, from the first build to the last timing; and the results file."""

from __future__ import annotations

import json
import shlex
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from contest.commands import BenchError, say
from contest.contenders import by_recipe
from contest.pairs import WrongBuild

from real import debian, timing
from real.baselines import Baselines
from real.project import TIMING, TUNING, UNSEEN
from real.timing import HAND, STOCK, TUNED
from real.tree import SmartTree
from smartcc.kd.decisions import this_cpu

_RECORDED = (
    "adopted speedup interval trials rejected seconds timing milestones coverage peak_memory cpu "
    "history link stand_ins advice compiler memory"
).split()


@dataclass(frozen=True)
class Rules:
    budget: float | None  # None for tune's own default
    samples: int
    keep: bool
    options: str = ""  # more for tune


@dataclass
class Cell:
    """After a ``failure`` it holds what was measured until then."""

    project: str
    compiler: str
    compiler_version: str
    processor: str
    budget: float | None
    samples: int
    version: str = ""
    seconds: dict[str, float] = field(default_factory=dict)  # of the builds
    tune: dict[str, Any] = field(default_factory=dict)
    timing: dict[str, Any] = field(default_factory=dict)
    unseen: dict[str, Any] = field(default_factory=dict)
    second_tune: dict[str, Any] = field(default_factory=dict)
    failure: str = ""
    options: str = ""
    o3_over_stock: dict[str, float] = field(default_factory=dict)

    @property
    def key(self) -> tuple[object, ...]:
        return self.project, self.compiler_version, self.processor, self.budget, self.options


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path

    def all(self) -> list[Cell]:
        if not self._path.exists():
            return []
        try:
            return [Cell(**each) for each in json.loads(self._path.read_text())]
        except (OSError, ValueError, TypeError) as error:
            raise BenchError(f"{self._path} is not a file of results: {error}") from error

    def finished(self, cell: Cell) -> Cell | None:
        return next(
            (each for each in self.all() if each.key == cell.key and not each.failure), None
        )

    def save(self, cell: Cell) -> None:
        cells = {each.key: each for each in [*self.all(), cell]}
        entries = (
            ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in asdict(each).items())
            for each in cells.values()
        )
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_suffix(".draft")
        draft.write_text("[{\n" + "\n}, {\n".join(entries) + "\n}]\n")
        draft.replace(self._path)


def blank(baselines: Baselines, rules: Rules) -> Cell:
    project, compiler = baselines.project, baselines.compiler
    budget = max(project.budget or 0, rules.budget or 0) or None
    facts = project.name, compiler.name, compiler.version, this_cpu(), budget, rules.samples
    return Cell(*facts, options=rules.options)


def measure(cell: Cell, baselines: Baselines, rules: Rules) -> None:
    """Fill the cell in. The tree of one that fails stays, to be looked into."""
    folder = baselines.work.folder / "tuned" / baselines.label
    try:
        tree = _measure(cell, baselines, rules, folder)
    except (BenchError, WrongBuild) as error:
        cell.failure = str(error)
        return
    if rules.keep:
        print(tree.instructions(baselines.inputs(TUNING)), end="\n\n", flush=True)
    else:
        shutil.rmtree(folder)


def time_o3(cell: Cell, baselines: Baselines) -> None:
    builds = {STOCK: baselines.stock, "O3": baselines.at_o3}
    cell.o3_over_stock = _compare(baselines, builds, cell.samples)["O3_over_stock"]


def _compare(baselines: Baselines, builds: dict[str, Path], samples: int) -> dict[str, Any]:
    if scored := baselines.project.scored:
        return timing.compare_costs(baselines.work, builds, scored, samples)
    return timing.compare(baselines.work, builds, baselines.script(TIMING), samples)


def _measure(cell: Cell, baselines: Baselines, rules: Rules, folder: Path) -> SmartTree:
    project, work, inputs = baselines.project, baselines.work, baselines.inputs(TUNING)
    builds = {STOCK: baselines.stock, HAND: baselines.hand_made}
    cell.version = debian.version(work, project.package)
    cell.seconds["clean"] = baselines.clean_build_seconds

    say(f"{baselines.label}: building through smartcc, and tuning")
    tree = SmartTree(project, baselines.compiler, work, folder)
    cell.seconds["predicted"] = round(tree.make(), 2)
    options = ["--budget", f"{cell.budget:g}"] if cell.budget else []
    report = tree.tune(inputs, options := [*options, *shlex.split(cell.options)])
    cell.tune = {key: report.get(key) for key in _RECORDED}
    cell.tune["recipes"] = by_recipe(report["recipes"])
    cell.seconds["applied"] = round(tree.apply(report["adopted"]), 2)
    builds[TUNED] = tree.keep(folder / "products")

    say(f"{baselines.label}: timing")
    cell.timing = _compare(baselines, builds, rules.samples)
    if project.scored:
        return tree
    cell.unseen = timing.compare(work, builds, baselines.script(UNSEEN), rules.samples)
    if not (project.budget or cell.options):
        cell.second_tune = {
            "milestones": {"first_trial_started": tree.seconds_to_resume(inputs, options)}
        }
    return tree
