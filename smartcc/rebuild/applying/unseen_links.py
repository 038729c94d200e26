"""Finds the links that took objects which smartcc compiled, but that did not go through smartcc."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from smartcc.link import archive, inputs
from smartcc.rebuild.applying.marking import LIBTOOL_FOLDER
from smartcc.store.home import Home
from smartcc.store.journal import Entry, Journal
from smartcc.toolchain import digests, elf, files, machine_code
from smartcc.toolchain.command import Command

CURE = "configure with CC=smartcc CXX=smartc++ and build from clean, or use `smartcc build`"
_OUTPUT_FOLDERS = ("", LIBTOOL_FOLDER, "bin", "lib")
_UNREADABLE = (OSError, ValueError, IndexError, struct.error)


@dataclass(frozen=True)
class UnseenLink:
    """A program or library, and one of smartcc's objects that went into it."""

    output: str
    object: str

    def explained(self) -> str:
        is_libtool = Path(self.output).parent.name == LIBTOOL_FOLDER
        how = " (libtool links with the compiler that it was configured with)" if is_libtool else ""
        return f"smartcc compiled {os.path.relpath(self.object)} but did not see its link{how}"


def under(home: Home, top: str) -> list[UnseenLink]:
    """Return the unseen links of the objects that were compiled in or below the folder ``top``.

    An output counts if it lies near an object that no recorded link took, is newer than the
    object, defines the object's functions, and is not a recorded link's output or a copy of one.
    """
    compiles: list[Entry] = []
    links: list[Entry] = []
    for entry in Journal(home).entries():
        if os.path.join(entry.folder, "").startswith(os.path.join(top, "")):
            (links if Command(entry.words).links else compiles).append(entry)
    taken, near = _last_taken(links), dict[Path, list[Entry]]()
    for entry in sorted(compiles, key=lambda each: each.output):
        names = entry.output, os.path.basename(entry.output)
        if all(taken.get(name, 0.0) < entry.started for name in names):
            for folder in _folders_near(entry, Path(top)):
                near.setdefault(folder, []).append(entry)
    found = {}
    for folder, objects in sorted(near.items()):
        for path in _linked_files(folder):
            with suppress(*_UNREADABLE):
                if held := _unseen_object(path, objects, links):
                    found[path] = UnseenLink(path, held)
    return list(found.values())


def _last_taken(links: list[Entry]) -> dict[str, float]:
    """Return when a link last took each file, by its path, and each archive member, by its name."""
    taken: dict[str, float] = {}
    for link in sorted(links, key=lambda each: each.started):
        command = Command(link.words)
        for path in filter(
            None, (inputs.file_of(command, link.folder, a) for a in command.arguments)
        ):
            taken[path] = link.started
    for path, started in sorted(taken.items(), key=lambda each: each[1]):
        if path.endswith(".a"):
            with suppress(*_UNREADABLE):
                taken |= {os.path.basename(name): started for name, _ in archive.members(path)}
    return taken


def _folders_near(entry: Entry, top: Path) -> set[Path]:
    above = (each for each in Path(entry.output).parents if each.is_relative_to(top))
    return {folder / name for folder in (Path(entry.folder), *above) for name in _OUTPUT_FOLDERS}


def _linked_files(folder: Path) -> Iterator[str]:
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            if not path.is_symlink() and os.access(path, os.X_OK):
                start = inputs.first_bytes(str(path))
                if start.startswith(b"\x7fELF") and not elf.is_object(start):
                    yield str(path)


def _unseen_object(path: str, objects: list[Entry], links: list[Entry]) -> str:
    """Return one of the objects that went into the file in a link that was not recorded, or ""."""
    linked = max((each.started for each in links if each.output == path), default=0.0)
    objects = [each for each in objects if linked < each.started < os.path.getmtime(path)]
    if not objects:
        return ""
    code = digests.of_code(path)
    if any(code == each.known_code() for each in links if each.output != path):
        return ""
    content = files.content(path)
    symbols = [*elf.symbols(content), *(each for each, _ in elf.dynamic_symbols(content))]
    names = {each.name for each in symbols if each.section}
    for entry in (each for each in objects if each.made_the_file()):
        own = set(machine_code.defined(files.content(entry.output)))
        if own == {"main"}:  # every program has that, so the source's name must be there too
            own |= {os.path.basename(each.value) for each in Command(entry.words).sources}
        if own and own <= names:
            return entry.output
    return ""
