"""The trials that a strategy proposes, after the first."""

from __future__ import annotations

from dataclasses import replace

from smartcc.measure.clock import Deadline
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.trials import tracing
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.trial import Trial
from smartcc.store import models, programs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune import incumbent as incumbents
from smartcc.tune.in_time import each_in_time, in_time
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.search import schedule
from smartcc.tune.search.first_trials import Start
from smartcc.tune.search.focus import Focus
from smartcc.tune.search.tournament import Tournament
from smartcc.tune.strategies import learning, table
from smartcc.tune.strategies.context import Context
from smartcc.tune.strategies.search import Search

_RETRIED, _SHARE_TO_RETRY = 3, 0.05
_BATCH = 5  # programs, for the hybrid paper's batch feeding


def search(
    job: Job,
    bench: Bench,
    tournament: Tournament,
    focus: Focus,
    start: Start,
    incumbent: Incumbent,
    deadline: Deadline,
) -> None:
    """Run the strategy's trials, which are on the tournament's leaderboard afterwards."""
    tournament.log.teach(focus.survey)
    is_hopeless = start.plan and focus.work > deadline.left * job.options.jobs
    if job.progress.trials >= job.options.trials or is_hopeless:
        return
    job.progress.begin("searching", deadline.left)
    context = _context(job, bench, focus, start, incumbent)
    context = replace(context, start=start.recipe, on_proposal=tournament.proposals.append)
    scope = focus.scope
    is_old = (
        tournament.log.past or scope.project.second_compiler or (context.is_slow and start.plan)
    )
    predicted = None if is_old else incumbents.predicted(scope.project, job.replay, incumbent)
    plans = [predicted] if predicted and predicted != scope.shared.plan else []
    _run_strategy(job, tournament, context, focus, plans, deadline)


def _context(job: Job, bench: Bench, focus: Focus, start: Start, incumbent: Incumbent) -> Context:
    connection, scope = job.connection, focus.scope
    known = learning.known_programs(connection, scope.family)
    if job.strategy.feeding == table.BATCH:
        fed = programs.names_by_age(connection, scope.family)
        known = [each for each in known if each.name not in fed[len(fed) // _BATCH * _BATCH :]]
    return Context(
        scope,
        job.replay.tools_of(scope.leading_unit.call),
        job.options,
        focus.survey.features,
        lambda: tracing.features(bench, scope.hot, job.budget.latest),
        known,
        models.load(connection, scope.family),
        None,
        incumbent.recipes[:1],
        start.failed,
        schedule.is_slow(job, focus.work),
    )


def _run_strategy(
    job: Job,
    tournament: Tournament,
    context: Context,
    focus: Focus,
    first: list[Plan],
    deadline: Deadline,
) -> None:
    """Run the strategy, then rebuild the best plans of earlier searches.

    Only a plan that has been built can win.
    """
    trials, log, spare = tournament.trials, tournament.log, schedule.has_spare_time(job)

    def on_result(recipe: Recipe, trial: Trial) -> None:
        log.add(recipe, trial)
        log.teach(focus.survey)

    search = Search(context, trials, on_result)
    past = search.recall(log.past) if job.strategy.is_own else {}
    search.recall({recipe: -trial.binary.score for recipe, trial in log.tried.items()})
    retried = [search.plan(recipe) for recipe, cost in past.items() if cost < 0][:_RETRIED]
    most = job.options.trials * (1 - 2 * schedule.PRUNING_SHARE if spare else 1)
    to_retry = _SHARE_TO_RETRY * job.budget.seconds if retried else 0.0
    in_time(search.run, most, deadline.sooner(to_retry), first=first)
    list(each_in_time(tournament.again.run(retried, deadline)))
