"""The ways to build a program. Each sees the tuning input only."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.by_hand import Expert
from benchmarks.case import Case
from benchmarks.commands import BenchError
from benchmarks.peer import contender as opentuner
from benchmarks.tree import SmartTree
from smartcc.cli.values import duration

TUNED, HAND, O3, OTHER = "tuned", "hand-made", "O3", "other-release"
_TOO_SHORT = "raise --budget"  # the advice with which tune refuses a budget
_STORED = """
    adopted speedup interval trials rejected seconds timing milestones coverage peak_memory cpu
    history link advice compiler memory
""".split()


def summary(report: dict[str, Any]) -> dict[str, Any]:
    """What is stored of tune's report. Each recipe is there once, with the names of its units."""
    units: dict[str, list[str]] = {}
    for source, recipe in report["recipes"].items():
        units.setdefault(json.dumps(recipe), []).append(Path(source).name)
    recipes = [{"recipe": json.loads(recipe), "units": names} for recipe, names in units.items()]
    return {key: report.get(key) for key in _STORED} | {"recipes": recipes}


def tuned_tree(case: Case, name: str = TUNED, /, *options: str, **variables: str) -> SmartTree:
    """Built, tuned and built again."""
    tree = case.through_smartcc(name, **variables)
    report = case.job.reports[name] = summary(case.tune(tree, *options))
    if not tree.apply() or (report["adopted"] and not tree.smartcc("status")["programs"]):
        raise BenchError(f"the result of {name} is not applied after a rebuild.")
    return tree


def _quick(case: Case) -> Path:
    """Tuned in a tenth of the time, or as predicted if tune refuses that."""
    settings = case.job.settings
    budget = duration(settings.budget or case.project.budget or "5m") / 10
    hurried = Case(replace(case.job, settings=replace(settings, budget=f"{budget:g}")))
    try:
        return tuned_tree(hurried, "quick").products()
    except BenchError as error:
        if _TOO_SHORT not in str(error):
            raise
        case.job.reports["quick"] = {"adopted": False, "trials": 0}
        return case.through_smartcc("quick").products()


def path_to_other_release() -> str:
    """A value of PATH with which ``smartcc`` is the other release."""
    if not shutil.which("smartcc", path=(folder := os.environ.get("OTHER_RELEASE", ""))):
        raise BenchError("set OTHER_RELEASE to the folder that has the other release's smartcc.")
    return f"{os.path.abspath(folder)}{os.pathsep}{os.environ['PATH']}"


CONTENDERS: dict[str, Callable[[Case], Path]] = {
    "copy": lambda case: case.stock,
    O3: lambda case: case.plain("-O3"),
    "predicted": lambda case: case.through_smartcc("predicted").products(),
    "high": lambda case: case.through_smartcc("high", SMARTCC_EFFORT="high").products(),
    HAND: lambda case: Expert(case).build(),
    OTHER: lambda case: tuned_tree(case, OTHER, PATH=path_to_other_release()).products(),
    "opentuner": opentuner.search,
    "random": lambda case: tuned_tree(case, "random", "--strategy=random").products(),
    "quick": _quick,
    TUNED: lambda case: tuned_tree(case).products(),
}
