"""What a project's lock file should hold: its units and links as they are built now."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from smartcc.driver.analysis import AnalysisFailed, Analyst
from smartcc.driver.choice import Chooser
from smartcc.driver.queries import Queries
from smartcc.errors import SmartccError
from smartcc.kd.journal import Journal
from smartcc.kd.links import Links
from smartcc.lock.after_edit import vetted_part
from smartcc.lock.lock_file import Entry, Tables, key_of
from smartcc.lock.lookup import Lock
from smartcc.rebuild.replay import Replay
from smartcc.settings.lookup import Settings
from smartcc.toolchain import digests, knobs
from smartcc.toolchain.command import Command
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Call, Unit

_TUNED, _LOCKED, _PREDICTED = range(3)


class Locking:
    """What was tuned here comes first, then what the lock ``had``, then a prediction.

    So a checkout with an empty KD keeps the team's results. ``profiles`` has the folder of each.
    """

    def __init__(self, lock: Lock, had: Tables, replay: Replay, settings: Settings) -> None:
        self._lock, self._replay, self._settings = lock, replay, settings
        self._had = {kind: {key_of(each): each for each in had[kind]} for kind in had}
        self._queries = Queries(replay.home)
        self._tuned_programs: set[str] = set()
        self.profiles: dict[str, Path] = {}

    def tables(self) -> Tables:
        calls = list(self._calls())
        offered = [
            self._offer(unit) for call in calls for unit in call.units() if self._is_ours(unit)
        ]
        units = {key_of(e): e for _, e in sorted(offered, key=lambda each: -each[0])}
        built = {key[:2] for key in units}
        for key, entry in self._had["unit"].items():
            if key[:2] not in built and os.path.isfile(os.path.join(self._lock.root, key[0])):
                units[key] = self._refreshed(entry)
        for entry in units.values():
            if name := entry.get("profile"):
                self.profiles.setdefault(name, Path(self._lock.profiles, name))
        links = self._links(calls) if any(knobs.LTO in e["recipe"] for e in units.values()) else {}
        return {
            kind: [found[key] for key in sorted(found)]
            for kind, found in (("unit", units), ("link", links))
        }

    def _calls(self) -> Iterator[Call]:
        """Those with a source of the project, and the links that run where they do."""
        entries = sorted(Journal(self._replay.home).entries(), key=lambda each: each.output)
        commands = [Command(entry.words) for entry in entries]
        folders = {
            entry.folder
            for entry, command in zip(entries, commands, strict=True)
            if any(self._is_inside(os.path.join(entry.folder, s.value)) for s in command.sources)
        }
        for entry in entries:
            if entry.folder in folders or self._is_inside(entry.folder):
                with contextlib.suppress(SmartccError):  # its folder or its compiler is gone
                    yield self._replay.call(entry)

    def _is_inside(self, path: str) -> bool:
        return self._lock.name(path).split("/")[0] != os.pardir

    def _is_ours(self, unit: Unit) -> bool:
        if unit.command.stock_reason() or not (
            self._is_inside(unit.path) and os.path.isfile(unit.path)
        ):
            return False
        project = self._settings.project(os.path.dirname(unit.path), unit.call.folder)
        return not self._settings.leaves_stock(project, unit.path)

    def _offer(self, unit: Unit) -> tuple[int, Entry]:
        entry: Entry = {"source": self._lock.name(unit.path), "compiler": unit.compiler.label}
        entry["options"] = self._lock.options(unit)
        tools = self._replay.tools_of(unit.call)
        analyst, had = Analyst(tools), self._had["unit"].get(key_of(entry))
        chooser, decision = Chooser(self._queries, analyst, tools), self._queries.decision(unit)
        if had and (not decision or decision.is_stale()):
            return _LOCKED, self._refreshed(had)
        try:
            recipe = chooser.choose(unit).treatment.recipe
            entry["recipe"] = recipe.text
            is_fragile = unit.floats_depend_on_optimisation()
            lasting = recipe.only(knobs.NATIVE) if is_fragile else vetted_part(unit, recipe)
            if lasting != recipe:
                entry |= self._checked_on(unit, analyst.analyse(unit).inputs, lasting)
        except AnalysisFailed as error:
            raise SmartccError(f"{error}; make sure that it builds, then lock again.") from None
        if recipe.settings.keys() & knobs.FOR_THIS_PROCESSOR:
            found = tools.processor(unit.compiler)
            entry["processor"] = {name: found[name] for name in ("arch", "tune", "caches")}
            entry["processor"]["has"] = found["has"] if knobs.NATIVE in recipe.settings else []
        if decision and knobs.PGO in recipe.settings:
            folder = Path(self._replay.home.path(decision.profile)).parent
            entry["profile"], self.profiles[folder.name] = folder.name, folder
        if decision:
            self._tuned_programs.add(decision.program)
        return _TUNED if decision else _PREDICTED, entry

    def _checked_on(self, unit: Unit, inputs: list[str], lasting: Recipe) -> Entry:
        """Headers from outside or from a build folder differ between checkouts."""
        folder = unit.call.folder + "/"
        paths = {unit.call.resolve(path) for path in inputs}
        if not unit.call.resolve(unit.path).startswith(folder):
            paths = {path for path in paths if not path.startswith(folder)}
        names = sorted(self._lock.name(path) for path in paths if self._is_inside(path))
        content = digests.of_files(self._lock.root, names)
        return {"after_edit": lasting.text, "inputs": names, "content": content}

    def _refreshed(self, entry: Entry) -> Entry:
        if not self._lock.is_stale(entry):
            return entry
        recipe = Recipe.parse(entry["after_edit"], entry["compiler"].partition(" ")[0])
        gone = {"after_edit", "inputs", "content"}
        gone |= set() if knobs.PGO in recipe.settings else {"profile"}
        gone |= set() if recipe.settings.keys() & knobs.FOR_THIS_PROCESSOR else {"processor"}
        return {name: value for name, value in entry.items() if name not in gone} | {
            "recipe": recipe.text
        }

    def _links(self, calls: list[Call]) -> dict[tuple[str, ...], Entry]:
        links, tuned = dict(self._had["link"]), Links(self._replay.home)
        for call in (each for each in calls if each.command.links):
            output = call.command.outputs()[0]
            entry = {"output": os.path.basename(output), "compiler": call.compiler.label}
            found = tuned.find(call.resolve(output))
            if found and found["compiler"] == call.compiler.identity:
                links[key_of(entry)] = entry | {"recipe": found["recipe"]}
            elif call.resolve(output) in self._tuned_programs:
                links.pop(key_of(entry), None)
        return links
