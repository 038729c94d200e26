"""COBAYN's strategies, set up from the KD; ``bn`` is the same on smartcc's own space."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from smartcc.choosing import prediction
from smartcc.kd.programs import Program
from smartcc.models.network import Network, Tables
from smartcc.search.space import Point, Space
from smartcc.search.strategies import RandomSearch, Sampling
from smartcc.strategies import context as contexts
from smartcc.strategies.context import Context
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.trials import tracing

if TYPE_CHECKING:
    from smartcc.models.cobayn import Case

_Vector = Callable[[dict[str, Any]], list[float]]
_FEWEST_RESULTS, _FEWEST_PROGRAMS = 7, 2  # of fewer results, the best 15% are not one


def space(context: Context) -> Space:
    """The paper's seven flags, of which unsafe maths needs leave."""
    choices = {name: [value] for name, value in knobs.COBAYN.items()}
    if "fast-math" not in context.options.allow:
        del choices[knobs.UNSAFE_MATH]
    choices[knobs.LEVEL] = list(knobs.SPEED_LEVELS)
    return Space(choices, frozenset(choices), frozenset([knobs.LEVEL]))


def every_point(within: Space) -> list[Point]:
    values = _values(within)
    return [within.point(dict(zip(values, row, strict=True))) for row in product(*values.values())]


def random(context: Context) -> tuple[Space, RandomSearch]:
    within = space(context)
    return within, RandomSearch(within, [], context.random())


def network(context: Context, static: bool, dynamic: bool) -> tuple[Space, RandomSearch]:
    if dynamic and tracing.KEY not in context.features:
        context.features[tracing.KEY] = context.trace()
    within, vector = space(context), partial(_vector, static=static, dynamic=dynamic)
    return within, _sampling(context, within, [], *_lessons(context, within, vector))


def over_all_choices(context: Context, within: Space, seeds: list[Point]) -> RandomSearch:
    cases = _cases(context.known, prediction.inputs, within, _is_smartccs_own)
    return _sampling(context, within, seeds, cases, prediction.inputs(context.features))


def of_nearest(context: Context, is_chain: bool) -> tuple[Space, RandomSearch]:
    from smartcc.models import cobayn

    within = space(context)
    cases, features = _lessons(context, within, _vector)
    if len(cases) < _FEWEST_PROGRAMS:
        return random(context)
    tables = cobayn.of_nearest(cases, features, _values(within), is_chain)
    return within, Sampling(within, [], context.random(), Network(tables, features).sample)


def regression(context: Context) -> tuple[Space, RandomSearch]:
    from smartcc.models import cobayn

    within = space(context)
    cases, features = _lessons(context, within, _vector)
    if len(cases) < _FEWEST_PROGRAMS:
        return random(context)
    offered = [dict(point.settings) for point in every_point(within)]
    ranked = cobayn.by_predicted_speedup(cases, features, offered)
    return within, RandomSearch(within, map(within.point, ranked), context.random())


def _sampling(
    context: Context, within: Space, seeds: list[Point], cases: list[Case], features: list[float]
) -> RandomSearch:
    """With too little in the KD to learn from, the points are drawn evenly."""
    from smartcc.models import cobayn

    if len(cases) < _FEWEST_PROGRAMS:
        return RandomSearch(within, seeds, context.random())
    found = Network(cobayn.learn(cases, _values(within), context.options.reduction), features)
    first = [*seeds, within.point(found.most_probable())]
    return Sampling(within, first, context.random(), found.sample)


def learned(known: list[Program]) -> Tables | None:
    """``bn``'s network, over all the choices of these programs' compiler."""
    from smartcc.models import cobayn, factors

    table = knobs.KNOBS[known[0].family]
    left_out = {*knobs.ONLY_COBAYN, knobs.MALLOC}
    choices = {name: list(table[name].values) for name in table if name not in left_out}
    if (
        len(cases := _cases(known, prediction.inputs, within := Space(choices), _is_smartccs_own))
        < _FEWEST_PROGRAMS
    ):
        return None
    return cobayn.learn(cases, _values(within), factors.FACTORS)


def _values(within: Space) -> dict[str, list[str]]:
    return {
        name: [*values, *[""] * (name not in within.required)]
        for name, values in within.choices.items()
    }


def _vector(features: dict[str, Any], static: bool = True, dynamic: bool = False) -> list[float]:
    """Empty where the dynamic features are wanted, and were never gathered."""
    if dynamic and tracing.KEY not in features:
        return []
    return [*map(math.log1p, features["unit"] * static), *features.get(tracing.KEY, []) * dynamic]


def _lessons(context: Context, within: Space, vector: _Vector) -> tuple[list[Case], list[float]]:
    """What other programs gained within this space, and this program's features."""

    def is_inside(recipe: Recipe) -> bool:
        return contexts.recipe_of(contexts.point_of(within, recipe)) == recipe

    features, cases = vector(context.features), _cases(context.known, vector, within, is_inside)
    return [each for each in cases if len(each.features) == len(features)], features


def _is_smartccs_own(recipe: Recipe) -> bool:
    is_from_scratch = recipe.passes and knobs.DEFAULT_PIPELINE not in recipe.passes
    return not is_from_scratch and knobs.ONLY_COBAYN.keys().isdisjoint(recipe.settings)


def _cases(
    known: Sequence[Program], vector: _Vector, within: Space, counts: Callable[[Recipe], bool]
) -> list[Case]:
    """Each program's results that count, less the choices that are not on offer here."""
    from smartcc.models.cobayn import Case

    cases = []
    for program in known:
        results = [
            (dict(contexts.point_of(within, recipe).settings), gain)
            for recipe, gain in contexts.results(program)
            if counts(recipe)
        ]
        if len(results) >= _FEWEST_RESULTS and (features := vector(program.features)):
            cases.append(Case(features, results))
    return cases
