"""The hybrid paper's strategies, set up from the KD."""

from __future__ import annotations

from collections.abc import Sequence

from smartcc.errors import SmartccError
from smartcc.kd.programs import Program
from smartcc.search import hybrid
from smartcc.search.hybrid import Gains, Generations
from smartcc.search.space import Point, Space
from smartcc.search.strategies import POPULATION
from smartcc.strategies import context as contexts
from smartcc.strategies.context import Context
from smartcc.strategies.space import passes_for
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import MAX_PASSES
from smartcc.trials.loop import OK

_GENERATIONS = {POPULATION: 20, 50: 100}  # by the size of the population
_SCOPES = {"H": "hot", "F": "unit"}
_LEVEL = {knobs.LEVEL: "3"}  # of the front end and the code generator


def space(context: Context) -> Space:
    """Sequences from scratch, without the compiler's own pipeline."""
    if not (passes := passes_for(context.trials.builder)):
        raise SmartccError(
            f"{context.options.strategy} orders passes, which needs this clang's opt (see "
            "`smartcc doctor`), and only options that survive a split around it."
        )
    required = frozenset(_LEVEL)
    return Space({knobs.LEVEL: ["3"]}, required, required, passes, "", MAX_PASSES)


def strategy(context: Context, within: Space) -> Generations:
    kind, _, variant = context.options.strategy.partition(".")
    random = context.random()
    if variant.startswith("GA."):
        size = int(variant.removeprefix("GA."))
        return Generations(within, (), random, size, _GENERATIONS[size])
    first = best_ten(context.known, within) if kind == "IC" else _selected(context, variant, within)
    return Generations(
        within, first, random, POPULATION, _GENERATIONS[POPULATION] if kind == "H" else 1
    )


def best_ten(known: Sequence[Program], within: Space) -> list[Point]:
    return hybrid.best_cover([gains for each in known if (gains := _gains(each, within))])


def _selected(context: Context, variant: str, within: Space) -> list[Point]:
    """The sequences of the programs that the SVM finds most similar, by the paper's raw counts."""
    usable = [(each, gains) for each in context.known if (gains := _gains(each, within))]
    if not usable:
        return []
    from smartcc.models import ranker

    scope = _SCOPES[variant[1]]
    vectors = [each.features[scope] for each, _ in usable]
    values = ranker.decision_values(vectors, context.features[scope])
    order = sorted(range(len(usable)), key=lambda at: -values[at])
    ranked = [hybrid.filtered(usable[at][1], _best_level(usable[at][0])) for at in order]
    if variant[0] == "C":
        return hybrid.centralized(ranked)
    return hybrid.distributed(ranked, [values[at] for at in order])


def _gains(program: Program, within: Space) -> Gains:
    working = {each.recipe for each in program.measurements if each.outcome == OK}
    return {
        point: gain
        for recipe, gain in contexts.results(program)
        if recipe.text in working and recipe.settings == _LEVEL
        if knobs.DEFAULT_PIPELINE not in recipe.passes
        if (point := contexts.point_of(within, recipe)).sequence
    }


def _best_level(program: Program) -> float:
    results = contexts.results(program)
    return max([0.0, *(gain for recipe, gain in results if recipe == recipe.only(knobs.LEVEL))])
