"""A suite of tests or benchmarks as a run.

It is always run whole, by its own runner and one copy at a time. So each test has its set-up, its
clean-up and its place in the order, also while it is timed.
"""

from __future__ import annotations

import math
import os
import random
import shlex
import socket
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set

from smartcc.errors import SmartccError, some_of
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.slot import LOOPBACK
from smartcc.measure.suites.running import Patience, SuiteRunner
from smartcc.measure.suites.suite import TESTS, Suite, case_command
from smartcc.measure.suites.verdicts import SuiteRun
from smartcc.measure.workload import EXE, OUT, PORT, TMP, Workload
from smartcc.rebuild.project import Link, Project
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain.unit import Unit
from smartcc.tune.blending import Counts
from smartcc.tune.building import Built
from smartcc.tune.counters import Counters
from smartcc.tune.job import Job
from smartcc.tune.runs.run import OVERALL, Files, Pair, Run
from smartcc.tune.runs.tree import ProjectTree

FAILED_TEST = "failed_test"
# Why a test checks nothing.
FAILS, FLAKY, HANGS, NOT_BUILT, UNUSED = "fails", "flaky", "hangs", "not_built", "unused"
_RETRIES, _MOST_NAMED = 2, 3
_SLOWDOWN_BY_COUNTERS = 3
_SHORTEST_TIMED = 0.03  # seconds
_RUNS_IN_A_BUDGET = 40  # a longer suite is timed only if it seems to have become slower
# A suite that takes fewer branches in the project's code is mostly a shell, or another program.
_LEAST_WORK, _WORK_A_SECOND = 3e6, 2e7


