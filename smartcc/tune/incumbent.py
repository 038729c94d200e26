"""What a project's units get before a search: a predicted recipe, or some program's tuned one."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass, field

from smartcc.choosing.choice import Chooser
from smartcc.choosing.queries import Queries
from smartcc.inspection.analysis import AnalysisFailed, Analyst
from smartcc.kd.file_store import Memo
from smartcc.kd.links import Links
from smartcc.lock.lookup import Lock
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.replay import Replay
from smartcc.settings.keys import LOCK_FILE
from smartcc.settings.lookup import nearest
from smartcc.strategies.options import Options
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit


@dataclass(frozen=True)
class Incumbent:
    """``held`` units matter to other tuned programs, the ``holders``, and so may not change.

    The ``baseline`` has their recipes, so that their gain is not taken for this program's. ``plan``
    is this program's own earlier result as builds get it now, and ``recipes`` as it was found.
    If that result ``is_foreign``, it is for another compiler than the project's. ``locked`` is
    the fullest recipe that a lock file has for it, which is all that a fresh checkout knows.
    """

    baseline: Plan = field(default_factory=Plan)
    held: frozenset[Unit] = frozenset()
    holders: tuple[str, ...] = ()
    plan: Plan | None = None
    is_stale: bool = False
    recipes: tuple[Recipe, ...] = ()
    is_foreign: bool = False
    locked: Recipe = STOCK

    def rival(self, options: Options) -> Plan | None:
        """The earlier result, unless it makes a choice that this search may not."""
        if self.is_foreign:
            return None
        own = [r for u, r in self.plan.recipes.items() if u not in self.held] if self.plan else []
        lacks_leave = self.plan and self.plan.allocator and not options.may_choose_allocator
        return self.plan if all(map(options.permits, own)) and not lacks_leave else None

    def to_renew(self, options: Options) -> Recipe:
        """The known recipe, where it has not been confirmed here on the code as it is now."""
        known = STOCK if self.plan else self.locked
        if self.plan and self.recipes and self.is_stale:
            known = _joined(self.recipes[0], self.plan.link_choices)
        return known if options.permits(known) and not known.passes else STOCK


def find(project: Project, replay: Replay) -> Incumbent:
    queries = Queries(replay.home)
    held: dict[Unit, Recipe] = {}
    own: dict[Unit, Recipe] = {}
    profiles, holders, found, is_stale = {}, [], [], False
    is_foreign = False
    for unit in project.units:
        if not (decision := queries.decision(unit.original)) or not decision.matters:
            continue
        is_ours = decision.program == project.path or decision.unit != unit.original.digest()
        if not (is_ours or os.path.exists(decision.program)):
            continue
        stored = Recipe.parse(decision.recipe, unit.original.compiler.family)
        if is_ours and stored and stored.guest != project.guest:
            is_foreign = True
            continue
        try:
            choice = _chooser(unit, queries, replay).tuned(unit.original)
        except AnalysisFailed:  # compiling it will say why
            choice = None
        recipe = choice.treatment.recipe if choice else STOCK
        if knobs.PGO in recipe.settings and (is_ours or not recipe.guest):
            profiles[unit] = replay.home.path(decision.profile)
        if is_ours:
            own[unit], is_stale = recipe.for_guest(""), is_stale or not choice or choice.stale
            found.append(stored.for_guest(""))
        else:
            held[unit] = STOCK if recipe.guest else recipe.without(knobs.LTO)
            holders.append(decision.program)
    plan = Plan(held | own, _links(project, replay), profiles)
    return Incumbent(
        Plan(held, {}, {unit: path for unit, path in profiles.items() if unit in held}),
        frozenset(held),
        tuple(dict.fromkeys(holders)),
        plan if any(own.values()) or plan.allocator or is_foreign else None,
        is_stale,
        tuple(sorted(set(filter(None, found)), key=lambda each: (-len(each.text), each.text))),
        is_foreign,
        _locked(project, replay),
    )


def predicted(project: Project, replay: Replay, incumbent: Incumbent) -> Plan:
    """What a build gives now, had this program never been tuned."""
    queries = Queries(replay.home)
    recipes = {}
    for unit in (each for each in project.units if each not in incumbent.held):
        with contextlib.suppress(AnalysisFailed):  # it is being edited
            recipes[unit] = _chooser(unit, queries, replay).predicted(unit).treatment.recipe
    return Plan({**recipes, **incumbent.baseline.recipes}, {}, incumbent.baseline.profiles)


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
    ours = (each.for_guest("") for each in recipes if each.guest == project.guest)
    fullest = max(ours, key=lambda each: len(each.text), default=STOCK)
    compiler = units[0].compiler
    for row in lock.links if fullest else ():
        if (row["output"], row["compiler"]) == (os.path.basename(project.path), compiler.label):
            link = Recipe.parse(row["recipe"], compiler.family)
            return _joined(fullest, link.only(*knobs.FOR_LINKS))
    return fullest


def _joined(unit: Recipe, link: Recipe) -> Recipe:
    return Recipe(unit.settings | link.settings, unit.passes)


def _links(project: Project, replay: Replay) -> dict[Link, Recipe]:
    stored = ((link, Links(replay.home).find(link.path)) for link in project.links)
    recipes = {
        link: Recipe.parse(found["recipe"], own.family)
        for link, found in stored
        if found and found["compiler"] == (own := (link.host or link).call.compiler).identity
    }
    return {
        link: each.for_guest("") if each.guest == project.guest else each.only(knobs.MALLOC)
        for link, each in recipes.items()
    }


def _chooser(unit: Unit, queries: Queries, replay: Replay) -> Chooser:
    tools = replay.tools_of(unit.call)
    return Chooser(queries, Analyst(tools))
