"""Which functions of a hot unit run so little that its stand-ins can leave them unoptimised."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import NamedTuple

from smartcc.measure.clock import Deadline
from smartcc.rebuild import unoptimised
from smartcc.rebuild.builder import Builder
from smartcc.toolchain import elf
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.unit import Unit
from smartcc.tune.preparation import Prepared

_SHARE_OF_THE_COUNTS = 0.05  # these run several times slower, which hides a part of each gain
_SMALL = 256  # bytes with counters; a hot function may inline such a one, if it ran at all
_COST_UNOPTIMISED, _WORTH_IT, _QUICK = 0.12, 0.7, 0.3  # shares of the usual time; and seconds


class Cold(NamedTuple):
    """``cost`` is the share of the unit's compile time that is left."""

    names: frozenset[str]
    cost: float


def find(prepared: Prepared, unit: Unit, deadline: Deadline) -> Cold | None:
    """None where little would be saved. Sizes are those in the build that took the profile."""
    builder, taken, recipe = prepared.bench.builder, prepared.profile, prepared.expert
    if not (taken and recipe and unit in taken.own and unoptimised.is_possible(unit)):
        return None
    order = builder.orders(*prepared.bench.profiles.counting_build(recipe, [unit]))[unit]
    if builder.costs.of([unit]) < _QUICK or not builder.objects.is_at_hand(order):
        return None
    symbols = elf.symbols(builder.objects.get(order, deadline).content)
    sizes = {each.name: each.size for each in symbols if each.kind == elf.FUNC and each.size}
    if unit.compiler.family == GCC:  # other names are its own, and cannot be declared
        counts = taken.weights[unit]
        sizes = {name: sizes[name] for name in counts if name in sizes and name.isidentifier()}
    else:
        counts = _clang_counts(unit, taken.own[unit], builder, deadline)
    names = coldest(sizes, counts)
    share = sum(map(sizes.__getitem__, names)) / max(sum(sizes.values()), 1)
    cost = 1 - share * (1 - _COST_UNOPTIMISED)
    return Cold(names, cost) if cost < _WORTH_IT else None


def coldest(sizes: Mapping[str, int], counts: Mapping[str, int]) -> frozenset[str]:
    """Those with the fewest counts for their size."""
    left, found = _SHARE_OF_THE_COUNTS * sum(counts.get(name, 0) for name in sizes), []
    open_ = (name for name, size in sizes.items() if size > _SMALL or not counts.get(name))
    for name in sorted(open_, key=lambda name: (counts.get(name, 0) / sizes[name], name)):
        if (left := left - counts.get(name, 0)) < 0:
            break
        found.append(name)
    return frozenset(found)


def _clang_counts(unit: Unit, path: str, builder: Builder, deadline: Deadline) -> dict[str, int]:
    tool = builder.replay.tools_of(unit.call).llvm_tool(unit.compiler, profile.MERGE_TOOL)
    shown = builder.replay.run(unit.call, [profile.show_command(tool, path)], deadline).output
    return profile.weights(shown, os.path.basename(unit.path))
