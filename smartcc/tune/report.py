"""What came of a ``tune``."""

from __future__ import annotations

import math
import os
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from smartcc.kd.reports import Reports
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.plan import Plan
from smartcc.settings.keys import LOCK_FILE
from smartcc.settings.lookup import nearest
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.trials.trial import OK, Trial
from smartcc.tune import acceptance, adoption, installed
from smartcc.tune.acceptance import Figures
from smartcc.tune.advice import Advice
from smartcc.tune.allocator import Allocator
from smartcc.tune.confirmation import Confirmation
from smartcc.tune.focus import Focus
from smartcc.tune.job import Job
from smartcc.tune.preparation import Prepared
from smartcc.tune.progress import Progress
from smartcc.tune.searching import Found
from smartcc.tune.tournament import Tournament
from smartcc.tune.verdict import ADOPTED

TOGETHER = "together"
_UNMOVED = 0.01
Basis = list[tuple[str, str, list[str], str]]  # a unit's key, folder, inputs and their digest


@dataclass(frozen=True)
class Report:
    """``stock`` and ``executable``, the best build, last as long as the scratch folder does.

    ``verdict`` is one of tune/verdict.py's. A workload ``is_unmoved`` if it prints what varies,
    and yet takes the same time with every build. The result rests on the hot units' ``basis``.
    """

    program: str
    compiler: str
    stock: Path
    executable: Path
    method: str
    progress: Progress
    verdict: str
    why_pinned: str
    installed: list[str]  # libraries that might have been tuned instead
    settled: bool
    estimate: Estimate
    plan: Plan
    workloads: list[Figures]
    is_unmoved: bool
    contributions: dict[str, Estimate]
    shares: dict[str, float]
    outputs: dict[str, float]  # each one's coverage
    coverage: float | None
    branches: float | None
    rejections: dict[str, str]  # recipe to outcome
    rejected: int
    stand_ins: int
    remote_trials: int
    was_edited: bool
    basis: Basis
    allocator: Allocator | None
    advice: Advice

    @property
    def adopted(self) -> bool:
        return self.verdict == ADOPTED

    @property
    def trials(self) -> int:
        return self.progress.trials

    @property
    def recipes(self) -> dict[str, Recipe]:
        return {unit.original.path: recipe for unit, recipe in self.plan.recipes.items()}

    def obstacles(self) -> list[str]:
        """What keeps later builds from using the result."""
        lock = nearest(LOCK_FILE, *dict.fromkeys(map(os.path.dirname, self.recipes)))
        advice = [f"{lock} comes before this result; run `smartcc lock` in its folder first."]
        edit = ["Sources were saved meanwhile; the result is for the code as it was before."]
        return advice * bool(lock) + edit * (self.was_edited and self.adopted)

    def as_json(self) -> dict[str, Any]:
        return {
            "adopted": self.adopted,
            **_figure(self.estimate),
            "workloads": [
                {"command": each.command, "holdout": each.holdout, **_figure(each.estimate)}
                | ({"cases": {name: _figure(e) for name, e in each.cases}} if each.cases else {})
                for each in self.workloads
            ],
            "trials": self.trials,
            "stand_ins": self.stand_ins,
            "rejected": self.rejected,
            "rejections": self.rejections,
            "remote_trials": self.remote_trials,
            "seconds": round(self.progress.clock.spent, 2),
            "compiler": self.compiler,
            "recipes": {source: recipe.as_json() for source, recipe in self.recipes.items()},
            "link": {n: v for each in self.plan.links.values() for n, v in each.settings.items()},
            "libraries": self.allocator.libraries if self.allocator else [],
            "memory": self.allocator
            and {"stock": self.allocator.stock_memory, "tuned": self.allocator.memory},
            "advice": [{"option": name, **_figure(each)} for name, each in self.advice.items()],
            "timing": self.method,
            "contributions": {
                name: {"gain": each.speedup, "interval": [each.low, each.high]}
                for name, each in self.contributions.items()
            },
            "hot_units": {source: round(share, 3) for source, share in self.shares.items()},
            "outputs": [
                {"path": path, "adopted": self.adopted, "coverage": round(share, 3)}
                for path, share in self.outputs.items()
            ],
            "coverage": self.coverage and round(self.coverage, 3),
            "branch_coverage": self.branches and round(self.branches, 3),
            "history": self.progress.history,
            "milestones": self.progress.milestones,
        }


