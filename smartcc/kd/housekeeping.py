"""Keeping the state folder small. No tuned result that a build may still use is ever dropped."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from sqlite3 import Connection

from smartcc.kd import plans, profiles, searches
from smartcc.kd.file_store import Memo
from smartcc.kd.home import Home
from smartcc.kd.journal import Journal
from smartcc.kd.reports import Reports

_EVICTED_IN_TURN = ("cache", "memo-*", "evaluation", "twins", "journal-*")
_SHARE_AFTER_EVICTION = 0.8
_SECONDS_TO_ADOPT = 3600  # a profile is stored before the decision that names it


def size(folder: str | Path) -> int:
    return sum(length for _, length, _ in _files(Path(folder)))


def keep_within(home: Home, limit: float) -> None:
    """Past the limit, what a build can make again goes, oldest first."""
    if (total := size(home.folder)) <= limit:
        return
    for pattern in _EVICTED_IN_TURN:
        for _, length, path in sorted(
            f for each in Path(home.folder).glob(pattern) for f in _files(each)
        ):
            if total <= limit * _SHARE_AFTER_EVICTION:
                return
            path.unlink(missing_ok=True)
            total -= length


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
    """The time, the bytes on disk and the path of each."""
    for place, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                status = (path := Path(place, name)).lstat()
                yield status.st_mtime, status.st_blocks * 512, path
