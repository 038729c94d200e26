"""Keeping the state folder small. No tuned result that a build may still use is ever dropped."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection

from smartcc.store import plans, profiles, searches
from smartcc.store.file_store import Memo
from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.store.reports import Reports

_EVICTED_IN_TURN = ("cache", "memo-*", "evaluation", "twins")
_SHARE_AFTER_EVICTION = 0.8
_SECONDS_TO_ADOPT = 3600  # a profile is stored before the decision that names it


def size(folder: str | Path) -> int:
    return sum(length for _, length, _ in _files(Path(folder)))


def keep_within(home: Home, limit: float) -> None:
    """If the state folder exceeds the limit, delete what a build can make again, oldest first.

    The journal goes last, since only a clean build brings it back. It stays if the results alone
    pass the limit, as losing it would not help.
    """
    if (total := size(home.folder)) <= limit:
        return
    for pattern in _EVICTED_IN_TURN:
        total -= _evict(home, pattern, total - limit * _SHARE_AFTER_EVICTION)
    journal = sum(map(size, Path(home.folder).glob("journal-*")))
    if total - journal <= limit:
        _evict(home, "journal-*", total - limit)


def _evict(home: Home, pattern: str, wanted: float) -> int:
    """Remove the oldest files in these folders to free ``wanted`` bytes. Return the bytes freed."""
    freed = 0
    files = (file for folder in Path(home.folder).glob(pattern) for file in _files(folder))
    for _, length, path in sorted(files) if wanted > 0 else ():
        if freed >= wanted:
            break
        path.unlink(missing_ok=True)
        freed += length
    return freed


def prune(connection: Connection, home: Home) -> list[str]:
    """Drop what belongs to sources and folders that are gone, and return the programs dropped."""
    results = plans.results(connection)
    there = {
        result.program
        for plan, result in results
        if any(os.path.exists(unit.source) for unit, _ in plan.units_of(result))
    }
    gone = sorted({result.program for _, result in results} - there)
    for program in gone:
        plans.forget(connection, program)
        Reports(home).forget(program)
    for program in searches.programs(connection):
        if not os.path.isdir(os.path.dirname(program)):
            searches.forget(connection, program)
    Journal(home).forget_gone()
    used = {os.path.dirname(home.path(p)) for plan in plans.load(connection) for p in plan.profiles}
    unused = [
        folder
        for folder in Path(home.folder, profiles.FOLDER).glob("*")
        if str(folder) not in used and folder.stat().st_mtime < time.time() - _SECONDS_TO_ADOPT
    ]
    unused += (each for each in Path(home.folder).glob("memo-*") if each.name != Memo(home).name)
    for folder in unused:
        shutil.rmtree(folder, ignore_errors=True)
    connection.execute("VACUUM")
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return gone


def _files(folder: Path) -> Iterator[tuple[float, int, Path]]:
    """Yield the modification time, the bytes on disk and the path of each file in the folder."""
    for place, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                status = (path := Path(place, name)).lstat()
                yield status.st_mtime, status.st_blocks * 512, path
