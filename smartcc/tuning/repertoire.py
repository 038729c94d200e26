"""From a strategy's name to a search that is ready to run."""

from __future__ import annotations

from collections.abc import Sequence

from smartcc.errors import SmartccError
from smartcc.kd import decisions
from smartcc.search.strategies import GeneticAlgorithm, Portfolio, RandomSearch
from smartcc.toolchain import knobs, processor
from smartcc.toolchain.recipe import Recipe
from smartcc.tuning import distributions, learning, names, sequences
from smartcc.tuning.choices import space_for
from smartcc.tuning.outcome import TIME, Options
from smartcc.tuning.searching import Search
from smartcc.tuning.situation import Situation, point_of

_SUGGESTIONS, _POPULATION = 2, 10


def check_suits(strategy: str, family: str) -> None:
    if (needed := names.FAMILY.get(strategy, family)) != family:
        raise SmartccError(
            f"{strategy} is a strategy for {needed}, and the compiler is {family}; choose another, "
            f"or build with SMARTCC_CC={needed}."
        )


def search(situation: Situation, earlier: Sequence[Recipe] = ()) -> Search:
    """smartcc's own strategies start from the ``earlier`` recipes; the papers' do as they say."""
    trials, options = situation.trials, situation.options
    if options.strategy in names.SEQUENCES:
        space = sequences.space(situation)
        return Search(trials, space, sequences.strategy(situation, space))
    if options.strategy in names.FLAGS:
        space = distributions.space(situation)
        return Search(trials, space, distributions.strategy(situation, space, []))
    is_timed = options.objective == TIME
    without = options.without if is_timed else options.without | {knobs.PGO}
    levels = knobs.SPEED_LEVELS if is_timed else knobs.SIZE_LEVELS
    space = space_for(trials.builder, without, options.allow, levels)
    first = _for_this_processor(_first_population(situation))
    seeds = [point_of(space, recipe) for recipe in (*earlier, *first)]
    if options.strategy == "bn":
        return Search(trials, space, distributions.strategy(situation, space, seeds))
    if options.strategy != names.AUTO:
        kind = GeneticAlgorithm if options.strategy == "ga" else RandomSearch
        return Search(trials, space, kind(space, seeds, situation.random()))
    steps = [step.settings for step in _steps(situation)] if is_timed else []
    draw = distributions.sampler(situation) if is_timed else None
    return Search(trials, space, Portfolio(space, seeds, situation.random(), steps, draw))


def allowed(options: Options) -> dict[str, str]:
    return {knobs.ON_REQUEST[name]: "on" for name in sorted(options.allow)}


def _first_population(situation: Situation) -> list[Recipe]:
    family, options = situation.family, situation.options
    if options.strategy == "random":
        return []
    if options.objective != TIME:
        return [Recipe.parse(text, family) for text in knobs.SMALL]
    if options.strategy == "bn":
        return []
    is_slow = situation.trials.builder.is_slow
    wanted = _POPULATION if options.strategy == "ga" else _SUGGESTIONS - is_slow
    suggested = learning.suggestions(situation.model, situation.known, situation.features, wanted)
    if options.strategy == "ga":
        return suggested
    # Predictions for other programs learn from the coarse ones, which are vetted.
    coarse = () if is_slow else knobs.COARSE[family][1:3]
    first = [Recipe.parse(text, family) for text in knobs.FIRST[family]]
    bold = [Recipe(each.settings | allowed(options)) for each in (first[0], first[-1])]
    plain = [Recipe.parse(text, family) for text in coarse]
    return [*(bold if options.allow else ()), *first, *plain, *suggested]


def _steps(situation: Situation) -> list[Recipe]:
    family, options = situation.family, situation.options
    texts = (*(f"{name}=on" for name in allowed(options)), *knobs.STEPS[family])
    return _for_this_processor([Recipe.parse(text, family) for text in texts])


def _for_this_processor(recipes: list[Recipe]) -> list[Recipe]:
    """Where padding only moves code about, it is left to the later, random part of a search."""
    if processor.gains_from_padding(decisions.this_cpu()):
        return recipes
    return [rest for each in recipes if (rest := each.without(knobs.PADDING))]
