"""Sharing the processor between builds and timed runs."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterator


class Cores:
    """Hands out cores by rank, lowest first, and within a rank in the order of asking.

    So a wish for all cores is not starved, and one build ends before the next takes its cores.
    """

    def __init__(self, count: int) -> None:
        self.count = self._free = count
        self._changed = threading.Condition()
        self._waiting: set[tuple[int, int]] = set()
        self._numbers = itertools.count()

    @contextlib.contextmanager
    def take(self, wanted: int = 1, rank: int = 0) -> Iterator[None]:
        with self._changed:
            self._waiting.add(ticket := (rank, next(self._numbers)))
            try:
                self._changed.wait_for(
                    lambda: min(self._waiting) == ticket and self._free >= wanted
                )
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()
            self._free -= wanted
        try:
            yield
        finally:
            with self._changed:
                self._free += wanted
                self._changed.notify_all()
