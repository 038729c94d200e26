"""How much each program's counts weigh in the profiles of the units that they share.

Equal weights nearly always serve all. But a compiler can make worse code from a sum of profiles
than from any of its parts, so each program is timed with the sum.
"""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.kd.reports import Reports
from smartcc.measure import scoring
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.workload import Workload
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.shared import EQUAL, ONLY_OTHERS, ONLY_OWN, Weights
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.unit import Unit
from smartcc.trials import bench as benches
from smartcc.trials.meter import Meter, Turns
from smartcc.trials.trial import Binary
from smartcc.tune import incumbent as incumbents
from smartcc.tune.changes import TO_CONFIRM, try_change
from smartcc.tune.in_time import each_in_time, in_time
from smartcc.tune.job import Job
from smartcc.tune.preparation import Prepared

_UNEQUAL = (Weights(3, 1), Weights(1, 3), ONLY_OTHERS)
_ENOUGH = math.log(0.98)
_SHARE_OF_BUDGET = 2 / 3


@dataclass(frozen=True)
class _Program:
    """``alone`` is the build of its ``plan``, whose speed it should keep."""

    builder: Builder
    meter: Meter
    plan: Plan
    alone: Binary

    def kept(self, profiles: Mapping[Unit, str], deadline: Deadline) -> float | None:
        """The logarithm of its speed with these profiles, over that; None if time ran out."""
        plan = _with_profiles(self.plan, profiles)
        if plan == self.plan:
            return 0.0

        def build() -> Path:
            return self.builder.build(plan, deadline)

        change = try_change(self.meter, build, self.alone, TO_CONFIRM, deadline)
        return change.gain if change.samples or change.binary.fault else None


def choose(job: Job, prepared: Prepared) -> Prepared:
    """With the first weights at which all programs keep their speed, or else the least loss."""
    bench, profile = prepared.bench, prepared.profile
    shared = prepared.scope.shared
    if not (profile and shared.programs and profile.own.keys() & shared.profiles.keys()):
        return prepared
    budget = job.budget
    usual = budget.usual.within(budget.usual.left * _SHARE_OF_BUDGET)
    first = usual if budget.is_fixed else budget.latest
    job.progress.begin("timing each program with the profiles of all", 0)
    programs = in_time(_programs, job, prepared, first) or []

    def kept(weights: Weights) -> list[float | None]:
        deadline = first if weights == EQUAL else usual
        paths = bench.profiles.merged(profile, weights, deadline)
        return [each.kept(paths, deadline) for each in programs]

    tried, found = (EQUAL, *_UNEQUAL), dict[Weights, list[float]]()
    for weights, gains in zip(tried, each_in_time(map(kept, tried)), strict=False):
        if -math.inf in gains[1:]:
            job.progress.say("another program goes wrong with this one's counts; leaving them out")
            return _weighted(prepared, ONLY_OTHERS, budget.latest)
        if not gains or None in gains:
            break
        found[weights] = [each for each in gains if each is not None]
        if min(found[weights]) >= _ENOUGH:
            break
    if not found:
        job.progress.say("the other programs are not timed with the profiles of all")
        return prepared
    best = max(found, key=lambda weights: min(found[weights]))
    for each, gain in zip(programs, found[best], strict=True):
        if -math.inf < gain < _ENOUGH:
            share = f"about {math.exp(gain):.0%} of the speed that it has without the others"
            job.progress.say(f"{each.builder.project.path} keeps {share}")
    return _weighted(prepared, best, budget.latest)


def _weighted(prepared: Prepared, weights: Weights, deadline: Deadline) -> Prepared:
    if weights == EQUAL:
        return prepared
    assert prepared.expert
    profiles = prepared.bench.profiles.weighted(weights, deadline)
    profile = profiles.record(prepared.expert, prepared.scope.hot, deadline)
    return replace(prepared, bench=replace(prepared.bench, profiles=profiles), profile=profile)


def _programs(job: Job, prepared: Prepared, deadline: Deadline) -> list[_Program]:
    """This one first. In the background it is alone, as the others are in the user's tree."""
    bench, scope, profile = prepared.bench, prepared.scope, prepared.profile
    assert profile
    assert prepared.expert
    own = bench.profiles.merged(profile, ONLY_OWN, deadline)
    plan = replace(scope.plan(prepared.expert), profiles=own)
    try:
        alone = Binary(bench.builder.build(plan, deadline))
    except Rejected:  # the first trial will say why
        return []
    found = [_Program(bench.builder, bench.meter, plan, alone)]
    for path in () if scope.project.root else scope.shared.programs:
        try:
            found.append(_other(job, path, deadline))
        except (SmartccError, Rejected, OSError) as error:
            job.progress.say(f"{path} cannot be timed with the profiles of all: {error}")
    return found


def _other(job: Job, path: str, deadline: Deadline) -> _Program:
    """On the workload of its last ``tune``. No export has that, so none can bring a command."""
    replay = job.replay
    if not (stored := Reports(replay.home).of(path).get("replay")):
        raise SmartccError("its workload is not known; tune it again.")
    workload, project = Workload(**stored), find_project(path, replay)
    workload = replace(workload, stdin=os.path.join(workload.folder, workload.stdin))
    job.progress.say(f"running `{workload}` again, in {workload.folder}")
    incumbent = incumbents.find(project, replay, job.connection)
    builder = Builder(project, replay, job.options.jobs, job.room)
    plan = incumbent.plan or incumbent.shared.plan
    alone = builder.build(plan, deadline)
    harness = benches.calibrate(workload, project, replay, alone, job.options.timing, deadline)
    meter = Meter(harness, scoring.speed(harness), Turns(harness, builder.cores))
    return _Program(builder, meter, plan, meter.stock)


def _with_profiles(plan: Plan, new: Mapping[Unit, str]) -> Plan:
    """clang has one profile for all units, and that includes those of the other programs."""
    known = {unit.digest(): path for unit, path in new.items()}
    common = next((path for unit, path in new.items() if unit.compiler.family == CLANG), "")
    profiles = {
        unit: (unit.compiler.family == CLANG and common) or known.get(unit.digest(), path)
        for unit, path in plan.profiles.items()
    }
    return replace(plan, profiles=profiles)
