"""Code that looks hot, and that no test or recording ran."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import cache

from smartcc.analysis.unit_analysis import Analyst
from smartcc.rebuild.counting import Profile
from smartcc.rebuild.replay import Replay
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.unit import Unit

_MOST_NAMED = 5


def in_each(
    parts: Mapping[str, Sequence[Unit]], counted: Profile, replay: Replay
) -> dict[str, list[dict[str, str]]]:
    """Return, for each output, the functions that look hottest, have loops and never ran."""

    @cache
    def ran_in_program(path: str) -> set[str]:
        unit = next(iter(counted.own))
        tools = replay.tools_of(unit.call)
        command = profile.show_command(tools.llvm_tool(unit.compiler, profile.MERGE_TOOL), path)
        names = profile.names(tools.scratch.run(command).stdout)
        return {os.fsdecode(name).rpartition(":")[2] for name in names}

    def ran(unit: Unit) -> set[str]:
        if not (path := counted.own.get(unit)):
            return set()
        if unit.compiler.family == GCC:
            return {name for name, weight in counted.weights[unit].items() if weight}
        return ran_in_program(path)

    @cache
    def missed(unit: Unit) -> tuple[float, str] | None:
        found = Analyst(replay.tools_of(unit.call)).remembered(unit)
        if not (found and found.features["loop_depth"]):
            return None
        name = found.features["hot_function"]
        return None if name in ran(unit) else (found.features["heat"], name)

    def of(units: Sequence[Unit]) -> list[dict[str, str]]:
        found = sorted(((*each, u.path) for u in units if (each := missed(u))), reverse=True)
        return [{"function": name, "source": path} for _, name, path in found[:_MOST_NAMED]]

    return {path: of(units) for path, units in parts.items()}