def record(
    job: Job,
    tournament: Tournament,
    prepared: Prepared,
    focus: Focus,
    found: Found,
    confirmed: Confirmation,
    verdict: tuple[str, str],
    advice: Advice,
) -> Report:
    """Gather the report, and keep it for ``smartcc report``."""
    builder, harness, winner = (
        prepared.bench.builder,
        prepared.bench.meter.harness,
        confirmed.winner,
    )
    tried = [*tournament.trials.done.values(), *found.stand_ins]
    rejected = [each for each in tried if each.binary.outcome != OK]
    remote = tournament.workers.tried if tournament.workers else set()
    basis: Basis = [
        (
            u.original.digest(),
            u.original.call.folder,
            adoption.inputs_of(builder, u),
            builder.sources[u].content,
        )
        for u in focus.scope.hot
    ]
    has_it = winner and winner.plan.allocator == prepared.scope.allocator
    allocator = prepared.allocator if has_it else None
    report = Report(
        program=builder.project.path,
        compiler=focus.scope.leading_unit.compiler.label,
        stock=harness.stock,
        executable=(winner and winner.binary.path) or harness.stock,
        method=harness.method,
        progress=job.progress,
        verdict=verdict[0],
        why_pinned=verdict[1],
        installed=[] if builder.project.root else installed.copies(builder.project, job.replay),
        settled=confirmed.settled,
        estimate=confirmed.estimate,
        plan=winner.plan if winner else Plan(),
        workloads=confirmed.workloads or acceptance.unchanged(job),
        is_unmoved=not winner
        and bool(harness.check.left_out)
        and not harness.figure
        and _is_unmoved(tried),
        contributions=_contributions(confirmed, allocator, job.is_timed),
        shares={unit.original.path: share for unit, share in focus.shares.items()},
        outputs={
            link.path: prepared.profile.coverage_of(link.units) if prepared.profile else 0.0
            for link in builder.project.links
        },
        coverage=prepared.profile.coverage if prepared.profile else None,
        branches=prepared.profile.branches if prepared.profile else None,
        rejections={str(each.plan.fullest): each.binary.outcome for each in rejected},
        rejected=len(rejected),
        stand_ins=len(found.stand_ins),
        remote_trials=sum(each.plan in remote for each in tried),
        was_edited=builder.sources.were_edited,
        basis=basis,
        allocator=allocator,
        advice=advice,
    )
    is_in_users_tree = not builder.project.root
    workload = {
        "workload": str(job.workload),
        "why_pinned": report.why_pinned,
        "replay": is_in_users_tree and job.workload.as_json(),
    }
    Reports(job.replay.home).record(report.program, report.as_json() | workload)
    return report


def _contributions(
    confirmed: Confirmation, allocator: Allocator | None, is_timed: bool
) -> dict[str, Estimate]:
    """The last is the rest of the gain, under the choices that were not weighed one by one."""
    found = confirmed.contributions | ({knobs.MALLOC: allocator.estimate} if allocator else {})
    if not (confirmed.winner and is_timed):
        return found
    weighed = math.prod(each.speedup for each in found.values())
    others = [name for name in confirmed.winner.plan.fullest.as_json() if name not in found]
    rest = Estimate(*(figure / weighed for figure in astuple(confirmed.estimate)))
    is_explained = not others and rest.low <= 1 <= rest.high
    return found if is_explained else found | {"+".join(others) or TOGETHER: rest}


def _figure(estimate: Estimate) -> dict[str, object]:
    return {"speedup": estimate.speedup, "interval": [estimate.low, estimate.high]}


def _is_unmoved(tried: list[Trial]) -> bool:
    gains = [
        each.binary.gain for each in tried if each.binary.samples and each.binary.outcome == OK
    ]
    return bool(gains) and max(map(abs, gains)) < _UNMOVED
