"""From a request to the commands that carry it out."""

from __future__ import annotations

from smartcc.analysis import unit_analysis
from smartcc.commands.scratch import Scratch
from smartcc.commands.tools import Tools
from smartcc.driver.choosing import choice
from smartcc.driver.choosing.choice import Choice, Chooser
from smartcc.driver.choosing.queries import Queries
from smartcc.driver.records import Outcome
from smartcc.driver.request import Request
from smartcc.store.file_store import Memo
from smartcc.store.overrides import Overrides
from smartcc.toolchain import depfile, dumps, files, knobs, options, reasons, steps
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import WRITING_ROLES, Call, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smartcc.link.products import Product


class Choices:
    """The choice for each unit and for the link. The first unit with a recipe speaks for all.

    ``link`` is as much of its recipe as the link can take, and ``obstacle`` says why not more.
    The ``second_call`` links the ``lto_objects`` of these sources, or of all, and
    is a second compiler's if the recipe says so.
    """

    def __init__(self, request: Request, call: Call, choices: list[Choice], tools: Tools) -> None:
        self.request, self.call, self.choices, self.tools = request, call, choices, tools
        treated = [each for each in choices if each.reason is None]
        self.products: dict[bool, Product] = {}  # by whether it is the LTO object
        self.stock_object = b""  # once it is made, if there are products
        self.leader = next(iter(treated + choices), None)
        locked = request.links.get(call.compiler.label)
        decided = locked or request.links.get(call.compiler.identity)
        self.link_origin = choice.LOCK if locked else choice.TUNED
        text, self.lto_objects = (decided.recipe, decided.lto_objects) if decided else ("", None)
        wanted = Recipe.parse(text, call.compiler.family)
        is_decided = text or any(each.origin in (choice.LOCK, choice.TUNED) for each in choices)
        if request.is_high_effort_link and not is_decided:
            self.link_origin, wanted = choice.PREDICTED, Recipe({knobs.LTO: "on"})
        elif (
            call.command.links
            and not decided
            and (recognised := _recognised_link(request, call, choices))
        ):
            self.link_origin, wanted = choice.RECOGNISED, recognised
        if request.may_bind_calls and not decided:
            self.link_origin = self.link_origin if wanted else choice.PREDICTED
            wanted = Recipe(wanted.settings | {knobs.DIRECT_CALLS: "on"})
        self.second_call = (
            tools.second_compiler(wanted.second_compiler, call) if wanted.second_compiler else call
        )
        self.link, self.obstacle = _fit_link(self.second_call, wanted)
        self.swaps = knobs.LTO in self.link.settings
        self.starts_as_stock = not choices and (self.swaps or not self.link.generates_code)
        self.treatments = [each.treatment for each in choices]
        if call.command.links and not self.swaps:
            self.treatments = [each.ordinary() for each in self.treatments]
        has_lto_objects = any(each.has_lto_object for each in self.treatments)
        self.has_more_steps = bool(self.swaps or self.link.standalone or has_lto_objects)
        self.compiles_apart = bool(
            choices and call.command.links and not steps.is_single_step(self.treatments, self.link)
        )
        # Stock writes what the recipes' commands leave out, and only it can warn of the source.
        drops_files = self.compiles_apart and call.command.having(*WRITING_ROLES)
        self.needs_stock = bool(
            drops_files or any(each.writes_only_code for each in self.treatments)
        )

    def outcome(self, scratch: str) -> Outcome:
        """What the call would do if nothing failed, up to where driver/finishing.py goes on."""
        request, command = self.request, self.call.command
        reason = self.leader.reason if self.leader else reasons.LINK
        if reason and not self.link:
            return Outcome.stock(request, self.obstacle or reason)
        drops_side_files = (self.compiles_apart or self.link) and not self.starts_as_stock
        if drops_side_files and command.describes_its_code:
            return Outcome.stock(request, reasons.SIDE_FILES)
        commands = [request.invocation.stock]
        if not self.starts_as_stock:
            commands = self.wrapped(
                steps.call_steps(self.call, self.treatments, self.link, scratch)
            )
        if reason or not self.leader:
            outcome = Outcome(self.link_origin, None, request.source, commands)
        else:
            source = self.leader.treatment.unit.source.value
            outcome = Outcome(self.leader.origin, None, source, commands)
            outcome.treatments = self.treatments
        outcome.link = self.link or None
        return outcome

    def wrapped(self, commands: list[list[str]]) -> list[list[str]]:
        """A cache has no use for the compile of a preprocessed copy, whose name never recurs."""
        wrappers, compiler = self.request.invocation.wrappers, self.call.compiler.path
        copies = {(each.second_compiler or each).preprocessed for each in self.treatments} - {""}
        return [
            [*wrappers, *step] if step[0] == compiler and copies.isdisjoint(step) else step
            for step in commands
        ]


