"""How much of a stored profile still fits the code. A changed function loses its counts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from smartcc.choosing import profiles, treating
from smartcc.commands.recorded import Recorded
from smartcc.commands.tools import Tools
from smartcc.inspection.analysis import AnalysisFailed, Analyst
from smartcc.kd.decisions import Decision
from smartcc.kd.home import Home
from smartcc.kd.journal import Journal
from smartcc.kd.plans import Result, StoredPlan
from smartcc.toolchain import digests, knobs
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import gcda, profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

_ENOUGH_PROFILED = 0.9
_MISMATCH = re.compile(rb"\(hash mismatch\) (\S+)")


def needs_renewing(share: float | None) -> bool:
    return share is None or share < _ENOUGH_PROFILED


def share_of(home: Home, plan: StoredPlan, result: Result) -> float | None:
    """Of the branches that the workload took, the share in functions that keep their counts.

    None without a profile, or if a unit cannot be read.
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
                    whole[path] = sum(_weights(unit, path, tools).values())
                if decision.is_stale():
                    lost += _lost(unit, decision, path, tools)
        except (AnalysisFailed, OSError):
            return None
    return max(1 - lost / total, 0.0) if (total := sum(whole.values())) else None


def _unit(recorded: Recorded, decision: Decision, output: str) -> Unit | None:
    entry = Journal(recorded.home).find(output)
    call = entry and recorded.call(entry)
    if not call or Recipe.parse(decision.recipe, call.compiler.family).guest:
        return None
    return next((unit for unit in call.units() if unit.path == decision.source), None)


def _weights(unit: Unit, path: str, tools: Tools) -> dict[object, int]:
    if unit.compiler.family == GCC:
        return dict(gcda.weights(Path(path).read_bytes()).items())
    tool = tools.llvm_tool(unit.compiler, profile.MERGE_TOOL)
    shown = tools.scratch.run(profile.show_command(tool, path)).stdout
    return dict(profile.counts_by_function(shown).items())


def _lost(unit: Unit, decision: Decision, path: str, tools: Tools) -> int:
    def work_out() -> int:
        recipe = Recipe.parse(decision.after_edit, unit.compiler.family).without(knobs.LTO)
        weights = _weights(unit, path, tools)
        treatment = treating.treatment(unit, recipe, "", Analyst(tools))
        if unit.compiler.family == GCC:
            kept = set(_as_gcc_sees(treatment, path, tools))
            return sum(weight for function, weight in weights.items() if function not in kept)
        file = os.fsencode(os.path.basename(unit.path))
        dropped = _dropped_by_clang(treatment, path, tools)
        return sum(weights.get(file + b":" + name, weights.get(name, 0)) for name in dropped)

    code = digests.of_files(decision.folder, os.fsdecode(decision.inputs).split("\0"))
    return tools.memo.recall(("lost counts", path, *unit.key()), work_out, code)


def _as_gcc_sees(treatment: Treatment, path: str, tools: Tools) -> Iterator[tuple[int, int]]:
    ids = (profiles.listed(path) or {}).get("functions", {})
    for name, checksum in gcda.checksums(profiles.notes_of(treatment, tools)).items():
        yield ids.get(name, 0), checksum


def _dropped_by_clang(treatment: Treatment, path: str, tools: Tools) -> set[bytes]:
    unit, treatment.profile = treatment.unit, path
    words = [word for word in unit.option_words() if word != "-w" and not word.startswith("-W")]
    words += ["-Wbackend-plugin", "-flto", "-c", *unit.source_words(), "-o", os.devnull]
    if (result := tools.scratch.run(treatment.around(words))).status:
        raise AnalysisFailed(unit.source.value)
    return set(_MISMATCH.findall(result.stderr))
