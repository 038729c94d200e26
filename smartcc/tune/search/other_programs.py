"""Checking the other tuned programs whose shared units get this program's counts too."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from smartcc.errors import SmartccError
from smartcc.measure import scoring
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.workload import Workload
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.counting import Profile
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.trials import bench as benches
from smartcc.rebuild.trials.meter import Meter, Turns
from smartcc.store.reports import Reports
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.unit import Unit
from smartcc.tune import incumbent as incumbents
from smartcc.tune.in_time import in_time
from smartcc.tune.job import Job
from smartcc.tune.search.changes import TO_CONFIRM, Change, try_change

_NOTABLE_LOSS = math.log(0.98)
_SHARE_OF_BUDGET = 1 / 2


def go_wrong(job: Job, scope: Scope, profile: Profile) -> bool:
    """Whether another program fails with the merged profile, or becomes slower than stock.

    A smaller loss is only reported. A snapshot in the background cannot reach the other programs,
    so it checks none.
    """
    shared, budget, say = scope.shared, job.budget, job.progress.say
    if scope.project.root or profile.own.keys().isdisjoint(shared.profiles):
        return False
    deadline = budget.latest.within(budget.latest.left * _SHARE_OF_BUDGET)
    job.progress.begin("checking the programs that share its units", 0)
    for path in shared.programs:
        try:
            change = in_time(_with_merged_profile, job, path, profile, deadline)
        except (SmartccError, Rejected, OSError) as error:
            say(f"{path} cannot be checked with the profiles of all: {error}")
            continue
        if change and change.binary.fault:
            say("another program goes wrong with this one's counts; leaving them out")
            return True
        if not (change and change.samples):
            say(f"the budget has no room to check {path} with the profiles of all")
        elif change.gain < _NOTABLE_LOSS:
            if Reports(job.replay.home).of(path)["speedup"] * math.exp(change.gain) < 1:
                say(f"{path} is slower than stock with this one's counts; leaving them out")
                return True
            say(f"{path} keeps about {math.exp(change.gain):.0%} of the speed that it has alone")
    return False


def _with_merged_profile(job: Job, path: str, profile: Profile, deadline: Deadline) -> Change:
    """Time another program with the merged profile, on the workload of its last ``tune``.

    Exports do not hold that workload, so an import cannot bring in a command to run.
    """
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
    build = partial(builder.build, _with_profiles(plan, profile.paths), deadline)
    return try_change(meter, build, meter.stock, TO_CONFIRM, deadline)


def _with_profiles(plan: Plan, new: Mapping[Unit, str]) -> Plan:
    """Return the plan with the new profiles in place of its old ones.

    clang has one profile for all units, including those of the other programs.
    """
    known = {unit.digest(): path for unit, path in new.items()}
    common = next((path for unit, path in new.items() if unit.compiler.family == CLANG), "")
    profiles = {
        unit: (unit.compiler.family == CLANG and common) or known.get(unit.digest(), path)
        for unit, path in plan.profiles.items()
    }
    return replace(plan, profiles=profiles)