class TestsRun(Run):
    """A suite as a run.

    ``places`` maps each path at which the tests may find a link's file to that link.
    """

    def __init__(self, job: Job, suite: Suite, tree: ProjectTree) -> None:
        super().__init__(suite.kind, suite.as_typed_in(job.workload.folder))
        self.suite, self.is_real_use = suite, suite.kind != TESTS
        self.places: Mapping[str, Link] = {}
        self.removed_programs: set[str] = set()  # it may link them under other names each time
        self.first: SuiteRun | None = None
        self._job, self._tree = job, tree
        self._runner = SuiteRunner(suite, job.workload.environment, job.replay.new_folder())
        self._patience = Patience.of(Settings(dict(os.environ)).amount("test_silence"))
        self._stock: Files = {}
        self._with_stock: list[SuiteRun] = []
        self._new: SuiteRun | None = None  # the last check of a build
        self._last: SuiteRun | None = None
        self._used: set[Link] = set()
        self._flaky: set[str] = set()
        self._random = random.Random(0)
        self._more_variables: Mapping[str, str] = {}

    def explore(self, as_new: Set[str], deadline: Deadline) -> set[str]:
        """Run it as the user would, which builds what it needs. Returns the files that it uses.

        No verdict is taken from this run, since the tree may hold an earlier tuned build.
        """
        self._job.progress.begin(f"running `{self.suite.command}`", 0)
        with self._tree.as_it_is(as_new) as visit:
            self.first = self._runner.run(visit.variables, self._patience, deadline)
        return visit.used

    @property
    def gives_verdicts(self) -> bool:
        """False for a suite that runs none of the code, or that passes nothing with stock."""
        return not self._runs_nothing and bool(self._baseline.passed)

    @property
    def is_worth_timing(self) -> bool:
        if not self.gives_verdicts:
            return False
        budget, stock = self._job.budget, self._baseline
        room = min(budget.seconds, 2 * budget.latest.left) / _RUNS_IN_A_BUDGET
        if self._runner.hanging or stock.wall > room:
            return False
        if self.is_real_use:
            return True
        is_busy = sum(p.work for p in self.parts) >= max(_LEAST_WORK, _WORK_A_SECOND * stock.cpu)
        return is_busy and stock.cpu >= _SHORTEST_TIMED

    @property
    def pair_seconds(self) -> float:
        return 2 * self._baseline.wall if self._with_stock else 0.0

    def set_baseline(self, stock: Built, deadline: Deadline) -> None:
        self._stock = stock.files
        if self.links:
            self._stock_run(0, deadline)

    def count(self, counters: Counters, deadline: Deadline) -> list[Counts]:
        if self._runs_nothing:
            return []
        self._run(counters.files, "with counters", deadline)
        self.links = self._used
        return counters.take(self.kind, self._job.replay.new_path())

    def note_profile(self, counted: Set[Unit], ran: Set[Unit]) -> None:
        self.links = having_run(self.links, counted, ran) if self.parts else set()

    def check(self, files: Files, deadline: Deadline) -> None:
        self.checked = set()
        if not self._runs_nothing:
            self._new, used = self._run(files, "on the new build", deadline), self._used
            self._require_no_worse(self._new, files, deadline)
            self.checked = self.links & used if self.gives_verdicts else set()

    def pairs_at_hand(self) -> list[Pair]:
        return [self._pair(self._baseline, self._new)] if self.checked and self._new else []

    def take_pair(self, files: Files, deadline: Deadline) -> Pair:
        """Time both builds in random order. After a flaky failure, the pair is empty."""
        sides, order = (self._stock, files), self._random.sample((0, 1), 2)
        runs = {side: self._run(sides[side], "to time it", deadline) for side in order}
        self._flaky |= runs[0].worse_than(self._baseline)
        self._require_no_worse(runs[1], files, deadline)
        is_sound = not any(each.worse_than(self._baseline) for each in runs.values())
        return self._pair(runs[0], runs[1]) if is_sound else {}

    def repeat_stock(self, variables: Mapping[str, str], deadline: Deadline) -> None:
        """Run the suite on a copy of stock with these variables. No verdict comes of it."""
        self._more_variables = variables
        try:
            self._run({**self._stock}, "to see where its time goes", deadline)
        finally:
            self._more_variables = {}

    def as_workload(self) -> Workload | None:
        """Return a workload that judges the suite by its exit status, if it is steady enough to
        time.

        The winner of a search is then checked like any other build.
        """
        if not self.is_worth_timing or self._baseline.status or self._flaky:
            return None
        suite, workload = self.suite, self._job.workload
        variables = [*map("=".join, suite.variables.items())]
        command = case_command(["sh", "-c", suite.command], suite.folder, variables)
        return Workload(
            ["sh"],
            workload.folder,
            [command],
            check="true",
            environment=workload.environment,
            indirect=True,
            is_suite=True,
        )

    def left_out(self) -> Iterator[tuple[str, str]]:
        stock = self._with_stock[0] if self._with_stock else self.first
        failed, unbuilt = (stock.failed, stock.not_built) if stock else (frozenset(), frozenset())
        hanging = {*self._runner.deselected, *map(shlex.join, self._runner.hanging)}
        yield from ((name, NOT_BUILT) for name in sorted(unbuilt))
        for names, reason in ((failed, FAILS), (self._flaky, FLAKY), (hanging, HANGS)):
            yield from ((n, reason) for n in sorted(self._most_exact(names) - unbuilt))
        for path in sorted(self.removed_programs - {link.path for link in self.links}):
            yield os.path.basename(path), UNUSED
        if self._runs_nothing and not unbuilt:
            yield self.suite.command, UNUSED
        elif self.first and self._new and not self._new.status:  # make may have skipped a test
            skipped = self.first.passed - self._new.passed - self._new.failed - failed
            yield from ((name, UNUSED) for name in sorted(skipped))

    def finish(self, deadline: Deadline) -> None:
        """Run the suite again if a build failed it, so that the user does not find those logs."""
        if self._last and self._last.worse_than(self._baseline) - self._flaky:
            self._run({}, "as it is", deadline)

    @property
    def _runs_nothing(self) -> bool:
        return not self.links

    @property
    def _baseline(self) -> SuiteRun:
        return self._with_stock[0]

    @property
    def _timed_tests(self) -> list[str]:
        """The tests whose own times the runner reports, where those are long enough to judge."""
        runs = [each for each in (self._baseline, self._new) if each]
        return [
            name
            for name in sorted(self._baseline.passed - {self.suite.command})
            if self._baseline.seconds.get(name)
            if self.is_real_use or max(r.seconds.get(name, 0) for r in runs) >= _SHORTEST_TIMED
        ]

    def _pair(self, stock: SuiteRun, new: SuiteRun) -> Pair:
        """Pair up the costs of two runs.

        The suite's cost is its CPU time, and each test's the wall time that is reported.
        """
        tests: Pair = {
            (name, ""): (stock.seconds[name], new.seconds[name])
            for name in self._timed_tests
            if name in stock.passed & new.passed and name in stock.seconds.keys() & new.seconds
        }
        whole = max(stock.cpu, 1e-6), max(new.cpu, 1e-6)
        if not (self.is_real_use and tests):
            return {OVERALL: whole, (self.suite.command, ""): whole, **tests}
        totals = sum(each[0] for each in tests.values()), sum(each[1] for each in tests.values())
        return {OVERALL: totals, **tests}  # without the runner's own time

    def _run(self, files: Files, step: str, deadline: Deadline) -> SuiteRun:
        """Run the suite on these files.

        A run starts only if it should end in time, and is then not cut short.
        """
        known = self._with_stock[0].wall if self._with_stock else 0.0
        if deadline.left <= known:
            raise OutOfTime
        self._job.progress.begin(f"running `{self.suite.command}` {step}", known)
        placed = {path: files[link] for path, link in self.places.items() if link in files}
        idle, busy = self._patience.idle, self._patience.busy
        patience = Patience(_SLOWDOWN_BY_COUNTERS * idle, _SLOWDOWN_BY_COUNTERS * busy)
        # A runner that lists its tests runs them all, whatever the dates of their files.
        with self._tree.holding(placed, as_new=not self.suite.cases) as visit:
            variables = {**visit.variables, **self._more_variables}
            self._last = self._runner.run(variables, patience, Deadline(deadline.clock))
        self._used = {self.places[path] for path in visit.used}
        return self._last

    def _stock_run(self, number: int, deadline: Deadline) -> SuiteRun:
        if number == len(self._with_stock):
            self._with_stock.append(self._run(self._stock, "on stock", deadline))
        return self._with_stock[number]

    def _require_no_worse(self, run: SuiteRun, files: Files, deadline: Deadline) -> None:
        """Raise Rejected if a test fails repeatedly with this build, and never with stock."""
        suspects, again = run.worse_than(self._baseline) - self._flaky, frozenset[str]()
        for _ in range(_RETRIES):
            if again != suspects:
                again |= suspects & self._run(files, "again", deadline).worse_than(self._baseline)
        for number in range(1, _RETRIES):
            if again:
                again -= self._stock_run(number, deadline).worse_than(self._baseline)
        self._flaky |= suspects - again
        if again:
            names = [f"`{name}`" for name in sorted(self._most_exact(again))]
            raise Rejected(FAILED_TEST, f"fails {some_of(names, _MOST_NAMED)}")

    def _most_exact(self, names: Set[str]) -> set[str]:
        """Return the most specific of these failures.

        A test that fails also makes its suite fail, and each of make's goals on the way.
        """
        parts = set(names) - {self.suite.command}
        return {name for name in parts if not _is_a_goal(name)} or parts or set(names)


