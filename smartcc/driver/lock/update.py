"""What a project's lock file should hold: its units and links as they are built now."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smartcc.driver.lock import links
from smartcc.driver.lock.after_edit import vetted_part
from smartcc.driver.lock.lock_file import Entry, Tables, key_of
from smartcc.driver.lock.lookup import Lock, Locked, closest, code_options
from smartcc.driver.records import Linked
from smartcc.link import direct_calls
from smartcc.link.inputs import input_file
from smartcc.store import journal, reading
from smartcc.store.decisions import Decision
from smartcc.store.file_store import is_unicode
from smartcc.store.overrides import Overrides
from smartcc.store.plans import StoredPlan
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import digests, knobs, options, paths, unity
from smartcc.toolchain.command import Command
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Call, Unit

_TUNED, _LOCKED, _PREDICTED = range(3)
_BY_PREDICTION = "predicted"  # as the journal says it
_CHECKED_ON = ("after_edit", "inputs", "content")


@dataclass(frozen=True)
class Offer:
    """What a unit would get without the lock. ``inputs`` is empty if no edit can change that."""

    recipe: Recipe
    inputs: list[str]
    processor: dict[str, Any] | None
    decision: Decision | None
    counts: str


class Update:
    """Works out a lock's new content.

    A recipe that was tuned here takes priority, then the one that the lock ``had``, and then a
    prediction. A checkout with an empty KD therefore keeps the team's results.

    ``profiles`` maps each profile's name to its folder, and ``portable_profiles`` has the paths of
    the KD's counts by line. ``skipped`` holds the files that cannot be listed, because TOML allows
    only UTF-8.
    """

    def __init__(self, lock: Lock, had: Tables, settings: Settings) -> None:
        self._lock, self._settings = lock, settings
        self._had = {kind: {key_of(each): each for each in had[kind]} for kind in had}
        self._by_source: dict[tuple[str, ...], list[Entry]] = {}
        for key, entry in self._had["unit"].items():
            self._by_source.setdefault(key[:2], []).append(entry)
        self._offered: list[tuple[int, Entry]] = []
        self._tuned: set[str] = set()  # digests of units
        self._outputs: dict[Unit, str] = {}
        self._names: dict[str, str] = {}  # from a built source's real path to its name in the lock
        self._journal = journal.Journal(settings.home)
        self.profiles: dict[str, Path] = {}
        self.portable_profiles: set[str] = set()
        self.skipped: set[str] = set()

    def commands(self) -> list[journal.Entry]:
        """Return one journal entry for each distinct command in the project's build folders.

        Those are the folders inside the project, and any other in which one of its sources is
        compiled.
        """
        entries = self._journal.entries()
        distinct: dict[tuple[str, ...], journal.Entry] = {}
        for each in entries:
            key = (each.folder, each.compiler, str(each.variables), "\0".join(each.words))
            distinct[key] = min(distinct.get(key, each), each, key=lambda entry: entry.output)
        ordered = sorted(distinct.values(), key=lambda each: each.output)
        folders = set(filter(self._is_inside, {each.folder for each in ordered}))
        for each in ordered:
            if each.folder not in folders and self._compiles_for_the_project(each):
                folders.add(each.folder)
        return [each for each in ordered if each.folder in folders]

    def _compiles_for_the_project(self, entry: journal.Entry) -> bool:
        command, folder = Command(entry.words), entry.folder
        sources = (os.path.normpath(os.path.join(folder, each.value)) for each in command.sources)
        return any(self._is_inside(unity.origin(each, command, folder)) for each in sources)

    def units(self, call: Call) -> Iterator[Unit]:
        """Yield the call's units that belong to the project.

        Each gets a command without the other sources, so that its key is quick to compute.
        """
        if call.command.stock_reason(call.folder):
            return
        shared = call.command.words_without(options.SOURCE, options.INPUT, options.LANGUAGE)
        for whole in call.units():
            command = Command([*shared, *whole.source_words()])
            (unit,) = Call(call.compiler, command, call.folder, call.variables).units()
            if os.path.isfile(unit.path) and not paths.is_outside(name := self._lock.source(unit)):
                project = self._settings.project_of(unit.path, command, call.folder)
                if not self._settings.leaves_stock(project, unit.path, command, call.folder):
                    self._outputs[unit] = whole.output()
                    self._names[os.path.realpath(unit.path)] = name
                    yield unit

    def keep(self, unit: Unit) -> bool:
        """Keep whatever still applies of the unit's old entry, and return whether anything does."""
        entry = self._entry(unit)
        by_path = self._by_source.get((self._lock.name(unit.path), entry["compiler"]), [])
        known = self._by_source.get(key_of(entry)[:2]) or [
            self._lock.renamed(each, unit) for each in by_path
        ]
        had = closest(known, entry["options"])
        if had and code_options(had["options"]) != code_options(entry["options"]):
            had = _trimmed(had, Locked(had, self._lock.root).for_other_options)
            had = had and had | entry
        if kept := had and self._refreshed(had):
            self._offered.append((_LOCKED, kept))
        return bool(kept)

    def add(self, unit: Unit, offer: Offer) -> None:
        recipe, decision = offer.recipe, offer.decision
        entry: Entry = self._entry(unit) | {"recipe": recipe.text}
        if offer.inputs:
            entry |= self._checked_on(unit, offer.inputs, vetted_part(unit, recipe))
        if not all(map(is_unicode, (*key_of(entry), *entry.get("inputs", ())))):
            self.skipped.add(entry["source"])
            return
        if found := offer.processor:
            entry["processor"] = {name: found[name] for name in ("arch", "tune", "caches")}
            is_native = recipe.settings.get(knobs.NATIVE) == "on"
            entry["processor"]["has"] = found["has"] if is_native else []
        if offer.counts and recipe.has_own_profile:
            folder = Path(offer.counts).parent
            entry["profile"], self.profiles[folder.name] = folder.name, folder
        if offer.counts and os.path.isfile(counts := profile.portable_beside(offer.counts)):
            self.portable_profiles.add(counts)
        if decision:
            self._tuned.add(decision.unit)
        self._offered.append((_TUNED if decision else _PREDICTED, entry))

    def had_high_effort(self, unit: Unit) -> bool:
        """Return whether the unit's last build had predicted LTO, which only high effort gives."""
        return self._last_origin_with(unit, knobs.LTO) == _BY_PREDICTION

    def had_direct_calls(self, unit: Unit) -> bool:
        return bool(self._last_origin_with(unit, knobs.DIRECT_CALLS))

    def _last_origin_with(self, unit: Unit, knob: str) -> str:
        """Return the origin of the unit's last recipe if it had this knob, and otherwise ""."""
        entry = self._journal.find(self._outputs[unit])
        got = entry.treated.get(unit.path) if entry else None
        return entry.origin if entry and got and f"{knob}=" in got["recipe"] else ""

    def outside(self, plans: Iterable[StoredPlan]) -> list[str]:
        """Return the locked programs' sources that have a recipe but lie outside the project."""
        ours = (u for plan in plans if self._tuned & plan.units.keys() for u in plan.units.values())
        others = {u.source for u in ours if u.recipe and not self._is_inside(u.source)}
        return sorted(each for each in others if os.path.realpath(each) not in self._names)

    def tables(self, calls: list[Call], tuned: set[str]) -> Tables:
        """Return the lock's new tables. ``tuned`` holds the paths of the programs tuned here."""
        units = {key_of(e): e for _, e in sorted(self._offered, key=lambda each: -each[0])}
        built = {key[:2] for key in units}
        for key, entry in self._had["unit"].items():
            is_built = (self._name_now(key[0]), key[1]) in built
            is_elsewhere = not is_built and Path(self._lock.root, key[0]).is_file()
            if is_elsewhere and (kept := self._refreshed(entry)):
                units[key] = kept
        for entry in units.values():
            if name := entry.get("profile"):
                self.profiles.setdefault(name, Path(self._lock.profiles, name))
        locked = list(units.values())
        had = [
            each | {"twins": list(map(self._name_now, each["twins"]))} if "twins" in each else each
            for each in self._had["link"].values()
        ]
        linked = list(self._links(calls, tuned))
        outputs = [self._with_overrides(each, calls) for each in links.entries(had, linked, locked)]
        tables = {"unit": locked, "link": outputs}
        return {kind: sorted(entries, key=key_of) for kind, entries in tables.items()}

    def _with_overrides(self, entry: Entry, calls: list[Call]) -> Entry:
        """Add to a link's entry the functions that other outputs were seen to override."""
        if knobs.DIRECT_CALLS not in entry["recipe"]:
            return entry
        names = set(self._had["link"].get(key_of(entry), {}).get("overrides", ()))
        for call in (each for each in calls if each.command.makes_library):
            output = call.command.outputs()[0]
            if os.path.basename(output) == os.path.basename(entry["output"]):
                known = Overrides(self._settings.home)
                names |= direct_calls.overridden(known, call, call.resolve(output))
        return entry | {"overrides": sorted(names)} if names else entry

    def _name_now(self, name: str) -> str:
        """Return a source's current name in the lock.

        It differs only for a generated unity file in a lock of format 3 or earlier.
        """
        return self._names.get(os.path.realpath(os.path.join(self._lock.root, name)), name)

    def _is_inside(self, path: str) -> bool:
        return not paths.is_outside(self._lock.name(path))

    def _entry(self, unit: Unit) -> Entry:
        source, given = self._lock.source(unit), self._lock.options(unit)
        return {"source": source, "compiler": unit.compiler.label, "options": given}

    def _checked_on(self, unit: Unit, inputs: list[str], lasting: Recipe) -> Entry:
        """Return the fields that record which files the recipe was checked on.

        Headers outside the project or in a build folder are left out, as they differ between
        checkouts.
        """
        folder = unit.call.folder + "/"
        read = {self._lock.real(os.path.join(folder, path)) for path in inputs}
        source = self._lock.source(unit)
        if source != self._lock.name(unit.path):  # a generated unity file names the checkout
            read.discard(self._lock.real(unit.path))
        if not os.path.join(self._lock.root, source).startswith(folder):
            read = {path for path in read if not path.startswith(folder)}
        names = sorted(self._lock.name(path) for path in read if self._is_inside(path))
        content = digests.of_files(self._lock.root, names)
        return {"after_edit": lasting.text, "inputs": names, "content": content}

    def _refreshed(self, entry: Entry) -> Entry | None:
        """Trim an entry to what a build would still get from it. Return None if that is nothing."""
        locked = Locked(entry, self._lock.root)
        if (locked.recipe and locked.recipe == locked.after_edit) or not locked.is_stale():
            return entry
        return _trimmed(entry, locked.after_edit)

    def _links(self, calls: list[Call], tuned: set[str]) -> Iterator[links.BuiltLink]:
        sources = {unit.output(): unit.path for call in calls for unit in call.units()}
        for call in (each for each in calls if each.command.links):
            output = call.resolve(call.command.outputs()[0])
            name = self._lock.name(os.path.join(call.folder, call.command.outputs()[0]))
            name = "/".join(each for each in name.split("/") if each not in ("", ".."))
            read = (sources.get(input_file(call, each) or "") for each in call.command.arguments)
            own = frozenset(filter(None, (*read, *(unit.path for unit in call.units()))))
            choices = self._choices(call, output) or ({"recipe": ""} if output in tuned else None)
            if is_unicode(name):
                yield links.BuiltLink(name, call.compiler.label, own, choices)
            elif choices:
                self.skipped.add(name)

    def _choices(self, link: Call, output: str) -> Entry | None:
        """Return the link's tuned choices, or those that its last build predicted or recognised."""
        for each in reading.links_of(self._settings.home, output):
            if each.compiler == link.compiler.identity:
                lto_objects = [
                    self._names[path] for path in each.lto_objects or () if path in self._names
                ]
                return {"recipe": each.recipe, "twins": lto_objects}
        entry = self._journal.find(output)
        is_untuned = entry and entry.link and Linked.of(entry, self._settings.home).is_untuned
        return {"recipe": entry.link} if entry and is_untuned else None


def differences(had: Tables, now: Tables) -> list[str]:
    """Return the sources and outputs whose entries differ, other than by gaining their inputs."""
    before, after = ({key_of(e): e for kind in each for e in each[kind]} for each in (had, now))
    for key in before.keys() & after.keys():
        if "content" not in before[key]:
            after[key] = {n: value for n, value in after[key].items() if n not in _CHECKED_ON}
    return sorted({key[0] for key in before | after if before.get(key) != after.get(key)})


def _trimmed(entry: Entry, text: str) -> Entry | None:
    """Return the entry with this recipe and no dependence on files, or None if that is stock."""
    if not (recipe := Recipe.parse(text, entry["compiler"].partition(" ")[0])):
        return None
    gone = set(_CHECKED_ON)
    gone |= set() if knobs.PGO in recipe.settings else {"profile"}
    gone |= set() if recipe.is_for_this_processor else {"processor"}
    return {name: entry[name] for name in entry.keys() - gone} | {"recipe": recipe.text}
