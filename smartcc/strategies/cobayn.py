"""COBAYN's strategies, set up from the KD; ``bn`` is the same on smartcc's own space."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import product
from random import Random
from typing import TYPE_CHECKING, Any

from smartcc.driver import prediction
from smartcc.kd.programs import Program
from smartcc.models.network import Network, Tables
from smartcc.search.space import Point, Space
from smartcc.search.strategies import RandomSearch, Sampling, Step
from smartcc.strategies import context as contexts
from smartcc.strategies.context import Context
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.trials import tracing

if TYPE_CHECKING:
    from smartcc.models.cobayn import Case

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


def strategy(context: Context, within: Space, seeds: list[Point]) -> RandomSearch:
    """With too little in the KD to learn from, each draws its points evenly."""
    name, random = context.options.strategy, context.random()
    if name == "ric":
        return RandomSearch(within, seeds, random)
    from smartcc.models import cobayn

    if name in ("cobayn.dynamic", "cobayn.hybrid") and tracing.KEY not in context.features:
        context.features[tracing.KEY] = tracing.features(context.trials)
    cases, features = _cases(context.known, name, within), _vector(context.features, name)
    cases = [each for each in cases if len(each.features) == len(features)]
    if len(cases) < _FEWEST_PROGRAMS:
        return RandomSearch(within, seeds, random)
    if name == "regression":
        offered = [dict(point.settings) for point in every_point(within)]
        ranked = cobayn.by_predicted_speedup(cases, features, offered)
        return RandomSearch(within, [*seeds, *map(within.point, ranked)], random)
    if name in ("iid", "markov"):
        tables = cobayn.of_nearest(cases, features, _values(within), name == "markov")
        return Sampling(within, seeds, random, Network(tables, features).sample)
    network = Network(cobayn.learn(cases, _values(within), context.options.reduction), features)
    return Sampling(within, [*seeds, within.point(network.most_probable())], random, network.sample)


def learned(known: list[Program]) -> Tables | None:
    """``bn``'s network, over all the choices of these programs' compiler."""
    from smartcc.models import cobayn, factors

    table = knobs.KNOBS[known[0].family]
    choices = {name: list(table[name].values) for name in table if name not in knobs.ONLY_COBAYN}
    if len(cases := _cases(known, "bn", within := Space(choices))) < _FEWEST_PROGRAMS:
        return None
    return cobayn.learn(cases, _values(within), factors.FACTORS)


def sampler(context: Context) -> Callable[[Random], Step] | None:
    """Samples of a network that was learned beforehand, as importing pgmpy takes seconds."""
    tables = context.network
    return Network(tables, _vector(context.features, "bn")).sample if tables else None


def _values(within: Space) -> dict[str, list[str]]:
    return {
        name: [*values, *[""] * (name not in within.required)]
        for name, values in within.choices.items()
    }


def _vector(features: dict[str, Any], name: str) -> list[float]:
    """Empty where the features that this strategy needs were never gathered."""
    if name == "bn":
        return prediction.inputs(features)
    static, dynamic = list(map(math.log1p, features["unit"])), [*features.get(tracing.KEY, ())]
    return {"cobayn.dynamic": dynamic, "cobayn.hybrid": dynamic and static + dynamic}.get(
        name, static
    )


def _cases(known: list[Program], name: str, within: Space) -> list[Case]:
    from smartcc.models.cobayn import Case

    def is_inside(recipe: Recipe) -> bool:
        """``bn`` learns from all but the papers' own, less the choices not on offer here."""
        if name != "bn":
            return contexts.recipe_of(contexts.point_of(within, recipe)) == recipe
        is_from_scratch = recipe.passes and knobs.DEFAULT_PIPELINE not in recipe.passes
        return not is_from_scratch and knobs.ONLY_COBAYN.keys().isdisjoint(recipe.settings)

    cases = []
    for program in known:
        results = [
            (dict(contexts.point_of(within, recipe).settings), gain)
            for recipe, gain in contexts.results(program)
            if is_inside(recipe)
        ]
        if len(results) >= _FEWEST_RESULTS and (vector := _vector(program.features, name)):
            cases.append(Case(vector, results))
    return cases
