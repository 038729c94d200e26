"""Using an exported model: rank the KD's programs, then weigh their recipes' gains and losses.

A model holds ``mean`` and ``scale`` for each input, and for each of its ``programs`` a ``name``,
``is_cxx``, the ``cpu`` that measured it, the SVM's ``weights`` and ``bias``, and ``gains``: for
stock's level, each vetted recipe's log speed-up.
"""

from __future__ import annotations

import math

from smartcc.toolchain.processor import gains_from_padding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_WEIGHED = 100
_SHARPNESS = 2.0  # a program weighs e to the power of this times its decision value
_OTHER_LANGUAGE = 0.1  # what suits C says little about C++, and the reverse
_OTHER_PROCESSOR = 0.25  # the say of a program that was measured on another kind
_LOSS_WEIGHT = 3.0  # a loss counts this many times as much as a gain
_GAIN_CAP = math.log(1.3)  # one program's windfall says little about another
_WORTHWHILE = math.log(1.01)
_SMALL_UNIT = 500
_COST_OF_A_CHOICE = 0.001  # of two recipes that gain alike, the plainer one compiles faster
_COST_OF_AN_ALIEN_CHOICE = 0.03  # Skylake's cores also flatter what saves jumps, as unrolling does
_COST_OF_PASSES = 0.02  # three processes in place of one
_INSTRUCTIONS_IN_A_CALL = 50


def inputs(features: dict[str, Any]) -> list[float]:
    """The SVM's inputs. Raw counts mostly measure size, so each is a share of the function."""
    size, *counts = features["hot"]
    shares = [math.sqrt(count / max(size, 1.0)) for count in counts]
    return [math.log1p(size), *shares, float(min(features["loop_depth"], 4))]


def standardise(vector: list[float], mean: list[float], scale: list[float]) -> list[float]:
    """Centre, scale, and bring to length one, or an unusual function is near everything."""
    centred = [(x - m) / s for x, m, s in zip(vector, mean, scale, strict=True)]
    length = math.hypot(*centred) or 1.0
    return [x / length for x in centred]


def is_cxx(features: dict[str, Any]) -> bool:
    return str(features["hot_function"]).startswith("_Z")


def rank(model: dict[str, Any], features: dict[str, Any]) -> list[dict[str, Any]]:
    """The model's programs by the SVM's decision value, most similar first, each with a ``say``."""
    point = standardise(inputs(features), model["mean"], model["scale"])
    values = [
        (each["bias"] + sum(map(float.__mul__, point, each["weights"])), each)
        for each in model["programs"]
    ]
    language = {is_cxx(features): 1.0, not is_cxx(features): _OTHER_LANGUAGE}
    return [
        each | {"say": math.exp(_SHARPNESS * value) * language[each["is_cxx"]]}
        for value, each in sorted(values, key=lambda pair: -pair[0])[:_MOST_WEIGHED]
    ]


def worthwhile(
    ranked: list[dict[str, Any]], level: str, cpu: str, size: float, calls_out: float = 0.0
) -> list[tuple[str, float]]:
    """Recipes that should beat stock at this level, best first, each with its expected speed-up.

    A recipe must promise more where most of the time goes to calls out of the unit, which it cannot
    speed up. At -O3 it may cost a second compile, so there it must also for a unit of a larger
    ``size``, in instructions. Each choice beyond the level must too, as far as its gain was
    measured on another kind of processor than ``cpu``.
    """
    level = "3" if level in ("3", "fast") else "2"
    least = _WORTHWHILE * (1 + _INSTRUCTIONS_IN_A_CALL * calls_out)
    if level == "3":
        least *= 1 + math.log2(max(size / _SMALL_UNIT, 1))
    votes: dict[str, list[tuple[float, float]]] = {}
    alien: dict[str, float] = {}
    for program in ranked:
        is_alien = gains_from_padding(program["cpu"]) != gains_from_padding(cpu)
        weight = program["say"] * (_OTHER_PROCESSOR if is_alien else 1.0)
        for recipe, gain in _capped(program["gains"].get(level, {})).items():
            votes.setdefault(recipe, []).append((weight, gain))
            alien[recipe] = alien.get(recipe, 0.0) + weight * is_alien
    scored = []
    for recipe, cast in votes.items():
        if level == "3" and "level=3" not in recipe.split():
            continue  # code may rely on inlining to link, so the level is never lowered unchecked
        total = sum(say for say, _ in cast)
        expected = sum(say * gain for say, gain in cast) / total
        cautious = expected + (_LOSS_WEIGHT - 1) * sum(say * min(g, 0) for say, g in cast) / total
        each_choice = _COST_OF_A_CHOICE + _COST_OF_AN_ALIEN_CHOICE * alien[recipe] / total
        cautious -= each_choice * recipe.count(" ") + _COST_OF_PASSES * ("passes=" in recipe)
        if cautious > least:
            scored.append((-cautious, recipe, math.exp(expected)))
    return [(recipe, expected) for _, recipe, expected in sorted(scored)]


def _capped(gains: dict[str, float]) -> dict[str, float]:
    """The middle recipe's gain is capped, and so is how far each other one is ahead of it."""
    middle = sorted(gains.values())[len(gains) // 2] if gains else 0.0
    return {
        recipe: max(min(middle, _GAIN_CAP) + min(gain - middle, _GAIN_CAP), min(gain, 0.0))
        for recipe, gain in gains.items()
    }