class RequiredTest(TestsRun):
    """A ``--test`` beside a workload. It must exit 0, and is neither learned from nor timed."""

    teaches = False

    def __init__(self, job: Job, command: str, project: Project, tree: ProjectTree) -> None:
        super().__init__(job, Suite(_filled(command, job, project), job.workload.folder), tree)
        self.command, self.links = command, {*project.links}
        self.places = {link.found_at: link for link in project.links}
        self._patience = Patience(math.inf, math.inf)

    @property
    def gives_verdicts(self) -> bool:
        return True

    @property
    def is_worth_timing(self) -> bool:
        return False

    def set_baseline(self, stock: Built, deadline: Deadline) -> None:
        self._stock = stock.files

    def check(self, files: Files, deadline: Deadline) -> None:
        """Run the test, without a time limit, since nothing tells how long it takes."""
        job, unlimited = self._job, Deadline(deadline.clock)
        job.progress.say(f"running the test `{self.command}`")
        if status := self._run(files, "on the new build", unlimited).status:
            if self._stock_run(0, unlimited).status:
                raise SmartccError(f"the test `{self.command}` fails with stock too; correct it.")
            fault = f"fails the test `{self.command}`, which ended with exit status {status}"
            raise Rejected(FAILED_TEST, fault)
        self.checked = self._used
        if not self.checked:
            job.progress.say(
                f"the test `{self.command}` never runs {job.program}, so it checks nothing"
            )

    def pairs_at_hand(self) -> list[Pair]:
        return []

    def finish(self, deadline: Deadline) -> None:
        """Do nothing, since after a failure the last run was already on stock."""


def having_run(links: Set[Link], counted: Set[Unit], ran: Set[Unit]) -> set[Link]:
    """Return the libraries, and the programs that really ran.

    A program may be opened only to be copied, so some of its own code must have counts too.
    """
    uses = Counter(unit for link in links for unit in link.units)

    def has_run(link: Link) -> bool:
        own = [unit for unit in link.units if unit in counted and uses[unit] == 1]
        return not ran.isdisjoint(own or link.units)

    return {link for link in links if link.is_library or has_run(link)}


def _filled(command: str, job: Job, project: Project) -> str:
    def free_port() -> int:
        with socket.create_server((LOOPBACK, 0)) as probe:
            return int(probe.getsockname()[1])

    values: dict[str, Callable[[], object]] = {
        EXE: lambda: project.links[0].found_at,
        OUT: job.replay.new_path,
        TMP: job.replay.new_folder,
        PORT: free_port,
    }
    return filled(command, values)


def filled(command: str, values: Mapping[str, Callable[[], object]]) -> str:
    """Return a shell command with a value in the place of each mark, such as ``{tmp}``."""
    for mark in (each for each in values if each in command):
        command = command.replace(mark, shlex.quote(str(values[mark]())))
    return command


def _is_a_goal(name: str) -> bool:
    file, _, rest = name.partition(":")
    return rest.partition(": ")[0].isdigit() and "akefile" in file
