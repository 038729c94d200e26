"""From a project's profile to its stored plan: checked by the tests, and timed where they allow."""

from __future__ import annotations

import contextlib
import os
from dataclasses import replace

from smartcc.measure import builds
from smartcc.measure.clock import OutOfTime
from smartcc.measure.harness import Refused
from smartcc.rebuild.plan import Plan
from smartcc.suites.suite import BENCHMARK
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune import adoption, handover, preparation
from smartcc.tune.job import Job
from smartcc.tune.stages import Searched
from smartcc.whole import checking, storing, timing
from smartcc.whole.blending import RECORDING
from smartcc.whole.building import LinkBuilder
from smartcc.whole.checking import Checked, Checker
from smartcc.whole.learning import Learned
from smartcc.whole.outcome import ProjectReport
from smartcc.whole.storing import Measured
from smartcc.whole.survey import HOW_TO_TEACH
from smartcc.whole.testing import Tests, is_too_slow
from smartcc.whole.timing import Timing


class Adopter:
    """It fills in the ``report``. The first plan is stored before anything is timed."""

    def __init__(
        self, job: Job, report: ProjectReport, builder: LinkBuilder, tests: Tests, learned: Learned
    ) -> None:
        self._job, self._report = job, report
        self._layout, self._latest = report.layout, job.budget.latest
        self._builder, self._tests, self._learned = builder.builder, tests, learned
        self._has_recording = RECORDING in learned.kinds
        self._checker = Checker(job, report.layout, builder, tests, learned)

    def run(self) -> None:
        job, layout, report, learned = self._job, self._layout, self._report, self._learned
        scope = learned.scope
        only_if_timed = job.options.allowed.keys() - {knobs.DIRECT_CALLS}
        expert = preparation.expert_recipe(job, scope).without(*only_if_timed)
        if not storing.changed_parts(layout, learned, scope.plan(expert)):
            names = " ".join(map(os.path.relpath, report.kept))
            report.refusal = (
                "all that ran keeps the result of its workload; to tune it like this, run "
                f"`smartcc kd forget` on {names}"
            )
        elif found := self._first_that_passes(expert):
            recipe, checked = found
            if slowed := self._tests.slowed_by(
                checked.files, self._checker.stock, self._has_recording, self._latest
            ):
                report.refusal = f"`{slowed}` is confirmed slower with it; {HOW_TO_TEACH}"
                return
            self._adopt(checked.plan, None)
            job.progress.reach("first_result")
            try:
                with contextlib.suppress(OutOfTime):
                    self._time(recipe, checked)
            except Refused as refusal:  # the plan has passed, and only its timing is lost
                job.progress.say(f"nothing more is timed, as stock itself {refusal.rejection}")
            handover.hand_over(job, self._builder, report.plan, self._latest)

    def _first_that_passes(self, expert: Recipe) -> tuple[Recipe, Checked] | None:
        self._report.refusal = "without a profile and LTO, only a workload can show a gain"
        for recipe in checking.ever_plainer(expert):
            checked = self._checker.check(self._learned.scope.plan(recipe), self._latest)
            if isinstance(checked, Checked):
                self._report.refusal = ""
                return recipe, checked
            self._job.progress.say(f"a build with {recipe} {checked}")
            self._report.refusal = f"each build was rejected, and the last {checked}"
        return None

    def _adopt(self, plan: Plan, measured: Measured | None) -> None:
        report = self._report
        report.adopted = storing.store(
            self._job, self._layout, self._builder, self._learned, plan, measured
        )
        report.plan, report.measured = plan, measured

    def _time(self, recipe: Recipe, checked: Checked) -> None:
        job, layout, report, learned = self._job, self._layout, self._report, self._learned
        timed = timing.prepare(job, layout, self._builder, self._tests, learned)
        if not (timed and (estimate := timing.measure(timed, report.plan))):
            return
        bench, names = timed.bench, [case.name for case in timed.cases]
        measured = Measured(estimate, bench.meter.harness.method, names, bench.builder.project)
        has_benchmark = any(case.kind == BENCHMARK for case in timed.cases)
        if is_too_slow(estimate, has_benchmark, self._has_recording):
            storing.withdraw(job, layout, report.adopted)
            report.adopted, report.plan, report.measured = [], Plan(), measured
            report.refusal = f"`{names[0]}` is confirmed slower with it; {HOW_TO_TEACH}"
            return
        self._adopt(report.plan, measured)
        if searched := timing.search(timed, layout, learned, recipe, report.test_seconds):
            report.advice, confirmed = searched.advice, searched.confirmed
            if winner := confirmed.winner:
                measured = replace(measured, estimate=confirmed.estimate)
                if fault := self._take_winner(timed, searched, checked, measured):
                    job.progress.say(
                        f"the build with {winner.plan.fullest} is held back, as it {fault}"
                    )

    def _take_winner(
        self, timed: Timing, searched: Searched, first: Checked, measured: Measured
    ) -> str:
        """Returns its fault, if the tests find one."""
        winner, report, (prepared, earlier, *_) = (
            searched.confirmed.winner,
            self._report,
            searched.run,
        )
        assert winner
        assert winner.binary.path
        if prepared.scope.project.guest:  # its result is as a workload's
            files = dict(zip(timed.links, builds.files(winner.binary.path), strict=True))
            if fault := self._checker.fault_of({**first.files, **files}, self._latest):
                return fault
            scope = searched.focus.scope
            adoption.adopt(timed.job, prepared.bench, scope, earlier, winner, measured.estimate)
            report.measured, report.compiler = measured, scope.project.guest
            return ""
        plan = timing.joined(first.plan, timed, winner.plan)
        is_new = plan != replace(first.plan, profiles={})
        checked = self._checker.check(plan, self._latest) if is_new else first
        if isinstance(checked, str):
            return checked
        self._adopt(checked.plan, measured)
        return ""
