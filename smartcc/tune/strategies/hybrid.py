"""The hybrid paper's strategies, set up from the KD."""

from __future__ import annotations

from collections.abc import Sequence

from smartcc.errors import SmartccError
from smartcc.learn.search import hybrid
from smartcc.learn.search.hybrid import Gains, Generations
from smartcc.learn.search.space import Point, Space
from smartcc.learn.search.strategies import POPULATION
from smartcc.rebuild.trials.trial import OK
from smartcc.store.programs import Program
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import MAX_PASSES
from smartcc.tune.strategies import context as contexts
from smartcc.tune.strategies import learning
from smartcc.tune.strategies.context import Context
from smartcc.tune.strategies.space import passes_for

_GENERATIONS = 20
_LEVEL = {knobs.LEVEL: "3"}  # of the front end and the code generator


def space(context: Context) -> Space:
    """Return the space of pass sequences that do not use the compiler's own pipeline."""
    if not (passes := passes_for(context)):
        raise SmartccError(
            f"{context.options.strategy} orders passes, which needs this clang's opt (see "
            "`smartcc doctor`), and only options that survive a split around it."
        )
    required = frozenset(_LEVEL)
    return Space({knobs.LEVEL: ["3"]}, required, required, passes, "", MAX_PASSES)


def evolving(context: Context, size: int, generations: int) -> tuple[Space, Generations]:
    within = space(context)
    return within, Generations(within, (), context.random(), size, generations)


def covering(context: Context) -> tuple[Space, Generations]:
    first = best_ten(context.known, within := space(context))
    return within, Generations(within, first, context.random(), POPULATION, 1)


def selecting(
    context: Context, is_distributed: bool, features: str, evolves: bool
) -> tuple[Space, Generations]:
    """Start from the sequences of similar programs.

    ``features`` says which features are compared: the ``hot`` function's or the whole ``unit``'s.
    """
    within, generations = space(context), _GENERATIONS if evolves else 1
    first = _selected(context, is_distributed, features, within)
    return within, Generations(within, first, context.random(), POPULATION, generations)


def best_ten(known: Sequence[Program], within: Space) -> list[Point]:
    return hybrid.best_cover([gains for each in known if (gains := _gains(each, within))])


def _selected(context: Context, is_distributed: bool, scope: str, within: Space) -> list[Point]:
    """The sequences of the programs that the SVM finds most similar, by the paper's raw counts."""
    usable = [(each, gains) for each in context.known if (gains := _gains(each, within))]
    if not usable:
        return []
    from smartcc.learn.models import ranker

    vectors = [each.features[scope] for each, _ in usable]
    values = ranker.decision_values(vectors, context.features[scope])
    order = sorted(range(len(usable)), key=lambda at: -values[at])
    ranked = [hybrid.filtered(usable[at][1], _best_level(usable[at][0])) for at in order]
    if not is_distributed:
        return hybrid.centralized(ranked)
    return hybrid.distributed(ranked, [values[at] for at in order])


def _gains(program: Program, within: Space) -> Gains:
    working = {each.recipe for each in program.measurements if each.outcome == OK}
    return {
        point: gain
        for recipe, gain in learning.results(program)
        if recipe.text in working and recipe.settings == _LEVEL
        if knobs.DEFAULT_PIPELINE not in recipe.passes
        if (point := contexts.point_of(within, recipe)).sequence
    }


def _best_level(program: Program) -> float:
    results = learning.results(program)
    return max([0.0, *(gain for recipe, gain in results if recipe == recipe.only(knobs.LEVEL))])
