"""Finds the owners of a shared library's functions, as store/overrides.py defines them."""

from __future__ import annotations

import os

from smartcc.link import archive, inputs
from smartcc.store.file_store import Memo, stamp
from smartcc.store.home import Home
from smartcc.store.journal import Entry, Journal
from smartcc.store.overrides import owner_of_source
from smartcc.toolchain import files, machine_code, paths
from smartcc.toolchain.command import Command


def of_link(home: Home, link: Command, folder: str) -> set[str]:
    """Return every owner under which an overridden function of this library may be recorded."""
    journal, named = Journal(home), _inputs(link, folder)
    found = {paths.identity(link.outputs()[0], folder), *_source_folders(link, folder)}
    found.update(path for path in named if path.endswith(".a"))
    for entry in filter(None, (journal.find(path) for path in named if path.endswith(".o"))):
        found |= _source_folders(Command(entry.words), entry.folder)
    return found


def of_names(home: Home, library: str, names: set[str]) -> dict[str, set[str]]:
    """Return, for each owner, which of the library's ``names`` to record under it."""
    return Memo(home).recall(
        ("override owners", library),
        lambda: _definers(Journal(home), library, names),
        (stamp(library), names),
    )


def _definers(journal: Journal, library: str, names: set[str]) -> dict[str, set[str]]:
    found = {os.path.realpath(library): names}
    if not (link := journal.find(library)):
        return found

    def add(owners: set[str], content: bytes) -> None:
        """An unreadable object, such as one that make has removed, may define any name."""
        defined = machine_code.defined(content)
        if theirs := names & defined if defined else names:
            found.update({owner: found.get(owner, set()) | theirs for owner in owners})

    command = Command(link.words)
    add(_source_folders(command, link.folder), b"")
    named = _inputs(command, link.folder)
    for entry in filter(None, (journal.find(path) for path in named if path.endswith(".o"))):
        add(_source_folders(Command(entry.words), entry.folder), _content(entry))
    for path in (each for each in named if each.endswith(".a")):
        for name, member in _members(path):
            if not names.isdisjoint(machine_code.defined(member)):
                add({path, *_folders_of_member(journal, name, member)}, member)
    return found


def _folders_of_member(journal: Journal, name: str, member: bytes) -> set[str]:
    """Return the source folders of an archive's member.

    Only the end of its name is compared, because libtool may add a prefix.
    """
    alike = (each for each in journal.entries() if name.endswith(os.path.basename(each.output)))
    same = (each for each in alike if _content(each) in (member, b""))
    return {place for each in same for place in _source_folders(Command(each.words), each.folder)}


def _inputs(link: Command, folder: str) -> list[str]:
    return list(filter(None, (inputs.file_of(link, folder, each) for each in link.arguments)))


def _source_folders(command: Command, folder: str) -> set[str]:
    return {owner_of_source(os.path.join(folder, each.value)) for each in command.sources}


def _content(entry: Entry) -> bytes:
    return files.content(entry.output) if os.path.isfile(entry.output) else b""


def _members(path: str) -> list[tuple[str, bytes]]:
    try:
        return archive.members(path)
    except ValueError:
        return []
