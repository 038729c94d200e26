"""What came of a ``tune``."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from smartcc.measure import statistics
from smartcc.measure.statistics import Estimate
from smartcc.settings.keys import LOCK_FILE
from smartcc.settings.lookup import nearest
from smartcc.toolchain.recipe import Recipe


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
