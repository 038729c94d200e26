"""The first trials: what an expert would do, or as much of that as works."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass, field, replace

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild.builder import Extras
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.trials.trial import OK
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune import estimates
from smartcc.tune.candidates import drop_bad_profiles, ever_plainer
from smartcc.tune.in_time import in_time
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.search.preparation import Prepared
from smartcc.tune.search.tournament import Tournament
from smartcc.tune.strategies.survey import Survey

_AT_HAND = 0.2  # seconds to build


@dataclass(frozen=True)
class Start:
    """The ``recipe`` that the search starts from, with its ``plan`` and its ``gain`` over stock.

    ``failed`` are the choices that had to be left out of it. Only the plan has the fast paths,
    which later stages weigh like any choice of a search.
    """

    recipe: Recipe | None = None
    plan: Plan | None = None
    gain: float = 0.0
    failed: frozenset[str] = field(default_factory=frozenset)


def first_trials(
    job: Job, prepared: Prepared, incumbent: Incumbent, tournament: Tournament, deadline: Deadline
) -> Start:
    """Try the first recipes, and return the best that works.

    With ``--allow``, the expert's recipe is tried with those choices and without. Direct calls cost
    nothing, so they are left out only if no build works with them.

    A stale or locked result's recipe comes first, so that one trial renews it with a fresh profile.
    """
    best = Start(failed=frozenset(prepared.failed))
    if not prepared.expert:
        return best
    plain = prepared.expert.without(*job.options.allowed)
    direct = Recipe(plain.settings | prepared.expert.only(knobs.DIRECT_CALLS).settings)
    known = incumbent.to_renew(job.options).without(*prepared.failed)
    for start in dict.fromkeys(filter(None, (known, prepared.expert, direct, plain))):
        if best.plan and start == plain != direct:
            break
        until = deadline.within(job.budget.usual.left * 2 / 3) if best.plan else deadline
        found = in_time(_first_that_works, job, prepared, start, tournament, until)
        if found and (not best.plan or found.gain > best.gain):
            best = found
    return best


def _first_that_works(
    job: Job, prepared: Prepared, start: Recipe, tournament: Tournament, deadline: Deadline
) -> Start | None:
    builder, trials, log, fault = prepared.bench.builder, tournament.trials, tournament.log, ""
    profiles = Extras(prepared.profile.paths if prepared.profile else {})
    for recipe in ever_plainer(start):
        plan, dropped = prepared.scope.plan(recipe), start.settings.keys() - recipe.settings
        failed = dropped | {*prepared.failed}
        seconds = estimates.seconds_to_build(builder, plan, profiles)
        # The strategy knows a plan with a profile or LTO by its recipe without the fast paths.
        logged = recipe.without(knobs.FAST_PATHS) if recipe.only(knobs.PGO, knobs.LTO) else recipe
        cost = log.past.get(recipe, log.past.get(logged))
        gain = -cost if cost is not None and seconds < _AT_HAND else None
        if gain == -math.inf:
            continue
        if gain is None and job.progress.trials >= job.options.trials:
            if fault:
                job.progress.say(f"no trial is left for a plainer recipe, and {fault}")
            return None
        job.progress.begin(f"building with {recipe}", seconds)
        with contextlib.suppress(Rejected):  # if there is no profile, the trial will say why
            whole = replace(plan, profiles=prepared.bench.profiles.for_plan(plan, deadline))
            if drop_bad_profiles(job, builder, prepared.scope, whole, deadline):
                plan = prepared.scope.plan(recipe)
        if gain is not None:  # an earlier tune has measured it
            return Start(recipe.without(knobs.FAST_PATHS), plan, gain, frozenset(failed))
        for trial in trials.run([plan], deadline, 1):
            log.add(logged if trial.binary.outcome == OK else recipe, trial)
            if not log.past:  # the hottest unit is not measured yet, so it is estimated
                log.teach(Survey.of(prepared.scope.hot, builder))
        if trial.binary.outcome == OK:
            if dropped:
                job.progress.say(f"going on without {' and '.join(sorted(dropped))}, as {fault}")
            return Start(
                recipe.without(knobs.FAST_PATHS), plan, trial.binary.gain, frozenset(failed)
            )
        fault = f"a build with {recipe} {trial.binary.fault}"
    return None
