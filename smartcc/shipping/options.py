"""The tuned or locked plan of a project, as the options that a build without smartcc needs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection

from smartcc.choosing import profiles, treating
from smartcc.choosing.choice import Choice, Chooser
from smartcc.choosing.queries import BulkQueries
from smartcc.commands.recorded import Recorded
from smartcc.commands.tools import Tools
from smartcc.errors import SmartccError
from smartcc.inspection.analysis import Analyst
from smartcc.kd.file_store import Memo
from smartcc.kd.home import shared
from smartcc.kd.links import Links
from smartcc.linking import allocation, allocators, fidelity
from smartcc.lock.lookup import Lock
from smartcc.lock.update import Update
from smartcc.settings.keys import LOCK_FILE
from smartcc.settings.lookup import Settings
from smartcc.toolchain import digests, knobs, lto_options, processor, steps
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import gcda, profile
from smartcc.toolchain.recipe import PASSES_KEY, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Call, Unit

FILES = "{files}"  # in an option: the folder that has the plan's files
_FAT, _FIRST_CLANG_WITH_FAT_OBJECTS = "-ffat-lto-objects", 18


@dataclass
class PlainOptions:
    """For the ``compiler`` with this label.

    A source, by its path in the project, has options for before the build's own, and a level for
    after them. A link goes by its output's name, and any other link needs ``other_links``.
    A link with LTO also gets the units' options ``for_lto``.
    ``files`` are the profiles, by their paths under FILES, and ``losses`` what cannot be said.
    """

    compiler: str = ""
    units: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)
    links: dict[str, list[str]] = field(default_factory=dict)
    other_links: list[str] = field(default_factory=list)
    for_lto: dict[str, None] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    losses: set[str] = field(default_factory=set)


def gather(root: Path, settings: Settings, connection: Connection) -> PlainOptions:
    """From the project's last build. May raise AnalysisFailed."""
    home, found = settings.home, PlainOptions()
    lock = Lock(str(root / LOCK_FILE), Memo(home))
    if lock.fault and os.path.exists(lock.path):
        raise SmartccError(f"{lock.fault}; correct that, or restore the file.")
    update, queries = (
        Update(lock, {"unit": [], "link": []}, settings),
        BulkQueries(home, connection),
    )
    with closing(Recorded(home)) as recorded:
        entries = sorted(update.commands(), key=lambda each: -each.started)
        calls = list(filter(None, map(recorded.call, entries)))
        links = list(_links(calls, lock, recorded))
        for call in calls:
            tools = recorded.tools(call)
            chooser = Chooser(queries, Analyst(tools))
            for unit in update.units(call):
                choice = chooser.locked(unit, lock) or chooser.tuned(unit)
                if choice and not choice.reason and lock.name(unit.path) not in found.units:
                    _add_unit(found, lock.name(unit.path), choice, [k for k, _ in links], tools)
        for call, recipe in links:
            _add_link(found, call, recipe, recorded.tools(call))
        for call in (each for each in calls if each.command.links):
            if any(lock.name(unit.path) in found.units for unit in call.units()):
                found.links.setdefault(os.path.basename(call.command.outputs()[0]), [])
    return found


def _links(calls: list[Call], lock: Lock, recorded: Recorded) -> Iterator[tuple[Call, Recipe]]:
    for call in (each for each in calls if each.command.links):
        output, compiler = call.resolve(call.command.outputs()[0]), call.compiler
        key = os.path.basename(output), compiler.label
        rows = [each for each in lock.links if (each["output"], each["compiler"]) == key]
        if (tuned := Links(recorded.home).find(output)) and tuned["compiler"] == compiler.identity:
            rows.append(tuned)
        if rows:
            recipe = Recipe.parse(rows[0]["recipe"], compiler.family)
            if linker := recorded.tools(call).guest(recipe.guest, call) if recipe.guest else call:
                yield linker, recipe.safe_for(linker.compiler)


def _is_for(found: PlainOptions, call: Call) -> bool:
    """The plan is that of the newest build's compiler."""
    found.compiler = found.compiler or call.compiler.label
    return found.compiler == call.compiler.label


