"""How much of a stored profile still fits the code. A changed function loses its counts."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.commands.recorded import Recorded
from smartcc.commands.tools import Tools
from smartcc.driver.choosing import fitting
from smartcc.store.decisions import Decision
from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.store.plans import Result, StoredPlan
from smartcc.toolchain import digests
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import gcda, profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit

_ENOUGH_PROFILED = 0.9


def needs_renewing(share: float | None) -> bool:
    return share is None or share < _ENOUGH_PROFILED


def share_of(home: Home, plan: StoredPlan, result: Result) -> float | None:
    """Return the share of the workload's taken branches whose functions keep their counts.

    The result is None if there is no profile, or if a unit cannot be read.
    """
    units = [(unit, use.output or result.program) for unit, use in plan.units_of(result)]
    whole: dict[str, int] = {}
    lost = 0
    with closing(Recorded(home)) as recorded:
        try:
            for decision, output in (each for each in units if each[0].profile):
                if not (unit := _unit(recorded, decision, output)):
                    return None
                tools, path = recorded.tools(unit.call), home.path(decision.profile)
                if path not in whole:
                    whole[path] = _total(unit, path, tools)
                if decision.is_stale():
                    lost += _lost(unit, decision, path, tools)
        except (AnalysisFailed, OSError):
            return None
    return max(1 - lost / total, 0.0) if (total := sum(whole.values())) else None


def _unit(recorded: Recorded, decision: Decision, output: str) -> Unit | None:
    entry = Journal(recorded.home).find(output)
    call = entry and recorded.call(entry)
    if not call or Recipe.parse(decision.recipe, call.compiler.family).second_compiler:
        return None
    return next((unit for unit in call.units() if unit.path == decision.source), None)


def _total(unit: Unit, path: str, tools: Tools) -> int:
    if unit.compiler.family == GCC:
        return sum(gcda.weights(Path(path).read_bytes()).values())
    tool = tools.llvm_tool(unit.compiler, profile.MERGE_TOOL)
    return profile.total(tools.scratch.run(profile.show_command(tool, path)).stdout)


def _lost(unit: Unit, decision: Decision, path: str, tools: Tools) -> int:
    def work_out() -> int:
        recipe = Recipe.parse(decision.after_edit, unit.compiler.family)
        kept, whole = fitting.weights(unit, recipe, path, Analyst(tools))
        return whole - sum(kept.values())

    code = digests.of_files(decision.folder, os.fsdecode(decision.inputs).split("\0"))
    return tools.memo.recall(("lost counts", path, *unit.key()), work_out, code)
