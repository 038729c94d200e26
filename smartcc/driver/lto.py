"""What follows a call's ordinary work: twins for its objects, and a second link that uses twins."""

from __future__ import annotations

import os

from smartcc.driver.records import Outcome
from smartcc.linking.twins import Twin, Twins
from smartcc.toolchain import reasons, steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from smartcc.driver.planning import Choices
    from smartcc.driver.scratch import Result

    Run = Callable[[list[list[str]]], tuple[Result, float]]


class Lto:
    """Passing files start with ``scratch``, as those of the ordinary commands do."""

    def __init__(self, plan: Choices, scratch: str) -> None:
        self._plan, self._call, self._scratch = plan, plan.call, scratch
        self._twins = Twins(plan.request.invocation.settings.home, plan.call.compiler)
        self._objects = steps.object_paths(plan.call, scratch)
        last = {self._objects[each.unit.source]: each for each in plan.treatments}
        self._twinned = {path: each for path, each in last.items() if each.has_twin}
        self._folder, self._twin = f"{scratch}.lto", f"{scratch}.twin.o"

    def foresee(self, outcome: Outcome) -> Outcome:
        """The ordinary outcome with the commands that ``carry_out`` would add."""
        for treatment in self._twinned.values():
            outcome.commands += self._twin_steps(treatment)
        if self._plan.swaps:
            from smartcc.driver.relinking import Relink

            relink = Relink(self._plan, self._twins, self._folder)
            if not (relink.swap.objects or self._twinned):
                return self._declined(outcome, reasons.NO_TWINS)
            for source, path in self._objects.items():
                twin = os.path.join(self._folder, os.path.basename(path))
                relink.swap.replaced[source] = twin if path in self._twinned else path
            outcome.commands += relink.commands()
        return outcome

    def carry_out(self, outcome: Outcome, run: Run) -> Outcome:
        """The outputs are there already, so whatever fails here leaves them and is only noted."""
        made = {}
        for path, treatment in self._twinned.items():
            try:
                made[path] = self._make_twin(path, treatment, outcome, run)
            except OSError as error:
                outcome.error = f"no twin for {treatment.unit.source.value}: {error}"
                outcome.treatments = [
                    each.ordinary() if each is treatment else each for each in outcome.treatments
                ]
        if not self._plan.swaps:
            return outcome
        try:
            reason = self._relink(outcome, made, run)
        except Exception as error:
            reason, outcome.error = reasons.LTO_FAILED, str(error)
        return self._declined(outcome, reason) if reason else outcome

    def _twin_steps(self, treatment: steps.Treatment) -> list[list[str]]:
        return self._plan.wrapped(steps.object_steps(treatment, self._twin, self._scratch, ["-w"]))

    def _make_twin(self, path: str, treatment: steps.Treatment, outcome: Outcome, run: Run) -> Twin:
        ordinary, commands = _content(path), self._twin_steps(treatment)
        outcome.commands += commands
        if (result := run(commands)[0]).status:
            raise ChildProcessError(result.stderr.decode(errors="replace"))
        twin = Twin.of(treatment.unit, _content(self._twin))
        if not self._call.command.links:
            self._twins.keep(path, ordinary, twin)
        return twin

    def _relink(self, outcome: Outcome, made: dict[str, Twin], run: Run) -> str | None:
        from smartcc.driver.relinking import Relink

        relink = Relink(self._plan, self._twins, self._folder)
        for source, path in self._objects.items():
            relink.swap.add(source, path, _content(path), made.get(path))
        return relink.replace_output(outcome, run) if relink.swap.objects else reasons.NO_TWINS

    def _declined(self, outcome: Outcome, reason: str) -> Outcome:
        """The link is stock's. The call's own sources keep the rest of their recipes."""
        outcome.reason, outcome.link = reason, None
        outcome.treatments = [each.ordinary() for each in outcome.treatments]
        if not outcome.treatments:
            outcome.origin = "stock"
        return outcome


def _content(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
