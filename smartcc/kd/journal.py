"""The last command that made each file, which is all that the tuner needs to rebuild it."""

from __future__ import annotations

import os

from smartcc.kd.file_store import FileStore
from smartcc.kd.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


class Entry:
    """``code`` is the output's digest, or empty where smartcc did not see the command end."""

    def __init__(
        self,
        output: str,
        compiler: str,
        words: list[str],
        folder: str,
        variables: dict[str, str],
        code: str,
    ) -> None:
        self.output, self.compiler, self.words = output, compiler, words
        self.folder, self.variables, self.code = folder, variables, code


class Journal:
    def __init__(self, home: Home) -> None:
        self._store = FileStore(home, "journal-1")

    def record(self, entry: Entry) -> None:
        self._store.put((entry.output,), vars(entry))

    def find(self, path: str) -> Entry | None:
        fields = self._store.get((os.path.realpath(path),))
        return Entry(**fields) if fields else None

    def entries(self) -> Iterator[Entry]:
        return (Entry(**fields) for fields in self._store.values())

    def forget_gone(self) -> None:
        for entry in list(self.entries()):
            if not os.path.isdir(entry.folder):
                self._store.remove((entry.output,))
