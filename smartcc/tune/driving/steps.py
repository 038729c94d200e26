"""``smartcc build``, as the list of its steps.

    configure → build as stock → tune, whose last check builds with the result → or stock again

The tree ends with a build that passed, whatever goes wrong in between.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.rebuild.applying import outdated
from smartcc.store import plans
from smartcc.store.journal import Journal
from smartcc.toolchain import digests
from smartcc.tune import pipeline
from smartcc.tune.driving import built_files
from smartcc.tune.driving.built_files import BuiltFiles, Listing
from smartcc.tune.driving.command import CommandFailed, ProjectCommand
from smartcc.tune.driving.delivery import Delivery, copy_plans
from smartcc.tune.driving.forcing import Rebuild
from smartcc.tune.driving.last_build import LastBuild, LastBuilds
from smartcc.tune.driving.stock import StockBuild
from smartcc.tune.driving.systems import BuildSteps
from smartcc.tune.job import Job
from smartcc.tune.report import Report

_FOLDER = "driven"
_REUSED = "No test was run again. The last `smartcc build` found this:"
_Results = list[tuple[plans.StoredPlan, plans.Result]]
Account = tuple[dict[str, Any], list[str]]  # what to print, as JSON and as text


@dataclass
class BuildOutcome:
    """What came of a first build.

    Without a ``report``, tuning failed, and ``fault`` is a sentence that says why. ``written`` has
    the compiled files and packages that the last run left, and ``missed`` is as in a Delivery.
    ``outside`` has the files outside the tree that the compiler read. If nothing was adopted,
    ``kept`` has the programs that were built with the earlier results of their workloads.
    """

    written: list[str]
    report: Report | None = None
    fault: str = ""
    missed: dict[str, str] = field(default_factory=dict)
    outside: Listing = field(default_factory=dict)
    kept: list[str] = field(default_factory=list)


class BuildDriver:
    """Drives the build of the project in the job's folder."""

    def __init__(self, job: Job, steps: BuildSteps, uses: Sequence[str]) -> None:
        home, folder = job.replay.home, job.workload.folder
        self._job, self._steps, self._uses = job, steps, uses
        self._place = Path(home.make(_FOLDER, digests.of_words((folder,))[:12]))
        self.log = self._place / "output.txt"
        self._command = ProjectCommand(job, steps.command, self.log)
        self._files = BuiltFiles(folder, steps.command, home.folder)
        self._last_builds = LastBuilds(job, steps.command if steps.may_test else (), uses)

    def build(self, describe: Callable[[BuildOutcome], Account], again: bool) -> Account:
        """Leave the best build, and return its description. May raise CommandFailed."""
        with self._alone():
            before = self._files.listing()
            last = None if again else self._last_builds.find(before)
            for words in self._steps.configure:
                ProjectCommand(self._job, words, self.log).require_stock("configuring")
            if last and self._repeat(last):
                return last.facts | {"reused": True}, [_REUSED, *last.lines]
            outcome = self._first_build()
            facts, lines = describe(outcome)
            if report := outcome.report:
                for program in set(self._last_builds.programs()).difference(report.adopted):
                    if not os.path.exists(program):  # it was in a temporary folder
                        plans.forget(self._job.connection, program)
                after = self._files.listing()
                before, after = before | outcome.outside, after | outcome.outside
                programs = report.adopted or outcome.kept
                self._last_builds.record(LastBuild.of(before, after, programs, facts, lines))
            return facts | {"reused": False}, lines

    def _first_build(self) -> BuildOutcome:
        self._job.progress.say(
            f"`{self._command.text}` will run more than once, so it should build, and not install "
            f"or upload; its output goes to {self.log}"
        )
        with contextlib.ExitStack() as dates:  # the tests may have programs to build again too
            stock = self._stock(dates)
            try:
                outcome = self._tuned(stock)
            except KeyboardInterrupt:
                stock.put_back()
                raise
        if not (outcome.report and outcome.report.adopted):
            stock.build_again()
            outcome.written = stock.written
            outcome.kept = self._with_workloads_results(stock, outcome.report)
        outcome.outside = built_files.states_of(stock.inputs_outside())
        return outcome

    def _with_workloads_results(self, stock: StockBuild, report: Report | None) -> list[str]:
        """Build with the results that workloads confirmed on this very code, and list them."""
        home = self._job.replay.home
        kept = report.profiled.scope.shared.programs if report and report.profiled else ()
        results = self._results_of(kept)
        if not results or any(plan.is_stale(result, home) for plan, result in results):
            return []
        if self._build_with(results, [p for p in stock.written if not built_files.is_object(p)]):
            return [result.program for _, result in results]
        stock.is_in_place = False
        stock.build_again()
        return []

    def _stock(self, dates: contextlib.ExitStack) -> StockBuild:
        """Build as stock. If that fails, try again with less that could be smartcc's own fault."""
        rebuild, otherwise = Rebuild(self._files, self._job.replay.scratch), self._steps.otherwise
        try:
            with contextlib.ExitStack() as attempt:
                attempt.enter_context(rebuild.forced())
                stock = StockBuild(self._job, self._command, self._files)
                dates.push(attempt.pop_all())
                return stock
        except CommandFailed:
            if not (otherwise or rebuild.linked):
                raise
        self._job.progress.say(f"`{self._command.text}` failed, so it is tried once more")
        self._command = ProjectCommand(self._job, otherwise or self._steps.command, self.log)
        dates.enter_context(
            Rebuild(self._files, self._job.replay.scratch).forced(with_linked=False)
        )
        return StockBuild(self._job, self._command, self._files)

    def _tuned(self, stock: StockBuild) -> BuildOutcome:
        job, delivery = self._job, Delivery(stock, self._uses, self._steps.may_test)
        job.replay.scope = stock.outputs
        # What the tests compile is stock, and part of this build.
        workload = replace(job.workload, environment=job.workload.environment | stock.variables)
        try:
            stock.require_calls()
            with stock.removed.brought_back():
                report = pipeline.tune(replace(job, workload=workload), delivery=delivery)
        except SmartccError as error:
            return BuildOutcome(stock.written, fault=str(error))
        except Exception as error:  # whatever it was, the user still gets a build
            return BuildOutcome(stock.written, fault=f"tuning failed with {error!r}.")
        return BuildOutcome(delivery.written, report, missed=delivery.missed)

    def _repeat(self, last: LastBuild) -> bool:
        """Build once with the last build's result. Returns whether the files now have it."""
        results = self._results_of(last.programs)
        if {r.program for _, r in results} != {*last.programs}:
            return False
        self._job.progress.say(
            "nothing has changed since the last `smartcc build`; --again tunes anew"
        )
        if not results:
            return self._repeat_as_stock()
        return self._build_with(results, last.facts["files"])

    def _results_of(self, programs: Collection[str]) -> _Results:
        """Return those results of these programs that a build can still get."""
        home = self._job.replay.home
        return [
            (plan, result)
            for plan, result in plans.results(self._job.connection)
            if result.program in programs and not outdated.missing_profiles(home, plan, result)
            if all(unit.still_applies(home) for unit, _ in plan.units_of(result))
        ]

    def _build_with(self, results: _Results, linked: Sequence[str]) -> bool:
        """Build once with these results. Returns whether the files now have them."""
        job, home = self._job, self._job.replay.home

        def stale() -> list[str]:
            return [path for each in results for path in outdated.files(home, *each)]

        numbers = {plan.number for plan, _ in results}
        with self._command.new_plan() as connection:
            copy_plans(job.connection, connection, lambda plan: plan.number in numbers)
        with self._files.out_of_date([*stale(), *(linked if stale() else ())]):
            done = self._command.with_plan({})
        entries = filter(None, map(Journal(home).find, done.outputs))
        is_tuned = any(got["recipe"] for each in entries for got in each.treated.values())
        return not done.result.status and (is_tuned or not stale())

    def _repeat_as_stock(self) -> bool:
        """Build once, and replace whatever got a recipe from another use of smartcc."""
        journal, compiled = (
            Journal(self._job.replay.home),
            built_files.compiled(self._files.listing()),
        )
        entries = filter(None, map(journal.find, compiled))
        with self._files.out_of_date([each.output for each in entries if not each.is_stock]):
            return not self._command.as_stock("building as stock", {}).result.status

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with open(self._place / "lock", "w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise SmartccError(
                    "another `smartcc build` is running in this folder; let it finish first."
                ) from None
            yield
