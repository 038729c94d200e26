"""Which links get the allocator and the fast paths. Neither needs LTO, nor a run that is timed."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

from smartcc.driver.choosing import allowed_links
from smartcc.errors import some_of
from smartcc.link import allocation, fast_paths
from smartcc.link.request import LinkRequest, Unfit
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import threads
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.scope import Scope
from smartcc.toolchain import knobs, paths
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.tune import time_shares
from smartcc.tune.finding import Found
from smartcc.tune.job import Job
from smartcc.tune.layout import source_of
from smartcc.tune.time_shares import REPLACEABLE, Times

_SETTINGS = {knobs.MALLOC: knobs.SMALL_BLOCKS, knobs.FAST_PATHS: "on"}
_SAMPLES_TO_RULE_OUT, _NOTABLE_SHARE, _NOTABLE_SECONDS = 50, 0.02, 0.0025
_MOST_NAMED = 3


def add_unreached_programs(job: Job, found: Found) -> None:
    """Add the programs that no run can reach to the project, if their links may get a choice."""
    if job.options.may_choose_allocator and not found.workload:
        links = (link for output in found.outputs for link in output.links if not link.is_library)
        if unreached := [link for link in links if link not in found.project.links]:
            found.project = Project([*found.project.links, *unreached], whole=False)


def offered(
    job: Job, found: Found, builder: Builder, scope: Scope, times: Times
) -> dict[Link, Recipe]:
    """Return the choices that suit each output's link. A workload's search picks its allocator."""
    takers, deadline = dict[str, Collection[Link]](), job.budget.latest
    if job.options.may_choose_allocator and not found.workload:
        takers[knobs.MALLOC] = allocating(builder, found.shipped, deadline)
    if job.is_timed and knobs.FAST_PATHS not in job.options.without:
        takers[knobs.FAST_PATHS] = [
            link for link in found.shipped if _needs_fast_paths(job, builder, scope, link, times)
        ]
    choices = {k: _taken(k, takers) for k in found.shipped if k not in scope.shared.links}
    if found.workload:  # a build that fails would cost a trial
        choices |= fitting(builder, choices, deadline, job.progress.say)
    return choices


def possible(builder: Builder, deadline: Deadline) -> dict[Link, Recipe]:
    """Return each link's choices that could make a difference and that build, however it runs."""
    links = builder.project.links
    takers = {
        knobs.MALLOC: allocating(builder, links, deadline),
        knobs.FAST_PATHS: [link for link in links if _has_fast_functions(builder, link, deadline)],
    }
    return fitting(
        builder, {link: _taken(link, takers) for link in links}, deadline, lambda _: None
    )


def _taken(link: Link, takers: Mapping[str, Collection[Link]]) -> Recipe:
    return Recipe({name: _SETTINGS[name] for name in takers if link in takers[name]})


def allocating(builder: Builder, links: Iterable[Link], deadline: Deadline) -> list[Link]:
    """Return the programs among these links that allocate, themselves or in their libraries."""

    def allocates(link: Link) -> bool:
        try:
            allowed_links.require_allocation(request(builder, link, STOCK, deadline))
        except Unfit:
            return False
        return True

    return [link for link in links if not link.is_library and allocates(link)]


def request(builder: Builder, link: Link, choices: Recipe, deadline: Deadline) -> LinkRequest:
    """Return the link as the rules of these choices see it, on top of stock."""
    stock = str(builder.stock_file(link, deadline))
    return LinkRequest(link.call, choices, builder.replay.tools_of(link.call), stock)


