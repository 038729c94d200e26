"""What came of tuning a whole project."""

from __future__ import annotations

from dataclasses import astuple, dataclass, field
from typing import Any

from smartcc.rebuild.counting import Profile
from smartcc.rebuild.plan import Plan
from smartcc.tune.advice import Advice
from smartcc.whole.layout import Layout
from smartcc.whole.storing import Measured


@dataclass
class ProjectReport:
    """``adopted`` are the paths that have a result now. Without any, ``refusal`` is a sentence.

    ``sources`` are the kind and command of each run that was learned from, and ``left_out`` the
    name of each test that checks nothing, with the reason. ``kept`` have a workload's result.
    """

    layout: Layout
    sources: list[tuple[str, str]] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)
    test_seconds: float = 0.0
    profile: Profile | None = None
    plan: Plan = field(default_factory=Plan)
    adopted: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    refusal: str = ""
    compiler: str = ""  # if it is another than the project's
    measured: Measured | None = None
    advice: Advice = field(default_factory=dict)

    @property
    def outputs(self) -> list[dict[str, Any]]:
        return [
            {
                "path": path,
                "adopted": path in self.adopted,
                "coverage": round(self.profile.coverage_of(units), 3) if self.profile else 0.0,
            }
            for path, units in self.layout.parts.items()
        ]

    @property
    def summary(self) -> str:
        if not self.adopted:
            return f"nothing was adopted, as {self.refusal}"
        tuned = f"{len(self.adopted)} of {len(self.layout.parts)} outputs are tuned"
        if not self.measured:
            return f"{tuned}; the speed was not measured"
        gain = "{:.3f}x as fast, 95% interval {:.3f} to {:.3f}".format(
            *astuple(self.measured.estimate)
        )
        return f"{tuned}; what was timed is {gain}"

    def as_json(self) -> dict[str, Any]:
        estimate, ours = self.measured and self.measured.estimate, set(self.layout.units)
        recipes = {unit.path: each for unit, each in self.plan.recipes.items() if unit in ours}
        return {
            "adopted": bool(self.adopted),
            "speedup": estimate and estimate.speedup,
            "interval": estimate and [estimate.low, estimate.high],
            "timed": self.measured.cases if self.measured else [],
            "timing": self.measured and self.measured.method,
            "outputs": self.outputs,
            "learned_from": [{"kind": kind, "command": text} for kind, text in self.sources],
            "left_out": [{"test": name, "reason": reason} for name, reason in self.left_out],
            "refusal": self.refusal or None,
            "test_seconds": round(self.test_seconds, 2),
            "compiler": self.compiler or next((unit.compiler.label for unit in ours), None),
            "recipes": {source: recipe.as_json() for source, recipe in recipes.items()},
            "link": {n: v for each in self.plan.links.values() for n, v in each.settings.items()},
            "coverage": self.profile and round(self.profile.coverage, 3),
            "branch_coverage": self.profile and round(self.profile.branches, 3),
            "advice": [
                {"option": name, "speedup": each.speedup, "interval": [each.low, each.high]}
                for name, each in self.advice.items()
            ],
        }
