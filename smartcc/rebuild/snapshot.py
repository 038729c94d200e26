"""A project and its workloads in a folder of their own, to be tuned later or on another machine."""

from __future__ import annotations

import glob
import json
import math
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from smartcc.link.inputs import input_file
from smartcc.measure.clock import Deadline
from smartcc.measure.workload import Workload
from smartcc.rebuild.mirror import PATH_WORD, Mirror
from smartcc.rebuild.project import Archive, Link, Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.sources import inputs_of
from smartcc.store.journal import Entry
from smartcc.toolchain import options
from smartcc.toolchain.command import Command
from smartcc.toolchain.unit import Call, Unit

_MANIFEST, _ROOT = "snapshot-2.json", "root"
_WORD = re.compile(PATH_WORD)


@dataclass(frozen=True)
class Snapshot:
    """A loaded snapshot. Each of its units has the user's unit as its ``original``."""

    project: Project
    workloads: list[Workload]


def take(
    project: Project,
    workloads: Sequence[Workload],
    replay: Replay,
    folder: Path,
    limit: float = math.inf,
) -> None:
    mirror = Mirror(folder / _ROOT, limit)
    for unit in project.units:
        _add_unit(mirror, unit, replay)
    for link in project.links:
        _add_link(mirror, link)
    for workload in workloads:
        _add_workload(mirror, workload, replay)
    calls = {call: number for number, call in enumerate(project.calls)}
    numbers = {unit: number for number, unit in enumerate(project.units)}

    def archive_row(part: Archive) -> dict[str, Any]:
        (place := folder / os.urandom(6).hex()).mkdir()
        name = Path(shutil.copy(part.path, place)).relative_to(folder)
        return {"file": str(name), "units": [(at, numbers[u]) for at, u in part.units.items()]}

    def link_row(link: Link) -> dict[str, Any]:
        parts = [
            (
                link.call.command.arguments.index(argument),
                numbers[part] if isinstance(part, Unit) else archive_row(part),
            )
            for argument, part in link.parts.items()
        ]
        return {"paths": (link.path, link.found_at), "call": calls[link.call], "parts": parts}

    manifest = {
        "calls": [(c.compiler.path, c.command.words, c.folder, c.variables) for c in calls],
        "units": [
            (calls[unit.call], unit.command.arguments.index(unit.source)) for unit in numbers
        ],
        "links": [link_row(link) for link in project.links],
        "whole": project.whole,
        "workloads": [each.as_json() for each in workloads],
    }
    (folder / _MANIFEST).write_text(json.dumps(manifest))


def exists(folder: Path) -> bool:
    """Whether the folder has a snapshot in this format. If not, the next link takes a new one."""
    return (folder / _MANIFEST).exists()


def load(folder: Path, replay: Replay, elsewhere: bool = False) -> Snapshot:
    """Load a snapshot.

    With ``elsewhere``, which means on another machine, each compiler is looked up by its name on
    PATH.
    """
    manifest, mirror = json.loads((folder / _MANIFEST).read_text()), Mirror(folder / _ROOT)
    calls: list[tuple[Call, Call]] = []
    for compiler, words, place, variables in manifest["calls"]:
        moved = {name: mirror.moved_within(value) for name, value in variables.items()}
        if elsewhere:
            compiler, moved["PATH"] = os.path.basename(compiler), os.environ["PATH"]
        elif "/" in compiler:
            compiler = os.path.join(place, compiler)
        command = Command(words)
        words = mirror.moved_words(command)
        call = replay.call(Entry("the program", compiler, words, mirror.moved(place), moved, ""))
        calls.append((call, Call(call.compiler, command, place, variables)))
    units = []
    for number, at in manifest["units"]:
        call, original = calls[number]
        units.append(Unit(call, call.command.arguments[at + 1]))
        units[-1].original = Unit(original, original.command.arguments[at])

    def part(row: int | dict[str, Any]) -> Unit | Archive:
        if isinstance(row, int):
            return units[row]
        return Archive(folder / row["file"], {at: units[number] for at, number in row["units"]})

    links = []
    for row in manifest["links"]:
        (path, found_at), call = row["paths"], calls[row["call"]][0]
        parts = {call.command.arguments[at + 1]: part(each) for at, each in row["parts"]}
        links.append(Link(path, mirror.moved(found_at), call, parts))
    workloads = [_moved_workload(mirror, Workload(**row)) for row in manifest["workloads"]]
    return Snapshot(Project(links, manifest["whole"], mirror.root), workloads)


def _add_unit(mirror: Mirror, unit: Unit, replay: Replay) -> None:
    for path in (unit.source.value, *inputs_of(unit, replay, Deadline(replay.clock))):
        mirror.add(os.path.join(unit.call.folder, path))
    _add_named_files(mirror, unit.call)


def _add_link(mirror: Mirror, link: Link) -> None:
    files = [input_file(link.call, a) for a in link.call.command.arguments if a not in link.parts]
    for path in filter(None, (link.found_at, *files)):
        mirror.add(path)
        # The loader and the linker each know a library by another of its names.
        stem, is_shared, _ = os.path.basename(path).partition(".so")
        pattern = glob.escape(os.path.join(os.path.dirname(path), stem)) + ".so*"
        for name in glob.glob(pattern) if is_shared else ():
            mirror.add(name)
    _add_named_files(mirror, link.call)


def _add_named_files(mirror: Mirror, call: Call) -> None:
    """Copy the files that a command's options name, such as linker scripts and symbol lists."""
    mirror.add_folder(call.folder)
    for argument in call.command.having(options.LINKER, options.OTHER):
        for word in _WORD.findall(argument.value or argument.name):
            mirror.add(os.path.join(call.folder, word))


def _add_workload(mirror: Mirror, workload: Workload, replay: Replay) -> None:
    texts = [*workload.argv[1:], *workload.shell_texts()]
    named = [workload.stdin, *texts, *(word for text in texts for word in _WORD.findall(text))]
    ours = {os.path.realpath(each) for each in (replay.home.folder, replay.scratch, mirror.root)}
    paths = [os.path.join(workload.folder, word) for word in named if word.strip("./")]
    for path in paths:
        # A program from outside the folder may need what is installed around it.
        if path.startswith(workload.folder + "/") or not os.access(path, os.X_OK):
            mirror.add(path)
    for path in (*filter(os.path.isdir, paths), workload.folder):
        mirror.add_tree(path, ours)


def _moved_workload(mirror: Mirror, workload: Workload) -> Workload:
    program, *arguments = workload.argv
    if workload.indirect and "/" in program:  # where it was not copied, it runs in place
        program = os.path.normpath(os.path.join(workload.folder, program))
    return replace(
        workload.with_shell_texts(mirror.moved_within),
        argv=(mirror.moved(program), *map(mirror.moved_within, arguments)),
        folder=mirror.moved(workload.folder),
        stdin=mirror.moved(workload.stdin),
    )
