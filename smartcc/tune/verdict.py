"""From the finalists to what later builds get."""

from __future__ import annotations

import importlib
import math
import threading
from collections.abc import Sequence
from dataclasses import replace

from smartcc.measure import statistics
from smartcc.measure.clock import Deadline
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.shared import Shared
from smartcc.strategies import learning
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.trials.bench import Bench
from smartcc.trials.meter import Meter
from smartcc.trials.trial import Trial
from smartcc.tune import adoption, finals, pruning, schedule
from smartcc.tune import incumbent as incumbents
from smartcc.tune.changes import TO_CONFIRM, try_change
from smartcc.tune.confirmation import Confirmation
from smartcc.tune.focus import Focus
from smartcc.tune.in_time import in_time
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.opening import Opening
from smartcc.tune.pruning import Pruned
from smartcc.tune.searching import Found
from smartcc.tune.tournament import Tournament

ADOPTED, KEPT, PINNED, NOTHING = "adopted", "kept", "pinned", "nothing"
_SURELY_TOO_LONG = 0.6  # with less than this share of the estimated time, nothing is begun
_SLOWER = math.log(0.99)


def choose(
    job: Job,
    meter: Meter,
    tournament: Tournament,
    opening: Opening,
    incumbent: Incumbent,
    deadline: Deadline,
) -> list[Trial]:
    """The finalists, best first. None if the earlier result could not be built to defend itself."""
    job.progress.begin("choosing among the leaders", min(deadline.left, 10))
    if schedule.learns_early(job, meter) and _has_lessons(tournament):
        threading.Thread(target=importlib.import_module, args=["smartcc.models.ranker"]).start()
    plans = [incumbent.rival(job.options), opening.plan][:: -1 if incumbent.is_stale else 1]
    holders = in_time(
        lambda: [tournament.recall(plan, job.budget.latest) for plan in plans if plan]
    )
    return [] if holders is None else finals.choose(meter, holders, tournament.ranked(), deadline)


def prune(
    job: Job,
    tournament: Tournament,
    focus: Focus,
    opening: Opening,
    found: Found,
    finalists: Sequence[Trial],
    deadline: Deadline,
) -> Pruned | None:
    """The first finalist without needless choices. The expert's own are never among those."""
    if not finalists:
        return None
    winner = finalists[0]
    if focus.uses_stand_ins or winner.plan.profiles or not schedule.has_spare_time(job):
        return Pruned(winner, found.contributions.get(winner.plan, {}))
    job.progress.begin("weighing each choice", deadline.left)
    room = pruning.Room(job.options.trials - job.progress.trials, focus.work, deadline)
    kept = (opening.recipe or STOCK).without(*job.options.allowed).settings
    return pruning.prune(tournament.trials, focus.scope, winner, room, kept)


def refine(
    job: Job,
    meter: Meter,
    tournament: Tournament,
    focus: Focus,
    winner: Pruned | None,
    deadline: Deadline,
) -> Pruned | None:
    """The winner with a context-sensitive profile, if that is faster. It suits no other plan."""
    if not winner or focus.scope.shared.profiles or knobs.CS_PGO in job.options.forbidden:
        return None
    log, plan = tournament.log, winner.trial.plan
    seconds = schedule.seconds_to_refine(job, meter, focus, plan)
    plan = plan.with_link_choice(knobs.CS_PGO, "on")
    plan = replace(plan, links={**plan.links, **focus.scope.shared.links}, profiles={})
    recipe = Recipe(plan.fullest.settings | plan.link_choices.settings)
    is_new = plan.links != winner.trial.plan.links and recipe not in log.past
    if not (is_new and 0 < seconds * _SURELY_TOO_LONG < deadline.left):
        return None
    job.progress.begin("profiling again, after inlining", seconds)
    if not (trial := in_time(tournament.again.one, plan, deadline, 1)):
        return None
    log.add(recipe, trial)
    if fault := trial.binary.fault:
        job.progress.say(f"going on without {knobs.CS_PGO}, as a build with it {fault}")
    gain = try_change(meter, trial.binary, winner.trial.binary, TO_CONFIRM, deadline).confirmed
    return Pruned(trial, winner.contributions | {knobs.CS_PGO: gain}) if gain else None


def settle(
    job: Job,
    bench: Bench,
    tournament: Tournament,
    scope: Scope,
    incumbent: Incumbent,
    confirmed: Confirmation,
) -> tuple[str, str]:
    """Store the winner. Without one, keep the earlier result, or pin a bad prediction to stock.

    Returns which it was, and for the last what the predicted build does, as a predicate.
    """
    project, shared = scope.project, scope.shared
    if confirmed.winner:
        adoption.adopt(job, bench, scope, incumbent, confirmed.winner, confirmed.estimate)
        return ADOPTED, ""
    may_stay = incumbent.rival(job.options) or (incumbent.plan and not confirmed.settled)
    if may_stay and not _is_bad(tournament.find(incumbent.plan)):
        return KEPT, ""
    cause = None
    if not project.guest:
        cause = in_time(_fault_of_prediction, job, tournament, project, incumbent)
    if cause:
        pinned = tournament.again.one(shared.plan, Deadline(job.replay.clock), 1)
        if fault := pinned.binary.fault:
            for other in shared.programs:
                job.progress.say(f"dropping the result of {other}: with it, this program {fault}")
                adoption.withdraw(job.connection, project, other)
            pinned, scope = Trial(Plan(), bench.meter.stock), replace(scope, shared=Shared())
        adoption.adopt(job, bench, scope, incumbent, pinned, statistics.NO_CHANGE)
        return PINNED, cause
    if incumbent.plan:
        adoption.withdraw(job.connection, project, project.path)
    return NOTHING, ""


def learn(job: Job, tournament: Tournament, focus: Focus) -> None:
    tournament.log.teach(focus.survey)  # the finalists have more samples by now
    if schedule.teaches(job) and _has_lessons(tournament):
        learning.retrain(job.connection, focus.survey.family)


def _fault_of_prediction(
    job: Job, tournament: Tournament, project: Project, incumbent: Incumbent
) -> str:
    plan = incumbents.predicted(project, job.replay, incumbent)
    trial = tournament.find(plan) or tournament.again.one(plan, job.budget.usual)
    return (trial.binary.fault or "was slower than stock") * _is_bad(trial)


def _has_lessons(tournament: Tournament) -> bool:
    """Prediction has no profile and no LTO, so it learns only from recipes without them."""
    return any(not recipe.only(knobs.PGO, knobs.LTO) for recipe in tournament.log.tried)


def _is_bad(trial: Trial | None) -> bool:
    """Whether a trial was wrong, or worse than stock."""
    return trial is not None and trial.binary.gain < _SLOWER
