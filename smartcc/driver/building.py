"""Carries out a call that may get recipes, keeping the stock compiler's messages and exit status.

Whenever the code has changed, the user's own command runs first, and once. No other command can
tell which warnings and errors it would give, and no other may read a header that is a pipe.

To save a compile, there are two exceptions, and both need a word of ``allow``. The user's command
runs as its separate steps if its objects are to be linked again. And a library's C unit is first
compiled with direct calls, which is kept if the unit proves to need no other guards.
"""

from __future__ import annotations

import os

from smartcc.analysis import definitions, guards, own_calls
from smartcc.analysis.unit_analysis import Analysis, AnalysisFailed
from smartcc.commands import process
from smartcc.commands.scratch import Completed, Scratch
from smartcc.driver import records, shortcuts
from smartcc.driver.choosing import choice
from smartcc.driver.known import KnownStock
from smartcc.driver.planning import Choices, Planner
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.driver.verdicts import Verdicts
from smartcc.store import overrides
from smartcc.toolchain import diagnostics, dumps, files, includes, knobs, options, reasons, steps
from smartcc.toolchain.unit import Call, Unit

# A predicted recipe may take this many times stock's CPU time, and this many seconds more.
SLOWEST_PREDICTED, SPARE_SECONDS = 5, 2
_TICK = 0.1
_STEM = "unit"  # the base name of the scratch files that one step passes to the next


