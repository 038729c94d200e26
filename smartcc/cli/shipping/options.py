"""The tuned or locked plan of a project, as the options that a build without smartcc needs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from sqlite3 import Connection

from smartcc.analysis import guards
from smartcc.analysis.unit_analysis import Analyst
from smartcc.cli.shipping.any_compiler import FAT, AnyCompiler, ForVersion, has_fat_objects
from smartcc.commands.recorded import Recorded
from smartcc.commands.tools import Tools
from smartcc.driver.choosing import profiles, treating
from smartcc.driver.choosing.choice import Choice, Chooser
from smartcc.driver.choosing.queries import BulkQueries
from smartcc.driver.lock.lookup import Lock
from smartcc.driver.lock.update import Update
from smartcc.errors import SmartccError
from smartcc.link import command, fidelity, small_blocks
from smartcc.link.lto_objects import LtoObject
from smartcc.link.request import LinkRequest, Unfit
from smartcc.store import reading
from smartcc.store.file_store import Memo
from smartcc.store.settings.keys import LOCK_FILE
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import digests, knobs, processor, unity
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import gcda, profile
from smartcc.toolchain.recipe import PASSES_KEY, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Call, Unit

FILES = "{files}"  # a placeholder in options for the folder that holds the plan's files


@dataclass
class PlainOptions:
    """A project's plan as plain options, for the compiler whose label is ``compiler``.

    ``machine`` is the architecture that it compiles for. A project ``has_both_compilers`` if its
    build runs one for C and one for C++.

    ``units`` maps a source's path in the project to the options that go before the build's own, and
    the optimisation level that goes after them. ``links`` holds each link's options by its output's
    name, and any other link needs ``other_links``. ``lto_objects`` holds the compile options that
    an LTO link also needs.

    ``files`` holds the profiles and other files that the options name, by their paths under FILES.
    ``losses`` lists the parts of the plan that plain options cannot express. ``others`` is what
    any other compiler gets, and ``versions`` has its options by family and major version.
    """

    compiler: str = ""
    machine: str = ""
    has_both_compilers: bool = False
    units: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)
    links: dict[str, list[str]] = field(default_factory=dict)
    other_links: list[str] = field(default_factory=list)
    lto_objects: list[LtoObject] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    losses: set[str] = field(default_factory=set)
    others: AnyCompiler = field(default_factory=AnyCompiler)
    versions: dict[str, ForVersion] = field(default_factory=dict)


def gather(root: Path, settings: Settings, connection: Connection) -> PlainOptions:
    """Collect the options for the project's last build. May raise AnalysisFailed."""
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
        found.has_both_compilers = len({each.compiler.path for each in calls}) > 1
        for call in calls:
            tools = recorded.tools(call)
            chooser = Chooser(queries, Analyst(tools))
            for unit in update.units(call):
                choice = chooser.locked(unit, lock) or chooser.tuned(unit)
                if not choice or choice.reason or lock.name(unit.path) in found.units:
                    continue
                if unity.generated(unit.path, unit.command, call.folder):
                    found.losses.add("the recipes of a unity build")
                else:
                    name, linking = lock.name(unit.path), [each[0] for each in links]
                    _add_unit(found, name, choice, linking, tools, lock.portable_profile)
        for call, recipe, lto_objects in links:
            _add_link(found, call, recipe, lto_objects, recorded.tools(call))
        for call in (each for each in calls if each.command.links):
            if any(lock.name(unit.path) in found.units for unit in call.units()):
                found.links.setdefault(os.path.basename(call.command.outputs()[0]), [])
    found.versions, files = found.others.options(FILES)
    found.files |= files
    return found


def _links(
    calls: list[Call], lock: Lock, recorded: Recorded
) -> Iterator[tuple[Call, Recipe, list[str] | None]]:
    for call in (each for each in calls if each.command.links):
        output, compiler = os.path.join(call.folder, call.command.outputs()[0]), call.compiler
        rows = (*lock.links_of(output), *reading.links_of(recorded.home, output))
        ours = (each for each in rows if each.compiler in (compiler.label, compiler.identity))
        row = next(ours, None) or lock.portable_link(output, compiler, recorded.tools(call))
        if not (row and (recipe := Recipe.parse(row.recipe, compiler.family))):
            continue
        if (
            linker := recorded.tools(call).second_compiler(recipe.second_compiler, call)
            if recipe.second_compiler
            else call
        ):
            yield linker, recipe.safe_for(linker.compiler), row.lto_objects


def _is_for(found: PlainOptions, call: Call) -> bool:
    """Return whether the options are for this call's compiler. The newest build decides which."""
    found.compiler = found.compiler or call.compiler.label
    return found.compiler == call.compiler.label


