"""Sharing the processor between builds and timed runs."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import threading
from collections.abc import Collection, Iterator
from pathlib import Path


class Cores:
    """Hands out cores by rank, lowest first, and within a rank in the order of the requests.

    So a request for all cores is not starved, and one build ends before the next takes its cores.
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


def usable(proc: str = "/proc/self/cgroup", groups: str = "/sys/fs/cgroup") -> int:
    """The cores that this process may run on, or fewer where a container has a CPU quota."""
    count = len(os.sched_getaffinity(0))
    for line in _text(proc).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        for folder in (Path(path), *Path(path).parents):
            place = f"{groups}/{controllers}/{folder}"
            limit = _text(f"{place}/cpu.max") or " ".join(
                _text(f"{place}/cpu.cfs_{name}_us") for name in ("quota", "period")
            )
            if len(words := limit.split()) == 2 and words[0].isdigit():
                count = min(count, math.ceil(int(words[0]) / int(words[1])))
    return count


def fastest(allowed: Collection[int], devices: str = "/sys/devices") -> list[int]:
    """Return the allowed cores of the fastest kind, as a processor may have two kinds."""
    ranges = (each.partition("-") for each in _text(f"{devices}/cpu_core/cpus").split(",") if each)
    large = {n for first, _, last in ranges for n in range(int(first), int(last or first) + 1)}
    speeds = {
        core: (core in large, int(_text(f"{devices}/system/cpu/cpu{core}/cpu_capacity") or 0))
        for core in allowed
    }
    return [core for core in allowed if speeds[core] == max(speeds.values())]


def _text(path: str) -> str:
    with contextlib.suppress(OSError):
        return Path(path).read_text().strip()
    return ""
