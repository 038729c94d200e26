"""Compiling a project's units in scratch, each recipe only once."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from pathlib import Path

from smartcc.measure.cores import Cores
from smartcc.measure.processes import Limits
from smartcc.rebuild.replay import Replay
from smartcc.toolchain import depfile, steps
from smartcc.toolchain.recipe import STOCK
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

_SLOWEST_COMPILE = 12  # times stock's; a slower one would burden every build
_KEPT_BYTES = 512 << 20
_Key = tuple[Unit, str, str, tuple[str, ...]]


class Objects:
    """A unit's stock compile also shows how long it takes, and the ``inputs`` that it reads."""

    def __init__(self, replay: Replay, cores: Cores) -> None:
        self._replay, self._cores = replay, cores
        self._folder = replay.new_folder()
        self._files: dict[_Key, Path] = {}  # the one used longest ago comes first
        self._bytes = 0
        self._compiling: dict[_Key, threading.Lock] = {}
        self._lock = threading.Lock()
        self.stock_seconds: dict[Unit, float] = {}
        self.inputs: dict[Unit, list[str]] = {}

    def place(self, treatment: Treatment, flags: Sequence[str], path: Path, rank: int) -> None:
        """Put the object at ``path``, or raise Rejected."""
        key = (treatment.unit, treatment.recipe.text, treatment.profile, tuple(flags))
        with self._compiling.setdefault(key, threading.Lock()):
            with self._lock:
                if key in self._files:
                    self._files[key] = self._files.pop(key)
                    return os.link(self._files[key], path)
            self._compile(treatment, flags, path, rank)
            with self._lock:
                self._files[key] = self._folder / f"{os.urandom(8).hex()}.o"
                os.link(path, self._files[key])
                self._bytes += path.stat().st_size if treatment.recipe else 0
                self._evict()

    def limits(self, units: Sequence[Unit]) -> Limits:
        """For generating these units' code; none until stock has shown how long that takes."""
        known = [self.stock_seconds.get(unit, float("inf")) for unit in units]
        return Limits(_SLOWEST_COMPILE * sum(known) + 5)

    def _compile(self, treatment: Treatment, flags: Sequence[str], path: Path, rank: int) -> None:
        unit, stem = treatment.unit, str(path.with_suffix(""))
        is_stock = not (treatment.recipe or flags)
        extra = depfile.request(f"{stem}.d") if is_stock else flags
        commands = steps.object_steps(treatment, str(path), stem, ["-w", *extra])
        with self._cores.take(rank=rank):
            started = self._replay.clock.spent
            self._replay.run(unit.call, commands, self.limits([unit]))
            if is_stock:
                self.stock_seconds[unit] = max(self._replay.clock.spent - started, 1e-3)
                self.inputs[unit] = depfile.read(f"{stem}.d") or [unit.source.value]

    def _evict(self) -> None:
        while self._bytes > _KEPT_BYTES:
            path = self._files.pop(next(key for key in self._files if key[1] != STOCK.text))
            self._bytes -= path.stat().st_size
            path.unlink()
