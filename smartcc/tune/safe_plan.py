"""The plan that needs no search: -O3, the profile, LTO and the link choices that suit."""

from __future__ import annotations

import os
from dataclasses import dataclass

from smartcc.measure.checking import Rejected
from smartcc.rebuild.scope import Scope
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune import judging, storing
from smartcc.tune.blending import RECORDING
from smartcc.tune.candidates import Assembler, Candidate, ever_plainer
from smartcc.tune.finding import Found
from smartcc.tune.inventory import HOW_TO_RECORD, HOW_TO_TEACH
from smartcc.tune.job import Job
from smartcc.tune.judging import Judge, Timing
from smartcc.tune.profiling import Profiled
from smartcc.tune.runs.tests import FAILS


@dataclass(frozen=True)
class Accepted:
    """A candidate that every run has passed. ``recipe`` is the one that its plan came from."""

    candidate: Candidate
    timings: list[Timing]
    recipe: Recipe


@dataclass(frozen=True)
class Refusal:
    """Why nothing is adopted. The ``cause`` is a clause."""

    cause: str
    is_slower: bool = False


def first_accepted(
    job: Job, found: Found, profiled: Profiled, assembler: Assembler, judge: Judge
) -> Accepted | Refusal:
    """Return the fullest safe plan that passes, or else the reason why there is none."""
    scope, taken = profiled.scope, profiled.profile
    if scope.left_stock and len(scope.left_stock) == len(found.units):
        return Refusal(f"no unit can safely get a recipe: {_why_left_stock(scope)}")
    if not any(run.gives_verdicts or run.kind == RECORDING for run in found.runs):
        return Refusal(without_tests(found))
    percent = int(100 * taken.coverage) if taken else 0  # never rounded up to what is enough
    too_little = Refusal(
        f"it learned too little: the runs reached {percent}% of the "
        f"functions, and none could be timed; {_advice(found)}"
    )
    if not (taken and profiled.expert and scope.hot):
        return too_little
    needs_a_figure = not judging.is_enough_untimed(found.runs, taken)
    if needs_a_figure and not any(run.is_worth_timing for run in found.runs):
        return too_little
    expert = profiled.expert.without(*job.options.allowed.keys() - {knobs.DIRECT_CALLS})
    if not storing.outputs_with_results(found, scope, scope.plan(expert)):
        return Refusal(_all_is_kept(profiled))
    refusal = "without a profile and LTO, only a workload can show a gain"
    for recipe in (each for each in ever_plainer(expert) if each.only(knobs.PGO, knobs.LTO)):
        try:
            candidate = assembler.build(scope.plan(recipe), job.budget.latest)
            timings = judge.judge(candidate.files)
        except Rejected as rejection:
            if rejection.outcome == judging.SLOWER and not recipe.only(*knobs.FOR_SOME_LINKS):
                return Refusal(f"the new build {rejection}; {HOW_TO_TEACH}", is_slower=True)
            job.progress.say(f"a build with {recipe} {rejection}")
            refusal = f"each build was rejected, and the last {rejection}"
            continue
        if needs_a_figure and not any(each.overall.is_informative for each in timings):
            return too_little
        job.progress.reach("first_result")
        return Accepted(candidate, timings, recipe)
    return Refusal(refusal)


def without_tests(found: Found) -> str:
    return f"no test that passes runs this project's code; {_advice(found)}"


def _advice(found: Found) -> str:
    """Say how to teach more. It is no use to name tests that have run, and failed."""
    for run in found.runs:
        if any(reason == FAILS for _, reason in run.left_out()):
            return f"`{run.command}` fails with stock too, so correct that, or {HOW_TO_RECORD}"
    return HOW_TO_TEACH


def _why_left_stock(scope: Scope) -> str:
    guards = scope.guards[unit := scope.left_stock[0]]
    return f"{os.path.basename(unit.path)} {guards.no_recipe or guards.needs_fast_math}"


def _all_is_kept(profiled: Profiled) -> str:
    names = " ".join(map(os.path.relpath, profiled.scope.shared.programs))
    return (
        "all that ran keeps the result of its workload; to tune it like this, run "
        f"`smartcc kd forget` on {names}"
    )
