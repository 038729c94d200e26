"""Sampling by a timer's signal, through share/runtime/sampler.c.

It needs no permission, but a program can notice it. So no verdict may come from such a run.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from smartcc.measure.clock import Deadline
from smartcc.rebuild import preload
from smartcc.rebuild.replay import Replay
from smartcc.toolchain.unit import Call


class SignalSample(NamedTuple):
    """A process was at this offset of a file, or had called the kernel from there."""

    pid: int
    offset: int
    is_in_kernel: bool
    path: str


class SignalSampler:
    """``loaded`` has the files whose code each sampled process had, as of the last ``take``."""

    def __init__(self, call: Call, replay: Replay, deadline: Deadline) -> None:
        """Build the sampler with the call's compiler, or raise Rejected."""
        self._library, self._log = (
            preload.library("sampler", call, replay, deadline),
            replay.new_path(),
        )
        self._log.touch()
        self.loaded: dict[int, set[str]] = defaultdict(set)

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Return what to add to an environment so that its processes are sampled."""
        loaded = f"{self._library} {environment.get('LD_PRELOAD', '')}"
        return {"LD_PRELOAD": loaded, "SMARTCC_SAMPLES": str(self._log)}

    def take(self) -> list[SignalSample]:
        """Return the samples since the last call."""
        lines = self._log.read_bytes().split(b"\n")[:-1]
        self._log.write_bytes(b"")
        samples = []
        for pid, offset, kind, path in (os.fsdecode(line).split(" ", 3) for line in lines):
            self.loaded[int(pid, 16)].add(path)
            if kind != "m":
                samples.append(SignalSample(int(pid, 16), int(offset, 16), kind == "k", path))
        return samples
