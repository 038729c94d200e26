"""The link choices that the setting ``allow`` gives to a link which no run has decided."""

from __future__ import annotations

import os

from smartcc.store import decisions, reading
from smartcc.store.file_store import Memo
from smartcc.store.journal import Journal
from smartcc.toolchain import knobs, options, reasons
from smartcc.toolchain.command import Command
from smartcc.toolchain.recipe import STOCK, Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection

    from smartcc.link.request import LinkRequest
    from smartcc.store.home import Home

DECIDED = "{} decides its link, so `allow` adds nothing"
BY_TUNING, BY_THE_LOCK = "its tuned result", "the lock file"
_PARTIAL = ("-r", "-Wl,-r", "-Wl,--relocatable")


def of(link: Command, allowed: frozenset[str], home: Home) -> tuple[Recipe, str]:
    """Return the choices to try for a link, and why it gets no more of those that are allowed.

    Each choice's own rules may still decline it. A library gets direct calls in any build, so
    that a debug build binds its calls as the release does.
    """
    if _is_tuned(link.outputs()[0], home):
        return STOCK, DECIDED.format(BY_TUNING)
    settings = {}
    if knobs.MALLOC in allowed and not link.makes_library:
        settings[knobs.MALLOC] = knobs.SMALL_BLOCKS
    if knobs.RECOMMENDED in allowed:
        settings[knobs.FAST_PATHS] = "on"
    cause = _obstacle(link, home) if settings else ""
    wanted = STOCK if cause else Recipe(settings)
    if knobs.ALLOWS_DIRECT_CALLS in allowed and link.makes_library:
        wanted = Recipe(wanted.settings | {knobs.DIRECT_CALLS: "on"})
    return wanted, f"no {' or '.join(sorted(settings))}, as {cause}" if cause else ""


def _is_tuned(output: str, home: Home) -> bool:
    """Whether a tuned result covers the output. One that gives it no choice stores no decision."""
    if not os.path.lexists(home.database):
        return False
    cpu = decisions.this_cpu()

    def outputs(kd: Connection) -> set[str]:
        from smartcc.store import plans

        results = (result for plan, result in plans.results(kd) if plan.cpu == cpu)
        return {path for each in results for path in (each.program, *each.outputs)}

    state = reading.state(home)
    tuned = Memo(home).recall(("tuned outputs", cpu), lambda: reading.ask(home, outputs), state)
    return os.path.realpath(output) in tuned


def _obstacle(link: Command, home: Home) -> str:
    """Return why the link is not that of an optimised program which nothing has decided.

    A link seldom has a level of its own, so the compiles of its objects tell.
    """
    if any(word in _PARTIAL for word in link.words):
        return reasons.MEANINGS[reasons.PARTIAL_LINK]
    if link.having(reasons.INSTRUMENTED):
        return reasons.MEANINGS[reasons.INSTRUMENTED]
    journal, named = Journal(home), (each.value for each in link.having(options.INPUT))
    entries = [entry for path in named if path.endswith(".o") and (entry := journal.find(path))]
    for each in entries:  # a lock lists no link that its tuning left without any choice
        if each.origin == "lock" and any(got["profile"] for got in each.treated.values()):
            return "its code has a tuned result in the lock file"
    if link.sources or not entries:
        is_optimised = link.level is not None
    else:
        is_optimised = any(not Command(e.words).stock_reason(e.folder) for e in entries)
    return "" if is_optimised else "it is not known to be an optimised, uninstrumented build"


def require_allocation(link: LinkRequest) -> None:
    """Raise Unfit unless the linked program, or a library that it loads, allocates."""
    from smartcc.link import allocation, allocators
    from smartcc.link.request import Unfit
    from smartcc.toolchain import elf, files

    content = files.content(link.plain)
    if allocators.allocates(content) or not elf.needed(content):  # the rules decline a static one
        return
    loaded = allocation.program(link.call, link.plain, link.tools).libraries
    # The C++ library allocates for its callers. A standard library may be listed without its path.
    paths = filter(os.path.isabs, loaded.values())
    is_cxx = any(name.startswith("libstdc++.so") for name in loaded)
    if not (is_cxx or any(allocators.allocates(files.content(path)) for path in paths)):
        cause = "neither the program nor its libraries allocate"
        raise Unfit(knobs.MALLOC, reasons.NO_GAIN_EXPECTED, cause)
