"""``smartcc tune`` with no workload, as the list of its stages."""

from __future__ import annotations

import contextlib

from smartcc.errors import SmartccError
from smartcc.kd.reports import Reports
from smartcc.measure.clock import OutOfTime
from smartcc.rebuild.builder import Builder
from smartcc.suites.suite import Suite
from smartcc.tune import incumbent
from smartcc.tune.job import Job
from smartcc.whole import learning, unreached
from smartcc.whole.adopting import Adopter
from smartcc.whole.building import LinkBuilder
from smartcc.whole.outcome import ProjectReport
from smartcc.whole.survey import HOW_TO_TEACH, Material
from smartcc.whole.testing import Tests


def tune(job: Job) -> ProjectReport:
    """The job's workload has only a folder, and perhaps tests."""
    say, workload = job.progress.say, job.workload
    material = Material.find(workload.folder, workload.tests, job.replay, say)
    for line in material.described(job.replay, job.options.jobs):
        say(line)
    try:
        return _Tuner(job, material).run()
    except OutOfTime:
        raise SmartccError(
            f"{job.budget.seconds:g} s is too short to build this project and test it; raise "
            "--budget or leave it out, or name fewer tests with --test."
        ) from None


class _Tuner:
    def __init__(self, job: Job, material: Material) -> None:
        self._job, self._material, self._layout = job, material, material.layout
        self._report, self._latest = ProjectReport(material.layout), job.budget.latest
        self._tests = Tests(job, material.layout)

    def run(self) -> ProjectReport:
        job, layout, report = self._job, self._layout, self._report
        for suite in self._material.suites:
            self._run_first(suite)
        layout.require_units()
        if not (self._tests.suites or self._material.recordings):
            report.refusal = f"no test that passes runs this project's code; {HOW_TO_TEACH}"
            return report
        whole = Builder(layout.project, job.replay, job.options.jobs, job.room)
        builder = LinkBuilder(whole, job.options.allowed)
        shared = incumbent.find(layout.project, job.replay, job.connection, is_whole=True).shared
        report.kept = [*shared.programs]
        learned = learning.learn(
            job, layout, builder, shared, self._tests, self._material.recordings, self._latest
        )
        report.profile = learned.profile
        if learned.is_enough:
            Adopter(job, report, builder, self._tests, learned).run()
        else:
            share = learned.profile.coverage if learned.profile else 0.0
            report.refusal = (
                f"it learned too little: the runs were brief, and reached {share:.0%} of the "
                f"functions; {HOW_TO_TEACH}"
            )
        with contextlib.suppress(OutOfTime):
            self._tests.restore(self._latest)
        later = (pair for each in self._tests.suites for pair in each.left_out())
        report.left_out = list(dict.fromkeys([*report.left_out, *later]))
        suites = [(t.suite.kind, t.suite.as_typed_in(layout.folder)) for t in self._tests.suites]
        report.sources = suites + self._material.sources[len(self._material.suites) :]
        self._keep_for_the_page()
        return report

    def _keep_for_the_page(self) -> None:
        report, replay = self._report, self._job.replay
        if not report.profile:
            return
        missed = unreached.in_each(self._layout.parts, report.profile, replay)
        for row in (each for each in report.outputs if each["path"] not in report.kept):
            facts: dict[str, object] = {"folder": self._layout.folder, "sources": report.sources}
            facts |= {"coverage": row["coverage"], "unreached": missed[row["path"]]}
            earlier = Reports(replay.home).of(row["path"])
            Reports(replay.home).record(row["path"], earlier | {"project": facts})

    def _run_first(self, suite: Suite) -> None:
        """Only a suite that runs some of the project's code is run again."""
        tested, layout = self._tests.run_first(suite, self._latest), self._layout
        self._report.test_seconds += tested.first.wall
        self._report.left_out += tested.left_out()
        layout.add_tests(tested.loaded)
        if suite.cases and not tested.first.passed:
            self._job.progress.say(f"no test of `{suite.command}` passes, so it teaches nothing")
            return
        if not tested.loaded.isdisjoint(layout.places):
            self._tests.suites.append(tested)
            return
        self._job.progress.say(f"`{suite.command}` runs nothing that smartcc has built here")
        if suite.alternative:
            self._run_first(suite.alternative)
