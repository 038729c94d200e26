"""``smartcc tune``: find the units, search, confirm the winner, store it and learn from it."""

from __future__ import annotations

import contextlib
import importlib
import math
import sqlite3
import threading
from collections.abc import Callable

from threadpoolctl import threadpool_limits

from smartcc.errors import SmartccError
from smartcc.kd import models, programs
from smartcc.kd.reports import Reports
from smartcc.measure import statistics, timing
from smartcc.measure.clock import OutOfTime
from smartcc.measure.statistics import Estimate
from smartcc.measure.timing import Rejected, Timer
from smartcc.measure.workload import Workload
from smartcc.rebuild import pgo, preload
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.scope import Scope
from smartcc.strategies import learning, names, table
from smartcc.strategies.context import Context
from smartcc.strategies.options import TIME, Options
from smartcc.strategies.search import Search, mix
from smartcc.strategies.survey import Survey
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.trials import profiler
from smartcc.trials.cluster import Cluster
from smartcc.trials.loop import OK, Trial, Trials
from smartcc.trials.sizing import Sizer
from smartcc.tune import adoption, finals, pruning
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.report import Report
from smartcc.tune.resume import TrialLog

_SECONDS_TO_LEARN, _SECONDS_TO_IMPORT = 0.8, 3.0  # the import is scikit-learn's
_SECONDS_TO_REPORT = 0.3
_PRUNING_SHARE, _MIXING_SHARE = 0.1, 0.05  # of the budget, and of --trials
_SHARE_TO_WEIGH = 0.03  # in place of pruning's, where it could not build anything in its time
_SHORT_BUDGET = 30.0  # with less, all of the time goes to the search and the confirmation
_BRIEF_BUDGET = 15.0  # retraining would take a quarter of it
_FEW_TRIALS, _FEWEST_TO_LEARN_FROM = 20, 4
_RETRIED = 3
_BATCH = 5  # programs, for the hybrid paper's batch feeding
_SLOWER = math.log(0.99)


