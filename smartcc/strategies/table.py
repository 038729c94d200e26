"""From a strategy's name to a search that is ready to run."""

from __future__ import annotations

from collections.abc import Sequence

from smartcc.errors import SmartccError
from smartcc.kd import decisions
from smartcc.search.strategies import GeneticAlgorithm, Portfolio, RandomSearch
from smartcc.strategies import cobayn, hybrid, learning, names
from smartcc.strategies import seeds as first_trials
from smartcc.strategies.context import Context, point_of
from smartcc.strategies.options import TIME, Options
from smartcc.strategies.search import Search
from smartcc.strategies.space import space_for
from smartcc.toolchain import knobs, processor
from smartcc.toolchain.recipe import Recipe

_SUGGESTIONS, _POPULATION = 2, 10


def check_suits(strategy: str, family: str) -> None:
    if (needed := names.FAMILY.get(strategy, family)) != family:
        raise SmartccError(
            f"{strategy} is a strategy for {needed}, and the compiler is {family}; choose another, "
            f"or build with SMARTCC_CC={needed}."
        )


def search(context: Context, earlier: Sequence[Recipe] = ()) -> Search:
    """smartcc's own strategies start from the ``earlier`` recipes; the papers' do as they say."""
    trials, options = context.trials, context.options
    if options.strategy in names.SEQUENCES:
        space = hybrid.space(context)
        return Search(trials, space, hybrid.strategy(context, space))
    if options.strategy in names.FLAGS:
        space = cobayn.space(context)
        return Search(trials, space, cobayn.strategy(context, space, []))
    is_timed = options.objective == TIME
    without = options.without if is_timed else options.without | {knobs.PGO}
    levels = knobs.SPEED_LEVELS if is_timed else knobs.SIZE_LEVELS
    space = space_for(trials.builder, without, options.allow, levels)
    first = _for_this_processor(_first_population(context))
    seeds = [point_of(space, recipe) for recipe in (*earlier, *first)]
    if options.strategy == "bn":
        return Search(trials, space, cobayn.strategy(context, space, seeds))
    if options.strategy != names.AUTO:
        kind = GeneticAlgorithm if options.strategy == "ga" else RandomSearch
        return Search(trials, space, kind(space, seeds, context.random()))
    steps = [step.settings for step in _steps(context)] if is_timed else []
    draw = cobayn.sampler(context) if is_timed else None
    return Search(trials, space, Portfolio(space, seeds, context.random(), steps, draw))


def allowed(options: Options) -> dict[str, str]:
    return {knobs.ON_REQUEST[name]: "on" for name in sorted(options.allow)}


def _first_population(context: Context) -> list[Recipe]:
    family, options = context.family, context.options
    if options.strategy == "random":
        return []
    if options.objective != TIME:
        return [Recipe.parse(text, family) for text in first_trials.SMALL]
    if options.strategy == "bn":
        return []
    is_slow = context.trials.builder.is_slow
    wanted = _POPULATION if options.strategy == "ga" else _SUGGESTIONS - is_slow
    suggested = learning.suggestions(context.model, context.known, context.features, wanted)
    if options.strategy == "ga":
        return suggested
    # Predictions for other programs learn from the coarse ones, which are vetted.
    coarse = () if is_slow else knobs.COARSE[family][1:3]
    first = [Recipe.parse(text, family) for text in first_trials.FIRST[family]]
    bold = [Recipe(each.settings | allowed(options)) for each in (first[0], first[-1])]
    plain = [Recipe.parse(text, family) for text in coarse]
    return [*(bold if options.allow else ()), *first, *plain, *suggested]


def _steps(context: Context) -> list[Recipe]:
    family, options = context.family, context.options
    texts = (*(f"{name}=on" for name in allowed(options)), *first_trials.STEPS[family])
    return _for_this_processor([Recipe.parse(text, family) for text in texts])


def _for_this_processor(recipes: list[Recipe]) -> list[Recipe]:
    """Where padding only moves code about, it is left to the later, random part of a search."""
    if processor.gains_from_padding(decisions.this_cpu()):
        return recipes
    return [rest for each in recipes if (rest := each.without(knobs.PADDING))]
