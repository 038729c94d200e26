"""From the finalists to what later builds get."""

from __future__ import annotations

import contextlib
import importlib
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from smartcc.measure import scoring, statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.harness import Harness
from smartcc.measure.scoring import TIME
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.builder import Extras
from smartcc.strategies import learning
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.trials.trial import Trial
from smartcc.tune import acceptance, adoption, finals, probing, pruning, schedule
from smartcc.tune import incumbent as incumbents
from smartcc.tune.acceptance import Figures
from smartcc.tune.focus import Focus
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.opening import Opening
from smartcc.tune.pruning import Pruned
from smartcc.tune.searching import Found
from smartcc.tune.tournament import Tournament

ADOPTED, KEPT, PINNED, NOTHING = "adopted", "kept", "pinned", "nothing"
_SECONDS_TO_OVERRUN = 20.0
_SURELY_TOO_LONG = 0.6  # with less than this share of the estimated time, nothing is begun
_SLOWER = math.log(0.99)


@dataclass(frozen=True)
class Confirmation:
    """The winner and its speed-up, if it is to be adopted. Without time, it is not ``settled``."""

    winner: Trial | None = None
    estimate: Estimate = statistics.NO_CHANGE
    contributions: dict[str, Estimate] = field(default_factory=dict)
    workloads: list[Figures] = field(default_factory=list)
    settled: bool = True


def choose(
    job: Job, tournament: Tournament, opening: Opening, incumbent: Incumbent, deadline: Deadline
) -> list[Trial]:
    """The finalists, best first. None if the earlier result could not be built to defend itself."""
    job.progress.begin("choosing among the leaders", min(deadline.left, 10))
    if schedule.learns_early(job, tournament.bench.meter) and _has_lessons(tournament):
        threading.Thread(target=importlib.import_module, args=["smartcc.models.ranker"]).start()
    plans = [incumbent.rival(job.options), opening.plan][:: -1 if incumbent.is_stale else 1]
    try:
        holders = [tournament.recall(plan, job.budget.latest) for plan in plans if plan]
    except OutOfTime:
        return []
    return finals.choose(tournament.bench.meter, holders, tournament.ranked(), deadline)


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
    job: Job, tournament: Tournament, focus: Focus, winner: Pruned | None, deadline: Deadline
) -> Pruned | None:
    """The winner with a context-sensitive profile, if that is faster. It suits no other plan."""
    if not winner:
        return None
    bench, log, plan = tournament.bench, tournament.log, winner.trial.plan
    seconds = schedule.seconds_to_refine(job, tournament, focus, plan)
    plan = replace(plan.with_link_choice(knobs.CS_PGO, "on"), profiles=focus.scope.held.profiles)
    recipe = Recipe(plan.fullest.settings | plan.link_choices.settings)
    if not 0 < seconds * _SURELY_TOO_LONG < deadline.left or recipe in log.past:
        return None
    job.progress.begin("profiling again, after inlining", seconds)
    with contextlib.suppress(OutOfTime):
        log.add(recipe, trial := tournament.again.one(plan, deadline, 1))
        if (binary := trial.binary).fault:
            job.progress.say(f"going on without {knobs.CS_PGO}, as a build with it {binary.fault}")
        elif gain := probing.confirmed_gain(bench.meter, binary, winner.trial.binary, deadline):
            return Pruned(trial, winner.contributions | {knobs.CS_PGO: gain})
    return None


def confirm(
    job: Job,
    tournament: Tournament,
    holdouts: Sequence[Harness],
    finalists: Sequence[Pruned],
    deadline: Deadline,
) -> Confirmation:
    """Only a wrong or harmful finalist gives way: a second try would raise false adoptions."""
    meter = tournament.bench.meter
    to_hold_out = schedule.seconds_to_hold_out(job, holdouts)
    latest, wanted = deadline, finals.MOST_SAMPLES * meter.score.sample_seconds + to_hold_out
    if not job.budget.is_fixed:  # a slow first result still gets a fair hearing
        latest = job.budget.latest
        deadline = latest.within(max(deadline.left, min(wanted, _SECONDS_TO_OVERRUN)))
    job.progress.say("confirming on fresh runs")
    job.progress.begin("confirming", min(deadline.left, wanted))
    for each in finalists:
        binary = each.trial.binary
        try:
            found = _confirm(
                job, tournament, holdouts, each, deadline.sooner(to_hold_out), deadline, latest
            )
        except OutOfTime:
            return Confirmation(settled=False)
        except Rejected as rejection:
            binary.outcome, binary.fault = rejection.outcome, str(rejection)
        if binary.can_run:
            return found
        job.progress.say(
            f"the build with {each.trial.plan.fullest} is held back, as it {binary.fault}"
        )
    return Confirmation(settled=job.progress.trials > 0 and latest.left > 0)