def _add_unit(
    found: PlainOptions, name: str, choice: Choice, links: list[Call], tools: Tools
) -> None:
    given = choice.treatment.guest or choice.treatment
    unit, recipe = given.unit, given.recipe
    if not _is_for(found, unit.call):
        return
    is_gcc = unit.compiler.family == GCC
    if recipe.passes:
        found.losses.add("an order of passes")
    if is_gcc and unit.command.links and knobs.PGO in recipe.settings:
        found.losses.add("gcc's profile, where one command compiles and links")
        recipe = recipe.without(knobs.PGO)
    if given.has_twin and not _has_fat_objects(unit.call):
        found.losses.add(f"LTO with {unit.compiler.label}, whose objects only its own tools read")
    if given.has_twin and not (_has_fat_objects(unit.call) and _may_join(unit, links, tools)):
        recipe = recipe.without(knobs.LTO)
    if knobs.LONG_LOOPS in recipe.settings:
        found.losses.add("a version for long loops")
    treatment = treating.treatment(
        unit, recipe.without(knobs.LONG_LOOPS, PASSES_KEY), "", Analyst(tools)
    )
    if recipe.is_for_this_processor:
        here = tools.processor(unit.compiler)
        treatment.portable = given.portable or processor.spelled_out(
            unit.compiler.family, here, here
        )
    flags = treatment.flags()
    if treatment.has_twin:
        flags.append(_FAT)
        found.for_lto |= dict.fromkeys(
            w for w in lto_options.for_the_link(unit) if "-map=" not in w
        )
        found.other_links = ["-fno-lto"] * is_gcc
    if knobs.PGO in recipe.settings:
        counts = _counts(treatment, choice.counts, tools)
        path = f"{digests.of_bytes(counts).hex()}/{os.path.basename(choice.counts)}"
        found.files[path] = counts
        flags += knobs.NOTHING_IS_COLD[unit.compiler.family]
        flags += profile.shipped_flags(unit, f"{FILES}/{path}")
    found.units[name] = flags, treatment.level_flags()


def _has_fat_objects(call: Call) -> bool:
    """These hold machine code too, for archivers and for links that were not tuned."""
    return call.compiler.family == GCC or int(call.compiler.major) >= _FIRST_CLANG_WITH_FAT_OBJECTS


def _may_join(unit: Unit, links: list[Call], tools: Tools) -> bool:
    """Whether the driver's links would take the unit's twin. That need not be optimised."""
    made = []
    for more in ([], ["-flto", "-O0"]):
        words = [*unit.option_words(), "-w", *more, "-c", *unit.source_words()]
        path = tools.scratch.path("unit.o")
        if tools.scratch.run([unit.compiler.path, *words, "-o", path]).status:
            return False
        made.append(Path(path).read_bytes())
    return bool(links) and all(fidelity.can_stand_in(link, *made) for link in links)


def _counts(treatment: Treatment, path: str, tools: Tools) -> bytes:
    counts, naming = Path(path).read_bytes(), profile.shipped_naming(treatment.unit)
    if not (then := profiles.listed(path)):
        return counts
    now = gcda.function_ids(profiles.notes_of(treatment, tools, naming))
    move = gcda.renumbered if profile.BY_NUMBER in naming else gcda.relocated
    return move(counts, then["functions"], now)


def _add_link(found: PlainOptions, call: Call, recipe: Recipe, tools: Tools) -> None:
    if not _is_for(found, call):
        return
    if knobs.LTO in recipe.settings and not _has_fat_objects(call):
        recipe = recipe.only(knobs.MALLOC)
    flags = [*steps.link_flags(call.compiler.family, recipe), *steps.link_level_flags(call, recipe)]
    flags += [_FAT] * (knobs.LTO in recipe.settings and call.compiler.family != GCC)
    if knobs.CS_PGO in recipe.settings:
        if len(paths := [path for path in found.files if path.endswith(".profdata")]) == 1:
            flags += profile.context_flags(f"{FILES}/{paths[0]}")
        else:
            found.losses.add("a context-sensitive profile, where programs have different profiles")
    if knobs.LTO in recipe.settings:
        flags += found.for_lto
    if name := recipe.settings.get(knobs.MALLOC):
        flags = _allocator(found, call, name, tools) + flags
    found.links.setdefault(os.path.basename(call.command.outputs()[0]), flags)


def _allocator(found: PlainOptions, call: Call, name: str, tools: Tools) -> list[str]:
    try:
        words = allocation.as_linked(call, name, tools)
    except allocation.Unfit as error:
        found.losses.add(f"{name}, as {error}")
        return []
    if name not in allocators.ON_HUGE_PAGES:
        return words
    found.files[f"{name}.c"] = Path(shared("runtime", f"{name}.c")).read_bytes()
    return ["-x", "c", f"{FILES}/{name}.c", "-x", "none", *words[1:]]
