"""smartcc's own strategies, over the whole space of recipes."""

from __future__ import annotations

from collections.abc import Iterable

from smartcc.learn.search.space import Point, Space
from smartcc.learn.search.strategies import GeneticAlgorithm, GuidedSearch, RandomSearch
from smartcc.measure.scoring import TIME
from smartcc.store import decisions
from smartcc.toolchain import knobs, processor
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.strategies import cobayn, large, learning, proposing, seeds
from smartcc.tune.strategies.context import Context, point_of
from smartcc.tune.strategies.space import space_for

_PROPOSED, _SUGGESTIONS, _POPULATION = 4, 2, 10


def guided(context: Context) -> tuple[Space, RandomSearch]:
    space, family, allowed = space_for(context), context.family, context.options.allowed
    if context.options.objective != TIME:
        return space, GuidedSearch(space, _seeds(context, space, []), context.random())
    first = _proposed(context, space)
    # Where trials are few, they go to changes in the first plan rather than to plainer ones.
    if not (context.is_slow and knobs.PGO in space.choices):
        # Predictions for other programs learn from the coarse recipes, which are vetted.
        coarse = knobs.COARSE[family][: 1 if context.is_slow else 3]
        first += [*(Recipe.parse(t, family) for t in coarse), *_suggested(context, _SUGGESTIONS)]
    start = _seeds(context, space, first)
    texts = (*(f"{name}={value}" for name, value in allowed.items()), *seeds.STEPS[family])
    steps = [each.settings for each in _for_this_processor(Recipe.parse(t, family) for t in texts)]
    return space, GuidedSearch(space, start, context.random(), steps)


def _proposed(context: Context, space: Space) -> list[Recipe]:
    """Return the network's likeliest recipes, or an expert's if there is no network.

    Each has the other choices of the recipe that the search starts from.
    """
    within, start = large.within(space), context.start
    given = {n: start.settings.get(n, "") for n in knobs.STANDALONE if start}
    if start and context.is_slow:  # another level would need another profile
        given |= start.only(knobs.LEVEL, knobs.PGO).settings
    recipes = [large.expert(within)]
    if network := (context.model or {}).get("network"):
        proposal = proposing.propose(network, context.features, within.choices, given, _PROPOSED)
        context.on_proposal(proposal)
        recipes = proposal.recipes
    rest = start or Recipe(context.options.allowed | {knobs.PADDING: "on"})
    return [Recipe(rest.without(*knobs.LARGE).settings | each.settings) for each in recipes]


def genetic(context: Context) -> tuple[Space, RandomSearch]:
    space = space_for(context)
    start = _seeds(context, space, _suggested(context, _POPULATION))
    return space, GeneticAlgorithm(space, start, context.random())


def network(context: Context) -> tuple[Space, RandomSearch]:
    space = space_for(context)
    return space, cobayn.over_all_choices(context, space, _seeds(context, space, []))


def random(context: Context) -> tuple[Space, RandomSearch]:
    space = space_for(context)
    start = [point_of(space, recipe) for recipe in context.earlier]
    return space, RandomSearch(space, start, context.random())


def _seeds(context: Context, space: Space, for_speed: list[Recipe]) -> list[Point]:
    for_size = [Recipe.parse(text, context.family) for text in seeds.SMALL]
    first = _for_this_processor(for_speed if context.options.objective == TIME else for_size)
    return [point_of(space, recipe) for recipe in (*context.earlier, *first)]


def _suggested(context: Context, count: int) -> list[Recipe]:
    return learning.suggestions(context.model, context.known, context.features, count)


def _for_this_processor(recipes: Iterable[Recipe]) -> list[Recipe]:
    """Remove padding from the recipes, unless this processor gains from it.

    Elsewhere it only moves code about, so it is left to the later, random part of a search.
    """
    if processor.gains_from_padding(decisions.this_cpu()):
        return list(recipes)
    return [rest for each in recipes if (rest := each.without(knobs.PADDING))]
