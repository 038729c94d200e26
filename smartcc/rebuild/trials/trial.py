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

    ``samples`` are beside the baseline. ``standing`` is on the scale of their gain, but serves only
    to rank binaries: it counts their duels with the leaders of their day too. ``fault`` says what
    went wrong, as the predicate of a sentence.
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
    """``profiles`` are the new ones that the plan was built with."""

    plan: Plan
    binary: Binary
    profiles: Mapping[Unit, str] = field(default_factory=dict)

    @property
    def plan_as_built(self) -> Plan:
        """With all its profiles, old and new."""
        return replace(self.plan, profiles={**self.profiles, **self.plan.profiles})


@dataclass(frozen=True)
class Screening:
    """A trial without its binary. ``code`` tells that from others, and is empty for stock's."""

    code: tuple[str, ...]
    outcome: str
    samples: list[Sample]
