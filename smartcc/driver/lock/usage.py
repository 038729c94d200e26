"""Finds the units and links that were last built without what a project's lock holds for them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from smartcc.commands.tools import Tools
from smartcc.driver.choosing.choice import LOCK
from smartcc.driver.lock import shortfall
from smartcc.driver.lock.lookup import Lock
from smartcc.driver.records import Compiled
from smartcc.store.home import Home
from smartcc.store.journal import Entry, Journal
from smartcc.toolchain import digests, paths, reasons
from smartcc.toolchain.command import Command

_INTENDED = (reasons.LOCKED_STOCK, reasons.EXCLUDED)
_Call = tuple[Entry, Compiled]


@dataclass(frozen=True)
class Unused:
    """A source or an output by its ``name`` in the lock, the ``folder`` of its build, and why."""

    name: str
    folder: str
    cause: str


def unused(lock: Lock, home: Home, tools: Tools) -> list[Unused]:
    """Return what the builds since the lock was written did not take from it.

    Only the last build of each source and output counts, here or in a temporary copy.
    """
    written = os.path.getmtime(lock.path)
    entries = [each for each in Journal(home).entries() if each.started > written]
    calls = [(each, Compiled.of(each, home)) for each in sorted(entries, key=lambda e: e.started)]
    roots = sorted({lock.root, *_copies(lock, calls)}, key=len, reverse=True)
    last: dict[str, Unused] = {}
    root_of: dict[str, str] = {}  # for each folder in which the project's sources were compiled
    for entry, compiled in calls:
        for source in compiled.sources:
            if root := _root_of(source, roots):
                root_of[entry.folder], name = root, paths.name_in(root, source)
                held = [each["recipe"] for each in lock.listed(name)]
                is_used = entry.origin == LOCK and source in compiled.treated
                cause = (
                    _cause(compiled, root, lock) if _wants(held, compiled) and not is_used else ""
                )
                if not (cause and shortfall.is_for_a_test(entry.output, root, entry.folder)):
                    last[name] = Unused(name, entry.folder, cause)
        root = _root_of(entry.folder, roots) or root_of.get(entry.folder, "")
        if root and Command(entry.words).links:
            name = paths.name_in(root, entry.output)
            if held := lock.links_of(os.path.join(lock.root, name)):
                recipes = lock.expected_of(entry, [each.recipe for each in held], tools)
                lost = min((shortfall.lost(each, entry.link) for each in recipes), key=len)
                cause = _meaning(compiled) if lost else ""
                last[os.path.basename(name)] = Unused(os.path.basename(name), entry.folder, cause)
    return [each for each in last.values() if each.cause]


def _root_of(path: str, roots: list[str]) -> str:
    return next((root for root in roots if not paths.is_outside(paths.name_in(root, path))), "")


def _wants(held: list[str], compiled: Compiled) -> bool:
    """Return whether a source for which the lock holds these recipes should have got one.

    A call has no reason if any of its sources got a recipe, so this one may be locked as stock.
    """
    if compiled.reason:
        return any(held) and compiled.reason not in _INTENDED
    return bool(held) and all(held)


def _cause(compiled: Compiled, root: str, lock: Lock) -> str:
    if root != lock.root and root not in map(os.path.dirname, compiled.locks):
        return "that copy of the project had no usable lock file; put it into the source archive"
    return _meaning(compiled)


def _meaning(compiled: Compiled) -> str:
    if compiled.reason in ("", reasons.LINK):
        return "the build did not find the lock's recipe for it"
    return f"{reasons.MEANINGS[compiled.reason]} ({compiled.reason})"


def _copies(lock: Lock, calls: list[_Call]) -> Iterator[str]:
    """Yield the top folder of each temporary copy of the project in which a build ran.

    In a copy, most of the compiled sources have the name and content of one of the project's. That
    tells it from another project with the same file names, or one that bundles some of the files.
    """

    @cache
    def digest_here(name: str) -> str:
        return digests.of_files(lock.root, [name])

    held: dict[str, set[str]] = {}
    for each in lock.units():
        held.setdefault(os.path.basename(each["source"]), set()).add(each["source"])
    folders: dict[str, set[str]] = {}
    for entry, compiled in calls:
        for path, digest in compiled.sources.items():
            for name in held.get(os.path.basename(path), ()):
                is_own = lock.listed(lock.name(path))
                if path.endswith(f"/{name}") and not is_own and digest == digest_here(name):
                    folders.setdefault(path.removesuffix(f"/{name}"), set()).add(entry.folder)
    for root in (each for each in folders if _is_temporary(each, lock.root)):
        same = {
            path: digest == digest_here(os.path.relpath(path, root)) and path.startswith(f"{root}/")
            for entry, compiled in calls
            for path, digest in compiled.sources.items()
            if entry.folder in folders[root] or path.startswith(f"{root}/")
        }
        if 2 * sum(same.values()) > len(same):
            yield root


def _is_temporary(root: str, project: str) -> bool:
    """Return whether a folder is gone, or lies in the project or a folder for temporary files."""
    places = (project, "/tmp", "/var/tmp", tempfile.gettempdir())
    return not os.path.isdir(root) or bool(_root_of(root, [*map(os.path.realpath, places)]))