class _StockFailed(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class _Declined(Exception):
    """The code that the recipes produced cannot be used. The argument names the reason."""


class Build:
    def __init__(self, request: Request, known: KnownStock) -> None:
        self._request, self._known = request, known
        self._scratch = Scratch(request.invocation.environment)
        self._stock: Completed | None = None  # set once stock's messages have been shown
        self._stock_outputs: dict[str, bytes] = {}
        self._outputs_are_stock = False
        self._done: list[list[str]] = []  # stock's steps, if it ran as those
        self._with_direct_calls: Completed | None = None  # a compile that ran before stock
        # The CPU time of the commands that last wrote the outputs, and of the user's own command.
        self._seconds = self._stock_seconds = 0.0

    def take_earlier(self, stock: Completed, seconds: float) -> None:
        """Start from the user's own command having run, with its messages shown."""
        self._stock, self._outputs_are_stock = stock, True
        self._seconds = self._stock_seconds = seconds

    def run(self) -> int:
        """Return the exit status, negative for a signal."""
        process.catch_signals()
        try:
            try:
                outcome, status = self._carry_out()
                if self._request.is_strict and not status:
                    outcome, status = self._enforce_lock(outcome)
            finally:
                self._scratch.close()
            outcome.seconds += self._seconds
            records.keep(self._request, outcome, status)
            if not status and self._request.command.links:
                self._warn_of_overrides()
        except process.Interrupted as interruption:
            self._scratch.close()
            return -interruption.signal
        return status

    def _carry_out(self) -> tuple[Outcome, int]:
        try:
            return self._attempt()
        except _StockFailed as failure:
            return Outcome.stock(self._request, reasons.COMPILE_ERROR), failure.status
        except AnalysisFailed as error:
            status = self._end_as_stock()
            reason = reasons.COMPILE_ERROR if status else error.reason
            return Outcome.stock(self._request, reason, str(error)), status
        except Exception as error:  # whatever it was, the user's own command still runs
            return Outcome.stock(self._request, reasons.FALLBACK, repr(error)), self._end_as_stock()

    def _enforce_lock(self, outcome: Outcome) -> tuple[Outcome, int]:
        """Fail a strict call that did not get what its lock holds, and remove its outputs."""
        from smartcc.driver.lock import strict

        self._scratch.cpu_limit = None
        if not (cause := strict.cause(self._request, outcome, self._scratch)):
            return outcome, 0
        strict.remove_outputs(self._request.command)
        Completed(1, b"", os.fsencode(f"smartcc: error: the mode is strict, and {cause}.\n")).show()
        return Outcome.stock(self._request, reasons.STRICT, cause), 1

    def _warn_of_overrides(self) -> None:
        request, invocation = self._request, self._request.invocation
        try:
            if request.is_recorded and overrides.are_watched(invocation.settings.home):
                from smartcc.driver import overriding

                said = overriding.note(request)
                Completed(0, b"", os.fsencode(said)).show()
        except Exception:  # the link has succeeded, and nothing may change that
            return

    def _attempt(self) -> tuple[Outcome, int]:
        request = self._request
        if request.is_strict and request.reason == reasons.RESPONSE_FILE:
            # Its outputs are not known, so they could not be removed after the compiler had run.
            outcome, status = self._enforce_lock(Outcome.stock(request, request.reason))
            if status:
                return outcome, status
        if request.reason:
            return Outcome.stock(request, request.reason), self._end_as_stock()
        planner = self._planner = Planner(request, self._scratch)
        if not planner.call:
            return Outcome.stock(request, reasons.UNKNOWN_COMPILER), self._end_as_stock()
        planner.analyst.run_stock_first = self._run_stock_first
        if self._stock:
            planner.use_stock_objects()
        return self._follow(planner.plan())

    def _follow(self, plan: Choices) -> tuple[Outcome, int]:
        request, planner = self._request, self._planner
        verdicts = Verdicts(plan, planner.analyst)
        if self._stock:
            verdicts.note_stock(self._stock)
        outcome = plan.outcome(stem := self._scratch.path(_STEM))
        if verdicts.declined and plan.allowed and not outcome.reason:
            return self._follow(plan.without_recipes(verdicts.declined))
        if reason := outcome.reason or verdicts.declined:
            if plan.leader and (found := planner.analyst.remembered(plan.leader.treatment.unit)):
                self._known.note(reason, found.inputs)
            stock = Outcome.stock(request, reason)
            stock.linked.withheld = outcome.linked.withheld
            return stock, self._end_as_stock()
        planner.look_for_products(plan)
        if plan.is_one_compile and self._keep_one_compile(outcome):
            return outcome, 0
        if outcome.commands in ([request.invocation.stock], self._done):
            if status := self._end_as_stock():
                reason = reasons.COMPILE_ERROR if plan.choices else reasons.LINK
                return Outcome.stock(request, reason), status
            if plan.products:
                (plan.stock_object,) = self._outputs().values()
        else:
            try:
                self._apply_recipes(plan, outcome, verdicts)
            except _Declined as declined:
                verdicts.note_recipes(str(declined))
                return self._end_without_recipes(plan, str(declined))
            except definitions.LinksOtherwise as difference:
                status, reason = self._end_as_stock(), difference.reason
                if status or request.command.links or not plan.has_more_steps:
                    verdicts.note_recipes(reason)
                    error = f"the symbol is {difference}"
                    if status:
                        return Outcome.stock(request, reason, error), status
                    return self._end_without_recipes(plan, reason, error)
                outcome.error = (
                    f"only the LTO object has the recipe, because of the symbol {difference}"
                )
        outcome.reason = plan.obstacle
        if plan.has_more_steps:
            from smartcc.driver.finishing import finish

            if outcome.origin == choice.PREDICTED and not request.command.links:
                self._scratch.cpu_limit = SLOWEST_PREDICTED * self._seconds + SPARE_SECONDS
            outcome = finish(plan, outcome, stem, self._run_timed)
            if outcome.seconds and not plan.choices:
                self._seconds = 0
        return outcome, 0

    def _end_without_recipes(
        self, plan: Choices, reason: str, error: str | None = None
    ) -> tuple[Outcome, int]:
        """Leave the units stock. A link of theirs still gets what ``allow`` gives it."""
        if plan.allowed and any(each.recipe for each in plan.treatments):
            self._done = []  # the recipes' objects have replaced stock's
            return self._follow(plan.without_recipes(reason))
        return Outcome.stock(self._request, reason, error), self._end_as_stock()

    def _run_stock_first(self, unit: Unit) -> Analysis | None:
        """Run stock before any other command reads the sources.

        Return the unit's analysis if that compile can provide it, and otherwise None.
        """
        if self._stock or self._with_direct_calls:
            return None
        if self._planner.may_compile_once(unit) and (found := self._try_direct_calls(unit)):
            return found
        analyst, stock = self._planner.analyst, self._request.invocation.stock
        if self._planner.can_observe(unit):
            commands, analyse = analyst.observation(unit, stock)
            result = self._run_own(commands)
            if not (
                result.status
                and dumps.may_be_at_fault(result.status, result.stderr, self._scratch.path(""))
            ):
                self._take_stock(result)
                return analyse()
        self._run_stock(unit.call)
        return None

    def _run_stock(self, call: Call) -> None:
        """Run stock, and raise AnalysisFailed if it has read a header that cannot be read again."""
        listing = self._scratch.path("includes")
        # A cache reads each header twice itself, so none can be a pipe.
        is_cached = self._request.invocation.may_be_cached
        variables = {} if is_cached else includes.listing_variables(call, listing)
        stock = self._request.invocation.stock
        result = self._run_in_steps(call, variables) or self._run_own([stock], variables)
        if variables and not (result.status or includes.was_listed(call, listing)):
            # The compiler may be a script that runs ccache 4.7. Given these variables, that
            # exits with 0 and compiles nothing.
            result, self._done = self._run_own([stock]), []
        self._take_stock(result)
        if stream := includes.stream_among(call, listing):
            raise AnalysisFailed(f"{stream} is a stream", reasons.STDIN)

    def _run_in_steps(self, call: Call, variables: dict[str, str]) -> Completed | None:
        """Run stock as its steps. Return None if that is of no use, or if one of them fails."""
        stem, before = self._scratch.path(_STEM), process.children_seconds()
        commands = shortcuts.stock_in_steps(self._request, call, self._scratch, stem)
        whole = Completed(0, b"", b"")
        for command in commands:
            if (result := self._scratch.run_as_user(command, variables)).status:
                return None
            whole = Completed(0, whole.stdout + result.stdout, whole.stderr + result.stderr)
        self._seconds = self._stock_seconds = process.children_seconds() - before
        self._done = commands
        return whole if commands else None

    def _try_direct_calls(self, unit: Unit) -> Analysis | None:
        """Compile with direct calls, and return the unit's analysis, or None if that fails.

        Stock then runs only if something asks for its object or its messages.
        """
        analyst, command = self._planner.analyst, self._request.command
        argv = choice.in_one_compile(unit).around(command.words)
        commands, analyse = analyst.observation(unit, argv)
        if (result := self._run_own(commands)).status:
            return None
        if (found := analyse()).features["reads_stream"]:  # no second compile is possible
            self._take_stock(result)
            return found
        (path,) = command.outputs()
        analyst.other_objects[unit, tuple(own_calls.FLAGS)] = files.content(path)
        self._with_direct_calls = result

        def stock_object() -> bytes:
            self._take_stock(self._run_own([self._request.invocation.stock]))
            return files.content(path)

        analyst.stock_objects[unit] = stock_object
        return found

    def _keep_one_compile(self, outcome: Outcome) -> bool:
        """Give the unit its object with direct calls, and return whether that has succeeded.

        If inlining may have brought a warning, stock's messages are shown instead.
        """
        if self._stock:
            return False
        if (result := self._with_direct_calls or self._run_own(outcome.commands)).status:
            return False
        if diagnostics.may_depend_on_recipe(result.stderr):
            made = self._outputs()
            self._take_stock(self._run_own([self._request.invocation.stock]))
            self._outputs_are_stock = False
            self._put_back(made)
        else:
            result.show()
        return True

    def _apply_recipes(self, plan: Choices, outcome: Outcome, verdicts: Verdicts) -> None:
        """Write the recipes' code to the outputs. The messages and side files are stock's."""
        command, made = self._request.command, dict[str, bytes]()
        product = plan.products.get(False)
        is_kept = product and product.is_likely
        if not (self._stock or plan.needs_stock or is_kept or verdicts.is_in_doubt):
            result = self._make_outputs(plan, outcome.commands)
            if not (result.status or diagnostics.may_depend_on_recipe(result.stderr)):
                result.show()
                return
            if not (result.status or diagnostics.breaks_a_limit(result.stderr)):
                made = self._outputs() if not command.having(options.SIDE_FILE) else {}
        seconds = self._seconds
        if not self._stock:
            stock = self._run_in_steps(plan.call, {})
            self._take_stock(stock := stock or self._run_own([self._request.invocation.stock]))
            verdicts.note_stock(stock)
            if outcome.commands == self._done:
                return
        if made:
            self._put_back(made)
            self._seconds, self._outputs_are_stock = seconds, False
            return
        self._stock_outputs = self._outputs()
        if product:
            ((path, plan.stock_object),) = self._stock_outputs.items()
            if not verdicts.needs_checking and (kept := product.get(plan.stock_object)):
                self._outputs_are_stock = False
                return self._put_back({path: kept})
        self._make_quietly(plan, outcome, verdicts.needs_checking)
        if verdicts.needs_checking:
            if self._calls_more_than_stock(plan):
                raise _Declined(reasons.NEW_CALL)
            verdicts.note_recipes("")
        if product:
            product.put(plan.stock_object, files.content(path))

    def _make_quietly(self, plan: Choices, outcome: Outcome, is_limited: bool) -> None:
        """Run the recipes' commands without showing their messages.

        They get -w only if they fail without it, because an LTO object records the option, and its
        content must not vary.
        """
        limit = SLOWEST_PREDICTED * self._stock_seconds + SPARE_SECONDS
        self._scratch.cpu_limit = limit if is_limited else None
        try:
            result = self._make_outputs(plan, outcome.commands)
            if result.status and is_limited and self._seconds > limit - _TICK:
                raise _Declined(reasons.SLOW_COMPILE)
            if result.status and not diagnostics.breaks_a_limit(result.stderr):
                compiler = plan.call.compiler.path
                outcome.commands = [
                    [*step, "-w"] if compiler in step else [*step] for step in outcome.commands
                ]
                result = self._make_outputs(plan, outcome.commands)
        finally:
            self._scratch.cpu_limit = None
        if diagnostics.breaks_a_limit(result.stderr):
            raise _Declined(reasons.FRAME_LIMIT)
        if result.status:
            raise ChildProcessError(result.stderr.decode(errors="replace"))

    def _calls_more_than_stock(self, plan: Choices) -> bool:
        """Return whether the recipes' code calls a library function that stock's does not.

        A split loop may call ``memset`` and the like, because ``memset`` itself is never split.
        Recognised code may too, because it has already run with its new calls, but those calls must
        also link here.
        """
        from smartcc.link import fidelity

        is_recognised = any(each.origin == choice.RECOGNISED for each in plan.choices)
        may_use_memory = is_recognised or any(
            knobs.LONG_LOOPS in each.recipe.settings for each in plan.treatments
        )
        for path, stock in self._stock_outputs.items():
            new = fidelity.new_library_calls(stock, files.content(path))
            new -= fidelity.exact_maths_beside(stock) if is_recognised else set()
            if any(not (may_use_memory and name.startswith("mem")) for name in new):
                return True
        return False

    def _outputs(self) -> dict[str, bytes]:
        return {path: files.content(path) for path in self._request.command.outputs()}

    def _put_back(self, outputs: dict[str, bytes]) -> None:
        for path, content in outputs.items():
            _prepare_overwrite(path)
            with open(path, "wb") as file:
                file.write(content)

    def _make_outputs(self, plan: Choices, commands: list[list[str]]) -> Completed:
        """Run the recipes' commands. May raise LinksOtherwise."""
        self._outputs_are_stock = False
        if self._stock:
            for path in filter(os.path.islink, self._request.command.outputs()):
                _prepare_overwrite(path)
        link = commands[-1:] if plan.compiles_apart else []
        compiles = commands[: len(commands) - len(link)]
        result, self._seconds = self._run_timed([c for c in compiles if c not in self._done])
        if not (result.status or plan.is_one_compile) and (link or not self._request.command.links):
            self._conform_objects(plan)
        if link and not result.status:
            linked, seconds = self._run_timed(link)
            self._seconds += seconds
            return Completed(
                linked.status, result.stdout + linked.stdout, result.stderr + linked.stderr
            )
        return result

    def _conform_objects(self, plan: Choices) -> None:
        objects = steps.object_paths(plan.call, self._scratch.path(_STEM))
        for each in plan.treatments:
            if guards.are_needed(each.ordinary().recipe) and (
                symbols := guards.of(each.unit, self._planner.analyst).stock_symbols
            ):
                content = files.content(path := objects[each.unit.source])
                if (conformed := definitions.conformed(content, symbols, each.unit)) != content:
                    self._put_back({path: conformed})

    def _run_timed(self, commands: list[list[str]]) -> tuple[Completed, float]:
        before = process.children_seconds()
        return self._scratch.run_all(commands), process.children_seconds() - before

    def _run_own(
        self, commands: list[list[str]], variables: dict[str, str] | None = None
    ) -> Completed:
        """Run the user's command on the user's input, keeping its messages for ``_take_stock``."""
        before = process.children_seconds()
        result = self._scratch.run_as_user(commands[0], variables or {})
        if not result.status and (later := self._scratch.run_all(commands[1:])).status:
            result = later
        self._seconds = self._stock_seconds = process.children_seconds() - before
        return result

    def _take_stock(self, result: Completed) -> None:
        result.show()
        self._stock, self._outputs_are_stock = result, True
        if result.status:
            raise _StockFailed(result.status)
        self._planner.use_stock_objects()

    def _end_as_stock(self) -> int:
        """Make sure that the outputs are stock's, and return stock's exit status.

        If stock has to run a second time, its messages are not shown again.
        """
        if self._outputs_are_stock:
            return 0
        invocation, before = self._request.invocation, process.children_seconds()
        with open(os.devnull, "wb") as nowhere:
            silence = dict.fromkeys((1, 2) if self._stock else (), nowhere.fileno())
            child = process.start(invocation.stock, invocation.environment, silence)
        status = process.wait(child)[0]
        self._seconds = process.children_seconds() - before
        self._stock, self._outputs_are_stock = Completed(status, b"", b""), not status
        return status


def _prepare_overwrite(path: str) -> None:
    """Prepare to overwrite an output in the way that the compiler first wrote it.

    A symbolic link that the compiler wrote through is kept. A file with several hard links is
    removed, unless it is executable, because a compiler cache may share it.
    """
    if os.path.islink(path):
        os.truncate(path, 0)
    elif not os.access(path, os.X_OK) and os.stat(path).st_nlink > 1:
        os.unlink(path)
