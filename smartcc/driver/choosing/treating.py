"""Works out everything that a compile with a recipe needs, for both the driver and the tuner."""

from __future__ import annotations

from smartcc.analysis import definitions, guards, unwinding
from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smartcc.toolchain.insertions import Insertion


class Counting:
    """Settings for a compile whose control flow must match that of a later one with a profile.

    ``unwinds`` says whether C code allows for exceptions. That changes gcc's control flow, so it is
    set only in a project that also has C++.
    """

    def __init__(self, guards: guards.Guards, unwinds: bool) -> None:
        self.guards, self.unwinds = guards, unwinds


def treatment(
    unit: Unit,
    recipe: Recipe,
    counts: str,
    analyst: Analyst,
    counting: Counting | None = None,
    may_rewrite: bool = True,
) -> Treatment:
    """Return the treatment that applies a recipe to a unit. May raise AnalysisFailed.

    LONG_LOOPS is dropped from the recipe if the source does not allow it.
    """
    tools = analyst.tools
    opt = tools.llvm_tool(unit.compiler, "opt") if recipe.passes else ""
    made = Treatment(unit, recipe, "", opt)
    insertions, ending = [], ""
    if counting or guards.are_needed(recipe):
        known = counting.guards if counting else guards.of(unit, analyst)
        # Which functions are opaque changes the control flow, so every profile is taken with them.
        isolates = bool(counting or counts or knobs.LTO in recipe.settings)
        made.added = known.flags_for(recipe, isolates)
        insertions = known.insertions_for(recipe, isolates)
        if known.stock_symbols and unit.may_be_rewritten():
            ending = definitions.keeping_text(unit.compiler.family, known.stock_symbols)
        _add_unwinding(made, counts, analyst, counting)
    if unit.compiler.family == GCC and "-O3" in made.level_flags() and not (counts or counting):
        made.added = [*made.added, *knobs.AS_BELOW_LEVEL_3]  # a profile's flags already have these
    if may_rewrite:
        _rewrite(made, insertions, ending, analyst, is_exact=not counting)
    if counts:
        from smartcc.driver.choosing import profiles

        made.profile, flags = profiles.usable(made, counts, analyst)
        made.added = made.added + flags
    return made


def lto_object_unwinds(unit: Unit, counts: str, analyst: Analyst) -> bool:
    """Return whether the unit's LTO object with this profile allows for exceptions."""
    made = Treatment(unit, Recipe({knobs.LTO: "on"}))
    _add_unwinding(made, counts, analyst, None)
    return made.unwinds


def was_counted_unwinding(counts: str) -> bool:
    from smartcc.driver.choosing import profiles

    return bool((profiles.listed(counts) or {}).get("unwinds"))


def _add_unwinding(
    made: Treatment, counts: str, analyst: Analyst, counting: Counting | None
) -> None:
    if made.unit.compiler.family == GCC and (
        counting or (counts and not profile.is_portable(counts))
    ):
        if counting.unwinds if counting else was_counted_unwinding(counts):
            made.added = made.added + unwinding.flags(made.unit, analyst)
    elif made.has_lto_object:
        made.lto_flags = unwinding.flags(made.unit, analyst)


def _rewrite(
    made: Treatment, insertions: list[Insertion], ending: str, analyst: Analyst, is_exact: bool
) -> None:
    """Give the treatment a preprocessed copy of its source, if the text has to be changed.

    With ``is_exact``, every insertion must apply. It is false when counting, because a test may
    compile a project's source with some lines left out, and that compile is counted too.
    """
    unit, recipe = made.unit, made.recipe
    made.recipe = (
        recipe.without(knobs.LONG_LOOPS) if knobs.LONG_LOOPS in recipe.settings else recipe
    )
    tries_long_loops = made.recipe is not recipe and _may_have_long_loops(unit, analyst)
    if not (insertions or ending or tries_long_loops):
        return
    from smartcc.toolchain.insertions import applied

    # A recipe's options can define macros, as an instruction set does.
    text = analyst.preprocessed(unit, made.ordinary().flags(), made.level_flags())
    text, is_whole = applied(text, insertions)
    if is_exact and not is_whole:
        raise AnalysisFailed(f"{unit.source.value} has other text with its recipe")
    if tries_long_loops and (rewritten := _with_long_loops(unit, text, analyst)):
        made.recipe, made.added, text = recipe, made.added + rewritten[1], rewritten[0]
    elif not (insertions or ending):
        return
    made.preprocessed = analyst.written(unit, text + ending)


def _may_have_long_loops(unit: Unit, analyst: Analyst) -> bool:
    analysis = analyst.analyse(unit)
    has_failed = analyst.tools.memo.get(("without long loops", *unit.key())) == analysis.content
    return bool(analysis.features["nests"]) and unit.may_be_rewritten() and not has_failed


def _with_long_loops(unit: Unit, text: str, analyst: Analyst) -> tuple[str, list[str]] | None:
    from smartcc.toolchain import long_loops

    analysis = analyst.analyse(unit)
    if not (rewritten := long_loops.rewrite(unit, text, analysis.features["nests"])):
        analyst.tools.memo.put(("without long loops", *unit.key()), analysis.content)
    return rewritten
