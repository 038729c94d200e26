"""Leaving LTO out of the link after an edit, for users who set ``lto_after_edit`` to ``wait``."""

from __future__ import annotations

import os

from smartcc.store.file_store import Memo
from smartcc.store.home import Home
from smartcc.toolchain import digests


class LastLink:
    """The last link of an output whose recipe has LTO. ``is_due`` is true if LTO was postponed."""

    def __init__(self, home: Home, output: str) -> None:
        self._memo, self._key = Memo(home), ("last link", os.path.realpath(output))
        kept: tuple[float, bytes, bool] = self._memo.get(self._key) or (0.0, b"", False)
        self._started, self._plain, self.is_due = kept

    def is_followed_by_edit(self, plain: bytes, compile_times: list[float]) -> bool:
        """Return whether the ordinary link's output has changed while some objects have not."""
        has_old_objects = any(each < self._started for each in compile_times)
        return has_old_objects and digests.of_bytes(plain) != self._plain

    def note(self, started: float, plain: bytes, is_due: bool) -> None:
        self._memo.put(self._key, (started, digests.of_bytes(plain), is_due))

    def forget(self) -> None:
        """Forget the last link, so that the next one has LTO even after an edit."""
        if self._started:
            self._memo.put(self._key, (0.0, b"", self.is_due))
