"""A tree of symbolic links that mirrors the user's folders, with a build in place of their files.

So a program finds its data through /proc/self/exe, and its libraries through $ORIGIN.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

_MOST_NEIGHBOURS = 20_000  # in one folder


class Shadow:
    def __init__(self, root: Path, originals: Sequence[str]) -> None:
        self.root, self._homes = root, {os.path.dirname(each) for each in originals}
        self.places = [Path(f"{root}{each}") for each in originals]
        folders = {str(folder) for each in originals for folder in Path(each).parents}
        self._made = {*originals, *folders}
        for folder in sorted(folders):
            os.makedirs(f"{root}{folder}", exist_ok=True)
            self._link_all(folder)

    def refresh(self) -> None:
        """Add links for the files that have appeared beside the user's since the last call."""
        for folder in self._homes:
            self._link_all(folder)

    def _link_all(self, folder: str) -> None:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:  # it may be unreadable
            for entry in islice(entries, _MOST_NEIGHBOURS):
                if entry.path not in self._made:
                    self._made.add(entry.path)
                    os.symlink(entry.path, f"{self.root}{entry.path}")
