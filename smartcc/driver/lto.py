"""What follows a call's ordinary work: twins for its objects, and a second link.

That link takes twins, an allocator or both.
"""

from __future__ import annotations

import os

from smartcc.driver.records import Outcome
from smartcc.linking.twins import Twin, Twins
from smartcc.toolchain import files, knobs, reasons, steps
from smartcc.toolchain.recipe import STOCK, Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from smartcc.commands.scratch import Completed
    from smartcc.driver.planning import Choices

    Run = Callable[[list[list[str]]], tuple[Completed, float]]


class Lto:
    """Passing files start with ``scratch``, as those of the ordinary commands do."""

    def __init__(self, plan: Choices, scratch: str) -> None:
        self._plan, self._call, self._scratch = plan, plan.call, scratch
        self._home = plan.request.invocation.settings.home
        self._twins = Twins(self._home, (plan.second_call or plan.call).compiler)
        self._objects = steps.object_paths(plan.call, scratch)
        last = {self._objects[each.unit.source]: each for each in plan.treatments}
        self._twinned = {path: each for path, each in last.items() if each.has_twin}
        self._folder, self._twin = f"{scratch}.lto", f"{scratch}.twin.o"

    def foresee(self, outcome: Outcome) -> Outcome:
        """The ordinary outcome with the commands that ``carry_out`` would add."""
        for treatment in self._twinned.values():
            outcome.commands += self._twin_steps(treatment)
        if not self._plan.relinks:
            return outcome
        from smartcc.driver.relinking import Relink

        allocator = self._allocator(outcome, is_made=False)
        twins = self._twins if self._plan.swaps else None
        relink = Relink(self._plan, twins, self._folder, allocator)
        if twins and not (relink.swap.objects or self._twinned):
            self._decline(outcome, reasons.NO_TWINS)
            relink = Relink(self._plan, None, self._folder, allocator)
        for source, path in self._objects.items():
            twin = os.path.join(self._folder, os.path.basename(path))
            relink.swap.replaced[relink.source(source)] = twin if path in self._twinned else path
        for treatment in self._twinned.values():
            relink.swap.profiles.append((treatment.guest or treatment).profile)
        outcome.commands += relink.commands() if outcome.link else []
        return outcome

    def carry_out(self, outcome: Outcome, run: Run) -> Outcome:
        """The outputs are there already, so whatever fails here leaves them and is only noted."""
        made = {}
        for path, treatment in self._twinned.items():
            if self._call.command.links and treatment.recipe.guest != self._plan.link.guest:
                continue
            try:
                made[path] = self._make_twin(path, treatment, outcome, run)
            except OSError as error:
                outcome.error = f"no twin for {treatment.unit.source.value}: {error}"
                outcome.treatments = [
                    each.ordinary() if each is treatment else each for each in outcome.treatments
                ]
        allocator = self._allocator(outcome)
        if self._plan.swaps:
            if not (reason := self._relink(outcome, self._twins, made, allocator, run)):
                return outcome
            self._decline(outcome, reason)
        if allocator and self._relink(outcome, None, {}, allocator, run):
            _go_without_allocator(outcome, reasons.NO_ALLOCATOR)
        return outcome

    def _allocator(self, outcome: Outcome, is_made: bool = True) -> list[str]:
        """The words for it, if the link has one and its output can take it."""
        if not (name := self._plan.link.settings.get(knobs.MALLOC)):
            return []
        from smartcc.linking import allocation

        try:
            if not is_made:
                return allocation.as_linked(self._call, name, self._plan.tools)
            return allocation.words(
                self._call, self._call.command.outputs()[0], name, self._plan.tools
            )
        except (allocation.Unfit, OSError) as error:
            outcome.error = f"no {name}, as {error}"
            is_missing = isinstance(error, allocation.Missing)
            reason = reasons.NO_ALLOCATOR if is_missing else reasons.OWN_ALLOCATOR
        _go_without_allocator(outcome, reason)
        return []

    def _twin_steps(self, treatment: steps.Treatment) -> list[list[str]]:
        commands = steps.object_steps(
            treatment.guest or treatment, self._twin, self._scratch, ["-w"]
        )
        return self._plan.wrapped(commands)

    def _make_twin(self, path: str, treatment: steps.Treatment, outcome: Outcome, run: Run) -> Twin:
        ordinary, commands = files.content(path), self._twin_steps(treatment)
        outcome.commands += commands
        if (result := run(commands)[0]).status:
            raise ChildProcessError(result.stderr.decode(errors="replace"))
        twin = Twin.of(treatment, files.content(self._twin))
        if not self._call.command.links:
            compiler = (treatment.guest or treatment).unit.compiler
            Twins(self._home, compiler).keep(path, ordinary, twin)
        return twin

    def _relink(
        self,
        outcome: Outcome,
        twins: Twins | None,
        made: dict[str, Twin],
        allocator: list[str],
        run: Run,
    ) -> str | None:
        """Return why the output stays as it is, if it does."""
        from smartcc.driver.relinking import Relink

        try:
            relink = Relink(self._plan, twins, self._folder, allocator)
            for source, path in self._objects.items():
                relink.swap.add(relink.source(source), path, files.content(path), made.get(path))
            if twins and not relink.swap.objects:
                return reasons.NO_TWINS
            return relink.replace_output(outcome, run)
        except Exception as error:
            outcome.error = str(error)
            return reasons.LTO_FAILED

    def _decline(self, outcome: Outcome, reason: str) -> None:
        """The link has no LTO. The call's own sources keep the rest of their recipes."""
        outcome.treatments = [each.ordinary() for each in outcome.treatments]
        _trim(outcome, (outcome.link or STOCK).only(knobs.MALLOC), reason)


def _go_without_allocator(outcome: Outcome, reason: str) -> None:
    _trim(outcome, (outcome.link or STOCK).without(knobs.MALLOC), reason)


def _trim(outcome: Outcome, link: Recipe, reason: str) -> None:
    outcome.reason, outcome.link = reason, link or None
    if not (outcome.treatments or link):
        outcome.origin = "stock"