def for_test(
    builder: Builder, test: Link, outputs: Mapping[Link, Recipe], deadline: Deadline
) -> Recipe:
    """Return the choices with which the code of a test program runs in these outputs.

    Fast paths belong to the link that holds the code. An allocator serves its libraries too.
    """

    def code_of(link: Link, with_libraries: bool) -> set[str]:
        stems = set(map(paths.stem, _libraries(builder, link, deadline) if with_libraries else ()))
        loaded = (k for k in builder.project.links if k.is_library and paths.stem(k.path) in stems)
        return {source_of(unit) for each in (link, *loaded) for unit in each.units}

    settings = {}
    for name in knobs.FOR_SOME_LINKS:
        is_global = name == knobs.MALLOC
        having = {link: each for link, each in outputs.items() if name in each.settings}
        if not having or (is_global and test.is_library):
            continue
        if not (is_global or _has_fast_functions(builder, test, deadline)):
            continue
        tested = code_of(test, is_global)
        if link := next((k for k in having if not tested.isdisjoint(code_of(k, is_global))), None):
            settings[name] = having[link].settings[name]
    return Recipe(settings)


def fitting(
    builder: Builder, choices: Mapping[Link, Recipe], deadline: Deadline, say: Callable[[str], None]
) -> dict[Link, Recipe]:
    """Return the choices that each link can have, and tell the user why it cannot have the rest."""

    def fault_of(pair: tuple[Link, str], deadline: Deadline) -> str:
        link, name = pair
        alone, recipe = builder.part(Project([link])), choices[link].only(name)
        try:
            alone.build(_on_stock_objects({link: recipe}), deadline)
        except Rejected as rejection:
            named = recipe.name_of(name)
            is_unfit = str(rejection).startswith(f"cannot have {named}")
            return str(rejection) if is_unfit else f"cannot have {named}, as it then {rejection}"
        return ""

    pairs = [(link, name) for link, recipe in choices.items() for name in recipe.settings]
    faults = threads.each(fault_of, pairs, builder.cores.count, deadline)
    kept, names = dict(choices), defaultdict(list)
    for (link, name), fault in zip(pairs, faults, strict=True):
        if fault:
            kept[link] = kept[link].without(name)
            names[fault].append(os.path.relpath(link.path))
    for fault, unfit in names.items():
        say(f"{some_of(unfit, _MOST_NAMED)} {fault}")
    return kept


def _on_stock_objects(choices: Mapping[Link, Recipe]) -> Plan:
    """Return a plan that has only these choices, and whose links generate no code."""
    has_own_lto = any(link.call.command.asks_for_lto for link in choices)
    return Plan(links=choices, without_own_lto=has_own_lto)


def joined(choices: Iterable[Recipe], recipe: Recipe = STOCK) -> Recipe:
    """Return the recipe with all these choices added."""
    added = {name: value for each in choices for name, value in each.settings.items()}
    return Recipe(recipe.settings | added, recipe.passes)


def _needs_fast_paths(job: Job, builder: Builder, scope: Scope, link: Link, times: Times) -> bool:
    """Whether a link that ran calls functions with a fast path, unless samples show them idle.

    If none of the link's code ran, only ``recommended`` gives it the fast paths.
    """
    name = os.path.basename(link.found_at)
    fewest = 1 if job.workload.argv else _SAMPLES_TO_RULE_OUT  # a short test may omit real work
    share = time_shares.share(times, REPLACEABLE, name, fewest)
    if share is not None and (
        share < _NOTABLE_SHARE or times[name][REPLACEABLE] < _NOTABLE_SECONDS
    ):
        return False
    has_run = not set(link.units).isdisjoint([*scope.hot, *scope.warm])
    if not (has_run or knobs.RECOMMENDED in job.options.allow):
        return False
    return _has_fast_functions(builder, link, job.budget.latest)


def _has_fast_functions(builder: Builder, link: Link, deadline: Deadline) -> bool:
    return fast_paths.could_gain(builder.stock_file(link, deadline).read_bytes())


def _libraries(builder: Builder, link: Link, deadline: Deadline) -> Iterable[str]:
    stock = request(builder, link, STOCK, deadline)
    return allocation.program(link.call, stock.plain, stock.tools).libraries
