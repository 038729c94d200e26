"""Carrying out a call that may get recipes, with stock's messages and stock's exit status."""

from __future__ import annotations

import os
import resource

from smartcc.driver import process, records
from smartcc.driver.analysis import AnalysisFailed
from smartcc.driver.planning import Choices, Planner
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.driver.scratch import Result, Scratch
from smartcc.kd.file_store import Memo
from smartcc.toolchain import diagnostics, files, options, reasons


class Build:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._scratch = Scratch(request.invocation.environment)
        self._stock_has_spoken = False
        self._seconds = 0.0  # of the commands that last wrote the outputs

    def run(self) -> int:
        """Return the exit status, negative for a signal."""
        process.catch_signals()
        try:
            try:
                outcome, status = self._attempt()
            except AnalysisFailed as error:
                status = self._run_stock()
                reason = reasons.COMPILE_ERROR if status else reasons.FALLBACK
                outcome = Outcome.stock(self._request, reason, str(error))
            except Exception as error:  # whatever it was, the user's own command still runs
                outcome = Outcome.stock(self._request, reasons.FALLBACK, repr(error))
                status = self._run_stock()
            finally:
                self._scratch.close()
            outcome.seconds += self._seconds
            records.keep(self._request, outcome, status)
        except process.Interrupted as interruption:
            self._scratch.close()
            return -interruption.signal
        return status

    def _attempt(self) -> tuple[Outcome, int]:
        request = self._request
        if request.reason:
            return Outcome.stock(request, request.reason), self._run_stock()
        planner = Planner(request, self._scratch)
        if not planner.call:
            return Outcome.stock(request, reasons.UNKNOWN_COMPILER), self._run_stock()
        if observed := planner.unit_to_observe():
            before = _children_seconds()
            _show(planner.analyst.observe(observed, request.invocation.stock))
            self._seconds = _children_seconds() - before
            self._stock_has_spoken = True
        plan = planner.plan()
        outcome = plan.ordinary_outcome(stem := self._scratch.path("unit"))
        if outcome.reason:
            status = 0 if observed else self._run_stock()
            _note_call_graphs(plan, status)
            return outcome, status
        if outcome.commands == [request.invocation.stock]:
            if status := 0 if observed else self._run_stock():
                reason = reasons.COMPILE_ERROR if plan.choices else reasons.LINK
                return Outcome.stock(request, reason), status
        elif status := self._follow(plan, outcome, planner.tools.memo):
            return Outcome.stock(request, reasons.COMPILE_ERROR), status
        _note_call_graphs(plan, 0)
        outcome.reason = plan.obstacle
        if plan.has_more_steps:
            from smartcc.driver.lto import Lto

            outcome = Lto(plan, stem).carry_out(outcome, self._run_timed)
            if outcome.seconds and not plan.choices:
                self._seconds = 0
        return outcome, 0

    def _follow(self, plan: Choices, outcome: Outcome, memo: Memo) -> int:
        """Run the outcome's commands, and return the status that stock would end with."""
        request, result = self._request, None
        if not self._stock_has_spoken:
            passed = _StockPasses(plan, memo)
            needs_depfile = plan.compiles_apart and request.command.having(options.DEPENDENCY)
            if not (needs_depfile or passed.is_in_doubt()):
                result = self._make_outputs(outcome.commands)
                if result.status == 0 and not diagnostics.may_depend_on_recipe(result.stderr):
                    _show(result)
                    return 0
            # Stock gives the messages, the depfiles and the verdict; the recipe gives the code.
            is_kept = result and not result.status and not request.command.links
            is_kept = is_kept and not request.command.having(options.SIDE_FILE)
            made = {path: files.content(path) for path in request.command.outputs() if is_kept}
            seconds = self._seconds
            if status := self._run_stock():
                return status
            passed.remember()
            if made:
                for path, content in made.items():
                    with open(path, "wb") as file:
                        file.write(content)
                self._seconds = seconds
                return 0
        # Only a recipe that needs -w gets it: an LTO object records it, and must not vary.
        if not (result and result.status) and not self._make_outputs(outcome.commands).status:
            return 0
        compiler = plan.call.compiler.path
        outcome.commands = [step + ["-w"] * (compiler in step) for step in outcome.commands]
        if (result := self._make_outputs(outcome.commands)).status != 0:
            raise ChildProcessError(result.stderr.decode(errors="replace"))
        return 0

    def _make_outputs(self, commands: list[list[str]]) -> Result:
        result, self._seconds = self._run_timed(commands)
        return result

    def _run_timed(self, commands: list[list[str]]) -> tuple[Result, float]:
        before = _children_seconds()
        return self._scratch.run_all(commands), _children_seconds() - before

    def _run_stock(self) -> int:
        invocation, before = self._request.invocation, _children_seconds()
        with open(os.devnull, "wb") as nowhere:
            silence = dict.fromkeys((1, 2) if self._stock_has_spoken else (), nowhere.fileno())
            self._stock_has_spoken = True
            child = process.start(invocation.stock, invocation.environment, silence)
        status = process.wait(child)[0]
        self._seconds = _children_seconds() - before
        return status


class _StockPasses:
    """Under -Werror, stock is asked once for each state of the code whether it would pass."""

    def __init__(self, plan: Choices, memo: Memo) -> None:
        self._call, self._memo = plan.call, memo
        self._key = (
            "passes",
            self._call.compiler.identity,
            self._call.folder,
            *self._call.command.words,
        )
        self._contents = [choice.content for choice in plan.choices if choice.reason is None]

    def is_in_doubt(self) -> bool:
        if not diagnostics.stock_may_fail_alone(self._call):
            return False
        return None in self._contents or self._memo.get(self._key) != self._contents

    def remember(self) -> None:
        self._memo.put(self._key, self._contents)


def _note_call_graphs(plan: Choices, status: int) -> None:
    """For the link, at high effort."""
    command = plan.call.command
    for unit in (each.treatment.unit for each in plan.choices):
        if unit.source in plan.request.eager and not (status or command.links):
            from smartcc.linking import allocating

            allocating.remember(unit, command.object_of(unit.source), plan.tools.memo)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _show(result: Result) -> None:
    for descriptor, text in ((1, result.stdout), (2, result.stderr)):
        if text:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(text)
