"""A search, as the list of its stages. It stores nothing but its trials."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from smartcc.measure import builds
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.trials.cluster import Session
from smartcc.rebuild.trials.trial import Trial
from smartcc.toolchain import knobs
from smartcc.tune import incumbent as incumbents
from smartcc.tune import judging, link_choices, time_shares
from smartcc.tune.candidates import Assembler, Candidate
from smartcc.tune.finding import Found
from smartcc.tune.in_time import in_time
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.judging import Judge, Measured
from smartcc.tune.profiling import Profiled
from smartcc.tune.safe_plan import Accepted
from smartcc.tune.search import (
    allocator,
    compilers,
    confirmation,
    finalists,
    preparation,
    schedule,
    searching,
)
from smartcc.tune.search.advice import Advice, advise
from smartcc.tune.search.compilers import Entrant
from smartcc.tune.search.first_trials import first_trials
from smartcc.tune.search.focus import Focus, choose_focus
from smartcc.tune.search.preparation import Prepared
from smartcc.tune.search.pruning import Pruned
from smartcc.tune.search.resume import TrialLog
from smartcc.tune.search.tournament import Tournament

_SLOWER = math.log(0.99)


def if_asked(
    job: Job, found: Found, profiled: Profiled, judge: Judge, safe: Accepted | None
) -> Searched | None:
    """Run a search if one is asked for.

    A workload always asks for one. Some options do too, once the ``safe`` plan has passed.
    """
    options = job.options
    needs_timing = options.allow - knobs.implied_by([knobs.RECOMMENDED]) or options.compilers
    to_judge = judge.seconds_to_judge(without=found.workload)
    if found.workload:
        prepared = preparation.on_the_workload(job, profiled)
        return _search(job, found, profiled, prepared, to_judge)
    if not (safe and (options.trials > 1 or needs_timing)):
        return None
    with _tree_kept(found), contextlib.suppress(OutOfTime):
        recipe = safe.recipe.without(knobs.MALLOC)  # a search times each allocator by itself
        if ready := preparation.on_a_suite(job, found, profiled, recipe, to_judge):
            return _search(ready[0], found, profiled, ready[1], to_judge)
    return None


@dataclass
class Searched:
    """A search that has its ``finalists``, best first. The ``winner`` is the one that was accepted.

    It is not ``settled`` if the time ran out before anything could be confirmed.
    """

    job: Job
    found: Found
    entrant: Entrant
    focus: Focus
    advice: Advice
    finalists: list[Pruned]
    to_judge: float
    deadline: Deadline
    winner: Pruned | None = None
    settled: bool = True
    confirmed: confirmation.Confirmed | None = None

    @property
    def scope(self) -> Scope:
        return self.focus.scope

    def first_accepted(
        self, assembler: Assembler, judge: Judge, safe: Accepted | None
    ) -> Accepted | None:
        """Confirm and judge the finalists in order, and return the first that is accepted.

        The next one is tried only if a finalist is wrong or harmful. Trying again after a gain was
        merely not confirmed would adopt more false gains.
        """
        job, bench, workload = self.job, self.entrant.prepared.bench, self.found.workload
        drift = self.entrant.tournament.trials.board.drift
        deadlines = confirmation.begin(job, bench.meter, self.to_judge, self.deadline)
        for each in self.finalists:
            trial, binary = each.trial, each.trial.binary
            if safe and self._merged(safe, trial) == safe.candidate.plan:
                return None
            try:
                with _tree_kept(self.found):
                    found = confirmation.confirm(job, bench, self.scope, trial, drift, *deadlines)
                if fresh := found.fresh:
                    pairs = list(map(workload.pair_of, fresh)) if workload else []
                    candidate = self._candidate(trial, assembler, safe)
                    timings = judge.judge(candidate.files, Measured(workload, pairs, drift))
                    self.winner, self.confirmed = each, found
                    return Accepted(candidate, timings, trial.plan.fullest)
            except Rejected as rejection:
                binary.outcome, binary.fault = rejection.outcome, str(rejection)
            except OutOfTime:
                self.settled = False
                return None
            if binary.can_run:
                return None
            job.progress.say(
                f"the build with {trial.plan.fullest} is held back, as it {binary.fault}"
            )
        self.settled = job.progress.trials > 0 and deadlines[1].left > 0
        return None

    def fault_of(self, plan: Plan) -> Rejected | None:
        """Return the failure or slowdown that the search saw with this plan, if any."""
        trial = self.entrant.tournament.find(plan)
        if not trial or trial.binary.gain >= _SLOWER:
            return None
        if trial.binary.fault:
            return Rejected(trial.binary.outcome, trial.binary.fault)
        return Rejected(judging.SLOWER, "was slower than stock")

    def fault_of_prediction(self) -> str:
        """What is wrong with the build that the program gets if it has no result."""
        job, project = self.job, self.scope.project
        if project.second_compiler:
            return ""
        plan = in_time(incumbents.predicted, project, job.replay, self.entrant.incumbent)
        tournament = self.entrant.tournament
        if plan and not tournament.find(plan):
            in_time(tournament.again.one, plan, job.budget.usual)
        return str(self.fault_of(plan) or "") if plan else ""

    def teach(self) -> None:
        finalists.teach(self.job, self.entrant.tournament, self.focus)

    def _candidate(self, trial: Trial, assembler: Assembler, safe: Accepted | None) -> Candidate:
        """Make a candidate of a trial, with the very files that were confirmed."""
        assert trial.binary.path
        bench, project, plan = self.entrant.prepared.bench, self.scope.project, trial.plan_as_built
        links = (link.host or link for link in project.links)
        files = dict(zip(links, builds.files(trial.binary.path), strict=True))
        counts = {u: bench.profiles.own.get((u, path), "") for u, path in trial.profiles.items()}
        if project.second_compiler:  # its code needs LTO, so its plan is not merged with another
            rest = safe.candidate if safe else None
            files = {**(rest.files if rest else {}), **files}
            return Candidate(bench.builder, self.scope, plan, files, counts, rest)
        assembler.remember(plan, files)
        built = assembler.build(self._merged(safe, trial) if safe else plan, self.job.budget.latest)
        return replace(built, counts={**built.counts, **counts})

    def _merged(self, safe: Accepted, trial: Trial) -> Plan:
        """The safe plan, with the trial's choices for what was searched.

        A program keeps the safe plan's allocator unless the trial has another.
        """
        base, plan, project = safe.candidate.plan, trial.plan_as_built, self.scope.project
        links = {
            link: link_choices.joined([plan.choices(link)], base.choices(link).only(knobs.MALLOC))
            for link in project.links
            if link in self.found.shipped
        }
        return Plan(
            {**base.recipes, **{unit: plan.recipe(unit) for unit in project.units}},
            {**base.links, **links},
            {**base.profiles, **plan.profiles},
        )


def _search(
    job: Job, found: Found, profiled: Profiled, prepared: Prepared, to_judge: float
) -> Searched:
    bench, latest = prepared.bench, job.budget.latest
    incumbent = profiled.incumbent if found.workload else Incumbent(profiled.scope.shared)
    chosen, of_allocators = allocator.choose(job, bench.builder, bench.meter)
    prepared = prepared.with_allocator(chosen)
    log = TrialLog(job, bench, prepared.scope)
    log.time_shares, log.before = time_shares.as_features(profiled.times), of_allocators
    with _workers(job, prepared) as workers:
        tournament = Tournament.start(bench, log, workers, job.progress)
        first = first_trials(job, prepared, incumbent, tournament, latest)
        raced_by = latest.sooner(schedule.seconds_to_finish(job, bench.meter, to_judge))
        entrant = compilers.race(job, Entrant(prepared, incumbent, tournament, first), raced_by)
        prepared, incumbent, tournament, first = entrant
        if first.plan and knobs.FAST_PATHS in first.plan.link_choices.settings:
            prepared = replace(prepared, scope=replace(prepared.scope, keeps_fast_paths=True))
        bench, meter = prepared.bench, prepared.bench.meter
        focus = choose_focus(job, prepared, first, job.budget.usual)
        focus = replace(focus, survey=focus.survey.with_times(log.time_shares))
        by = schedule.plan(job, bench.builder, meter, focus, first, incumbent, to_judge)
        advice = advise(job, bench, focus, first, by.search)
        with threadpool_limits(1):  # numpy's idle threads spin, and would disturb the timing
            searching.search(job, bench, tournament, focus, first, incumbent, by.search)
    best = finalists.choose(job, meter, tournament, first, incumbent, by.choice)
    line = [finalists.prune(job, tournament, focus, first, each, by.pruning) for each in best[:1]]
    line += map(Pruned, best[1:])
    return Searched(job, found, entrant, focus, advice, line, to_judge, by.confirmation)


def _workers(job: Job, prepared: Prepared) -> contextlib.AbstractContextManager[Session | None]:
    """Use the cluster, unless the profile has counts from other runs.

    Its workers have a copy of only one workload, and take their own profile from it.
    """
    if prepared.bench.profiles.has_one_source:
        return job.cluster.workers(prepared.bench, job.options.objective)
    if job.cluster.is_connected:
        job.progress.say("the cluster gets no trials, as the profile has counts of other runs too")
    return contextlib.nullcontext()


def _tree_kept(found: Found) -> contextlib.AbstractContextManager[None]:
    """Protect the user's build during a search that repeats a suite, which may build there."""
    if found.workload or not found.tree:
        return contextlib.nullcontext()
    return found.tree.users_build.kept(may_update=True)
