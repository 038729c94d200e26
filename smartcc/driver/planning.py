"""Turns a request into the commands that carry it out."""

from __future__ import annotations

import os

from smartcc.analysis import own_calls, unit_analysis
from smartcc.commands.scratch import Scratch
from smartcc.commands.tools import Tools
from smartcc.driver.choosing import allowed_links, choice, portable
from smartcc.driver.choosing.choice import Choice, Chooser
from smartcc.driver.choosing.queries import Queries
from smartcc.driver.records import Linked, Outcome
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
    """The choices for each unit of a call and for its link.

    ``leader`` is the first unit's choice that has a recipe, or else the first choice. It supplies
    the origin and the source that are reported for the whole call.

    ``link`` is the part of the link's recipe that can be applied, and ``obstacle`` is the reason
    why the rest cannot. ``lto_objects`` names the sources whose LTO objects are linked, and None
    means all of them. ``second_call`` is the call that links them: the second compiler's if the
    recipe names one, and otherwise ``call`` itself.

    ``allowed`` is the part of the link's recipe that only the setting ``allow`` asks for.
    ``is_one_compile`` is true if the call compiles one unit, whose recipe needs no stock object.
    """

    def __init__(self, request: Request, call: Call, choices: list[Choice], tools: Tools) -> None:
        self.request, self.call, self.choices, self.tools = request, call, choices, tools
        treated = [each for each in choices if each.reason is None]
        self.products: dict[bool, Product] = {}  # the key is True for the LTO object
        self.stock_object = b""  # set once stock has run, if there are products
        self.leader = next(iter(treated + choices), None)
        locked = request.links.get(call.compiler.label)
        tuned = request.links.get(call.compiler.identity)
        if (lock := request.lock_of_link) and not tuned:
            output = os.path.join(call.folder, call.command.outputs()[0])
            locked = lock.portable_link(output, call.compiler, tools) or locked
        decided = locked or tuned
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
        self.allowed, self._withheld = STOCK, ""
        if request.allowed_for_link:
            decider = self.link_origin if decided else ""
            self.allowed, self._withheld = _allowed(request, choices, decider)
        asked = wanted.settings | self.allowed.settings
        if request.may_link_direct_calls and knobs.DIRECT_CALLS not in asked:
            self.allowed = Recipe(self.allowed.settings | _asked_for_by_objects(call, tools))
        if self.allowed:
            self.link_origin = self.link_origin if wanted else choice.PREDICTED
            wanted = Recipe(wanted.settings | self.allowed.settings)
        self.is_one_compile = any(not each.needs_stock for each in choices)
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
        # Stock must run if the recipes' commands would leave out files or the source's warnings.
        drops_files = self.compiles_apart and call.command.having(*WRITING_ROLES)
        self.needs_stock = bool(
            drops_files or any(each.writes_only_code for each in self.treatments)
        )

    def without_recipes(self, reason: str) -> Choices:
        """Return the choices for the same call if its units must stay stock."""
        choices = [choice.stock(each.treatment.unit, reason) for each in self.choices]
        return Choices(self.request, self.call, choices, self.tools)

    def outcome(self, scratch: str) -> Outcome:
        """Return what the call would do if nothing failed, without driver/finishing.py's steps."""
        outcome = self._outcome(scratch)
        is_untuned = self.link_origin in (choice.PREDICTED, choice.RECOGNISED)
        outcome.linked = Linked(is_untuned, [self._withheld] if self._withheld else [])
        return outcome

    def _outcome(self, scratch: str) -> Outcome:
        request, command = self.request, self.call.command
        reason = self.leader.reason if self.leader else reasons.LINK
        if reason and not self.link:
            return Outcome.stock(request, self.obstacle or reason)
        drops_side_files = (self.compiles_apart or self.link) and not self.starts_as_stock
        # A measured gain is worth a program that holds its own debug information. A guess is not.
        is_split = any(word.startswith(options.SPLITS_DEBUG_INFORMATION) for word in command.words)
        is_guess = not self.link and self.leader and self.leader.origin == choice.PREDICTED
        if drops_side_files and (command.describes_its_code or (is_split and is_guess)):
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
        """Put the user's wrappers, such as ccache, in front of each compiler command.

        The compile of a preprocessed copy is left bare: its name never recurs, so a cache cannot
        hit.
        """
        wrappers, compiler = self.request.invocation.wrappers, self.call.compiler.path
        copies = {(each.lto_treatment or each).preprocessed for each in self.treatments} - {""}
        return [
            [*wrappers, *step] if step[0] == compiler and copies.isdisjoint(step) else step
            for step in commands
        ]


def _allowed(request: Request, choices: list[Choice], decider: str) -> tuple[Recipe, str]:
    """Return the link choices that ``allow`` gives, and why it gives no more.

    ``decider`` is the origin of the link's own decision, if it has one.
    """
    if decider or any(each.origin == choice.LOCK and each.counts for each in choices):
        by = allowed_links.BY_TUNING if decider == choice.TUNED else allowed_links.BY_THE_LOCK
        return STOCK, allowed_links.DECIDED.format(by)
    home = request.invocation.settings.home
    return allowed_links.of(request.command, request.allowed_for_link, home)


