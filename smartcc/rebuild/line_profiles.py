"""Turns a plan's profiles into portable ones, which are kept beside them."""

from __future__ import annotations

import os
from collections.abc import Mapping

from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.driver.choosing import portable, profiles, treating
from smartcc.measure.clock import Deadline
from smartcc.rebuild import threads
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.store.file_store import write_whole
from smartcc.toolchain import files
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import gcda, line_counts, line_matching, outlines, profdata, profile
from smartcc.toolchain.pgo.line_counts import CountedFunction, LineCounts
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit


def keep(builder: Builder, plan: Plan, stored: Mapping[Unit, str]) -> None:
    """Write the portable profile into the folder of each unit's ``stored`` profile.

    Units that share a profile, as clang's do, share the portable one too. Functions that ran too
    little are left out, as they are from any compile.
    """
    targets = {number: name for path in set(stored.values()) for number, name in _symbols(path)}

    def of_unit(unit: Unit, deadline: Deadline) -> list[CountedFunction]:
        try:
            return _functions(builder, plan, unit, stored[unit], targets)
        except AnalysisFailed:  # the result is stored all the same
            return []

    unlimited = Deadline(builder.replay.clock)
    counted = threads.each(of_unit, stored, builder.cores.count, unlimited)
    by_profile: dict[str, list[CountedFunction]] = {}
    for path, functions in zip(stored.values(), counted, strict=True):
        by_profile.setdefault(path, []).extend(functions)
    whole = LineCounts(line_counts.summed(each for functions in counted for each in functions))
    most = max((each.busiest() for each in whole.functions), default=0)
    for path, functions in by_profile.items():
        telling = [
            f for f in line_counts.summed(functions) if not profile.is_brief(f.busiest(), most)
        ]
        found, target = LineCounts(telling, whole.hot), profile.portable_beside(path)
        if os.path.exists(target):  # it may have other units' functions
            found = line_counts.joined(found, line_counts.read(target))
        write_whole(target, found.text())


def _symbols(path: str) -> list[tuple[int, str]]:
    """Return the symbols in a compiler's own profile, with the ids by which calls name them."""
    if listed := profiles.listed(path):
        return [(number, name.removeprefix("*")) for name, number in listed["functions"].items()]
    return list(outlines.ids_of_clang(profdata.busiest(files.content(path))).items())


def _functions(
    builder: Builder, plan: Plan, unit: Unit, path: str, targets: Mapping[int, str]
) -> list[CountedFunction]:
    now = builder.sources.as_it_was(unit)
    analyst = Analyst(builder.replay.tools_of(now.call))
    counting = treating.Counting(builder.objects.guards(unit), treating.was_counted_unwinding(path))
    early = profiles.early_part(treating.treatment(now, plan.recipe(unit), "", analyst, counting))
    if unit.compiler.family == GCC:
        counts = _counted_by_gcc(early, path, targets, analyst)
    else:
        early.profile = path
        words = outlines.with_real_paths(early.input_words())
        words += [*profile.quick_flags(now), *outlines.counting_flags_for_clang()]
        if (done := analyst.tools.scratch.run(early.around(words))).status:
            raise AnalysisFailed(f"{unit.source.value} does not compile")
        counts = outlines.counted_by_clang(done.stderr, targets)
    return line_matching.counted(counts, line_matching.texts_in(now.call.folder))


def _counted_by_gcc(
    early: Treatment, path: str, targets: Mapping[int, str], analyst: Analyst
) -> outlines.UnitCounts:
    """Only a unit that made many calls through a pointer costs a compile, to find their lines."""
    ids, content = (profiles.listed(path) or {}).get("functions", {}), files.content(path)
    if not gcda.coverage(content)[0]:
        return outlines.UnitCounts([])
    outline = portable.outline(early.unit, analyst, inlines=False)
    counts = outlines.counted_by_gcc(outline, profiles.noted(early, analyst), content, ids)
    calls = outlines.calls_by_gcc(content, ids)
    if any(sum(each.values()) >= profile.LEAST_TELLING_COUNT for each in calls.values()):
        dump = analyst.tools.scratch.path("calls.dump")
        profiles.notes_of(early, analyst.tools, more=[f"-fdump-ipa-profile-lineno={dump}"])
        for site, place in outlines.places_of_calls(os.fsdecode(files.content(dump))).items():
            counts.add_calls(place, calls.get(site, {}), targets)
    return counts
