"""Which files of a tuned program were not built with its result."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import closing

from smartcc.commands.recorded import Recorded
from smartcc.driver.choosing.choice import LOCK
from smartcc.link import archive
from smartcc.link.inputs import input_file
from smartcc.link.postponing import LastLink
from smartcc.store.decisions import Decision
from smartcc.store.home import Home
from smartcc.store.journal import Entry, Journal
from smartcc.store.plans import Result, StoredPlan
from smartcc.toolchain import digests, knobs


def files(home: Home, plan: StoredPlan, result: Result) -> list[str]:
    """Return the objects, archives and linked files that must be built again.

    They need not exist. An empty list means that the result is applied.
    """
    journal = Journal(home)
    if maker := journal.maker_of_copy(result.program, journal.entries()):
        return [] if maker.started > result.finished else [result.program]  # all is built anew
    with closing(Recorded(home)) as recorded:
        return sorted(_Build(recorded, plan, result).outdated(result.program, result.outputs))


def missing_profiles(home: Home, plan: StoredPlan, result: Result) -> list[str]:
    """Return the result's profiles that are missing, which no build can make again."""
    paths = {home.path(unit.profile) for unit, _ in plan.units_of(result) if unit.profile}
    return sorted(path for path in paths if not os.path.isfile(path))


class _Build:
    def __init__(self, recorded: Recorded, plan: StoredPlan, result: Result) -> None:
        self._recorded, self._journal, self._links = recorded, Journal(recorded.home), plan.links
        self._finished = max(each.finished for each in plan.results)
        units = plan.units_of(result)
        found = {} if all(use.output for _, use in units) else self._outputs([u for u, _ in units])
        self._units: dict[str, list[Decision]] = defaultdict(list)
        for unit, use in units:
            for output in [use.output] if use.output else found.get(unit.unit, [result.program]):
                self._units[output].append(unit)

    def outdated(self, program: str, outputs: list[str]) -> set[str]:
        inputs = self._inputs([program, *outputs])
        entries = {path: self._journal.find(path) for path in {*self._units, *inputs}}
        made = {path: _time(path, entry) for path, entry in entries.items()}
        found = {path for path in self._units if not self._has_recipes(path, entries[path])}
        objects = self._units.keys() - inputs.keys()
        packed = objects.difference(*inputs.values())
        archives = {each for paths in (outputs, *inputs.values()) for each in paths}
        held = _members({each for each in archives if each.endswith(".a")}, packed)
        for path, members in held.items():
            made[path] = _time(path, None)
            if any(o in found or not (same or made[o] < made[path]) for o, same in members.items()):
                found.add(path)
        inputs[program] |= packed.difference(*held.values())  # copied, or linked in part before
        for link, paths in inputs.items():
            parts = paths & (objects | held.keys())
            parts.update(*(held[each] for each in parts & held.keys()))
            if link.endswith(".a") or not (parts or link == program or link in self._units):
                continue
            is_behind = parts & found or any(made[each] > made[link] for each in parts)
            if is_behind or not ((entry := entries[link]) and entry.made_the_file()):
                found.add(link)
            elif lacking := {each for each in parts if self._had_lto_object(each, entry.lacking)}:
                found |= {
                    link,
                    *lacking,
                    *(a for a in parts & held.keys() if lacking & held[a].keys()),
                }
            elif LastLink(self._recorded.home, link).is_due:
                found.add(link)
            elif not self._has_link_recipe(entry):
                found.add(link)
                if made[link] > self._finished:  # it may have missed the objects' LTO objects
                    found.update(filter(self._has_lto, parts))
        return found

    def _outputs(self, units: list[Decision]) -> dict[str, list[str]]:
        """Find each unit's output files, for a result that was stored without them."""
        folders, found = {each.folder for each in units}, defaultdict(list)
        entries = [each for each in self._journal.entries() if each.folder in folders]
        for call in filter(None, {self._recorded.call(each) for each in entries}):
            for unit in call.units():
                found[unit.digest()].append(unit.output())
        return found

    def _inputs(self, outputs: list[str]) -> dict[str, set[str]]:
        """Return the inputs of each link among the outputs, and of the shared libraries it uses."""
        inputs: dict[str, set[str]] = {outputs[0]: set()}
        for path in (waiting := list(dict.fromkeys(outputs))):
            entry = None if path.endswith((".a", ".o")) else self._journal.find(path)
            if entry and (call := self._recorded.call(entry)) and call.command.links:
                named = (input_file(call, each) for each in call.command.arguments)
                inputs[path] = set(filter(None, named))
                waiting += inputs[path].difference(waiting)
        return inputs

    def _has_recipes(self, path: str, entry: Entry | None) -> bool:
        """Whether this file was built with the recipes of all its units.

        An object that make removed as an intermediate is judged by its record alone.
        """
        if not (entry and entry.origin) or (os.path.exists(path) and not entry.made_the_file()):
            return False
        return all(self._got(entry, each) for each in self._units[path])

    def _got(self, entry: Entry, unit: Decision) -> bool:
        if not (got := entry.treated.get(unit.source)):
            return not unit.recipe or (not unit.after_edit and unit.is_stale())
        is_same = got["recipe"] == unit.recipe and _name(got["profile"]) == _name(unit.profile)
        return is_same or (got["unit"] == unit.unit and self._had_the_result(entry))

    def _had_the_result(self, entry: Entry) -> bool:
        """Whether the command ran after the tune, and was not governed by a lock file.

        Such a command got all of the result that still fits, so running it again would add nothing.
        """
        return entry.started > self._finished and entry.origin != LOCK

    def _has_link_recipe(self, entry: Entry) -> bool:
        wanted = link.recipe if (link := self._links.get(entry.output)) else ""
        return entry.link == wanted or (bool(entry.link) and self._had_the_result(entry))

    def _had_lto_object(self, path: str, sources: list[str]) -> bool:
        """Whether this is the object of one of the sources, and its compile made an LTO object."""
        entry = self._journal.find(path) if sources else None
        return any(
            os.path.realpath(source) in sources and f"{knobs.LTO}=" in got["recipe"]
            for source, got in (entry.treated if entry else {}).items()
        )

    def _has_lto(self, path: str) -> bool:
        return any(f"{knobs.LTO}=" in each.recipe for each in self._units.get(path, ()))


def _members(archives: set[str], objects: set[str]) -> dict[str, dict[str, bool]]:
    """Map each archive to those of the objects that it holds, and whether its copy is current."""
    by_name: dict[str, list[tuple[str, bytes]]] = defaultdict(list)
    for path in archives if objects else ():
        try:
            for name, content in archive.members(path):
                by_name[os.path.basename(name)].append((path, digests.of_bytes(content)))
        except ValueError:
            continue
    held: dict[str, dict[str, bool]] = defaultdict(dict)
    for path in objects:
        named, same = by_name[os.path.basename(path)], []
        if named and os.path.isfile(path):
            with open(path, "rb") as file:
                digest = digests.of_bytes(file.read())
            same = [each for each in named if each[1] == digest]
        for holder, _ in same or named:
            held[holder][path] = bool(same)
    return held


def _time(path: str, entry: Entry | None) -> float:
    """Return when the file's command started, or else the file's modification time."""
    if entry and entry.started:
        return entry.started
    return os.path.getmtime(path) if os.path.exists(path) else 0.0


def _name(profile: str) -> str:
    """Return the name that identifies a profile.

    A profile's folder is named by its content, in the state folder as beside a lock.
    """
    return os.path.basename(os.path.dirname(profile))
