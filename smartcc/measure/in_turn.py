"""Timing builds as a person starts them: one at a time, and sometimes after a pause.

This is needed for a choice that concerns memory. Two runs on one core push each other's heap out of
the cache, and a run that follows another at once finds the pages that the other has just freed.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.harness import SOLO, Harness
from smartcc.measure.running import Execution

PAUSE = 4.0  # seconds, after which a virtual machine has handed its free pages back to the host
_STEP = 0.1


@dataclass(frozen=True)
class InTurn(Harness):
    """A harness whose runs never share a core, and each wait for ``pause`` seconds first."""

    by_cpu: bool
    pause: float

    @classmethod
    def of(cls, harness: Harness, pause: float = 0.0) -> InTurn:
        same = {each.name: getattr(harness, each.name) for each in fields(Harness)}
        same |= {"method": SOLO, "seconds": harness.seconds + pause}
        return cls(**same, by_cpu=harness.times_the_cpu, pause=pause)

    @property
    def times_the_cpu(self) -> bool:
        return self.by_cpu

    def run(self, programs: Sequence[Path], deadline: Deadline) -> list[Execution]:
        for _ in range(round(self.pause / _STEP)):
            if deadline.left <= 0:
                raise OutOfTime
            time.sleep(_STEP)
        return super().run(programs, deadline)
