"""From a request to the commands that carry it out."""

from __future__ import annotations

from smartcc.driver import analysis, choice
from smartcc.driver.choice import Choice, Chooser
from smartcc.driver.knowledge import Knowledge
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.driver.tools import Tools
from smartcc.driver.workshop import Workshop
from smartcc.kd.shelf import Memo
from smartcc.toolchain import depfile, dumps, options, reasons, steps
from smartcc.toolchain.unit import Call, Unit


class Plan:
    """The choice for each unit. The first unit with a recipe speaks for the call."""

    def __init__(self, request: Request, choices: list[Choice]) -> None:
        self.request, self.choices = request, choices
        self.leader = next((each for each in choices if each.reason is None), choices[0])
        self.call = self.leader.treatment.unit.call
        self.treatments = [each.treatment for each in choices]
        self.links_apart = self.call.command.links and not steps.is_single_step(self.treatments)

    def outcome(self, scratch: str) -> Outcome:
        if self.leader.reason:
            return Outcome.stock(self.request, self.leader.reason)
        if self.links_apart and self.call.command.having(options.SIDE_FILE):
            return Outcome.stock(self.request, reasons.SIDE_FILES)
        wrappers = self.request.invocation.wrappers
        commands = [
            [*wrappers, *step] if step[0] == self.call.compiler.path else step
            for step in steps.call_steps(self.call, self.treatments, scratch)
        ]
        source = self.leader.treatment.unit.source.value
        return Outcome(self.leader.origin, None, source, commands)


class Planner:
    """``units`` is empty if the compiler is one that smartcc does not know."""

    def __init__(self, request: Request, workshop: Workshop) -> None:
        invocation, home = request.invocation, request.invocation.settings.home
        self._request, self.tools = request, Tools(Memo(home), workshop)
        self.knowledge, self.analyst = Knowledge(home), analysis.Analyst(self.tools)
        self.units: list[Unit] = []
        if compiler := self.tools.identify(invocation.compiler, invocation.file):
            self.units = Call(
                compiler, request.command, request.folder, invocation.environment
            ).units()

    def unit_to_observe(self) -> Unit | None:
        """The call's one unit, if it needs an analysis that its own compile can give."""
        (unit, *others), command = self.units, self._request.command
        if others or command.links or not dumps.is_observed(unit) or analysis.is_too_large(unit):
            return None
        # A cache would not write the dumps, and the user's own side files could meet them.
        if self._request.invocation.is_wrapped or command.having(options.SIDE_FILE):
            return None
        if command.having(options.DEPENDENCY) and not depfile.written_by(command):
            return None
        return None if self.knowledge.decision(unit) or self.analyst.remembered(unit) else unit

    def plan(self) -> Plan:
        chooser, excluded = (
            Chooser(self.knowledge, self.analyst, self.tools),
            self._request.excluded,
        )
        choices = [
            choice.stock(unit, excluded[unit.source])
            if unit.source in excluded
            else chooser.choose(unit)
            for unit in self.units
        ]
        return Plan(self._request, choices)
