"""From a request to the commands that carry it out."""

from __future__ import annotations

from smartcc.driver.choice import Choice, Chooser
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.driver.tools import Tools
from smartcc.kd import database
from smartcc.kd.home import Home
from smartcc.toolchain import options, reasons, steps
from smartcc.toolchain.unit import Call


class Plan:
    """The choice for each unit. The first unit with a recipe speaks for the call."""

    def __init__(self, request: Request, call: Call, choices: list[Choice]) -> None:
        self.request, self.call, self.choices = request, call, choices
        self.leader = next((each for each in choices if each.reason is None), choices[0])
        self.treatments = [each.treatment for each in choices]
        self.links_apart = call.command.links and not steps.is_single_step(self.treatments)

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


def plan(request: Request, home: Home, tools: Tools) -> Plan | None:
    """None if the compiler is one that smartcc does not know."""
    invocation = request.invocation
    compiler = tools.identify(invocation.compiler, invocation.file)
    if compiler is None:
        return None
    call = Call(compiler, request.command, request.folder, invocation.environment)
    connection = database.connect(home, database.DRIVER_WAIT)
    try:
        chooser = Chooser(connection, home, tools)
        return Plan(request, call, [chooser.choose(unit) for unit in call.units()])
    finally:
        connection.close()
