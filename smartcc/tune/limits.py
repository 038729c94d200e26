"""What a program's units may not get, whatever the workload shows, and telling the user why."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator, Mapping, Sequence

from smartcc.analysis.guards import Guards
from smartcc.errors import some_of
from smartcc.link import direct_calls
from smartcc.measure import builds
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import threads
from smartcc.rebuild.builder import Builder, Extras
from smartcc.rebuild.links import LinkExtras
from smartcc.rebuild.objects import Variant
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.scope import Scope
from smartcc.toolchain import folding, knobs
from smartcc.toolchain.unit import Unit
from smartcc.tune.strategies import space

_MOST_NAMED = 3
_WITH_RELOCATIONS = LinkExtras(["-Wl,--emit-relocs"], keep_symbols=True)
_OWN_LTO = "shares its own -flto with floating-point operations that the link might evaluate"


def guards_of(builder: Builder, units: Sequence[Unit], deadline: Deadline) -> dict[Unit, Guards]:
    def of(unit: Unit, deadline: Deadline) -> Guards:
        return builder.objects.guards(unit)

    found = dict(zip(units, threads.each(of, units, builder.cores.count, deadline), strict=True))
    for link in builder.project.links:
        own = {unit: found[unit] for unit in link.units if unit in found}
        has_lto = any(c.command.asks_for_lto for c in (link.call, *(u.call for u in link.units)))
        if has_lto and not _keeps_rounding(builder, link, own, deadline):
            for unit, each in own.items():
                found[unit] = copy.copy(each)
                found[unit].float_flags, found[unit].needs_fast_math = [], _OWN_LTO
    for unit in without_direct_calls(builder.project) & found.keys():
        found[unit] = copy.copy(found[unit])
        found[unit].no_direct_calls = True
    return found


def without_direct_calls(project: Project) -> set[Unit]:
    """Return the units of the libraries whose links keep their functions replaceable."""
    links = (link for link in project.links if direct_calls.forbids_inlining(link.call))
    return {unit for link in links for unit in link.units}


def _keeps_rounding(
    builder: Builder, link: Link, guards: Mapping[Unit, Guards], deadline: Deadline
) -> bool:
    """Whether optimising a link with the user's own LTO is sure to keep its rounding.

    With that LTO, stock itself brings one unit's constants into another.
    """
    if any(each.needs_fast_math for each in guards.values()):
        return False
    if not (flags := [flag for each in guards.values() for flag in each.float_flags]):
        return True
    forbidding = Variant("forbidding", lambda unit, notes: _flags_of(unit, guards))
    flagged = {unit: forbidding for unit, each in guards.items() if each.float_flags}

    def linked(variants: Mapping[Unit, Variant], deadline: Deadline) -> bytes:
        main = builder.build(Plan(), deadline, Extras({}, variants, _WITH_RELOCATIONS))
        return builds.path_of(main, builder.project.links.index(link)).read_bytes()

    try:
        stock, forbidden = threads.each(linked, [{}, flagged], 2, deadline)
    except Rejected:
        return False
    return folding.evaluated_none(stock, forbidden, flags)


def _flags_of(unit: Unit, guards: Mapping[Unit, Guards]) -> list[str]:
    """Return a unit's floating-point flags. It may be a copy, made when its source was saved."""
    return next(each.float_flags for u, each in guards.items() if u.original is unit.original)


def tell(scope: Scope, wanted: Callable[[str], bool], say: Callable[[str], None]) -> None:
    """Tell the user which choices the running units and the links cannot get, and why.

    ``wanted`` says whether a choice may be made at all.
    """
    causes: dict[tuple[str, str], list[str]] = {}
    for unit in (*scope.hot, *scope.warm, *scope.left_stock):
        for pair in _losses(scope, unit, wanted):
            causes.setdefault(pair, []).append(os.path.basename(unit.path))
    for (loss, cause), names in causes.items():
        subject = "it" if len(names) == 1 else "each"
        say(f"{loss} for {some_of(names, _MOST_NAMED)}, as {subject} {cause}")
    for link in scope.project.links if wanted(knobs.LTO) else ():
        if link not in scope.lto_links and not link.call.command.asks_for_lto:
            cause = space.why_no_lto(link) or "the compiler has no plugin for the linker"
            say(f"no lto for {os.path.basename(link.path)}, as {cause}")


def _losses(scope: Scope, unit: Unit, wanted: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    guards = scope.guards[unit]
    if unit in scope.left_stock:
        yield "no recipe", guards.no_recipe or guards.needs_fast_math
        return
    ruled_out = {name: option for name, option in unit.ruled_out().items() if wanted(name)}
    for option in dict.fromkeys(ruled_out.values()):
        names = sorted(name for name in ruled_out if ruled_out[name] == option)
        yield f"no {' and no '.join(names)}", f"is compiled with {option}"
    if guards.no_lto and scope.lto_links and knobs.LTO not in ruled_out:
        yield "no lto", guards.no_lto
