"""What is known of a plan that was tried."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from smartcc.measure import statistics
from smartcc.measure.statistics import Sample
from smartcc.rebuild.plan import Plan
from smartcc.toolchain.unit import Unit

OK, IDENTICAL = "ok", "identical"


@dataclass(eq=False)
class Binary:
    """What is known of one executable, however many plans build to it.

    ``samples`` were taken beside the baseline. ``standing`` is on the same scale as their gain, but
    serves only to rank binaries, as it also counts the samples taken beside earlier leaders.
    ``fault`` says what went wrong, as in "failed to build".
    """

    path: Path | None
    outcome: str = OK
    samples: list[Sample] = field(default_factory=list)
    standing: float = 0.0
    fault: str = ""

    @property
    def can_run(self) -> bool:
        return self.outcome == OK and self.path is not None

    @property
    def score(self) -> float:
        return self.standing if self.outcome == OK else -math.inf

    @property
    def gain(self) -> float:
        return statistics.gain(self.samples) if self.outcome == OK else -math.inf


@dataclass(frozen=True)
class Trial:
    """A plan and the binary that it built to, with the new ``profiles`` that went into it."""

    plan: Plan
    binary: Binary
    profiles: Mapping[Unit, str] = field(default_factory=dict)

    @property
    def plan_as_built(self) -> Plan:
        """The plan with all its profiles, both old and new."""
        return replace(self.plan, profiles={**self.profiles, **self.plan.profiles})


@dataclass(frozen=True)
class Screening:
    """The result of a trial whose binary is not at hand.

    ``code`` identifies the binary, and is empty for the stock build.
    """

    code: tuple[str, ...]
    outcome: str
    samples: list[Sample]
