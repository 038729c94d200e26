"""Linking again, and putting the result in the place of a link that it agrees with."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress

from smartcc.linking import fidelity
from smartcc.linking.side_files import Redirection
from smartcc.linking.swap import Swap
from smartcc.toolchain import reasons
from smartcc.toolchain.recipe import STOCK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smartcc.driver.lto import Run
    from smartcc.driver.planning import Choices
    from smartcc.driver.records import Outcome
    from smartcc.linking.twins import Twins
    from smartcc.toolchain.command import Argument


class Relink:
    """It works in ``folder``, which it makes and removes."""

    def __init__(
        self, plan: Choices, twins: Twins | None, folder: str, allocator: list[str]
    ) -> None:
        has_lto = twins or not plan.swaps
        self._recipe, self._allocator = plan.link if has_lto else STOCK, allocator
        self._call = (twins and plan.second_call) or plan.call
        self._plan, self._folder, self.swap = plan, folder, Swap(self._call, twins, folder)
        self._output = plan.call.command.outputs()[0]
        self._optimised = os.path.join(folder, "new", os.path.basename(self._output))
        self._descriptions: dict[str, str] = {}

    def source(self, own: Argument) -> Argument:
        """One of the user's command's sources, as an argument of this link."""
        return self._call.command.sources[self._plan.call.command.sources.index(own)]

    def commands(self, output: str = "") -> list[list[str]]:
        *first, link = self.swap.steps(output or self._optimised, self._recipe)
        link[1:1] = self._allocator
        redirection = Redirection(link, self._plan.call.folder, self._folder)
        self._descriptions = redirection.descriptions(self._output)
        return self._plan.wrapped([*first, redirection.argv])

    def replace_output(self, outcome: Outcome, run: Run) -> str | None:
        """Return why the output stays as it is, if it does."""
        try:
            os.makedirs(os.path.dirname(self._optimised))
            self.swap.write()
            seconds = self._link(self.commands(), outcome, run)
            if difference := fidelity.difference(self._output, self._optimised, self.swap.objects):
                outcome.error = f"with LTO it {difference}"
                return reasons.LTO_DIFFERS
            with open(self._optimised, "rb") as file:
                content = file.read()
            if os.fsencode(self._optimised) in content:
                self._link_in_place(outcome, run)
            else:
                _replace(self._output, content)
            outcome.seconds = seconds
            with suppress(OSError):  # the output has changed, and the record must say so
                self._describe()
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)
        return None

    def _link(self, commands: list[list[str]], outcome: Outcome, run: Run) -> float:
        outcome.commands += commands
        result, seconds = run(commands)
        if result.status or (self.swap.objects and fidelity.shows_disagreement(result.stderr)):
            raise ChildProcessError(result.stderr.decode(errors="replace"))
        if lost := fidelity.lost_symbols(result.stderr, self.swap.objects):
            raise ChildProcessError(f"LTO left {', '.join(sorted(lost))} undefined")
        return seconds

    def _link_in_place(self, outcome: Outcome, run: Run) -> None:
        """gold and lld name a file's base version after its path, where it has no soname."""
        plain = shutil.copy(self._output, os.path.join(self._folder, "plain"))
        try:
            self._link(self.commands(self._output), outcome, run)
        except BaseException:
            shutil.copy(plain, self._output)
            raise

    def _describe(self) -> None:
        """Maps and import libraries hold addresses, so those of the first link are out of date."""
        names = {self._optimised: self._output, **self.swap.originals}
        paths = re.compile(b"|".join(re.escape(os.fsencode(each)) for each in names))
        for made, place in self._descriptions.items():
            if os.path.isfile(made) and os.path.isfile(place):
                with open(made, "rb") as file:
                    content = file.read()
                if b"\0" not in content:
                    content = paths.sub(lambda m: os.fsencode(names[os.fsdecode(m[0])]), content)
                _replace(place, content)


def _replace(path: str, content: bytes) -> None:
    """In one step, and with the permissions that the file has."""
    path = os.path.realpath(path)
    passing = os.path.join(os.path.dirname(path), f".smartcc-{os.urandom(6).hex()}")
    try:
        with open(passing, "wb") as file:
            file.write(content)
        shutil.copymode(path, passing)
        os.replace(passing, path)
    finally:
        if os.path.exists(passing):
            os.unlink(passing)
