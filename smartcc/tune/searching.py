"""The search: on real builds where those are quick, else on stand-ins and then a few real ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from smartcc.kd import models, programs
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.plan import Plan
from smartcc.strategies import learning, seeds, table
from smartcc.strategies.context import Context
from smartcc.strategies.search import Search
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.trials import tracing
from smartcc.trials.bench import Bench
from smartcc.trials.leaderboard import Leaderboard
from smartcc.trials.loop import Trials
from smartcc.trials.trial import Binary, Trial
from smartcc.tune import estimates, finals, pruning, schedule
from smartcc.tune import incumbent as incumbents
from smartcc.tune.focus import Focus
from smartcc.tune.in_time import each_in_time, in_time
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.opening import Opening
from smartcc.tune.progress import Counter
from smartcc.tune.resume import TrialLog
from smartcc.tune.tournament import Tournament

_RETRIED, _SHARE_TO_RETRY = 3, 0.05
_BATCH = 5  # programs, for the hybrid paper's batch feeding
_WORTH_A_BUILD = 0.003
_REAL_BUILDS, _SHARE_FOR_REAL_BUILDS, _SHARE_TO_RACE = 4, 0.15, 0.08
_MOST_FOR_A_REAL_BUILD = 0.4  # of the time; beyond that, it is left to a later tune
_CORES_OF_A_BUILD = 1.6  # on average, as a link keeps few busy
_Contributions = dict[Plan, dict[str, Estimate]]


@dataclass(frozen=True)
class Found:
    """The ``stand_ins`` that were tried, and what each choice added to a real plan's stand-in."""

    stand_ins: list[Trial] = field(default_factory=list)
    contributions: _Contributions = field(default_factory=dict)


def search(
    job: Job,
    bench: Bench,
    tournament: Tournament,
    focus: Focus,
    opening: Opening,
    incumbent: Incumbent,
    deadline: Deadline,
) -> Found:
    """The real builds that it makes are on the tournament's leaderboard."""
    tournament.log.teach(focus.survey)
    is_hopeless = opening.plan and focus.work > deadline.left * job.options.jobs
    if job.progress.trials >= job.options.trials or is_hopeless:
        return Found()
    job.progress.begin("searching", deadline.left)
    context = _context(job, bench, focus, opening, incumbent)
    if focus.uses_stand_ins:
        return _on_stand_ins(job, bench, tournament, context, focus, opening, deadline)
    scope = focus.scope
    is_old = tournament.log.past or scope.project.guest or (context.is_slow and opening.plan)
    first = None if is_old else in_time(incumbents.predicted, scope.project, job.replay, incumbent)
    _on_real_builds(
        job,
        tournament,
        context,
        focus,
        [first] if first and first != scope.shared.plan else [],
        deadline,
    )
    return Found()


def _context(
    job: Job, bench: Bench, focus: Focus, opening: Opening, incumbent: Incumbent
) -> Context:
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
        opening.failed,
        opening.recipe if focus.uses_stand_ins else None,
        schedule.is_slow(job, focus.work),
    )


def _on_real_builds(
    job: Job,
    tournament: Tournament,
    context: Context,
    focus: Focus,
    first: list[Plan],
    deadline: Deadline,
) -> None:
    """The best of earlier searches are built again at the end, as only what is built can win."""
    trials, log, spare = tournament.trials, tournament.log, schedule.has_spare_time(job)

    def on_result(recipe: Recipe, trial: Trial) -> None:
        log.add(recipe, trial)
        log.teach(focus.survey)

    search = Search(context, trials, on_result)
    past = search.recall(log.past) if job.strategy.is_own else {}
    search.recall({recipe: -trial.binary.score for recipe, trial in log.tried.items()})
    retried = [search.plan(recipe) for recipe, cost in past.items() if cost < 0][:_RETRIED]
    most = job.options.trials * (1 - 2 * schedule.PRUNING_SHARE * spare)
    to_retry = _SHARE_TO_RETRY * job.budget.seconds * bool(retried)
    in_time(search.run, most, deadline.sooner(to_retry), first=first)
    list(each_in_time(tournament.again.run(retried, deadline)))


