"""What a project's units get before a search: a predicted recipe, or some program's tuned one."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, field, replace
from sqlite3 import Connection

from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.driver.choosing.choice import Chooser
from smartcc.driver.choosing.queries import Queries
from smartcc.driver.lock.lookup import Lock
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.shared import BESIDE_TESTS, BESIDE_WORKLOADS, EQUAL, Shared
from smartcc.store import decisions, plans, reading
from smartcc.store.file_store import Memo
from smartcc.store.home import Home
from smartcc.store.plans import Result, Use
from smartcc.store.settings.keys import LOCK_FILE
from smartcc.store.settings.lookup import nearest
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tune.strategies.options import Options


@dataclass(frozen=True)
class Incumbent:
    """What the KD and the lock file already hold for a project.

    ``shared`` is the part that other tuned programs have too. ``plan`` is this program's earlier
    result as builds get it now, ``recipes`` has that result's recipes as they were stored, and
    ``counts`` is this program's own part of the profiles.

    If that result ``is_foreign``, it is for another compiler than the project's. ``locked`` is the
    fullest recipe that a lock file has for the project, which is all that a fresh checkout knows.
    """

    shared: Shared = field(default_factory=Shared)
    plan: Plan | None = None
    is_stale: bool = False
    recipes: tuple[Recipe, ...] = ()
    is_foreign: bool = False
    locked: Recipe = STOCK
    counts: dict[Unit, str] = field(default_factory=dict)

    def rival(self, options: Options) -> Plan | None:
        """The earlier result, unless it makes a choice that this search may not."""
        if self.is_foreign or not (plan := self.plan):
            return None
        own = [recipe for unit, recipe in plan.recipes.items() if unit not in self.shared.recipes]
        is_allowed = not plan.allocator or plan.allocator in options.allocators
        return plan if is_allowed and all(map(options.permits, [*own, plan.link_choices])) else None

    def to_renew(self, options: Options) -> Recipe:
        """Return the known recipe if it is unconfirmed here on the current code, or else stock."""
        known = STOCK if self.plan else self.locked
        if self.plan and self.recipes and self.is_stale:
            known = _joined(self.recipes[0], self.plan.link_choices)
        known = known.without(knobs.CS_PGO)  # a context-sensitive profile is no longer taken
        return known if options.permits(known) and not known.passes else STOCK


def find(
    project: Project, replay: Replay, connection: Connection, has_no_workload: bool = False
) -> Incumbent:
    """Look up the earlier results that concern a project.

    A tune without a workload treats every workload's result as another program's.
    """
    queries, home = Queries(replay.home), replay.home
    results = _results(project, connection)
    tested = [each for each in results if each.learned_from]
    timed = [each for each in results if not each.learned_from]
    ours = [each for each in timed if each.program == project.path and not has_no_workload]
    others = [each for each in timed if each not in ours]
    tested = [] if has_no_workload else tested
    own, fixed, profiles = dict[Unit, Recipe](), dict[Unit, Recipe](), dict[Unit, str]()
    found, searchable, is_stale, is_foreign = set(), set(), False, False
    for unit in project.units:
        if not (decision := queries.decision(unit.original)):
            continue
        stored = Recipe.parse(decision.recipe, unit.original.compiler.family)
        is_shared = _matters(unit, others)
        if not (is_shared or _matters(unit, ours)) and (is_shared := _matters(unit, tested)):
            searchable.add(unit)
        if not is_shared and stored and stored.second_compiler != project.second_compiler:
            is_foreign = True
            continue
        try:
            choice = _chooser(unit, queries, replay).tuned(unit.original)
        except AnalysisFailed:  # compiling it will say why
            choice = None
        recipe = choice.treatment.recipe if choice else STOCK
        if is_shared and choice:
            fixed[unit] = recipe = STOCK if recipe.second_compiler else recipe
        elif stored:
            own[unit] = recipe.for_second_compiler("")
            found.add(stored.for_second_compiler(""))
        if stored or _matters(unit, ours):
            is_stale |= not choice or choice.stale
        if knobs.PGO in recipe.settings:
            profiles[unit] = home.path(decision.profile)
    links = _links(project, home)
    programs = [each.program for each in others if _shares_code(each, project)]
    shared = Shared(
        programs,
        fixed,
        {k: links.get(k, STOCK) for k in project.links if any(k.path in r.outputs for r in others)},
        {unit: path for unit, path in profiles.items() if unit in fixed},
        {unit: _counts(unit, others + tested, home) for unit in project.units},
        BESIDE_WORKLOADS if has_no_workload else EQUAL if programs else BESIDE_TESTS,
        frozenset(searchable),
    )
    plan = Plan(fixed | own, links, profiles)
    is_tuned = any(own.values()) or is_foreign or (ours and plan != shared.plan) or searchable
    return Incumbent(
        shared,
        plan if is_tuned else None,
        is_stale,
        tuple(sorted(found, key=lambda each: (-len(each.text), each.text))),
        is_foreign,
        _locked(project, replay),
        {unit: use.counts for unit in project.units for use in _uses(unit, ours)},
    )


def predicted(
    project: Project, replay: Replay, incumbent: Incumbent, direct_calls: bool = False
) -> Plan:
    """Return the plan that a build would use now if this program had never been tuned."""
    queries, plan, recipes = Queries(replay.home), incumbent.shared.plan, {}
    for unit in (each for each in project.units if each not in incumbent.shared.recipes):
        with contextlib.suppress(AnalysisFailed):  # it is being edited
            chooser = _chooser(unit, queries, replay, direct_calls)
            recipes[unit] = chooser.predicted(unit).treatment.recipe
    return replace(plan, recipes={**recipes, **plan.recipes})


def _results(project: Project, connection: Connection) -> list[Result]:
    """Return the results in the stored plans that have any of the project's units."""
    digests = {digest for unit in project.units for digest in _digests(unit)}
    return [
        result
        for plan in plans.load(connection)
        if plan.cpu == decisions.this_cpu() and digests & plan.units.keys()
        for result in plan.results
    ]


