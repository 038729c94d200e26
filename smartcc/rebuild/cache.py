"""Objects, links and profiles that are kept between runs of ``tune``, keyed by their inputs."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from smartcc.store.file_store import FileStore, cache_name
from smartcc.store.home import Home

Key = tuple[str, ...]


class Cache(FileStore):
    """Adds about ``room`` bytes at most. Housekeeping drops what was used longest ago."""

    def __init__(self, home: Home, room: float) -> None:
        super().__init__(home, cache_name(home))
        self._room = room

    def has(self, key: Key) -> bool:
        return os.path.exists(self._file(key))

    def get(self, key: Key) -> Any:
        with contextlib.suppress(OSError):
            os.utime(self._file(key))
        return super().get(key)

    def put(self, key: Key, value: Any) -> None:
        if self._room > 0:
            with contextlib.suppress(OSError):  # a full disk only makes the next tune slower
                super().put(key, value)
                self._room -= os.path.getsize(self._file(key))

    def _file(self, key: Key) -> str:
        return self.home.path(*self._place(key))
