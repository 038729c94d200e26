"""A project's suites, run on one build after another, and what those runs say of each test."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from smartcc.measure import statistics
from smartcc.measure.clock import Deadline
from smartcc.settings.lookup import Settings
from smartcc.suites.running import Patience, SuiteRun, SuiteRunner
from smartcc.suites.suite import BENCHMARK, Suite
from smartcc.tune.job import Job
from smartcc.whole import substitution
from smartcc.whole.layout import Layout
from smartcc.whole.substitution import Files, Loads

FAILS, FLAKY, HANGS = "fails", "flaky", "hangs"
_SLOWDOWN = 3
_RETRIES = 2
_SUSPECT, _PAIRS = 1.02, 4  # a ratio of CPU times; and the pairs of runs that can confirm it
_JITTER = 0.01  # CPU seconds, by which the start of a few processes varies
_SLOWER, _SLOWER_FOR_REAL_USE = 0.99, 0.85


@dataclass(eq=False)
class Tested:
    """One suite. Its ``first`` run was on the user's own files, and ``loaded`` these."""

    runner: SuiteRunner
    first: SuiteRun
    loaded: set[str]
    flaky: set[str] = field(default_factory=set)
    with_stock: list[SuiteRun] = field(default_factory=list)
    with_counters: SuiteRun | None = None
    last: SuiteRun | None = None

    @property
    def suite(self) -> Suite:
        return self.runner.suite

    def left_out(self) -> Iterator[tuple[str, str]]:
        """The tests that check nothing, each with the reason."""
        hanging = [*self.runner.deselected, *map(shlex.join, self.runner.hanging)]
        for names, reason in ((self.first.failed, FAILS), (self.flaky, FLAKY), (hanging, HANGS)):
            yield from ((name, reason) for name in sorted(_most_exact(set(names), self.suite)))


class Tests:
    def __init__(self, job: Job, layout: Layout) -> None:
        self._job, self._layout = job, layout
        self.redirector = substitution.redirector(layout.any_call, job.replay)
        self.suites: list[Tested] = []
        self._patience = Patience.of(Settings(dict(os.environ)).amount("test_silence"))

    def run_first(self, suite: Suite, deadline: Deadline) -> Tested:
        """As the user would. That also builds what the suite needs."""
        replay = self._job.replay
        runner, loads = SuiteRunner(suite, os.environ, replay.new_folder()), Loads(replay)
        self._job.progress.begin(f"running `{suite.command}`", 0)
        variables = substitution.variables(self.redirector, {}, {}, replay.new_path())
        run = runner.run(variables | loads.variables, self._patience, deadline)
        return Tested(runner, run, loads.paths())

    def run(self, tested: Tested, files: Files, step: str, deadline: Deadline) -> SuiteRun:
        self._job.progress.begin(f"running `{tested.suite.command}` {step}", tested.first.wall)
        patience = Patience(_SLOWDOWN * self._patience.idle, _SLOWDOWN * self._patience.busy)
        root = self._job.replay.new_path()
        variables = substitution.variables(self.redirector, self._layout.places, files, root)
        tested.last = tested.runner.run(variables, patience, deadline)
        shutil.rmtree(root, ignore_errors=True)
        return tested.last

    def broken_by(self, files: Files, stock: Callable[[], Files], deadline: Deadline) -> list[str]:
        """The tests that fail with these files again and again, and never with stock's."""
        for tested in self.suites:
            failed = self.run(tested, files, "on the new build", deadline).worse_than(tested.first)
            if not failed and tested.with_counters:
                tested.flaky |= tested.with_counters.failed - tested.first.failed
            if broken := self._lasting(tested, failed, files, stock, deadline):
                return sorted(_most_exact(broken, tested.suite))
        return []

    def slowed_by(
        self, files: Files, stock: Callable[[], Files], has_recording: bool, deadline: Deadline
    ) -> str:
        """A suite that is confirmed slower. Only one whose last run looked so is run again."""
        for tested in self.suites:
            earlier = [each.cpu for each in (tested.first, tested.with_counters) if each]
            pairs, run = list[statistics.Sample](), tested.last
            while run and run.cpu - _JITTER > _SUSPECT * (pairs[-1][0] if pairs else min(earlier)):
                if len(pairs) == _PAIRS:
                    is_benchmark = tested.suite.kind == BENCHMARK
                    if is_too_slow(statistics.estimate(pairs), is_benchmark, has_recording):
                        return tested.suite.command
                    break
                run = self.run(tested, files, "to time it", deadline) if pairs else run
                pairs.append((self.run(tested, stock(), "to time it", deadline).cpu, run.cpu))
        return ""

    def restore(self, deadline: Deadline) -> None:
        """So that the logs of a build that failed are not what the user finds."""
        for tested in self.suites:
            if tested.last and tested.last.worse_than(tested.first) - tested.flaky:
                self.run(tested, {}, "as it is", deadline)

    def _lasting(
        self,
        tested: Tested,
        failed: frozenset[str],
        files: Files,
        stock: Callable[[], Files],
        deadline: Deadline,
    ) -> set[str]:
        suspects, again = set(failed - tested.flaky), set[str]()
        for _ in range(_RETRIES):
            if suspects and again != suspects:
                again |= suspects & self.run(tested, files, "again", deadline).worse_than(
                    tested.first
                )
        for number in range(_RETRIES):
            if again and number == len(tested.with_stock):
                tested.with_stock.append(self.run(tested, stock(), "on stock", deadline))
            if again:
                again -= tested.with_stock[number].worse_than(tested.first)
        tested.flaky |= suspects - again
        return again


def is_too_slow(estimate: statistics.Estimate, is_benchmark: bool, has_recording: bool) -> bool:
    """By its whole interval. A recording shows real use, for whose sake tests may lose a little."""
    return estimate.high < (_SLOWER_FOR_REAL_USE if has_recording and not is_benchmark else _SLOWER)


def _most_exact(names: set[str], suite: Suite) -> set[str]:
    """A test that fails makes its suite fail, and each of make's goals on the way."""
    tests = {name for name in names if name != suite.command and not _is_a_goal(name)}
    return tests or names - {suite.command} or names


def _is_a_goal(name: str) -> bool:
    file, _, rest = name.partition(":")
    return rest.partition(": ")[0].isdigit() and "akefile" in file
