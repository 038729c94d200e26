"""Links again with the link recipe, and replaces the first link's output if the two agree."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress

from smartcc.driver.choosing import allowed_links, choice
from smartcc.link import command, own_lto, products
from smartcc.link.lto_objects import LtoObject, LtoObjects
from smartcc.link.postponing import LastLink
from smartcc.link.request import LinkRequest, Unfit
from smartcc.link.side_files import Redirection
from smartcc.link.swap import Swap
from smartcc.toolchain import files, knobs, options, reasons
from smartcc.toolchain.command import Command
from smartcc.toolchain.recipe import STOCK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from smartcc.commands.scratch import Completed
    from smartcc.driver.planning import Choices
    from smartcc.driver.records import Outcome
    from smartcc.link.stock_objects import StockObjects
    from smartcc.toolchain.command import Argument

    Run = Callable[[list[list[str]]], tuple[Completed, float]]


class Relink:
    """A second link, with the link choices that remain in ``outcome``.

    It creates ``folder`` and removes it afterwards. In its methods, ``objects`` maps the call's own
    sources to the paths of their objects, and ``lto_objects`` is keyed by those paths. If
    ``stock`` is given, it replaces the objects that have direct calls.
    """

    def __init__(
        self, plan: Choices, outcome: Outcome, folder: str, stock: StockObjects | None = None
    ) -> None:
        recipe, self._stock = outcome.link or STOCK, stock
        self._has_lto = knobs.LTO in recipe.settings
        call = (self._has_lto and plan.second_call) or plan.call
        self._home = plan.request.invocation.settings.home
        lto_objects = self._lto_objects = LtoObjects(self._home, call.compiler)

        def readable(content: bytes) -> bytes:
            is_own = call is plan.call
            return (
                content if is_own else own_lto.machine_code(content, plan.call, plan.tools.scratch)
            )

        self._swap = Swap(
            call, lto_objects if self._has_lto else None, folder, plan.lto_objects, readable, stock
        )
        self._plan, self._outcome, self._folder = plan, outcome, folder
        self._link = LinkRequest(call, recipe, plan.tools)
        self._link.lto_objects, self._link.objects = self._swap.lto_objects, self._swap.objects
        self._sources = dict(zip(plan.call.command.sources, call.command.sources, strict=True))
        self._output = plan.call.command.outputs()[0]
        self._optimised = os.path.join(folder, "new", os.path.basename(self._output))
        self._descriptions: dict[str, str] = {}

    def foresee(self, objects: dict[Argument, str], lto_objects: dict[str, LtoObject]) -> None:
        for source, path in objects.items():
            if lto_object := lto_objects.get(path) if self._has_lto else None:
                self._link.lto_objects.append(lto_object)
            place = os.path.join(self._folder, os.path.basename(path)) if lto_object else path
            self._swap.replaced[self._sources[source]] = place
        self._outcome.commands += self._commands(self._optimised)

    def replace_output(
        self, objects: dict[Argument, str], lto_objects: dict[str, LtoObject], run: Run
    ) -> None:
        """Relink and replace the output. If this raises an exception, the output is unchanged."""
        self._link.plain = self._output
        if knobs.MALLOC in self._plan.allowed.settings.keys() & self._link.recipe.settings:
            allowed_links.require_allocation(self._link)
        if objects:
            own = {self._sources[source]: path for source, path in objects.items()}
            self._swap.add(own, lto_objects if self._has_lto else {})
            self._link.lto_objects, self._link.objects = self._swap.lto_objects, self._swap.objects
        if self._has_lto:
            self._outcome.lacking = sorted(self._swap.lacking)
        plain, product = files.content(self._output), self._product()
        kept = product and product.get(plain)
        if self._has_lto:
            self._postpone_if_asked(plain, is_kept=bool(kept))
        if kept:
            self._outcome.commands += self._commands(self._optimised)
            return _replace(self._output, kept)
        try:
            os.makedirs(os.path.dirname(self._optimised))
            self._swap.write()
            command.prepare(self._folder)
            seconds = self._run(self._optimised, run)
            if os.fsencode(self._optimised) in (content := files.content(self._optimised)):
                self._link_in_place(run)
            else:
                _replace(self._output, content)
                if product:
                    product.put(plain, content)
            self._outcome.seconds = seconds
            with suppress(OSError):  # the output has changed, and the record must say so
                self._update_descriptions()
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _postpone_if_asked(self, plain: bytes, is_kept: bool) -> None:
        """Raise Unfit if the link follows an edit and the user has chosen to let LTO wait."""
        request, last = self._plan.request, LastLink(self._home, self._output)
        is_due = (
            request.lto_may_wait
            and not is_kept
            and self._plan.link_origin in (choice.TUNED, choice.RECOGNISED)
            and last.is_followed_by_edit(plain, self._lto_objects.compile_times)
        )
        last.note(request.started, plain, is_due)
        if is_due:
            raise Unfit(knobs.LTO, reasons.LTO_DUE)

    def _product(self) -> products.Product | None:
        """Return the cache entry for this link's output.

        Return None for a link without LTO, which is quick, and for one that also writes other
        files.
        """
        call = self._link.call
        words = [
            *call.command.words,
            *(word for lto_object in self._link.lto_objects for word in lto_object.words),
        ]
        has_side_files = Command(words).having(options.SIDE_FILE)
        self._commands(self._optimised)
        if not self._has_lto or has_side_files or self._descriptions or self._stock:
            return None
        added = [word for each in command.options(self._link) for word in each]
        return products.of_link(self._home, self._link, added)

    def _commands(self, output: str) -> list[list[str]]:
        *first, link = command.commands(self._link, self._swap.replaced, output, self._folder)
        redirection = Redirection(link, self._plan.call.folder, self._folder)
        self._descriptions = redirection.descriptions(self._output)
        return self._plan.wrapped([*first, redirection.argv])

    def _run(self, output: str, run: Run) -> float:
        self._outcome.commands += (commands := self._commands(output))
        result, seconds = run(commands)
        if result.status:
            raise ChildProcessError(result.stderr.decode(errors="replace"))
        command.check(self._link, output, result.stderr)
        return seconds

    def _link_in_place(self, run: Run) -> None:
        """Link again, straight to the real output path, and restore the old output on failure.

        This is needed when the output contains its own path. For example, gold and lld name a
        file's base version after its path if it has no soname.
        """
        self._link.plain = shutil.copy(self._output, os.path.join(self._folder, "plain"))
        try:
            self._run(self._output, run)
        except BaseException:
            shutil.copy(self._link.plain, self._output)
            raise

    def _update_descriptions(self) -> None:
        """Replace the first link's maps and import libraries, whose addresses are out of date."""
        names = {self._optimised: self._output, **self._swap.originals}
        paths = re.compile(b"|".join(re.escape(os.fsencode(each)) for each in names))
        for made, place in self._descriptions.items():
            if os.path.isfile(made) and os.path.isfile(place):
                with open(made, "rb") as file:
                    content = file.read()
                if b"\0" not in content:
                    content = paths.sub(lambda m: os.fsencode(names[os.fsdecode(m[0])]), content)
                _replace(place, content)


def _replace(path: str, content: bytes) -> None:
    """Replace a file's content atomically, keeping its permissions."""
    path = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(path), f".smartcc-{os.urandom(6).hex()}")
    try:
        with open(temporary, "wb") as file:
            file.write(content)
        shutil.copymode(path, temporary)
        os.replace(temporary, path)
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)
