"""What a tuning is asked to do, and what came of it."""

from __future__ import annotations

import math
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from smartcc.driver.settings import LOCK_FILE, nearest
from smartcc.measure import statistics, timing
from smartcc.measure.statistics import Estimate
from smartcc.toolchain.recipe import Recipe

TIME, SIZE = "time", "size"


@dataclass(frozen=True)
class Options:
    trials: float = math.inf
    strategy: str = "auto"
    seed: int = 0
    timing: str = timing.AUTO
    without: frozenset[str] = frozenset()
    allow: frozenset[str] = frozenset()
    objective: str = TIME
    jobs: int = 1
    reduction: str = "efa"

    def as_json(self) -> dict[str, Any]:
        sets = {"without": sorted(self.without), "allow": sorted(self.allow)}
        return asdict(self) | sets | {"trials": self.trials if self.trials < math.inf else None}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Options:
        sets = {name: frozenset(fields[name]) for name in ("without", "allow")}
        fields = fields | sets | {"trials": fields["trials"] or math.inf}
        return cls(**fields)


@dataclass
class Report:
    """``stock`` and ``executable``, the best build, last as long as the scratch folder does."""

    stock: Path
    executable: Path
    method: str
    trials: int = 0
    rejected: int = 0
    remote_trials: int = 0
    adopted: bool = False
    pinned: bool = False
    kept_earlier: bool = False
    unconfirmed: bool = False
    estimate: Estimate = statistics.NO_CHANGE
    recipes: dict[str, Recipe] = field(default_factory=dict)
    contributions: dict[str, Estimate] = field(default_factory=dict)
    shares: dict[str, float] = field(default_factory=dict)
    history: list[tuple[float, float]] = field(default_factory=list)
    rejections: dict[str, str] = field(default_factory=dict)  # recipe to outcome

    def obstacles(self) -> list[str]:
        """What keeps later builds from using the result."""
        lock = nearest(LOCK_FILE, *map(os.path.dirname, self.recipes))
        advice = f"{lock} comes before this result; run `smartcc lock` in its folder first."
        return [advice] if lock else []

    def as_json(self, seconds: float) -> dict[str, Any]:
        return {
            "adopted": self.adopted,
            "speedup": self.estimate.speedup,
            "interval": [self.estimate.low, self.estimate.high],
            "trials": self.trials,
            "rejected": self.rejected,
            "rejections": self.rejections,
            "remote_trials": self.remote_trials,
            "seconds": round(seconds, 2),
            "recipes": {source: recipe.as_json() for source, recipe in self.recipes.items()},
            "timing": self.method,
            "contributions": {
                name: {"gain": each.speedup, "interval": [each.low, each.high]}
                for name, each in self.contributions.items()
            },
            "hot_units": {source: round(share, 3) for source, share in self.shares.items()},
            "history": self.history,
        }