def _on_stand_ins(
    job: Job,
    bench: Bench,
    tournament: Tournament,
    context: Context,
    focus: Focus,
    opening: Opening,
    deadline: Deadline,
) -> Found:
    """Search beside the opening's own stand-in, and build for real only what gains there."""
    assert context.base
    scope, base = focus.scope, context.base
    cores, to_sample = min(job.options.jobs, _CORES_OF_A_BUILD), bench.meter.score.sample_seconds
    to_compile = estimates.seconds_to_compile(bench.builder, scope.hot)
    each_build = max(focus.work / cores, to_compile) + 4 * to_sample
    count = min(max(int(_SHARE_FOR_REAL_BUILDS * deadline.left / each_build), 1), _REAL_BUILDS)
    count *= each_build < _MOST_FOR_A_REAL_BUILD * deadline.left
    found, until = Found(), deadline.sooner(count * each_build)
    for each in (scope, *[replace(scope, cold_functions={})] * bool(scope.cold_functions)):
        if baseline := in_time(_working, bench, plan := each.stand_in(base), until):
            board, context = Leaderboard(bench.meter, baseline), replace(context, scope=each)
            trials = Trials(bench, board, tournament.workers, Counter(job.progress, opening.gain))
            trials.done[plan] = Trial(plan, baseline)
            contributions = _best_stand_ins(job, bench, tournament.log, context, trials, until)
            found = Found(list(trials.done.values())[1:], contributions)
            break
    steps = (Recipe.parse(text, scope.family) for text in seeds.ACROSS_UNITS[scope.family])
    across = [Recipe(base.settings | step.settings) for step in steps if scope.plan(base).links]
    recipes = {plan: plan.recipe(scope.leading_unit) for plan in found.contributions}
    recipes |= {
        scope.plan(each): each
        for each in across
        if tournament.log.past.get(each, -math.inf) < -opening.gain
    }
    room = job.options.trials - job.progress.trials
    affordable = int(min(max(deadline.left, 0) / each_build + 0.5, max(room, 1)))
    trials = tournament.trials if room >= 1 else tournament.again
    plans = list(recipes if room >= 1 else found.contributions)[:affordable]
    if found.contributions and not plans:
        job.progress.say("a stand-in gained, but its real build needs a tune with more --budget")
    job.progress.begin("building the best for real", deadline.left)
    for trial in each_in_time(trials.run(plans, deadline)):
        tournament.log.add(recipes[trial.plan], trial)
    return found


def _working(bench: Bench, plan: Plan, deadline: Deadline) -> Binary | None:
    """Some code builds, or fits its stack, only if it is optimised."""
    try:
        build, _ = bench.build(plan, deadline)
        with bench.meter.turns.take(is_timed=False):
            bench.meter.harness.run([build], deadline)
    except Rejected:
        return None
    return Binary(build)


def _best_stand_ins(
    job: Job, bench: Bench, log: TrialLog, context: Context, trials: Trials, deadline: Deadline
) -> _Contributions:
    """Real plans, the likeliest first, each with what its choices added to its stand-in."""
    assert context.base
    scope, base = context.scope, context.base
    spare, left = schedule.has_spare_time(job), deadline.left
    search = Search(context, trials, log.add)
    past = search.recall({**log.past_stand_ins, base: 0.0})
    work = estimates.work_of(bench.builder, search.plan(base), scope.hot)
    prunes = spare and work < schedule.PRUNING_SHARE * left * job.options.jobs
    raced_by = deadline.sooner(schedule.PRUNING_SHARE * left * prunes)
    searched_by = raced_by.sooner(min(finals.seconds_to_race(bench.meter), _SHARE_TO_RACE * left))
    most = (job.options.trials - job.progress.trials) * (1 - 2 * schedule.PRUNING_SHARE * spare)
    in_time(search.run, most + len(trials.done), searched_by)
    again = Trials(bench, trials.board)
    retried = [search.plan(recipe) for recipe, cost in past.items() if cost < -_WORTH_A_BUILD]
    list(each_in_time(again.run(retried[:_RETRIED], raced_by)))
    leaders = sorted([*trials.ranked(), *again.ranked()], key=lambda each: -each.binary.score)
    leaders = [each for each in leaders if each.binary.score > _WORTH_A_BUILD]
    best = [pruning.Pruned(each) for each in finals.race(bench.meter, leaders, raced_by)[:2]]
    if best and spare:
        room = pruning.Room(job.options.trials - job.progress.trials - 1, work, deadline)
        best[0] = pruning.prune(trials, scope, best[0].trial, room, fixed=base.settings)
    lto = base.only(knobs.LTO).settings
    return {
        scope.plan_of(
            {u: Recipe(each.trial.plan.recipe(u).settings | lto) for u in scope.hot}
        ): each.contributions
        for each in best
    }
