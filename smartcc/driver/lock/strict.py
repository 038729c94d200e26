"""Strict mode: finds the cause for which a call must fail, and removes what the call made."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from smartcc.analysis import guards
from smartcc.commands.scratch import Scratch
from smartcc.driver import records
from smartcc.driver.choosing import portable
from smartcc.driver.lock import probing, shortfall, stored_profiles
from smartcc.driver.lock.lookup import Lock, Locked, closest, code_options, differ_in_hardening
from smartcc.driver.planning import Planner
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.link import archive, inputs
from smartcc.link.lto_objects import LtoObjects
from smartcc.store.journal import Entry, Journal
from smartcc.store.settings.keys import LOCK_FILE
from smartcc.toolchain import files, knobs, paths, reasons
from smartcc.toolchain.command import Argument, Command
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Call, Unit

_RENEW = "tune again and run `smartcc lock`"
_REBUILD = "build from clean, with smartcc as the compiler"


def cause(request: Request, outcome: Outcome, scratch: Scratch) -> str:
    """Return why a call that ended in ``outcome`` must fail, or "" if it may succeed."""
    try:
        found = next(filter(None, _Inspection(request, outcome, scratch).causes()), "")
    except Exception as error:  # nothing then shows that the lock was used
        found = f"the call could not be compared with {LOCK_FILE}: {error!r}"
    sources = [each.value for each in request.command.sources]
    return "" if found and probing.is_configuring(sources) else found


def remove_outputs(command: Command) -> None:
    for path in filter(os.path.isfile, command.outputs() if command.words else ()):
        os.unlink(path)


class _Inspection:
    """Compares one call's outcome with its lock. Its methods return a cause, or "" for none."""

    def __init__(self, request: Request, outcome: Outcome, scratch: Scratch) -> None:
        self._request, self._outcome = request, outcome
        self._settings = request.invocation.settings
        self._planner = Planner(request, scratch)

    def causes(self) -> Iterator[str]:
        request, call = self._request, self._planner.call
        if request.reason == reasons.RESPONSE_FILE:
            yield f"{reasons.MEANINGS[request.reason]}, so the call cannot use {LOCK_FILE}"
        units = {unit.source: unit for unit in call.units()} if call else {}
        for source in request.command.sources:
            if source in request.strict:
                yield self._of_source(source, units.get(source))
        if request.is_strict_link:
            yield from self._of_link()

    def _of_source(self, source: Argument, unit: Unit | None) -> str:
        request, path = self._request, self._request.origin(source)
        lock = request.lock_near(os.path.dirname(path), request.folder)
        entries = (lock.entries(unit) if unit else lock.listed(lock.name(path))) if lock else []
        if not entries and (source.value == "-" or self._is_probe(path, request.folder)):
            return ""
        if fault := self._unusable(lock, source.value, os.path.dirname(path)):
            return fault
        if self._is_excluded(path) or not any(each["recipe"] for each in entries):
            return ""
        assert lock
        if not unit:
            return f"{source.value} gets no recipe, because {self._why()}"
        label, tools = unit.compiler.label, self._planner.tools
        if model := lock.portable_entry(unit, tools):
            return self._of_portable(unit, Locked(model, lock.root), lock)
        entry = closest([each for each in entries if each["compiler"] == label], lock.options(unit))
        if not entry:
            return _other_compiler(source.value, {each["compiler"] for each in entries}, label)
        return self._of_unit(unit, entry, lock)

    def _of_portable(self, unit: Unit, locked: Locked, lock: Lock) -> str:
        """Check a unit that takes what is safe of another compiler's recipe."""
        is_cross = not self._planner.tools.is_for_this_machine(unit.compiler)
        held, got = portable.recipe_for(locked.recipe, is_cross).text, self._recipe_of(unit)
        analyst = self._planner.analyst
        if unit.command.links or (got and guards.of(unit, analyst).no_lto):
            held = shortfall.without_lto(held)  # each compiler has its own reasons to forgo LTO
        lost = shortfall.lost(held, got.text if got else "", unit.command.level)
        if shortfall.is_for_a_test(unit.output(), lock.root, unit.call.folder):
            return ""
        name = unit.source.value
        if lost:
            return f"{name} would be built without {' '.join(lost)}, because {self._why()}"
        is_edited = f"{knobs.PGO}=" in held and locked.is_stale()
        if is_edited and (changed := portable.changed(unit, lock.portable_profile, analyst)):
            return (
                f"{name} would lose part of its profile, because {changed[0]} has changed too much "
                f"since it was locked; undo that, or {_RENEW}"
            )
        return ""

    def _recipe_of(self, unit: Unit) -> Recipe | None:
        return next((t.recipe for t in self._outcome.treatments if t.unit.path == unit.path), None)

    def _of_unit(self, unit: Unit, entry: dict[str, Any], lock: Lock) -> str:
        name, locked = unit.source.value, Locked(entry, lock.root)
        theirs, ours = code_options(entry["options"]), code_options(lock.options(unit))
        if theirs != ours and shortfall.is_for_a_test(unit.output(), lock.root, unit.call.folder):
            return ""
        if "profile" in entry and (fault := stored_profiles.fault(os.path.dirname(locked.profile))):
            return f"{name} needs its profile, but {fault}; restore it, or {_RENEW}"
        got = self._recipe_of(unit)
        held = shortfall.without_lto(locked.recipe) if unit.command.links else locked.recipe
        changes = ["it or a header was edited since it was locked"] if locked.is_stale() else []
        may_lose_counts = changes or not differ_in_hardening(theirs, ours)
        if theirs != ours:
            changes.append(f"it was locked with `{' '.join(theirs)}` and has `{' '.join(ours)}`")
        if lost := shortfall.lost(held, got.text if got else "", unit.command.level):
            is_explained = self._outcome.reason not in (
                None,
                reasons.NOT_LOCKED,
                reasons.LOCKED_STOCK,
            )
            why = self._why() if is_explained or not changes else " and ".join(changes)
            cure = f"; undo that, or {_RENEW}" if changes and not is_explained else ""
            return f"{name} would be built without {' '.join(lost)}, because {why}{cure}"
        counts = locked.profile
        if got and counts and may_lose_counts and self._loses_counts(unit, got, counts, lock):
            why = " and ".join(changes)
            return f"{name} would lose part of its profile, because {why}; undo that, or {_RENEW}"
        return ""

    def _loses_counts(self, unit: Unit, recipe: Recipe, counts: str, lock: Lock) -> bool:
        from smartcc.driver.choosing import fitting

        if recipe.settings.get(knobs.PGO) == knobs.PORTABLE:
            return bool(portable.changed(unit, lock.portable_profile, self._planner.analyst))
        fitted, total = fitting.weights(unit, recipe, counts, self._planner.analyst)
        return sum(fitted.values()) < total

    def _of_link(self) -> Iterator[str]:
        request, call = self._request, self._planner.call
        output, lock = request.command.outputs()[0], request.link_lock()
        journal = Journal(self._settings.home)
        named = (
            inputs.file_of(request.command, request.folder, a) for a in request.command.arguments
        )
        given = [path for path in dict.fromkeys(named) if path]
        for entry in filter(None, (journal.find(path) for path in given if path.endswith(".o"))):
            for path in records.Compiled.of(entry, self._settings.home).sources:
                own = request.lock_near(os.path.dirname(path), entry.folder)
                lock = lock or own
                yield self._of_object(entry, path, own)
        if not lock:
            return
        yield lock.fault
        whole = os.path.abspath(output)
        held = {each.compiler: each for each in lock.links_of(whole)}
        if not any(each.recipe for each in held.values()):
            return
        if not call:
            yield f"{output} gets no recipe, because {self._why()}"
        elif not (
            decision := lock.portable_link(whole, call.compiler, self._planner.tools)
            or held.get(call.compiler.label)
        ):
            yield _other_compiler(output, set(held), call.compiler.label)
        elif lost := shortfall.lost(decision.recipe, str(self._outcome.link or "")):
            cure = f"; {_REBUILD}" if self._outcome.reason == reasons.NO_LTO_OBJECTS else ""
            yield f"{output} would be linked without {' '.join(lost)}, because {self._why()}{cure}"
        elif self._outcome.link and knobs.LTO in self._outcome.link.settings:
            if decision is not held.get(call.compiler.label):
                return  # each object was checked above, and this compiler may keep one out of LTO
            lacking = self._outcome.lacking
            if decision.lto_objects is None:
                lacking = self._without_lto_objects(call, given, lock)
            for path in (each for each in lacking if not self._is_excluded(each)):
                yield f"{output} would be linked without LTO for {lock.name(path)}; {_REBUILD}"

    def _of_object(self, entry: Entry, source: str, lock: Lock | None) -> str:
        """Check an object that an earlier call, in any mode, compiled from ``source``."""
        name = os.path.relpath(entry.output)
        if not lock or lock.fault:
            is_spared = self._is_probe(source, entry.folder)
            return "" if is_spared else self._unusable(lock, name, os.path.dirname(source))
        locked = [each["recipe"] for each in lock.listed(lock.name(source))]
        held = lock.expected_of(entry, locked, self._planner.tools)
        if self._is_excluded(source) or shortfall.is_for_a_test(
            entry.output, lock.root, entry.folder
        ):
            return ""
        got = next((each["recipe"] for each in entry.treated.values()), "")
        got, level = got if entry.made_the_file() else "", Command(entry.words).level
        if knobs.PORTABLE in got:
            held = list(map(shortfall.without_lto, held))
        if held and all(shortfall.lost(each, got, level) for each in held):
            return f"{name} was compiled without the recipe that {LOCK_FILE} holds; {_REBUILD}"
        return ""

    def _without_lto_objects(self, call: Call, given: list[str], lock: Lock) -> list[str]:
        """Return the sources that are locked with LTO, but whose objects here have no LTO object.

        This is for a link entry that lists no sources. smartcc may never have seen such an object,
        so it is matched by name, unless the lock has a source of that name without LTO.
        """
        assert self._outcome.link
        label, tools = self._outcome.link.second_compiler, self._planner.tools
        linking = (tools.second_compiler(label, call) if label else None) or call
        store, absent = LtoObjects(self._settings.home, linking.compiler), set()
        found = {paths.identity(unit.path) for unit in call.units()}
        for path in given:
            if all(
                paths.is_outside(os.path.relpath(path, top)) for top in (lock.root, call.folder)
            ):
                continue
            for name, content in _objects_in(path):
                if lto_object := store.find(content, path if name == path else ""):
                    found.update(lto_object.sources)
                else:
                    absent.add(paths.stem(name))
        entries = [each for each in lock.units() if each["compiler"] == call.compiler.label]
        absent -= {paths.stem(e["source"]) for e in entries if f"{knobs.LTO}=" not in e["recipe"]}
        sources = (paths.identity(each["source"], lock.root) for each in entries)
        return [path for path in sources if paths.stem(path) in absent and path not in found]

    def _unusable(self, lock: Lock | None, name: str, place: str) -> str:
        if faults := self._settings.faults(self._settings.project(place, self._request.folder)):
            return faults[0]
        if lock:
            return lock.fault
        return (
            f"there is no {LOCK_FILE} for {name} in or above {place}; write one with `smartcc "
            "lock`, and put it into any source archive that the build uses"
        )

    def _is_probe(self, source: str, folder: str) -> bool:
        return probing.is_probe_source(source, folder, self._settings.environment)

    def _is_excluded(self, source: str) -> bool:
        command, folder = self._request.command, self._request.folder
        project = self._settings.project_of(source, command, folder)
        return self._settings.leaves_stock(project, source, command, folder)

    def _why(self) -> str:
        reason, error = self._outcome.reason, (self._outcome.error or "").strip()
        if reason in (None, reasons.LINK):
            return error or "this command, compiler or processor does not allow it"
        return f"{reasons.MEANINGS[reason]} ({reason})" + (f": {error}" if error else "")


def _other_compiler(name: str, locked_for: set[str], label: str) -> str:
    return (
        f"{name} is locked for {' and '.join(sorted(locked_for))}, not for {label}; build with "
        f"that compiler, or {_RENEW}"
    )


def _objects_in(path: str) -> list[tuple[str, bytes]]:
    """Return the name and content of an object file, or of each member of an archive."""
    if inputs.first_bytes(path).startswith((archive.MAGIC, archive.THIN_MAGIC)):
        return archive.members(path)
    return [(path, files.content(path))] if path.endswith(".o") and os.path.isfile(path) else []