def _matters(unit: Unit, results: list[Result]) -> bool:
    return any(use.matters for use in _uses(unit, results))


def _digests(unit: Unit) -> set[str]:
    return {unit.original.digest(), unit.original.plain_digest()}


def _uses(unit: Unit, results: list[Result]) -> list[Use]:
    return [each.units[d] for each in results for d in _digests(unit) if d in each.units]


def _shares_code(result: Result, project: Project) -> bool:
    is_run = any(_matters(unit, [result]) for unit in project.units)
    return is_run or any(link.path in result.outputs for link in project.links)


def _counts(unit: Unit, others: list[Result], home: Home) -> list[str]:
    if unit.compiler.family == GCC:
        found = {use.counts for use in _uses(unit, others)}
    else:
        alike = (each for each in others if each.compiler in ("", unit.compiler.label))
        found = {next((u.counts for u in each.units.values() if u.counts), "") for each in alike}
    name = profile.FILE_NAMES[unit.compiler.family]
    return sorted(
        p for each in found if each.endswith(name) and os.path.isfile(p := home.path(each))
    )


def _locked(project: Project, replay: Replay) -> Recipe:
    units = [unit.original for unit in project.units]
    if not (path := nearest(LOCK_FILE, os.path.dirname(units[0].path), units[0].call.folder)):
        return STOCK
    lock = Lock(os.path.realpath(path), Memo(replay.home))
    recipes = (
        Recipe.parse(entry["recipe"], unit.compiler.family)
        for unit in units
        for entry in lock.entries(unit)
        if entry["compiler"] == unit.compiler.label and "profile" in entry
    )
    ours = (
        each.for_second_compiler("")
        for each in recipes
        if each.second_compiler == project.second_compiler
    )
    fullest = max(ours, key=lambda each: len(each.text), default=STOCK)
    compiler = units[0].compiler
    for row in lock.links_of(project.path) if fullest else ():
        if row.compiler == compiler.label:
            return _joined(
                fullest,
                Recipe.parse(row.recipe, compiler.family).only(*knobs.FOR_LINKS, knobs.FAST_PATHS),
            )
    return fullest


def _joined(unit: Recipe, link: Recipe) -> Recipe:
    return Recipe(unit.settings | link.settings, unit.passes)


def _links(project: Project, home: Home) -> dict[Link, Recipe]:
    recipes = {
        link: Recipe.parse(found.recipe, own.family)
        for link in project.links
        for found in reading.links_of(home, link.path)
        if found.compiler == (own := (link.host or link).call.compiler).identity
    }
    return {
        link: each.for_second_compiler("")
        if each.second_compiler == project.second_compiler
        else each.standalone
        for link, each in recipes.items()
    }


def _chooser(unit: Unit, queries: Queries, replay: Replay, direct_calls: bool = False) -> Chooser:
    return Chooser(queries, Analyst(replay.tools_of(unit.call)), direct_calls)
