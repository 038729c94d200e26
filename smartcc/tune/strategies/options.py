"""What a search is asked to do."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any

from smartcc.measure.harness import AUTO
from smartcc.measure.scoring import TIME
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe


@dataclass(frozen=True)
class Options:
    trials: float = math.inf
    strategy: str = "auto"
    seed: int = 0
    timing: str = AUTO
    without: frozenset[str] = frozenset()
    allow: frozenset[str] = frozenset()
    objective: str = TIME
    jobs: int = 1
    reduction: str = "efa"
    compilers: tuple[str, ...] = ()  # the paths of C drivers

    @property
    def allowed(self) -> dict[str, str]:
        """The settings for units that need ``--allow``, and that the user has allowed."""
        return {
            knob: name if name in knobs.ISA_LEVELS else "on"
            for name, knob in knobs.ON_REQUEST.items()
            if name in self.allow and knob != knobs.MALLOC
        }

    @property
    def may_choose_allocator(self) -> bool:
        return knobs.MALLOC in self.allow and self.objective == TIME

    @property
    def allocators(self) -> tuple[str, ...]:
        """The allocators that a search may time, in the order in which it tries them."""
        return knobs.allocators_for(self.allow) if self.objective == TIME else ()

    @property
    def forbidden(self) -> set[str]:
        """The choices that no recipe of this search may make."""
        names = {*knobs.ON_REQUEST.values()} - {*self.allowed} | self.without
        names |= set() if knobs.FAST_MATH in self.allowed else {knobs.UNSAFE_MATH}
        return names if self.objective == TIME else names | {knobs.PGO}

    @property
    def levels(self) -> tuple[str, ...]:
        return knobs.SPEED_LEVELS if self.objective == TIME else knobs.SIZE_LEVELS

    def permits(self, recipe: Recipe) -> bool:
        chosen, valid = recipe.settings, {name: (value,) for name, value in self.allowed.items()}
        limits = {**dict.fromkeys(self.forbidden, ()), **valid, knobs.LEVEL: self.levels}
        return all(chosen[name] in values for name, values in limits.items() if name in chosen)

    def as_json(self) -> dict[str, Any]:
        sets = {"without": sorted(self.without), "allow": sorted(self.allow)}
        return asdict(self) | sets | {"trials": self.trials if self.trials < math.inf else None}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Options:
        sets = {name: frozenset(fields[name]) for name in ("without", "allow")}
        fields = fields | sets | {"trials": fields["trials"] or math.inf}
        fields["compilers"] = tuple(fields.get("compilers", ()))
        return cls(**fields)
