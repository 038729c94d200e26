"""Profiles for PGO: build with counters, let a source run that, and keep what each unit counted."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import counting
from smartcc.rebuild.builder import Builder, Extras
from smartcc.rebuild.cache import Key
from smartcc.rebuild.counting import Counted, Profile
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.scope import early_part
from smartcc.rebuild.shared import Shared, Weights
from smartcc.store import profiles
from smartcc.store.home import Home
from smartcc.toolchain import knobs
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit

NO_PROFILE = "no_profile"


class ProfileSource(Protocol):
    """Something that runs a program, such as a workload."""

    @property
    def key(self) -> Key:
        """A key that changes whenever the source's counts might."""

    def run(self, build: Path, deadline: Deadline, variables: Mapping[str, str]) -> object:
        """Run with this build in the program's place and these variables. May raise Rejected."""


class Profiles:
    """Records and caches the profiles of one program.

    ``own`` maps a unit and a merged profile that it was given to this program's part of that
    profile.
    """

    def __init__(
        self, builder: Builder, source: ProfileSource, shared: Shared | None = None
    ) -> None:
        self._builder, self.source, self._shared = builder, source, shared or Shared()
        self.own: dict[tuple[Unit, str], str] = {}
        self._known: dict[Recipe, Profile | Rejected] = {}
        self._locks: dict[Recipe, threading.Lock] = {}

    @property
    def has_one_source(self) -> bool:
        return not (self._shared.programs or any(self._shared.counts.values()))

    def for_plan(self, plan: Plan, deadline: Deadline) -> dict[Unit, str]:
        """A profile for each unit whose recipe asks for a new one."""
        wanting = [u for u, recipe in plan.recipes.items() if knobs.PGO in recipe.settings]
        if not (units := [unit for unit in wanting if unit not in plan.profiles]):
            return {}
        free = [unit for unit in units if unit not in self._shared.recipes] or units
        settings = {n: v for unit in free for n, v in plan.recipe(unit).settings.items()}
        found = self.record(Recipe(settings), units, deadline)
        paths = {unit: found.paths[unit] for unit in units if unit in found.paths}
        for unit in paths.keys() & found.own.keys():
            is_alone = found.own[unit] == found.paths[unit]
            self.own[unit, paths[unit]] = paths[unit] if is_alone else found.own[unit]
        return paths

    def merged(self, found: Profile, weights: Weights, deadline: Deadline) -> dict[Unit, str]:
        """The ``paths`` that a profile has with these weights."""
        shared = replace(self._shared, weights=weights)
        return shared.merged(found.own, self._builder.replay, deadline)

    def weighted(self, weights: Weights, deadline: Deadline) -> Profiles:
        """Return a copy that merges with other weights, both the existing counts and new ones."""
        other = Profiles(self._builder, self.source, replace(self._shared, weights=weights))
        other._known = {
            early: replace(each, paths=self.merged(each, weights, deadline))
            if isinstance(each, Profile)
            else each
            for early, each in self._known.items()
        }
        return other

    def record(self, recipe: Recipe, units: Sequence[Unit], deadline: Deadline) -> Profile:
        """Return the profile for a recipe, recording it if necessary. May raise Rejected.

        Recipes with the same early choices share a profile, which covers the units of the first
        call.
        """
        early = _early(recipe, units)
        with self._locks.setdefault(early, threading.Lock()):
            try:
                if early not in self._known:
                    self._known[early] = self._recall(early, units, deadline)
            except Rejected as rejection:
                self._known[early] = rejection
        if isinstance(known := self._known[early], Rejected):
            raise known
        return known

    def counting_build(self, recipe: Recipe, units: Sequence[Unit]) -> tuple[Plan, Extras]:
        builder, early = self._builder, _early(recipe, units)
        recipes = {unit: unit.fit(early.only(knobs.NATIVE)) for unit in builder.project.units}
        recipes |= {unit: unit.fit(self._early_of(unit, early)) for unit in units}
        return Plan(recipes), Extras(variants=dict.fromkeys(units, counting.QUICK_COUNTERS))

    def _early_of(self, unit: Unit, early: Recipe) -> Recipe:
        return early_part(self._shared.recipes.get(unit, early), unit.compiler.family)

    def _key(self, early: Recipe, units: Sequence[Unit]) -> Key:
        builder, counted = self._builder, set(units)
        code = (
            f"{u.digest()} {u.compiler.label} {builder.sources[u].content} "
            f"{u in counted and self._early_of(u, early)}"
            for u in builder.project.units
        )
        return "profile", early.text, *self.source.key, *code

    def _recall(self, early: Recipe, units: Sequence[Unit], deadline: Deadline) -> Profile:
        builder, key = self._builder, self._key(early, units)
        units = sorted(units, key=Unit.digest)
        if not (counted := builder.cache.get(key)):
            builder.cache.put(key, counted := self._count(early, units, deadline))
        return Profile.of(counted, units, self._shared, builder.replay, deadline)

    def _count(self, early: Recipe, units: Sequence[Unit], deadline: Deadline) -> Counted:
        replay, plan = self._builder.replay, self.counting_build(early, units)[0]
        macros = profile.runtime_macros(str(folder := replay.new_folder()))
        link = counting.runtime(units[0].call, macros, replay, deadline)
        build, objects = counting.build(self._builder, plan, units, link, deadline)
        self.source.run(build, deadline, profile.recording_variables(str(folder)))
        if not (counted := counting.read(objects, folder, replay, deadline))[2][0]:
            raise Rejected(NO_PROFILE, "left no profile")
        return counted


def _early(recipe: Recipe, units: Sequence[Unit]) -> Recipe:
    return early_part(recipe, units[0].compiler.family)


def keep(home: Home, path: str) -> str:
    """Copy a profile into the state folder, and return where it is in there."""
    files = {each.name: each.read_bytes() for each in Path(path).parent.iterdir()}
    return f"{profiles.store(home, files)}/{os.path.basename(path)}"
