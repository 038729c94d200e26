"""From a request to the commands that carry it out."""

from __future__ import annotations

from smartcc.driver import analysis, choice
from smartcc.driver.choice import Choice, Chooser
from smartcc.driver.queries import Queries
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.driver.scratch import Scratch
from smartcc.driver.tools import Tools
from smartcc.kd.file_store import Memo
from smartcc.toolchain import depfile, dumps, options, reasons, steps
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Call, Unit


class Plan:
    """The choice for each unit and for the link. The first unit with a recipe speaks for all."""

    def __init__(self, request: Request, call: Call, choices: list[Choice]) -> None:
        self.request, self.call, self.choices = request, call, choices
        treated = [each for each in choices if each.reason is None]
        self.leader = next(iter(treated + choices), None)
        self.treatments = [each.treatment for each in choices]
        self.link = STOCK
        is_locked = call.compiler.label in request.link_recipes
        self._link_origin = choice.LOCK if is_locked else choice.TUNED
        if text := request.link_recipes.get(
            call.compiler.label if is_locked else call.compiler.identity
        ):
            self.link = Recipe.parse(text, call.compiler.family)
        elif call.command.links:
            self.link = steps.link_recipe([each.recipe for each in self.treatments])
        self.compiles_apart = bool(
            choices and call.command.links and not steps.is_single_step(self.treatments, self.link)
        )

    def outcome(self, scratch: str) -> Outcome:
        reason = self.leader.reason if self.leader else reasons.LINK
        if reason and not self.link:
            return Outcome.stock(self.request, reason)
        if self.compiles_apart and self.call.command.having(options.SIDE_FILE):
            return Outcome.stock(self.request, reasons.SIDE_FILES)
        wrappers = self.request.invocation.wrappers
        commands = [
            [*wrappers, *step] if step[0] == self.call.compiler.path else step
            for step in steps.call_steps(self.call, self.treatments, self.link, scratch)
        ]
        if reason or not self.leader:
            return Outcome(self._link_origin, None, self.request.source, commands)
        return Outcome(self.leader.origin, None, self.leader.treatment.unit.source.value, commands)


class Planner:
    """``call`` is None if the compiler is one that smartcc does not know."""

    def __init__(self, request: Request, scratch: Scratch) -> None:
        invocation, home = request.invocation, request.invocation.settings.home
        self._request, self.tools = request, Tools(Memo(home), scratch)
        self.queries, self.analyst = Queries(home), analysis.Analyst(self.tools)
        self.call: Call | None = None
        if compiler := self.tools.identify(invocation.compiler, invocation.file):
            self.call = Call(compiler, request.command, request.folder, invocation.environment)
        self._units = self.call.units() if self.call else []

    def unit_to_observe(self) -> Unit | None:
        """The call's one unit, if it needs an analysis that its own compile can give."""
        command = self._request.command
        if command.links or len(self._units) != 1:
            return None
        if not dumps.is_observed(unit := self._units[0]) or analysis.is_too_large(unit):
            return None
        lock = self._request.locks.get(unit.source)
        if unit.source in self._request.frozen or (lock and lock.entries(unit)):
            return None
        # A cache would not write the dumps, and the user's own side files could meet them.
        if self._request.invocation.is_wrapped or command.having(options.SIDE_FILE):
            return None
        if command.having(options.DEPENDENCY) and not depfile.written_by(command):
            return None
        return None if self.queries.decision(unit) or self.analyst.remembered(unit) else unit

    def plan(self) -> Plan:
        assert self.call
        return Plan(self._request, self.call, [self._choose(unit) for unit in self._units])

    def _choose(self, unit: Unit) -> Choice:
        request, chooser = self._request, Chooser(self.queries, self.analyst, self.tools)
        if unit.source in request.excluded:
            return choice.stock(unit, request.excluded[unit.source])
        if (lock := request.locks.get(unit.source)) and (locked := chooser.locked(unit, lock)):
            return locked
        is_frozen = unit.source in request.frozen
        return choice.stock(unit, reasons.NOT_LOCKED) if is_frozen else chooser.choose(unit)
