"""Finding a program's units in the journal, through objects and static libraries."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from functools import cached_property
from pathlib import Path

from smartcc.driver.settings import Settings
from smartcc.errors import SmartccError
from smartcc.kd.journal import Entry, Journal
from smartcc.measure.timing import Rejected
from smartcc.toolchain import digests, options, reasons
from smartcc.toolchain.command import Argument, Command
from smartcc.toolchain.unit import Call, Unit
from smartcc.tuning.project import Archive, Project
from smartcc.tuning.replay import Replay

_REBUILD = "compile and link it from scratch with CC=smartcc (or CXX=smartc++)"
_MOST_RELINKS = 8


def find_project(program: str, replay: Replay) -> Project:
    return _Finder(replay).project(program)


class _Finder:
    def __init__(self, replay: Replay) -> None:
        self._replay, self._journal = replay, Journal(replay.home)
        self._settings = Settings(dict(os.environ))
        self._units: dict[str, Unit | None] = {}
        self._archives: dict[str, Archive | None] = {}
        self._obstacles: Counter[str] = Counter()

    def project(self, program: str) -> Project:
        entry = self._link_entry(os.path.realpath(program))
        if entry is None:
            raise SmartccError(f"smartcc did not build {program} as it is now; {_REBUILD}.")
        link = self._replay.call(entry)
        if any(word in ("-shared", "--shared", "-dynamiclib", "-r") for word in entry.words):
            raise SmartccError(f"{program} is a library; name the executable to tune.")
        parts: dict[Argument, Unit | Archive] = {}
        for argument in link.command.arguments:
            if part := self._part(link, argument):
                parts[argument] = part
        if not parts:
            advice = max(self._obstacles, key=self._obstacles.__getitem__, default=_REBUILD)
            raise SmartccError(f"no unit of {program} can be tuned: {advice}.")
        return Project(entry.output, link, parts)

    def _link_entry(self, path: str) -> Entry | None:
        """The link that made this file, also if it has been stripped, copied or moved since."""
        code = digests.of_code(path)
        direct = self._journal.find(path)
        if direct and Command(direct.words).links and self._made(direct, code) is not False:
            return direct
        links = [each for each in self._everything if Command(each.words).links]
        links.sort(key=lambda each: _distance(each.output, path))
        copied = (each for each in links if _code_of(each) == code)
        gone = [each for each in links if not each.code and not os.path.exists(each.output)]
        moved = (each for each in gone[:_MOST_RELINKS] if self._made(each, code))
        return next((each for each in copied if each.output != path), None) or next(moved, None)

    def _made(self, entry: Entry, code: str) -> bool | None:
        """Whether a link makes this code; None if that cannot be told any more.

        smartcc becomes the linker and never sees its output, so the link is run again.
        """
        if entry.code:
            return entry.code == code
        if not os.path.isdir(entry.folder) or Command(entry.words).sources:
            return None
        link, output = self._replay.call(entry), self._replay.new_folder() / "relinked"
        try:
            self._replay.run(link, [Project(entry.output, link, {}).link_step({}, output)])
        except Rejected:
            return None
        # Writing out $ORIGIN moves addresses, so such a link cannot be compared.
        return None if "ORIGIN" in "".join(entry.words) else digests.of_code(str(output)) == code

    @cached_property
    def _everything(self) -> list[Entry]:
        return list(self._journal.entries())

    @cached_property
    def _by_name(self) -> dict[str, list[Entry]]:
        index = defaultdict(list)
        for entry in self._everything:
            index[os.path.basename(entry.output)].append(entry)
        return index

    def _part(self, link: Call, argument: Argument) -> Unit | Archive | None:
        if argument.role == options.SOURCE:
            return self._if_tunable(Unit(link, argument))
        if argument.name == "-l":
            path = _static_library(link, argument.value)
        else:
            path = link.resolve(argument.value) if argument.role == options.INPUT else None
        if path is None:
            return None
        if path.endswith(".a") and os.path.isfile(path):
            if path not in self._archives:
                self._archives[path] = self._archive(link, path)
            return self._archives[path]
        entry = self._journal.find(path)
        if not os.path.isfile(path):  # make removes intermediate objects
            return self._unit(entry) if entry else None
        if entry and _code_of(entry) == digests.of_code(path):
            return self._unit(entry)
        return self._unit_by_content(Path(path), path)

    def _unit_by_content(self, file: Path, near: str) -> Unit | None:
        code = digests.of_code(str(file))
        same = [each for each in self._by_name.get(file.name, ()) if _code_of(each) == code]
        return (
            self._unit(min(same, key=lambda each: _distance(each.output, near))) if same else None
        )

    def _unit(self, entry: Entry) -> Unit | None:
        if entry.output not in self._units:
            call = self._replay.call(entry)
            units = [] if call.command.links else call.units()
            mine = [
                u for u in units if call.resolve(call.command.object_of(u.source)) == entry.output
            ]
            self._units[entry.output] = self._if_tunable(mine[-1]) if mine else None
        return self._units[entry.output]

    def _if_tunable(self, unit: Unit) -> Unit | None:
        project = self._settings.project(os.path.dirname(unit.path), unit.call.folder)
        if reason := unit.command.stock_reason():
            self._obstacles[f"{reasons.MEANINGS[reason]}; rebuild it with plain -O2"] += 1
        elif self._settings.leaves_stock(project, unit.path):
            self._obstacles[f"{project.path} leaves its files stock; change `stock` there"] += 1
        else:
            return unit
        return None

    def _archive(self, link: Call, path: str) -> Archive | None:
        folder = self._replay.new_folder()
        workshop = self._replay.tools(str(folder), link.variables).workshop
        names = os.fsdecode(workshop.run(["ar", "t", path]).stdout).splitlines()
        with open(path, "rb") as file:
            thin = file.read(8) == b"!<thin>\n"
        if not any(os.path.basename(name) in self._by_name for name in names):
            return None
        if not thin and (
            any("/" in name for name in names) or workshop.run(["ar", "x", path]).status
        ):
            return None
        counts, seen, files = Counter(names), Counter[str](), []
        for name in names:
            seen[name] += 1
            member = folder / name  # a thin archive lists whole paths
            if counts[name] > 1 and not thin:
                workshop.run(["ar", "xN", str(seen[name]), path, name])
                member = member.rename(self._replay.new_folder() / name)
            files.append(member)
        members = [(file, self._unit_by_content(file, path)) for file in files]
        return Archive(members) if any(unit for _, unit in members) else None


def _code_of(entry: Entry) -> str:
    return entry.code or (digests.of_code(entry.output) if os.path.isfile(entry.output) else "")


def _distance(first: str, second: str) -> tuple[int, str]:
    """Of two copies of a project, the one that shares more of its path is meant."""
    return -len(os.path.commonpath([first, second])), first


def _static_library(link: Call, name: str) -> str | None:
    """The archive in a ``-L`` folder that ``-lname`` means, unless it means a shared library."""
    static = "-static" in link.command.words
    for folder in link.command.arguments:
        if folder.name == "-L":
            stem = os.path.join(link.resolve(folder.value), f"lib{name}")
            exact = os.path.join(link.resolve(folder.value), name.removeprefix(":"))
            if name.startswith(":") and os.path.exists(exact):
                return exact
            if not static and os.path.exists(f"{stem}.so"):
                return None
            if os.path.exists(f"{stem}.a"):
                return f"{stem}.a"
    return None