class Tuning:
    """``say`` hears of each stage, and ``progress`` of each trial."""

    def __init__(
        self,
        replay: Replay,
        connection: sqlite3.Connection,
        options: Options,
        cluster: Cluster,
        say: Callable[[str], None],
        progress: Callable[[Trials], None],
    ) -> None:
        self._replay, self._connection, self._options = replay, connection, options
        self._cluster, self._say, self._progress = cluster, say, progress
        self._clock, self._budget = replay.clock, replay.clock.seconds
        self._is_timed = options.objective == TIME

    def run(self, program: str, workload: Workload, project: Project | None = None) -> Report:
        """Without a ``project``, it is found in the journal."""
        try:
            self._prepare(program, workload, project or find_project(program, self._replay))
            logbook = TrialLog(self._connection, self._survey, self._trials, self._is_timed)
            search = self._plan_search(logbook)
        except OutOfTime:
            raise SmartccError(
                f"{self._budget:g} s is too short to build {program} and run it; raise --budget."
            ) from None
        with threadpool_limits(1):  # numpy's idle threads spin, and would disturb the timing
            self._search(search)
        self._conclude()
        facts = self._report.as_json(self._clock.spent) | {"workload": str(workload)}
        Reports(self._replay.home).record(self._trials.builder.project.path, facts)
        logbook.teach(search.tried)  # the finalists have more samples by now
        if self._teaches():
            learning.retrain(self._connection, self._survey.family)
        return self._report

    def basis(self) -> list[tuple[str, str, list[str], str]]:
        """What the result rests on: each searched unit's key, folder, inputs and their digest."""
        return [
            (
                u.original.digest(),
                u.original.call.folder,
                self._survey.inputs(u),
                self._survey.analyses[u].content,
            )
            for u in self._trials.builder.scope.searched
        ]

    def _prepare(self, program: str, workload: Workload, project: Project) -> None:
        """Build stock, learn its result, and settle which units are searched."""
        options = self._options
        if project.links[0].is_library and not workload.indirect:
            raise SmartccError(
                f"{program} is a library; give it as --target, with a workload that loads it."
            )
        table.check_suits(options.strategy, project.units[0].compiler.family)
        builder, count = Builder(project, self._replay, options.jobs), len(project.units)
        self._say(f"building {program} as stock ({count} unit{'s' * (count != 1)})")
        if count == 1 and options.jobs > 1:
            self._profile_ahead(builder)
        self._survey = Survey(builder)
        workload = preload.redirected(workload, project, self._replay)
        trials = Trials(builder, workload, options.timing, Timer if self._is_timed else Sizer)
        assert trials.stock.path
        self._trials, self._present = trials, Incumbent(builder)
        self._report = Report(trials.stock.path, trials.stock.path, trials.timer.method)
        shares = profiler.shares(trials) if self._is_timed else {}
        self._report.shares = {unit.original.path: share for unit, share in shares.items()}
        held = self._present.held
        free = {unit: share for unit, share in shares.items() if unit not in held}
        hot = profiler.affordable(free, builder.objects.stock_seconds, self._budget * options.jobs)
        builder.scope = Scope(hot if shares else [u for u in project.units if u not in held], held)
        if count > 1:
            self._profile_ahead(builder)
        if shares:
            self._survey.hottest = builder.leading_unit
        for other in self._present.holders:
            self._say(
                f"units shared with {other} keep their recipes, so that it does not slow down; "
                f"to search them too, run: smartcc kd forget {other}"
            )
        if trials.timer.is_mostly_start_up:
            self._say("the workload is so short that start-up hides any gain; give it more input")
        self._say(
            f"stock takes {trials.timer.stock_seconds:.3f} s; searching "
            f"{len(builder.scope.searched)} of {count} units with {trials.timer.method} timing"
        )

    def _profile_ahead(self, builder: Builder) -> None:
        """The first trial waits for a profile, and cores are idle while the search is set up."""
        options = self._options
        if self._is_timed and options.strategy == "auto" and knobs.PGO not in options.without:
            pgo.compile_ahead(builder, Recipe({knobs.LEVEL: "3"} | table.allowed(options)))

    def _plan_search(self, logbook: TrialLog) -> Search:
        options, family = self._options, self._survey.family
        known = learning.known_programs(self._connection, family)
        if options.strategy in names.HYBRID and options.strategy.endswith("B"):
            fed = programs.names_by_age(self._connection, family)
            known = [each for each in known if each.name not in fed[len(fed) // _BATCH * _BATCH :]]
        model = models.load(self._connection, family)
        # The best of the past are built again, as only what is built can win.
        past = logbook.past if options.strategy in names.OWN else {}
        retried = [recipe for recipe, cost in past.items() if cost < 0][:_RETRIED]
        seeds = [*self._present.earlier_recipes(), *retried]
        network = learning.starter_network(family)
        context = Context(self._trials, options, self._survey.features, known, model, network)
        search = table.search(context, seeds)
        search.recall({recipe: cost for recipe, cost in past.items() if recipe not in seeds})
        search.on_result = logbook.add
        if past:
            self._say(f"going on from the results of {len(past)} earlier trials")
        return search

    def _search(self, search: Search) -> None:
        trials, clock, most = self._trials, self._clock, self._options.trials
        builder, history = trials.builder, self._report.history

        def on_trial() -> None:
            best = round(math.exp(max(trials.leader.gain, 0.0)), 4)
            if not history or history[-1][1] != best:
                history.append((round(clock.spent, 2), best))
            self._progress(trials)

        trials.on_trial = on_trial
        spare = self._budget >= _SHORT_BUDGET and most >= _FEW_TRIALS
        mixes = spare and len(builder.scope.searched) > 1 and self._options.strategy == "auto"
        share_to_prune = _SHARE_TO_WEIGH if builder.is_slow else _PRUNING_SHARE
        self._to_prune = share_to_prune * self._budget * spare
        to_mix = _MIXING_SHARE * self._budget * mixes
        clock.reserve = self._seconds_to_learn() + finals.seconds_wanted(trials, self._budget)
        clock.reserve += self._to_prune + to_mix
        first = [self._present.predicted(), self._present.earlier(), builder.candidate(STOCK)]
        with contextlib.suppress(OutOfTime), self._cluster.sharing(trials):
            share = 1 - 2 * (_PRUNING_SHARE * spare + _MIXING_SHARE * mixes)
            search.run(most * share, first=[each for each in first if each and any(each)])
        clock.reserve -= to_mix
        if mixes:
            with contextlib.suppress(OutOfTime):
                mix(trials, most * (1 - 2 * _PRUNING_SHARE))
        trials.on_trial = lambda: None

    def _seconds_to_learn(self) -> float:
        """Paired timing leaves other cores free, so the slow import can go on beside the finals."""
        beside = finals.seconds_wanted(self._trials, self._budget) * self._learns_early()
        wanted = _SECONDS_TO_LEARN + max(_SECONDS_TO_IMPORT - beside, 0)
        return min(wanted, self._budget / 5) if self._teaches() else _SECONDS_TO_REPORT

    def _teaches(self) -> bool:
        """A handful of trials cannot tell the model what suits a program."""
        is_brief = self._options.trials < _FEWEST_TO_LEARN_FROM or self._budget < _BRIEF_BUDGET
        return self._is_timed and not is_brief

    def _learns_early(self) -> bool:
        return self._trials.timer.method == timing.PAIRED and self._options.jobs > 1

    def _conclude(self) -> None:
        trials, report, home = self._trials, self._report, self._replay.home
        project = trials.builder.project
        self._say("confirming on fresh runs")
        if self._teaches() and self._learns_early():
            threading.Thread(target=importlib.import_module, args=["smartcc.models.ranker"]).start()
        winner, estimate = self._confirmed_winner()
        report.trials, report.rejected = len(trials.done), trials.rejected
        report.remote_trials = len(trials.scouted & trials.done.keys())
        report.rejections = {
            str(max(candidate, key=lambda recipe: len(recipe.text))): trial.binary.outcome
            for candidate, trial in trials.done.items()
            if trial.binary.outcome != OK
        }
        objective, earlier = self._options.objective, self._present.earlier()
        if winner and estimate and winner.binary.path:
            adoption.adopt(self._connection, self._survey, trials, winner, estimate, objective)
            report.adopted, report.estimate = True, estimate
            report.executable = winner.binary.path
            recipes = zip(project.units, winner.candidate, strict=True)
            report.recipes = {unit.original.path: recipe for unit, recipe in recipes if recipe}
            return
        report.contributions = {}
        if earlier and not _is_bad(trials.done.get(earlier)):
            report.kept_earlier = True
        elif _is_bad(trials.done.get(self._present.predicted())):
            stock = Trial(trials.builder.candidate(STOCK), trials.stock)
            unchanged = statistics.NO_CHANGE
            adoption.adopt(self._connection, self._survey, trials, stock, unchanged, TIME)
            report.pinned = True
        elif earlier:
            adoption.withdraw(self._connection, home, project.path)

    def _confirmed_winner(self) -> tuple[Trial | None, Estimate | None]:
        """The winner and its speed-up, if it is to be adopted.

        Only a finalist that misbehaves gives way: a second try would raise false adoptions.
        """
        trials, clock, report = self._trials, self._clock, self._report
        report.unconfirmed = not trials.done
        clock.reserve = self._seconds_to_learn() + self._to_prune
        for place, trial in enumerate(finals.race(trials, clock)):
            report.contributions = {}
            if self._to_prune and place == 0:
                clock.reserve = self._seconds_to_learn() + finals.seconds_to_confirm(
                    trials, self._budget
                )
                pruned = pruning.prune(trials, trial, self._options.trials - len(trials.done))
                trial, report.contributions = pruned.trial, pruned.contributions
            clock.reserve = self._seconds_to_learn()
            estimate = finals.confirm(trials, trial.binary)
            if trial.binary.gain > -math.inf:
                report.unconfirmed = estimate is None
                is_better = estimate and estimate.low > finals.ADOPTION_THRESHOLD
                return trial, self._speedup(trial, estimate) if is_better else None
        return None, None

    def _speedup(self, trial: Trial, estimate: Estimate | None) -> Estimate | None:
        if not (isinstance(sizer := self._trials.timer, Sizer) and trial.binary.path):
            return estimate
        try:
            return sizer.speedup(trial.binary.path)
        except (OutOfTime, Rejected):
            self._report.unconfirmed = True
            return None


def _is_bad(trial: Trial | None) -> bool:
    """Whether a trial was wrong, or worse than stock."""
    return trial is not None and trial.binary.gain < _SLOWER
