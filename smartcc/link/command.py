"""Turns a link's recipe into its command, for the driver, the tuner and ``smartcc flags``.

Each row of ``knobs.LINK_CHOICES`` may name a module in this package. That module has a function
``words``, and may have a function ``check``. Both raise Unfit if the choice cannot be used.
"""

from __future__ import annotations

import os
from importlib import import_module

from smartcc.link import constructors, direct_calls, fidelity, linker_options
from smartcc.link.request import LinkRequest
from smartcc.toolchain import knobs, steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from smartcc.toolchain.command import Argument

_KEEPING_THE_PLACE = ("", "bfd", "ld", "ld.bfd")  # other linkers put all of LTO's code last
_FOR_THE_STARTER = ("--target", "-target", "--sysroot", "-B")
_STARTER = "streams.c"


def options(link: LinkRequest) -> tuple[list[str], list[str]]:
    """Return the options that go before the user's own, and those that go after them."""
    added = [word for rules in _rules(link)[::-1] for word in rules.words(link)]
    flags = steps.link_flags(link.call.compiler, link.recipe)
    recipe = link.recipe
    if knobs.DIRECT_CALLS in recipe.settings and direct_calls.has_overrides(link):
        recipe = recipe.without(knobs.DIRECT_CALLS)  # clang's LTO inlines all or nothing
    return [*added, *flags], steps.link_level_flags(link.call, recipe)


def commands(
    link: LinkRequest, replaced: dict[Argument, str], output: str, folder: str
) -> list[list[str]]:
    """Return the commands for a link, of which the last is the link itself.

    They work in ``folder``, so call ``prepare`` on it first. If the link has LTO objects, its
    warnings are meant for ``check`` and not for the user.
    """
    call, (before, after) = link.call, options(link)
    compiler, *words = steps.link_step(call, replaced, output)
    if link.objects:
        after += ["-Wno-error", *fidelity.reporting_flags(call)]
    # Another unit's constructor may print, and rely on a swapped unit's constructor to have
    # initialised the C++ streams. If the linker moves that one, a small object does it first.
    is_moved = linker_options.linker_name(call) not in _KEEPING_THE_PLACE
    if not (is_moved and any(constructors.STREAMS_START.encode() in o for o in link.objects)):
        return [[compiler, *before, *words, *after]]
    given = (each for each in call.command.arguments if each.name.startswith(_FOR_THE_STARTER))
    flags = [*(word for each in given for word in each.words), "-O2", "-fPIC", "-fcf-protection"]
    source = os.path.join(folder, _STARTER)
    return [
        [compiler, *flags, "-w", "-c", "-x", "c", source, "-o", f"{source}.o"],
        [compiler, f"{source}.o", *before, *words, *after],
    ]


def prepare(folder: str) -> None:
    with open(os.path.join(folder, _STARTER), "w") as text:
        text.write(constructors.STREAMS_STARTER)


def check(link: LinkRequest, output: str, messages: bytes) -> None:
    """Raise Unfit if a link that succeeded fails the check of any of its choices."""
    for rules in _rules(link):
        if hasattr(rules, "check"):
            rules.check(link, output, messages)


def _rules(link: LinkRequest) -> list[ModuleType]:
    rows = (row for name, row in knobs.LINK_CHOICES.items() if name in link.recipe.settings)
    return [import_module(f"{__package__}.{row.rules}") for row in rows if row.rules]
