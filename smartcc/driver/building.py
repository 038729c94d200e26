"""Carrying out a call that may get recipes, with stock's messages and stock's exit status."""

from __future__ import annotations

import os

from smartcc.driver import planning, process, records
from smartcc.driver.analysis import AnalysisFailed
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.driver.tools import Tools
from smartcc.driver.workshop import Result, Workshop
from smartcc.kd.home import Home
from smartcc.kd.shelf import Memo
from smartcc.toolchain import diagnostics, options, reasons


class Build:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._workshop = Workshop(request.invocation.environment)
        self._stock_has_spoken = False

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
                self._workshop.close()
            records.keep(self._request, outcome, status)
        except process.Interrupted as interruption:
            self._workshop.close()
            return -interruption.signal
        return status

    def _attempt(self) -> tuple[Outcome, int]:
        request = self._request
        home = Home.find(request.invocation.environment)
        plan = planning.plan(request, home, Tools(Memo(home), self._workshop))
        if plan is None:
            return Outcome.stock(request, reasons.UNKNOWN_COMPILER), self._run_stock()
        outcome = plan.outcome(self._workshop.path("unit"))
        if outcome.reason:
            return outcome, self._run_stock()
        needs_stock = diagnostics.stock_may_fail_alone(plan.call) or (
            plan.links_apart and request.command.having(options.DEPENDENCY)
        )
        if not needs_stock:
            result = self._run_all(outcome.commands)
            if result.status == 0 and not diagnostics.may_depend_on_recipe(result.stderr):
                _show(result)
                return outcome, 0
        # Stock gives the messages, the depfiles and the verdict; the recipe then gives the code.
        if status := self._run_stock():
            return Outcome.stock(request, reasons.COMPILE_ERROR), status
        compiler = plan.call.compiler.path
        outcome.commands = [step + ["-w"] * (compiler in step) for step in outcome.commands]
        if (result := self._run_all(outcome.commands)).status != 0:
            raise ChildProcessError(result.stderr.decode(errors="replace"))
        return outcome, 0

    def _run_all(self, commands: list[list[str]]) -> Result:
        whole = Result(0, b"", b"")
        for command in commands:
            result = self._workshop.run(command)
            whole = Result(
                result.status, whole.stdout + result.stdout, whole.stderr + result.stderr
            )
            if result.status:
                break
        return whole

    def _run_stock(self) -> int:
        invocation = self._request.invocation
        with open(os.devnull, "wb") as nowhere:
            silence = dict.fromkeys((1, 2) if self._stock_has_spoken else (), nowhere.fileno())
            self._stock_has_spoken = True
            return process.wait(process.start(invocation.stock, invocation.environment, silence))[0]


def _show(result: Result) -> None:
    for descriptor, text in ((1, result.stdout), (2, result.stderr)):
        if text:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(text)
