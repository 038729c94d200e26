"""Noticing that a workload changes the files around it."""

from __future__ import annotations

import contextlib
import os
import stat
from collections import deque
from collections.abc import Collection

MAX_ENTRIES = 100_000


def snapshot(folder: str, ignored: Collection[str]) -> dict[str, tuple[int, int]]:
    """Size and time of the files under a folder, nearest first, up to MAX_ENTRIES.

    The files that this process's own output is redirected to are left out.
    """
    own = {os.fstat(descriptor)[1:3] for descriptor in (1, 2)}
    files: dict[str, tuple[int, int]] = {}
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
                    files[os.path.relpath(entry.path, folder)] = status.st_size, status.st_mtime_ns
    return files


def changes(before: dict[str, tuple[int, int]], after: dict[str, tuple[int, int]]) -> list[str]:
    return sorted({name for name, _ in before.items() ^ after.items()})
