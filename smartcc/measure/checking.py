"""Judging whether a run did what stock does."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from smartcc.measure import processes
from smartcc.measure.clock import Deadline
from smartcc.measure.expected import Expected
from smartcc.measure.figures import Figure
from smartcc.measure.processes import Limits
from smartcc.measure.running import Execution
from smartcc.measure.slot import STDERR, STDOUT
from smartcc.measure.workload import Workload

WRONG_OUTPUT = "wrong_output"


class Rejected(Exception):
    """A build that failed, or did not do what stock does. ``outcome`` is a short fixed name.

    Where two builds ran, ``build`` is the one at fault.
    """

    def __init__(self, outcome: str, detail: str, build: Path | None = None) -> None:
        super().__init__(detail)
        self.outcome, self.build = outcome, build


def require_success(runs: list[Execution]) -> None:
    for run in runs:
        if run.failure:
            raise Rejected(*run.failure, run.build)


class ByCommand:
    """Checks a run with the user's ``--check`` command. It has the methods of ``SameOutput``."""

    checks_nothing = False

    def __init__(self, command: str) -> None:
        self._command, self.left_out = command, list[bytes]()

    def learn(self, run: Execution, deadline: Deadline) -> None:
        job = run.slot.shell_job(self._command, "check", str(run.slot.whole_stdout()))
        if processes.run([job], Limits(), deadline)[0].status:
            raise Rejected(WRONG_OUTPUT, "failed --check", run.build)

    def judge(self, run: Execution, deadline: Deadline, learn_more: Callable[[], object]) -> None:
        self.learn(run, deadline)


class SameOutput:
    """Checks that both streams and the files at ``{out}`` match those of the stock build.

    A printed figure is left out, and so is whatever varies between stock's own runs.
    """

    def __init__(self, may_round: bool, figure: Figure | None) -> None:
        self._may_round, self._figure = may_round, figure
        self._expected: dict[str, Expected] = {}

    @property
    def checks_nothing(self) -> bool:
        """Whether a run that exits 0 would pass, whatever its results."""
        is_whole = not (self._figure or self.left_out)
        if is_whole and not all(each.is_empty for each in self._results()):
            return False
        compared = self._expected.values() if is_whole else self._results()
        return not any(each.has_results for each in compared)

    @property
    def left_out(self) -> list[bytes]:
        """The lines of output that are not wholly compared."""
        return [line for each in self._results() for line in each.left_out]

    def learn(self, run: Execution, deadline: Deadline) -> None:
        """Learn the expected output from a run of stock.

        Raises Rejected if it cannot be reconciled with earlier runs.
        """
        outputs = self._outputs(run)
        self._expected = self._expected or {
            name: Expected(content, self._may_round, name.endswith(STDERR))
            for name, content in outputs.items()
        }
        has_same_files = outputs.keys() == self._expected.keys()
        if not (has_same_files and all(self._expected[n].learn(c) for n, c in outputs.items())):
            detail = "gave different output from one run to the next"
            raise Rejected(WRONG_OUTPUT, detail, run.build)

    def judge(self, run: Execution, deadline: Deadline, learn_more: Callable[[], object]) -> None:
        """Raise Rejected if the run's output is wrong.

        If stock's output varies, its first few runs may not have shown every part that does. So
        before a run is rejected, ``learn_more`` runs stock again.
        """
        outputs = self._outputs(run)
        if not self._matches(outputs) and any(each.varies for each in self._expected.values()):
            learn_more()
        if not self._matches(outputs):
            raise Rejected(WRONG_OUTPUT, "gave other output than stock", run.build)

    def _matches(self, outputs: dict[str, bytes]) -> bool:
        has_same_files = outputs.keys() == self._expected.keys()
        return has_same_files and all(self._expected[n].matches(c) for n, c in outputs.items())

    def _results(self) -> list[Expected]:
        return [each for name, each in self._expected.items() if not name.endswith(STDERR)]

    def _outputs(self, run: Execution) -> dict[str, bytes]:
        figure, streams = self._figure, (STDOUT, STDERR)
        return {
            name: figure.without(content) if figure and name.endswith(streams) else content
            for name, content in run.outputs.items()
        }


Check = ByCommand | SameOutput


def of(workload: Workload, figure: Figure | None) -> Check:
    return ByCommand(workload.check) if workload.check else SameOutput(workload.may_round, figure)
