"""Copies of files under one root, each at its own absolute path, so relative paths still hold."""

from __future__ import annotations

import contextlib
import math
import os
import re
import shutil
from collections import deque
from collections.abc import Collection
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure.tree import MAX_ENTRIES

# What the system's packages own is used where it is.
_SYSTEM = re.compile(r"/(usr/(local/)?)?(include|lib\w*|s?bin|share|etc|dev|proc|sys)(/|$)")
PATH_WORD = r"""[^\s'"<>|;&,:=()]+"""  # in a shell command or a linker option
_PATH_IN_TEXT = re.compile(r"(?<![\w./}$~-])/" + PATH_WORD)
# Hidden files are version control and secrets far more often than they are inputs.
_NO_INPUTS = re.compile(r"\.|.*\.(o|a|lo|gch|pch)$")


class Mirror:
    def __init__(self, root: Path, limit: float = math.inf) -> None:
        self.root, self._limit, self._bytes = str(root), limit, 0

    def add(self, path: str) -> None:
        """Copy a file that the work needs, if it exists. A link to a sibling stays a link."""
        copy = self.root + os.path.normpath(path)
        for step in re.finditer(r"/\.\./", path):
            self.add_folder(path[: step.start()])
        if _SYSTEM.match(os.path.normpath(path)) or os.path.lexists(copy):
            return
        if not os.path.isfile(path):
            return
        self.add_folder(os.path.dirname(path))
        if os.path.islink(path) and "/" not in (target := os.readlink(path)):
            os.symlink(target, copy)
            return self.add(os.path.join(os.path.dirname(path), target))
        if not self._has_room_for(path):
            raise SmartccError(
                f"a copy of {path} would pass the limit of {self._limit / 1e6:.0f} MB."
            )
        self._bytes += os.path.getsize(path)
        shutil.copy2(path, copy)

    def add_folder(self, path: str) -> None:
        if not _SYSTEM.match(os.path.normpath(path)):
            os.makedirs(self.root + os.path.normpath(path), exist_ok=True)

    def add_tree(self, folder: str, ignored: Collection[str]) -> None:
        """Copy what a workload may read under a folder, nearest first, as far as there is room."""
        pending, seen, entries = deque([folder]), set(ignored), 0
        while pending and entries < MAX_ENTRIES:
            if (real := os.path.realpath(folder := pending.popleft())) in seen:
                continue
            seen.add(real)
            self.add_folder(folder)
            with contextlib.suppress(OSError):  # unreadable, or removed meanwhile
                for entry in sorted(os.scandir(folder), key=lambda each: each.name):
                    entries += 1
                    if _NO_INPUTS.match(entry.name):
                        continue
                    if entry.is_dir():
                        pending.append(entry.path)
                    elif entry.is_file() and self._has_room_for(entry.path):
                        self.add(entry.path)

    def moved(self, path: str) -> str:
        """Where the copy of an absolute path is; any other path stays as it is."""
        is_copied = path.startswith("/") and path != "/" and os.path.exists(self.root + path)
        return self.root + path if is_copied else path

    def moved_within(self, text: str) -> str:
        if (whole := self.moved(text)) != text:
            return whole
        return _PATH_IN_TEXT.sub(lambda found: self.moved(found[0]), text)

    def _has_room_for(self, path: str) -> bool:
        return self._bytes + os.path.getsize(path) <= self._limit
