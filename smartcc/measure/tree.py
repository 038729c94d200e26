"""Noticing that a workload changes the files around it."""

from __future__ import annotations

import contextlib
import os
import stat
from collections import deque
from collections.abc import Collection
from typing import NamedTuple

MAX_ENTRIES = 100_000


class FileState(NamedTuple):
    """A file's size and times.

    ``touched`` is the time of the last change of any kind, such as a rename.
    """

    size: int
    modified: int
    touched: int


def snapshot(folder: str, ignored: Collection[str]) -> dict[str, FileState]:
    """The files under a folder by their relative paths, nearest first, up to MAX_ENTRIES.

    The files that this process's own output is redirected to are left out.
    """
    own = {os.fstat(descriptor)[1:3] for descriptor in (1, 2)}
    files: dict[str, FileState] = {}
    pending, seen = deque([folder]), 0
    while pending and seen < MAX_ENTRIES:
        with contextlib.suppress(OSError):  # unreadable, or removed meanwhile
            for entry in sorted(os.scandir(pending.popleft()), key=lambda each: each.name):
                seen += 1
                status = entry.stat(follow_symlinks=False)
                if entry.path in ignored or status[1:3] in own:
                    continue
                if stat.S_ISDIR(status.st_mode):
                    pending.append(entry.path)
                elif stat.S_ISREG(status.st_mode):
                    state = FileState(status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                    files[os.path.relpath(entry.path, folder)] = state
    return files


def changes(before: dict[str, FileState], after: dict[str, FileState]) -> list[str]:
    """The files that were made, written or removed."""
    return [
        name
        for name in touched(before, after)
        if name not in before or name not in after or before[name][:2] != after[name][:2]
    ]


def touched(before: dict[str, FileState], after: dict[str, FileState]) -> list[str]:
    """The changed files, and those that were moved away and back."""
    return sorted({name for name, _ in before.items() ^ after.items()})