def _asked_for_by_objects(call: Call, tools: Tools) -> dict[str, str]:
    """Return direct calls if the link's objects have them and it cannot.

    It then declines them as any link does, and that replaces those objects.
    """
    if not _forbids_inlining(call):
        return {}
    from smartcc.link.stock_objects import StockObjects

    return {knobs.DIRECT_CALLS: "on"} if StockObjects(call, tools).are_needed else {}


def _forbids_inlining(call: Call) -> bool:
    if not (call.command.links and call.command.makes_library):
        return False
    from smartcc.link import direct_calls

    return direct_calls.forbids_inlining(call)


def _recognised_link(request: Request, call: Call, choices: list[Choice]) -> Recipe:
    """Return the recipe for a link that has no decision of its own: LTO, or stock.

    LTO needs an input that has an LTO object. If an output of the same name was tuned elsewhere,
    its recipe must have used LTO. If none was, the link must hold recognised code and not be a
    test.
    """
    is_new = request.bundles or any(each.origin == choice.RECOGNISED for each in choices)
    is_new = is_new and not request.links_a_test  # there may be dozens, and each would take LTO
    others = (portable.recipe_for(each, is_cross=True).text for each in request.namesakes.values())
    usual = f"{knobs.LTO}=on" if is_new else ""
    text = request.namesakes.get(call.compiler.label) or next(others, usual)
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
        return theirs.only(knobs.LTO, knobs.LEVEL) if is_raised else theirs.only(knobs.LTO)
    return STOCK


def _fit_link(call: Call | None, recipe: Recipe) -> tuple[Recipe, str | None]:
    """Return the part of the recipe that the link can take, and the obstacle to the rest, if any.

    Without LTO objects, a link generates code only if the user's own command asks for LTO.
    """
    if not call or (recipe.second_compiler and knobs.LTO not in recipe.settings):
        return recipe.standalone, reasons.OTHER_COMPILER
    recipe = recipe.safe_for(call.compiler).for_second_compiler(recipe.second_compiler)
    if knobs.LTO not in recipe.settings:
        return recipe if call.command.asks_for_lto else recipe.standalone, None
    from smartcc.link import fidelity

    obstacle = fidelity.obstacle(call)
    return recipe.standalone if obstacle else recipe, obstacle


class Planner:
    """Plans a request. ``call`` is None if smartcc does not know the compiler."""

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
        """Return whether the call's own compile can also produce this unit's analysis."""
        command = self._request.command
        if command.links or self._units != [unit] or not dumps.is_observed(unit):
            return False
        if unit.source.name.endswith("cpp-output") or unit.path.endswith((".i", ".ii")):
            return False  # clang would warn that it writes no depfile
        # A cache would not write the dumps, and the user's side files could clash with them.
        if self._request.invocation.is_wrapped or command.having(options.SIDE_FILE):
            return False
        return not command.having(options.DEPENDENCY) or bool(depfile.written_by(command))

    def may_compile_once(self, unit: Unit) -> bool:
        """Return whether a compile with direct calls is likely to be all that the unit needs."""
        request, source = self._request, unit.source
        if source not in request.direct_calls or source in request.high_effort or request.is_driven:
            return False
        lock = request.locks.get(source)
        if (lock and lock.entries(unit)) or not self.can_observe(unit):
            return False
        queries = self.queries
        is_tuned = (
            queries.decision(unit) or queries.namesakes(unit) or queries.portable_namesakes(unit)
        )
        return not is_tuned and own_calls.may_need_no_stock(unit, self.analyst)

    def use_stock_objects(self) -> None:
        """Let the analyst read the objects that the user's own command has just made.

        They are valid only until a recipe's objects replace them.
        """
        command = self._request.command
        made = {command.object_of(unit.source): unit for unit in self._units if not command.links}
        for path, unit in made.items():
            self.analyst.stock_objects[unit] = lambda path=path: files.content(path)  # type: ignore[misc]

    def plan(self) -> Choices:
        assert self.call
        choices = [self._choose(unit) for unit in self._units]
        return Choices(self._request, self.call, choices, self.tools)

    def look_for_products(self, plan: Choices) -> None:
        """If the call compiles one unit with a recipe, add its cache entries to the plan."""
        from smartcc.link import products

        if not (len(plan.treatments) == 1 and products.can_keep(unit := self._units[0])):
            return
        if found := self.analyst.remembered(unit):
            (treatment,), home = plan.treatments, self.queries.home
            for each in (treatment.ordinary(), treatment.lto_treatment or treatment):
                if each.recipe and each.has_lto_object not in plan.products:
                    plan.products[each.has_lto_object] = products.of_unit(home, each, found.content)

    def _choose(self, unit: Unit) -> Choice:
        request = self._request
        direct_calls = unit.source in request.direct_calls and not _forbids_inlining(unit.call)
        chooser = Chooser(self.queries, self.analyst, direct_calls, self.may_compile_once(unit))
        if unit.source in request.excluded:
            return choice.stock(unit, request.excluded[unit.source])
        if (lock := request.locks.get(unit.source)) and (locked := chooser.locked(unit, lock)):
            return locked
        if unit.source in request.frozen:
            return choice.stock(unit, reasons.NOT_LOCKED)
        return chooser.choose(unit, is_high_effort=unit.source in request.high_effort)
