"""Finding a program's units in the journal, through objects and libraries."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.link import archive, side_files
from smartcc.link.inputs import input_file
from smartcc.measure import tree
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild.project import Archive, Link, Project
from smartcc.rebuild.replay import Replay
from smartcc.store.journal import Entry, Journal
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import digests, options, reasons, steps
from smartcc.toolchain.command import Argument, Command
from smartcc.toolchain.unit import Call, Unit

_REBUILD = "compile and link it from scratch with CC=smartcc (or CXX=smartc++)"
_SYSTEM_PROGRAMS = ("/usr/bin/", "/bin/")
_MOST_RELINKS = 8
_SHARED_LIBRARY = re.compile(r"\.so(\.\d+)*$")


def find_project(program: str, replay: Replay) -> Project:
    return Finder(replay).project(program)


class Finder:
    """Finds projects in the journal.

    Each unit is represented by one Python object, however many links contain it and however often
    it is found.
    """

    def __init__(self, replay: Replay) -> None:
        self._replay, self._journal = replay, Journal(replay.home)
        self._settings = Settings(dict(os.environ))
        self._units: dict[str, Unit | None] = {}
        self._archives: dict[str, Archive | None] = {}
        self._commands: dict[tuple[str, ...], dict[str, Unit]] = {}
        self._files: dict[str, list[str]] = {}
        self._obstacles: Counter[str] = Counter()

    def project(self, program: str) -> Project:
        entry = self._link_entry(os.path.realpath(program))
        if entry is None:
            raise SmartccError(f"smartcc did not build {program} as it is now; {_advice(program)}.")
        if "-r" in entry.words:
            raise SmartccError(f"{program} is an object file; name the program to tune.")
        links = [self._link(entry, os.path.realpath(program))]
        for link in links:
            for path in self._shared_libraries(link.call):
                is_new = all(path != each.found_at for each in links)
                if is_new and (entry := self._journal.find(path)) and self._made_this(entry):
                    links.append(self._link(entry, path))
        needed = (each for each in links[1:] if each.parts)
        if not (project := Project([links[0], *needed], self.left_out_none)).units:
            raise SmartccError(f"no unit of {program} can be tuned: {self.advice}.")
        return project

    def entries_under(self, folder: str) -> list[Entry]:
        """Return the commands that ran or wrote under this folder, also through a symbolic link."""

        if scope := self._replay.scope:
            return list(filter(None, map(self._journal.find, sorted(scope()))))

        def is_here(entry: Entry) -> bool:
            places = entry.output, entry.folder, entry.variables.get("PWD", entry.folder)
            return any(each == folder or each.startswith(folder + os.sep) for each in places)

        return sorted(filter(is_here, self._everything), key=lambda each: each.output)

    def link_of(self, entry: Entry) -> Link | None:
        """Return the entry's link if it made the program or shared library that is there now."""
        is_link = Command(entry.words).links and "-r" not in entry.words
        if not (is_link and os.path.isdir(entry.folder)):
            return None
        if not os.path.isfile(entry.output):
            copy = self._copy_of(entry)
            return replace(self._link(entry, copy), path=copy) if copy else None
        # The file's date says nothing once ``apply`` has set it back.
        is_current = entry.made_the_file() or (not entry.code and self._made_this(entry))
        return self._link(entry, entry.output) if is_current else None

    def removed_link_of(self, entry: Entry) -> Link | None:
        """Return the entry's link if it made a program or shared library that has been removed."""
        is_link = Command(entry.words).links and "-r" not in entry.words
        is_gone = os.path.isdir(entry.folder) and not os.path.exists(entry.output)
        return self._link(entry, entry.output) if is_link and is_gone else None

    @property
    def advice(self) -> str:
        """The most common reason why units were left out, and what to do about it."""
        return max(self._obstacles, key=self._obstacles.__getitem__, default=_REBUILD)

    @property
    def left_out_none(self) -> bool:
        return not self._obstacles

    def look_again(self) -> None:
        """Forget what was found, so that files that have been built since are seen."""
        self._units, self._archives = {}, {}
        for name in ("_everything", "_by_name"):
            vars(self).pop(name, None)

    def _copy_of(self, entry: Entry) -> str:
        """Return the copy of a link's file that is left where it ran, if its folder is gone.

        An editable install of a Python extension leaves just that.
        """
        if not entry.code or os.path.isdir(os.path.dirname(entry.output)):
            return ""
        if entry.folder not in self._files:
            self._files[entry.folder] = [*tree.snapshot(entry.folder, ())]
        name = os.path.basename(entry.output)
        named = (each for each in self._files[entry.folder] if os.path.basename(each) == name)
        copies = (os.path.join(entry.folder, each) for each in named)
        return next((path for path in copies if self._is_copy(path, entry)), "")

    def _is_copy(self, path: str, entry: Entry) -> bool:
        maker = self._journal.maker_of_copy(path, self._by_name[os.path.basename(path)])
        return bool(maker and maker.output == entry.output)

    def _link(self, entry: Entry, found_at: str) -> Link:
        call = self._replay.call(entry)
        parts = {each: part for each in call.command.arguments if (part := self._part(call, each))}
        return Link(entry.output, found_at, call, parts)

    def _shared_libraries(self, link: Call) -> list[str]:
        paths = (input_file(link, argument) for argument in link.command.arguments)
        return [
            path for path in paths if path and _SHARED_LIBRARY.search(path) and os.path.isfile(path)
        ]

    def _made_this(self, entry: Entry) -> bool:
        """Whether an entry is the link that made the file at its output."""
        links = Command(entry.words).links
        return links and self._made(entry, digests.of_code(entry.output)) is not False

    def _link_entry(self, path: str) -> Entry | None:
        """The link that made this file, also if it has been stripped, copied or moved since."""
        code = digests.of_code(path)
        direct = self._journal.find(path)
        if direct and self._made_this(direct):
            return direct
        links = [each for each in self._everything if Command(each.words).links]
        links.sort(key=lambda each: _distance(each.output, path))
        copied = (each for each in links if each.known_code() == code)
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
        call, folder = self._replay.call(entry), self._replay.new_folder()
        output = folder / "relinked"
        step = side_files.redirected(
            steps.link_step(call, {}, str(output)), call.folder, str(folder)
        )
        try:
            self._replay.run(call, [step], Deadline(self._replay.clock))
        except Rejected:
            return None
        return digests.of_code(str(output)) == code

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
        if (path := input_file(link, argument)) is None or _SHARED_LIBRARY.search(path):
            return None
        if path.endswith((".a", ".rlib")) and os.path.isfile(path):
            if path not in self._archives:
                self._archives[path] = self._archive(path)
            return self._archives[path]
        entry = self._journal.find(path)
        if not os.path.isfile(path):  # make removes intermediate objects
            return self._unit(entry) if entry else None
        if entry and entry.known_code() == digests.of_code(path):
            return self._unit(entry)
        same = self._makers(Path(path))
        return self._unit(min(same, key=lambda e: _distance(e.output, path))) if same else None

    def _makers(self, file: Path) -> list[Entry]:
        """The commands that made an object with its name and code."""
        code = digests.of_code(str(file))
        return [each for each in self._by_name.get(file.name, ()) if each.known_code() == code]

    def _unit(self, entry: Entry) -> Unit | None:
        if entry.output not in self._units:
            unit = self._by_output(entry).get(entry.output)
            self._units[entry.output] = unit and self._if_tunable(unit)
        return self._units[entry.output]

    def _by_output(self, entry: Entry) -> dict[str, Unit]:
        """A command that compiles many sources is read once, not once for each of its objects."""
        key = (entry.compiler, entry.folder, str(entry.variables), *entry.words)
        if key not in self._commands:
            call = self._replay.call(entry)
            self._commands[key] = (
                {} if call.command.links else {u.output(): u for u in call.units()}
            )
        return self._commands[key]

    def _if_tunable(self, unit: Unit) -> Unit | None:
        project = self._settings.project_of(unit.path, unit.command, unit.call.folder)
        if reason := unit.command.stock_reason(unit.call.folder):
            self._obstacles[f"{reasons.MEANINGS[reason]}; rebuild it with plain -O2"] += 1
        elif self._settings.leaves_stock(project, unit.path, unit.command, unit.call.folder):
            self._obstacles[f"{project.path} leaves its files stock; change `stock` there"] += 1
        else:
            return unit
        return None

    def _archive(self, path: str) -> Archive | None:
        try:
            members = [(os.path.basename(name), content) for name, content in archive.members(path)]
        except ValueError:  # the linker may still know what to do with it
            return None
        folder, makers = self._replay.new_folder(), {}
        for number, (name, content) in enumerate(members):
            if name in self._by_name:
                (file := folder / name).write_bytes(content)
                makers[number] = self._makers(file)
                file.unlink()
        chosen = self._likeliest(makers, path).items()
        units = {number: unit for number, entry in chosen if (unit := self._unit(entry))}
        if not units:
            return None
        archive.rewrite(path, {}, copy := folder / os.path.basename(path))
        return Archive(copy, units)

    def _likeliest(self, makers: dict[int, list[Entry]], archive: str) -> dict[int, Entry]:
        """Choose the command that most likely made each member of an archive.

        An archive's folder is the one with most of its members, and with the fewest other files.
        """
        members = Counter(os.path.dirname(each.output) for same in makers.values() for each in same)
        files = Counter(os.path.dirname(each.output) for each in self._everything)

        def doubt(entry: Entry) -> tuple[int, int, int, str]:
            folder = os.path.dirname(entry.output)
            return -members[folder], _distance(folder, archive)[0], files[folder], entry.output

        return {number: min(same, key=doubt) for number, same in makers.items() if same}


def _distance(first: str, second: str) -> tuple[int, str]:
    """Return a sort key that prefers, among copies of a project, the one with the closest path."""
    return -len(os.path.commonpath([first, second])), first


def _advice(program: str) -> str:
    with open(program, "rb") as file:
        is_script = file.read(2) == b"#!"
    if is_script:
        return "name the program that this script starts with --target"
    if os.path.isfile(os.path.join(os.path.dirname(program), ".cargo-lock")):
        return "Cargo removes what it links, so use: smartcc build -- cargo build --release"
    if program.startswith(_SYSTEM_PROGRAMS):
        return "if it runs your program, name that with --target, or run `smartcc tune` alone"
    return f"{_REBUILD}, or if it only runs your program, name that with --target"