def _recognised_link(request: Request, call: Call, choices: list[Choice]) -> Recipe:
    """LTO, if any input has an LTO object, and an output of this name had it or the link is new."""
    is_new = request.bundles or any(each.origin == choice.RECOGNISED for each in choices)
    is_new = is_new and not request.links_a_test  # there may be dozens, and each would take LTO
    text = request.namesakes.get(call.compiler.label, f"{knobs.LTO}=on" * is_new)
    theirs = Recipe.parse(text, call.compiler.family)
    if theirs.second_compiler or knobs.LTO not in theirs.settings:
        return STOCK
    from smartcc.link.lto_objects import LtoObjects
    from smartcc.link.swap import Swap

    lto_objects = LtoObjects(request.invocation.settings.home, call.compiler)
    if (
        any(each.treatment.has_lto_object for each in choices)
        or Swap(call, lto_objects, "", None).lto_objects
    ):
        is_raised = theirs.settings.get(knobs.LEVEL) == "3"
        return theirs.only(knobs.LTO, *[knobs.LEVEL] * is_raised)
    return STOCK


def _fit_link(call: Call | None, recipe: Recipe) -> tuple[Recipe, str | None]:
    """Without LTO objects, only a link that asks for LTO itself has any code to generate."""
    if not call or (recipe.second_compiler and knobs.LTO not in recipe.settings):
        return recipe.standalone, reasons.OTHER_COMPILER
    recipe = recipe.safe_for(call.compiler).for_second_compiler(recipe.second_compiler)
    if knobs.LTO not in recipe.settings:
        return recipe if call.command.asks_for_lto else recipe.standalone, None
    from smartcc.link import fidelity

    obstacle = fidelity.obstacle(call)
    return recipe.standalone if obstacle else recipe, obstacle


class Planner:
    """``call`` is None if the compiler is one that smartcc does not know."""

    def __init__(self, request: Request, scratch: Scratch) -> None:
        invocation, home = request.invocation, request.invocation.settings.home
        self._request, self.tools = request, Tools(Memo(home), scratch)
        self.tools.overrides = Overrides(home, request.frozen_overrides)
        self.queries, self.analyst = Queries(home), unit_analysis.Analyst(self.tools)
        self.call: Call | None = None
        if compiler := self.tools.identify(invocation.compiler, invocation.file, request.command):
            self.call = Call(compiler, request.command, request.folder, invocation.environment)
        self._units = self.call.units() if self.call else []

    def can_observe(self, unit: Unit) -> bool:
        """Whether the call's own compile can give this unit's analysis."""
        command = self._request.command
        if command.links or self._units != [unit] or not dumps.is_observed(unit):
            return False
        if unit.source.name.endswith("cpp-output") or unit.path.endswith((".i", ".ii")):
            return False  # clang would warn that it writes no depfile
        # A cache would not write the dumps, and the user's own side files could meet them.
        if self._request.invocation.is_wrapped or command.having(options.SIDE_FILE):
            return False
        return not command.having(options.DEPENDENCY) or bool(depfile.written_by(command))

    def use_stock_objects(self) -> None:
        """Once the user's own command has made them, and until a recipe replaces them."""
        command = self._request.command
        made = {command.object_of(unit.source): unit for unit in self._units if not command.links}
        for path, unit in made.items():
            self.analyst.stock_objects[unit] = lambda path=path: files.content(path)  # type: ignore[misc]

    def plan(self) -> Choices:
        assert self.call
        choices = [self._choose(unit) for unit in self._units]
        return Choices(self._request, self.call, choices, self.tools)

    def look_for_products(self, plan: Choices) -> None:
        """For a call that compiles one unit, with a recipe."""
        from smartcc.link import products

        if not (len(plan.treatments) == 1 and products.can_keep(unit := self._units[0])):
            return
        if found := self.analyst.remembered(unit):
            (treatment,), home = plan.treatments, self.queries.home
            for each in (treatment.ordinary(), treatment.second_compiler or treatment):
                if each.recipe and each.has_lto_object not in plan.products:
                    plan.products[each.has_lto_object] = products.of_unit(home, each, found.content)

    def _choose(self, unit: Unit) -> Choice:
        request = self._request
        chooser = Chooser(self.queries, self.analyst, unit.source in request.direct_calls)
        if unit.source in request.excluded:
            return choice.stock(unit, request.excluded[unit.source])
        if (lock := request.locks.get(unit.source)) and (locked := chooser.locked(unit, lock)):
            return locked
        if unit.source in request.frozen:
            return choice.stock(unit, reasons.NOT_LOCKED)
        return chooser.choose(unit, is_high_effort=unit.source in request.high_effort)