def _add_unit(
    found: PlainOptions,
    name: str,
    choice: Choice,
    links: list[Call],
    tools: Tools,
    portable_profile: str,
) -> None:
    given = choice.treatment.lto_treatment or choice.treatment
    unit, recipe = given.unit, given.recipe
    if not _is_for(found, unit.call):
        return
    is_gcc, found.machine = unit.compiler.family == GCC, tools.machine(unit.compiler)
    if recipe.passes:
        found.losses.add("an order of passes")
    if is_gcc and unit.command.links and recipe.has_own_profile:
        found.losses.add("gcc's profile, where one command compiles and links")
        recipe = recipe.without(knobs.PGO)
    if given.has_lto_object and not has_fat_objects(unit.compiler):
        found.losses.add(f"LTO with {unit.compiler.label}, whose objects only its own tools read")
    if given.has_lto_object and not (
        has_fat_objects(unit.compiler) and _may_join(unit, links, tools)
    ):
        recipe = recipe.without(knobs.LTO)
    if knobs.LONG_LOOPS in recipe.settings:
        found.losses.add("a version for long loops")
    analyst = Analyst(tools)
    known = guards.of(unit, analyst)
    if known.insertions_for(recipe, isolates=False):
        found.losses.add(f"the recipe of {name}, which is safe only with a change to its source")
        return
    if known.opacity_insertions and knobs.LTO in recipe.settings:
        found.losses.add(f"LTO for {name}, in which a function must stay opaque")
        recipe = recipe.without(knobs.LTO)
    counting = None
    if recipe.has_own_profile:
        counting = treating.Counting(known, treating.was_counted_unwinding(choice.counts))
    recipe = recipe.without(knobs.LONG_LOOPS, PASSES_KEY)
    treatment = treating.treatment(unit, recipe, "", analyst, counting, may_rewrite=False)
    if recipe.is_for_this_processor:
        here = tools.processor(unit.compiler)
        treatment.portable = given.portable or processor.spelled_out(
            unit.compiler.family, here, here
        )
    flags, path = [*treatment.flags()], ""
    if treatment.has_lto_object:
        flags.append(FAT)
    if knobs.PGO in recipe.settings:
        usable, needed = profiles.usable(treatment, choice.counts, Analyst(tools))
        counts = _counts(treatment, usable, tools)
        path = f"{digests.of_bytes(counts).hex()}/{os.path.basename(usable)}"
        found.files[path] = counts
        flags += [*needed, *knobs.for_other_inputs(unit.compiler)]
        flags += profile.shipped_flags(unit, f"{FILES}/{path}")
    if treatment.has_lto_object:
        found.lto_objects.append(lto_object := LtoObject.of(unit, path and f"{FILES}/{path}"))
        lto_object.words = [word for word in lto_object.words if "-map=" not in word]
        found.other_links = ["-fno-lto"] if is_gcc else []
    found.units[name] = flags, treatment.level_flags()
    if knobs.PGO in recipe.settings:
        counts_by_line = choice.counts and profile.portable_beside(choice.counts)
        if path := next(filter(os.path.isfile, (counts_by_line, portable_profile)), ""):
            found.others.add_unit(name, unit, recipe, path, analyst)


def _may_join(unit: Unit, links: list[Call], tools: Tools) -> bool:
    """Return whether the driver's links would take the unit's LTO object.

    The LTO object does not have to be optimised for this check, so it is compiled at -O0.
    """
    made = []
    for more in ([], ["-flto", "-O0"]):
        words = [*unit.option_words(), "-w", *more, "-c", *unit.source_words()]
        path = tools.scratch.path("unit.o")
        if tools.scratch.run([unit.compiler.path, *words, "-o", path]).status:
            return False
        made.append(Path(path).read_bytes())
    return bool(links) and all(fidelity.can_stand_in(link, *made) for link in links)


def _counts(treatment: Treatment, path: str, tools: Tools) -> bytes:
    analyst, naming = Analyst(tools), profile.shipped_naming(treatment.unit)
    counts = Path(path).read_bytes()
    if treatment.unit.compiler.family != GCC or profile.is_portable(path):
        return counts
    then = {name: number for name, (number, _, _) in profiles.layout_of(treatment, analyst).items()}
    now = gcda.function_ids(profiles.notes_of(treatment, tools, naming))
    move = gcda.renumbered if profile.BY_NUMBER in naming else gcda.relocated
    return move(counts, then, now)


def _add_link(
    found: PlainOptions, call: Call, recipe: Recipe, lto_objects: list[str] | None, tools: Tools
) -> None:
    if not _is_for(found, call):
        return
    if knobs.FAST_PATHS in recipe.settings:
        found.losses.add("the fast paths, which are chosen afresh from each link's imports")
    link = LinkRequest(call, recipe.without(knobs.FAST_PATHS), tools)
    link.lto_objects = [
        t
        for t in found.lto_objects
        if lto_objects is None or not set(t.sources).isdisjoint(lto_objects)
    ]
    while True:
        try:
            before, after = command.options(link)
            break
        except Unfit as unfit:
            if unfit.choice == knobs.LTO:
                link.recipe = link.recipe.standalone
            else:
                found.losses.add(f"{link.recipe.name_of(unfit.choice)}, as {unfit}")
                link.recipe = link.recipe.without(unfit.choice)
    for built, source in link.runtime.items():
        at = before.index(built)
        before[at : at + 1] = _shipped_runtime(found, Path(source), call, tools)
    if knobs.LTO in link.recipe.settings and call.compiler.family != GCC:
        after.append(FAT)
    name = os.path.basename(call.command.outputs()[0])
    if knobs.LTO in link.recipe.settings:
        found.others.add_link(name, call)
    if found.links.setdefault(name, before + after) != before + after:
        found.losses.add(f"the choices of more than one link named {name}")


def _shipped_runtime(found: PlainOptions, source: Path, call: Call, tools: Tools) -> list[str]:
    """Add one of smartcc's own sources to the files, and return the words that link it."""
    name, language, content = source.name, "c", source.read_bytes()
    if source.stem == knobs.SMALL_BLOCKS:
        name, language = f"{source.stem}.S", "assembler-with-cpp"
        if not (content := small_blocks.as_assembly(call.compiler, tools)):
            found.losses.add("mimalloc, as only its shared library can be used without smartcc")
            return []
    found.files[name] = content
    return ["-x", language, f"{FILES}/{name}", "-x", "none"]
