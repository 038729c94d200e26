"""What ``smartcc build`` adds to the tuner's pipeline: its own runs, and the last check.

That check is the project's own build with the plan, and the tests of the files that it leaves.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

from smartcc.commands import under_test
from smartcc.errors import some_of
from smartcc.measure import verdicts
from smartcc.measure.checking import Rejected
from smartcc.measure.statistics import LEAST_GAIN, Estimate
from smartcc.measure.suites import finding
from smartcc.measure.suites.suite import USE, Suite
from smartcc.rebuild.applying import outdated
from smartcc.rebuild.project import Link
from smartcc.rebuild.replay import BUILD_FAILED
from smartcc.store import plans
from smartcc.store.journal import Journal
from smartcc.store.plans import StoredPlan
from smartcc.toolchain import digests, paths
from smartcc.toolchain.recipe import Recipe
from smartcc.tune import handover, storing
from smartcc.tune.candidates import Candidate
from smartcc.tune.driving import built_files
from smartcc.tune.driving.command import Pass
from smartcc.tune.driving.own_tests import CommandRun
from smartcc.tune.driving.stock import StockBuild
from smartcc.tune.driving.wheels import WheelEnvironment
from smartcc.tune.finding import Found, Output
from smartcc.tune.judging import Judge
from smartcc.tune.layout import Layout
from smartcc.tune.runs.run import Run
from smartcc.tune.runs.tests import FAILED_TEST
from smartcc.tune.runs.tree import ProjectTree
from smartcc.tune.safe_plan import Accepted
from smartcc.tune.storing import Storable

_MOST_NAMED = 3


class Delivery:
    """``uses`` are the commands of ``--run``. A command that ``may_test`` is a run too.

    After ``deliver``, ``missed`` maps each output that the build left without the result to the
    cause, and ``written`` has the compiled files and packages of the last run.
    """

    def __init__(self, stock: StockBuild, uses: Sequence[str], may_test: bool) -> None:
        self._stock, self._uses, self._job = stock, uses, stock.job
        self._wheels = [path for path in stock.packages if path.endswith(".whl")]
        self._may_test = may_test and not _only_packs(stock.command.words)
        self._environment: WheelEnvironment | None = None
        self._needs_pytest = False
        self.missed: dict[str, str] = {}
        self.written = stock.written

    def suites(self, found: list[Suite]) -> list[Suite]:
        """Return the suites to run, given those that the user named or the build folders have."""
        stock, job = self._stock, self._job
        if not job.workload.tests:
            found = self._usual_suites(found)
        found = [*found, *(Suite(each, stock.folder, kind=USE) for each in self._uses)]
        if not (self._wheels and found):
            return found
        path = job.workload.environment["PATH"]
        self._environment = WheelEnvironment(stock.command.words, job.replay, path)
        self._install(self._wheels)
        variables = self._environment.variables
        return [replace(each, variables={**each.variables, **variables}) for each in found]

    def installed_copies(self) -> list[str]:
        return self._environment.binaries if self._environment else []

    def runs(self, layout: Layout, tree: ProjectTree) -> list[Run]:
        """Return the further runs. The suites have run once, and have built what they need."""
        self._stock.removed.add_inputs()
        if not self._may_test:
            return []
        layout.add_tests(self._stock.outputs().union(self._stock.written))
        return [CommandRun(self._stock, layout.places, tree)]

    @staticmethod
    def does_not_pay(best: Accepted) -> Estimate | None:
        """Return the best figure of real use, if real use was timed and all shows no gain."""
        figures = [each.overall for each in best.timings if each.run.is_real_use]
        is_flat = all(
            verdicts.of(e) == verdicts.NO_GAIN and e.speedup < LEAST_GAIN for e in figures
        )
        return max(figures, key=lambda each: each.speedup, default=None) if is_flat else None

    def deliver(
        self, found: Found, best: Accepted, plan_of: Callable[[Accepted], Storable], judge: Judge
    ) -> tuple[Accepted, Storable]:
        """Build with an accepted plan, and check the files that result, or raise Rejected.

        Return what was accepted of those files, and its plan.
        """
        job, stock, candidate = self._job, self._stock, best.candidate
        stored, _ = plan = plan_of(best)
        with stock.command.new_plan() as connection:
            copy_plans(job.connection, connection, stored.meets)
            storing.store(trial := replace(job, connection=connection), plan)
            handover.hand_over(trial, candidate.builder, candidate.plan, job.budget.latest)

        # The tests of an output's code get its LTO, which no stored plan gives them.
        folder, shipped = str(job.replay.new_folder()), found.shipped
        for link in (each for each in candidate.files if each not in shipped):
            os.symlink(candidate.files[link], under_test.file_for(folder, link.path))
        stale = [
            p for each in stored.results for p in outdated.files(job.replay.home, stored, each)
        ]
        stale += (path for path in stock.written if not built_files.is_object(path))
        stock.is_in_place = False
        with stock.removed.hidden("/"), stock.files.out_of_date(stale):
            before = stock.files.listing()
            last = stock.command.with_plan({under_test.VARIABLE: folder})
            self.written = stock.files.written_since(before)
        self._require_no_worse(last)
        files = self._shipped_files(found, candidate, stored, last)
        if self._environment:
            self._install([path for path in self.written if path.endswith(".whl")])
        built = replace(candidate, files={**candidate.files, **files})
        if not all(_same_code(file, candidate.files[link]) for link, file in files.items()):
            best = replace(best, candidate=built, timings=judge.judge(built.files))
            return best, plan_of(best)
        for run in found.runs if self._environment else ():
            run.check(built.files, job.budget.latest)
        return best, plan

    def _usual_suites(self, found: list[Suite]) -> list[Suite]:
        stock, words = self._stock, self._stock.command.words
        if self._wheels:
            self._needs_pytest = finding.has_python_tests(stock.folder)
            return (
                [Suite("python -m pytest --verbosity=1", stock.folder)]
                if self._needs_pytest
                else []
            )
        if stock.is_for_debian:  # its rules know how to run the tests, and which ones
            return []
        if os.path.basename(words[0]) == "cargo" and "build" in words:
            test = ("test" if each == "build" else each for each in words)
            return [Suite.of_words([*test], stock.folder)]
        return [] if stock.was_in_a_temporary_folder else found  # they would build another copy

    def _install(self, wheels: list[str]) -> None:
        assert self._environment
        self._job.progress.begin("installing the wheel for its tests", 0)
        self._environment.install(wheels, self._needs_pytest)

    def _require_no_worse(self, last: Pass) -> None:
        """Tests may fail without failing the command, so each that passed before is looked up."""
        first, text = self._stock.first.result, self._stock.command.text
        bad = (last.result.failed | last.result.complaints) - first.failed - first.complaints
        names = sorted(f"`{name}`" for name in bad & first.passed if text not in name)
        if names:
            raise Rejected(FAILED_TEST, f"fails {some_of(names, _MOST_NAMED)}")
        if last.result.status:
            raise Rejected(BUILD_FAILED, f"makes `{text}` end with status {last.result.status}")

    def _shipped_files(
        self, found: Found, candidate: Candidate, stored: StoredPlan, last: Pass
    ) -> dict[Link, Path]:
        """Return the files that the last run linked for the outputs, and note those it missed."""
        journal, files = Journal(self._job.replay.home), dict[Link, Path]()
        entries = {path: entry for path in last.outputs if (entry := journal.find(path))}
        treated = {
            os.path.basename(source)
            for entry in entries.values()
            for source, got in entry.treated.items()
            if got["recipe"]
        }

        def cause(output: Output) -> str:
            for link in output.links:
                if not (path := _counterpart(link.path, entries)):
                    return "the build did not link it again"
                files[link] = Path(last.kept(path))
                got = Recipe.parse(entries[path].link, link.call.compiler.family).settings
                if lacking := sorted(candidate.plan.choices(link).settings.keys() - got):
                    name = os.path.basename(path)
                    self._job.progress.say(f"{name} was linked without {', '.join(lacking)}")
            names = {os.path.basename(unit.path) for unit in output.units}
            return "" if names & treated else "the build compiled none of its units with the result"

        programs = {each.program for each in stored.results}
        outputs = [each for each in found.outputs if each.path in programs]
        self.missed = {each.path: why for each in outputs if (why := cause(each))}
        if len(self.missed) == len(outputs):
            raise Rejected(BUILD_FAILED, f"was not made: {next(iter(self.missed.values()))}")
        return {link: file for link, file in files.items() if link in candidate.files}


def copy_plans(
    source: Connection, target: Connection, wanted: Callable[[StoredPlan], bool]
) -> None:
    with target:
        for plan in filter(wanted, plans.load(source)):
            plans.write(target, plan)


def _only_packs(words: Sequence[str]) -> bool:
    """Whether the command is known to run no tests."""
    program, *rest = words
    rest = rest[1:] if rest[:1] == ["-m"] else [os.path.basename(program), *rest]
    return rest[0].rstrip("0123456789.") in (
        "pip",
        "build",
        "pyproject-build",
        "uv",
        "maturin",
    ) or rest[:2] == ["cargo", "build"]


def _counterpart(path: str, others: Iterable[str]) -> str:
    """Return the path that ends most like this one, which may have been in a temporary folder."""
    shared = {other: paths.shared_ending(path, other) for other in others}
    return max((each for each in shared if shared[each]), key=shared.__getitem__, default="")


def _same_code(first: Path, second: Path) -> bool:
    return digests.of_code(str(first)) == digests.of_code(str(second))
