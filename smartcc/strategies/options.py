"""What a search is asked to do."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any

from smartcc.measure import timing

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
