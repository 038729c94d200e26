"""The names of library functions that another output was seen to define or wrap.

These functions get no direct calls. The names are not a cache that may be dropped: without them, a
library would bypass an override.

Each name is kept under its *owners*, which are real paths: the library, and the archive and the
folder of sources that define it. So it holds in another build folder, and in no other project.
"""

from __future__ import annotations

import os

from smartcc.store.file_store import FileStore
from smartcc.store.home import Home
from smartcc.toolchain import digests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_FOLDER, _OLDER_FOLDER, _MIGRATED = "overrides-2", "overrides-1", "migrated"
_EVERYONE = ""  # owns the names of format 1 whose library is not known


class Overrides:
    """The stored names. If ``frozen`` gives a lock file's names, those are used instead."""

    def __init__(self, home: Home, frozen: set[str] | None = None) -> None:
        self.home, self._frozen = home, frozen

    def names(self, owners: Iterable[str]) -> set[str]:
        if self._frozen is not None:
            return set(self._frozen)
        if not are_watched(self.home):
            return set()
        self._migrate()
        return {name for each in (_EVERYONE, *owners) for name in self._store(each).values()}

    def add(self, owner: str, names: set[str]) -> None:
        store = self._store(owner)
        for name in names.difference(store.values()):
            store.put((name,), name)

    def _store(self, owner: str) -> FileStore:
        return FileStore(self.home, f"{_FOLDER}/{digests.of_words((owner,))}")

    def _migrate(self) -> None:
        """Migrate the names of format 1.

        The mark of completion is written last, so a compile that runs meanwhile does the same work
        itself.
        """
        home, mark = self.home, self.home.path(_FOLDER, _MIGRATED)
        if os.path.isdir(home.path(_OLDER_FOLDER)) and not os.path.isdir(mark):
            from smartcc.store import migrations
            from smartcc.store.journal import Journal

            older, entries = FileStore(home, _OLDER_FOLDER), list(Journal(home).entries())
            for name in older.values():
                owners = migrations.owners_of_override(name, map(vars, entries))
                for owner in owners or [_EVERYONE]:
                    self.add(owner, {name})
            home.make(_FOLDER, _MIGRATED)


def owner_of_source(path: str) -> str:
    return os.path.dirname(os.path.realpath(path))


def are_watched(home: Home) -> bool:
    """Whether overrides are being recorded, which starts at the first link with direct calls."""
    return os.path.isdir(home.path(_FOLDER)) or os.path.isdir(home.path(_OLDER_FOLDER))


def watch(home: Home) -> None:
    home.make(_FOLDER)
