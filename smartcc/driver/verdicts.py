"""Remembers what earlier runs of a call showed, so that unchanged code is compiled only once."""

from __future__ import annotations

from smartcc.analysis.unit_analysis import Analyst
from smartcc.commands.scratch import Completed
from smartcc.driver.choosing import choice
from smartcc.driver.planning import Choices
from smartcc.toolchain import diagnostics


class Verdicts:
    """The remembered results of one call.

    ``needs_checking`` is true if a recipe that no workload has run has yet to be checked against
    stock's object, which happens once. ``declined`` is the reason why an earlier check rejected it.
    """

    def __init__(self, plan: Choices, analyst: Analyst) -> None:
        call, self._memo = plan.call, plan.tools.memo
        self._command = call.compiler.identity, call.folder, *call.command.words
        treated = [each for each in plan.choices if each.reason is None]
        known = (analyst.remembered(each.treatment.unit) for each in plan.choices)
        self._contents = [each and each.content for each in known]
        self._recipes = [each.treatment.recipe.text for each in treated]
        is_untested = any(each.origin in (choice.PREDICTED, choice.RECOGNISED) for each in treated)
        kept = self._memo.get(("recipes checked", *self._command)) if treated else None
        kept = kept or (None, None, "")
        is_checked = kept[:2] == (self._contents, self._recipes)
        self.declined: str = kept[2] if is_checked else ""
        self.needs_checking = is_untested and not is_checked

    @property
    def is_in_doubt(self) -> bool:
        """Whether stock might fail, or print messages that a compile with the recipes would not."""
        is_quiet = self._memo.get(("stock is quiet", *self._command)) == self._contents
        return self.needs_checking or None in self._contents or not is_quiet

    def note_stock(self, result: Completed) -> None:
        if not diagnostics.may_depend_on_recipe(result.stderr):
            self._memo.put(("stock is quiet", *self._command), self._contents)

    def note_recipes(self, declined: str) -> None:
        self._memo.put(
            ("recipes checked", *self._command), (self._contents, self._recipes, declined)
        )
