"""COBAYN's strategies, set up from the KD; ``bn`` is the same on smartcc's own space."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

from smartcc.learn import prediction
from smartcc.learn.models.network import Network, Tables
from smartcc.learn.search.space import Point, Space
from smartcc.learn.search.strategies import RandomSearch, Sampling
from smartcc.rebuild.trials import tracing
from smartcc.store.programs import Program
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.strategies.context import Context, point_of, recipe_of
from smartcc.tune.strategies.learning import results
from smartcc.tune.strategies.options import Options

if TYPE_CHECKING:
    from smartcc.learn.models.cobayn import Case

_Vector = Callable[[dict[str, Any]], list[float]]
_FEWEST_RESULTS, _FEWEST_PROGRAMS = 7, 2  # the best 15% must hold at least one result


def space(options: Options) -> Space:
    """Return the space of the paper's seven flags. Unsafe maths is in it only if allowed."""
    choices = {name: [value] for name, value in knobs.COBAYN.items()}
    if "fast-math" not in options.allow:
        del choices[knobs.UNSAFE_MATH]
    choices[knobs.LEVEL] = list(knobs.SPEED_LEVELS)
    return Space(choices, frozenset(choices), frozenset([knobs.LEVEL]))


def every_point(within: Space) -> list[Point]:
    values = _values(within)
    return [within.point(dict(zip(values, row, strict=True))) for row in product(*values.values())]


def random(context: Context) -> tuple[Space, RandomSearch]:
    within = space(context.options)
    return within, RandomSearch(within, [], context.random())


def network(context: Context, static: bool, dynamic: bool) -> tuple[Space, RandomSearch]:
    if dynamic and tracing.KEY not in context.features:
        context.features[tracing.KEY] = context.trace()
    within, tables = space(context.options), context.network
    if not (tables and tables.values == _values(within)):
        tables = over_flags(context.known, context.options, static, dynamic)
    return within, _sampling(
        context, within, [], tables, _vector(context.features, static, dynamic)
    )


def over_flags(
    known: Sequence[Program], options: Options, static: bool, dynamic: bool
) -> Tables | None:
    """The paper's network, on these kinds of feature."""
    within, vector = space(options), partial(_vector, static=static, dynamic=dynamic)
    return _learn(_cases_inside(known, within, vector), within, options.reduction)


def over_all_choices(context: Context, within: Space, seeds: list[Point]) -> RandomSearch:
    cases = _cases(context.known, prediction.inputs, within, _is_smartccs_own)
    tables = _learn(cases, within, context.options.reduction)
    return _sampling(context, within, seeds, tables, prediction.inputs(context.features))


def of_nearest(context: Context, is_chain: bool) -> tuple[Space, RandomSearch]:
    from smartcc.learn.models import cobayn

    within, features = space(context.options), _vector(context.features)
    if len(cases := _cases_inside(context.known, within, _vector)) < _FEWEST_PROGRAMS:
        return random(context)
    tables = cobayn.of_nearest(cases, features, _values(within), is_chain)
    return within, Sampling(within, [], context.random(), Network(tables, features).sample)


def regression(context: Context) -> tuple[Space, RandomSearch]:
    from smartcc.learn.models import cobayn

    within, features = space(context.options), _vector(context.features)
    if len(cases := _cases_inside(context.known, within, _vector)) < _FEWEST_PROGRAMS:
        return random(context)
    offered = [dict(point.settings) for point in every_point(within)]
    ranked = cobayn.by_predicted_speedup(cases, features, offered)
    return within, RandomSearch(within, map(within.point, ranked), context.random())


def _learn(cases: list[Case], within: Space, method: str) -> Tables | None:
    """Learn a network, or return None if the KD has too few programs."""
    from smartcc.learn.models import cobayn

    return cobayn.learn(cases, _values(within), method) if len(cases) >= _FEWEST_PROGRAMS else None


def _sampling(
    context: Context, within: Space, seeds: list[Point], tables: Tables | None, vector: list[float]
) -> RandomSearch:
    """Return a search that samples the network, or that draws uniformly if there is none."""
    if not tables:
        return RandomSearch(within, seeds, context.random())
    found = Network(tables, vector)
    first = [*seeds, within.point(found.most_probable())]
    return Sampling(within, first, context.random(), found.sample)


def _values(within: Space) -> dict[str, list[str]]:
    return {
        name: [*values] if name in within.required else [*values, ""]
        for name, values in within.choices.items()
    }


def _vector(features: dict[str, Any], static: bool = True, dynamic: bool = False) -> list[float]:
    """Return a program's feature vector.

    It is empty if dynamic features are wanted, but those that this release uses were never
    gathered.
    """
    if dynamic and len(features.get(tracing.KEY, ())) != len(tracing.NAMES):
        return []
    of_code = [*map(math.log1p, features["unit"])] if static else []
    return [*of_code, *features.get(tracing.KEY, [])] if dynamic else of_code


def _cases_inside(known: Sequence[Program], within: Space, vector: _Vector) -> list[Case]:
    """Return the training cases from the recipes that make no choice outside this space."""
    return _cases(known, vector, within, lambda r: recipe_of(point_of(within, r)) == r)


def _is_smartccs_own(recipe: Recipe) -> bool:
    is_from_scratch = recipe.passes and knobs.DEFAULT_PIPELINE not in recipe.passes
    return not is_from_scratch and knobs.ONLY_COBAYN.keys().isdisjoint(recipe.settings)


def _cases(
    known: Sequence[Program], vector: _Vector, within: Space, counts: Callable[[Recipe], bool]
) -> list[Case]:
    """Return a training case for each program that has enough results that ``counts`` accepts.

    Choices that are not in this space are removed from the recipes.
    """
    from smartcc.learn.models.cobayn import Case

    cases = []
    for program in known:
        rows = [
            (dict(point_of(within, recipe).settings), gain)
            for recipe, gain in results(program)
            if counts(recipe)
        ]
        if len(rows) >= _FEWEST_RESULTS and (features := vector(program.features)):
            cases.append(Case(features, rows))
    return cases
