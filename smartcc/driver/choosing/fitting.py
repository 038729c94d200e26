"""Finds the functions of a unit that a stored profile still fits, and how much each of them ran."""

from __future__ import annotations

import os

from smartcc.analysis import guards
from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.commands.tools import Tools
from smartcc.driver.choosing import portable, profiles, treating
from smartcc.store.file_store import stamp
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

# A profile describes a unit if this share of its work is in functions that it still fits.
ENOUGH = 0.5


def weights(unit: Unit, recipe: Recipe, path: str, analyst: Analyst) -> tuple[dict[str, int], int]:
    """Return the count of each function that the profile fits, and the total of all its counts.

    May raise AnalysisFailed.
    """
    if profile.is_portable(path):
        return _for_any(unit, path, analyst)
    early = unit.fit(recipe.only(knobs.LEVEL, knobs.DIRECT_CALLS))
    counting = treating.Counting(guards.of(unit, analyst), treating.was_counted_unwinding(path))
    treatment = treating.treatment(unit, early, "", analyst, counting)
    if unit.compiler.family == GCC:
        return _for_gcc(treatment, path, analyst)
    return _for_clang(treatment, path, analyst)


def _for_any(unit: Unit, path: str, analyst: Analyst) -> tuple[dict[str, int], int]:
    """The portable profile may cover a whole program, so the total is that of the unit's source."""
    stored = portable.of_files(path, [unit.path], analyst.tools.memo)
    samples = portable.samples(unit, path, analyst, for_gcc=False)[0]
    listed = portable.outline(unit, analyst, inlines=False)
    name = os.path.basename(unit.path)
    own = {f.first: f.symbol for f in listed if os.path.basename(f.file) == name}
    fitting = {
        each: sum(row.runs for row in samples.get(each, {}).values()) for each in own.values()
    }
    return fitting, sum(each.total() for each in stored.functions)


def _for_gcc(treatment: Treatment, path: str, analyst: Analyst) -> tuple[dict[str, int], int]:
    from smartcc.toolchain.pgo import gcda

    with open(path, "rb") as file:
        weights = gcda.weights(file.read())
    ids = (profiles.listed(path) or {}).get("functions", {})
    now = profiles.layout_of(treatment, analyst).items()
    fitting = {name: weights.get((ids.get(name, 0), flow), 0) for name, (_, flow, _) in now}
    return fitting, sum(weights.values())


def _for_clang(treatment: Treatment, path: str, analyst: Analyst) -> tuple[dict[str, int], int]:
    """clang's profile covers the whole program, so sum only the functions that the unit names."""
    unit, tools = treatment.unit, analyst.tools
    if not (tool := tools.llvm_tool(unit.compiler, profile.MERGE_TOOL)):
        return {}, 0
    key = ("hashes of functions", *unit.key(), *treatment.around([]))
    content = analyst.analyse(unit).content
    hashes = tools.memo.recall(key, lambda: _hashes(treatment, tools), content)
    if not (shown := tools.memo.get(key := ("shown profile", path, stamp(path)))):
        result = tools.scratch.run(profile.show_command(tool, path))
        tools.memo.put(key, shown := b"" if result.status else result.stdout)
    found = profile.named_in(shown, hashes)
    fitting = {os.fsdecode(name): weight for name, weight, fits in found if fits}
    return fitting, sum(weight for _, weight, _ in found)


def _hashes(treatment: Treatment, tools: Tools) -> bytes:
    """Return the lines of clang's IR listing that hold each function's hash."""
    unit, listing = treatment.unit, tools.scratch.path("counters.ll")
    words = [*treatment.input_words(), *profile.hashing_flags(unit, listing)]
    if tools.scratch.run(treatment.around(words)).status:
        raise AnalysisFailed(f"{unit.source.value} does not compile")
    with open(listing, "rb") as file:
        return b"".join(line for line in file if line.startswith(b"@") and b"__profd_" in line)
