"""The part of a program that other tuned programs have too."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from smartcc.measure.clock import Deadline
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link
from smartcc.rebuild.replay import Replay
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import gcda, gcda_sum, profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit


class Weights(NamedTuple):
    """The weight of this program's counts in a merged profile, and of each other program's.

    The weights do not depend on how long the workloads ran.
    """

    own: int
    others: int


EQUAL, ONLY_OTHERS = Weights(1, 1), Weights(0, 1)
# Between a workload's counts, which were timed, and those of the project's tests and recordings.
BESIDE_TESTS, BESIDE_WORKLOADS = Weights(8, 1), Weights(1, 8)


@dataclass(frozen=True)
class Shared:
    """The ``recipes`` and ``links`` that other ``programs`` were checked with, which must stay.

    ``profiles`` are the ones that the units have now, and ``counts`` are what each program alone
    contributed. clang has one profile for all the units of a plan, so each unit has all counts. The
    ``searchable`` units have recipes from the project's tests, which a workload may improve.
    """

    programs: Sequence[str] = ()
    recipes: Mapping[Unit, Recipe] = field(default_factory=dict)
    links: Mapping[Link, Recipe] = field(default_factory=dict)
    profiles: Mapping[Unit, str] = field(default_factory=dict)
    counts: Mapping[Unit, Sequence[str]] = field(default_factory=dict)
    weights: Weights = EQUAL
    searchable: frozenset[Unit] = frozenset()

    def freed(self, units: Collection[Unit]) -> Shared:
        """Return a copy without the recipes of these units, where they are searchable."""
        gone = self.searchable.intersection(units)
        return replace(self, recipes={u: r for u, r in self.recipes.items() if u not in gone})

    @property
    def plan(self) -> Plan:
        """What the program gets without a result of its own."""
        return Plan(self.recipes, self.links, self.profiles)

    def merged(self, own: dict[Unit, str], replay: Replay, deadline: Deadline) -> dict[Unit, str]:
        """A profile for each of these units, and for each shared one that has any."""
        first, as_they_are = next(iter(own)), {} if self.weights.own else self.profiles
        if first.compiler.family == GCC:
            sums = {unit: _gcc_sum(self._parts(unit, path), replay) for unit, path in own.items()}
            return {**self.profiles, **sums, **as_they_are}
        total = next(iter(as_they_are.values()), "") or _clang_sum(
            first, self._parts(first, own[first]), replay, deadline
        )
        return dict.fromkeys((*self.profiles, *own), total)

    def _parts(self, unit: Unit, own: str) -> dict[str, int]:
        """The profiles to add up, each with its weight."""
        others = self.counts.get(unit, ())
        parts = dict.fromkeys([own, *others], self.weights.others)
        return parts | {own: self.weights.own if others and self.weights.own else 1}


def _gcc_sum(weights: dict[str, int], replay: Replay) -> str:
    """Add up gcc profiles, and return the path of the sum.

    Function ids depend on how paths are spelled, so all are changed to those of the first profile.
    """
    listings = [Path(each).with_name(profile.FUNCTIONS).read_bytes() for each in weights]
    ids = [json.loads(each)["functions"] for each in listings]
    parts = [
        (gcda.relocated(Path(path).read_bytes(), old, ids[0]), weight)
        for (path, weight), old in zip(weights.items(), ids, strict=True)
    ]
    name = profile.FILE_NAMES[GCC]
    files = {name: gcda_sum.magnified(gcda_sum.total(parts)), profile.FUNCTIONS: listings[0]}
    return str(replay.keep_profile(files) / name)


def _clang_sum(unit: Unit, weights: dict[str, int], replay: Replay, deadline: Deadline) -> str:
    if len(paths := list(weights)) == 1:
        return paths[0]
    tool = replay.tools_of(unit.call).llvm_tool(unit.compiler, profile.MERGE_TOOL)
    shown = {p: replay.run(unit.call, [profile.show_command(tool, p)], deadline) for p in paths}
    sums = {p: profile.total(s.output) or 1 for p, s in shown.items()}
    factors = {p: weights[p] * round(max(sums.values()) / each) for p, each in sums.items()}
    total = replay.new_folder() / Path(paths[0]).name
    replay.run(unit.call, [profile.sum_command(tool, factors, str(total))], deadline)
    return str(replay.keep_profile({total.name: total.read_bytes()}) / total.name)