def _confirm(
    job: Job,
    tournament: Tournament,
    holdouts: Sequence[Harness],
    finalist: Pruned,
    own: Deadline,
    deadline: Deadline,
    latest: Deadline,
) -> Confirmation:
    meter, binary, board = tournament.bench.meter, finalist.trial.binary, tournament.trials.board
    fresh, score = finals.confirm(meter, binary, job.progress.trials, own, latest), meter.score
    if not (fresh and binary.path):
        return Confirmation(settled=False)
    if (
        statistics.estimate([*map(score.combine, fresh)], board.unrest).low
        <= finals.ADOPTION_THRESHOLD
    ):
        return Confirmation()
    if not job.is_timed:  # what is reported is what the better build costs in time
        score, paths = scoring.speed(meter.harness), (binary.path, meter.harness.stock)
        fresh = [score.parts(*paths, latest) for _ in range(finals.FEWEST_SAMPLES)]
    estimate = statistics.estimate([*map(score.combine, fresh)], board.unrest)
    figures = acceptance.accept(
        job, tournament.bench, holdouts, binary.path, fresh, deadline, latest
    )
    if len(job.workload.commands) == 1:
        figures[0] = replace(figures[0], estimate=estimate)
    return Confirmation(
        _as_built(tournament, finalist.trial), estimate, finalist.contributions, figures
    )


def _as_built(tournament: Tournament, trial: Trial) -> Trial:
    """A guest's code comes in only through LTO, so its plan stays whole."""
    if (builder := tournament.bench.builder).project.guest:
        return trial
    unlimited = Deadline(builder.replay.clock)
    plan = builder.without_idle_lto(trial.plan, unlimited, Extras(trial.profiles))
    return replace(trial, plan=plan)


def settle(
    job: Job, tournament: Tournament, focus: Focus, incumbent: Incumbent, confirmed: Confirmation
) -> str:
    """Store the winner. Without one, keep the earlier result, or pin a bad prediction to stock."""
    connection, bench, scope = job.connection, tournament.bench, focus.scope
    if confirmed.winner:
        winner, objective = confirmed.winner, job.options.objective
        adoption.adopt(connection, bench, scope, winner, confirmed.estimate, objective)
        return ADOPTED
    may_stay = incumbent.rival(job.options) or (incumbent.plan and not confirmed.settled)
    if may_stay and not _is_bad(tournament.find(incumbent.plan)):
        return KEPT
    if not scope.project.guest and _is_predicted_badly(job, tournament, incumbent):
        stock = Trial(incumbent.baseline, bench.meter.stock)
        adoption.adopt(connection, bench, scope, stock, statistics.NO_CHANGE, TIME)
        return PINNED
    if incumbent.plan:
        adoption.withdraw(connection, job.replay.home, scope.project.path)
    return NOTHING


def learn(job: Job, tournament: Tournament, focus: Focus) -> None:
    tournament.log.teach(focus.survey)  # the finalists have more samples by now
    if schedule.teaches(job) and _has_lessons(tournament):
        learning.retrain(job.connection, focus.survey.family)


def _is_predicted_badly(job: Job, tournament: Tournament, incumbent: Incumbent) -> bool:
    with contextlib.suppress(OutOfTime):
        plan = incumbents.predicted(tournament.bench.builder.project, job.replay, incumbent)
        return _is_bad(tournament.find(plan) or tournament.again.one(plan, job.budget.usual))
    return False


def _has_lessons(tournament: Tournament) -> bool:
    """Prediction has no profile and no LTO, so it learns only from recipes without them."""
    return any(not recipe.only(knobs.PGO, knobs.LTO) for recipe in tournament.log.tried)


def _is_bad(trial: Trial | None) -> bool:
    """Whether a trial was wrong, or worse than stock."""
    return trial is not None and trial.binary.gain < _SLOWER
