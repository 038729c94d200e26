"""Using an exported model: rank the KD's programs, then weigh their recipes' gains and losses.

A model holds ``mean`` and ``scale`` for each input, and for each of its ``programs`` a ``name``,
the SVM's ``weights`` and ``bias``, and ``gains``: for stock's level, each vetted recipe's log
speed-up.
"""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NEIGHBOURS = 8
_DECAY = 0.8  # each neighbour's weight beside the one before it
_LOSS_WEIGHT = 2.0  # a loss counts this many times as much as a gain
_GAIN_CAP = math.log(1.3)  # one program's windfall says little about another
_WORTHWHILE = math.log(1.01)
_SMALL_UNIT = 500
_COST_OF_A_CHOICE = 0.002  # of two recipes that gain alike, the plainer one compiles faster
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


def rank(model: dict[str, Any], features: dict[str, Any]) -> list[dict[str, Any]]:
    """The model's programs by the SVM's decision value, most similar first."""
    point = standardise(inputs(features), model["mean"], model["scale"])

    def decision_value(program: dict[str, Any]) -> float:
        return float(program["bias"] + sum(map(float.__mul__, point, program["weights"])))

    return sorted(model["programs"], key=decision_value, reverse=True)


def worthwhile(
    ranked: list[dict[str, Any]], level: str, size: float, calls_out: float = 0.0
) -> list[tuple[str, float]]:
    """Recipes that should beat stock at this level, best first, each with its expected speed-up.

    The more instructions (``size``) a unit has, the more a recipe costs to compile and the less
    one function says of the rest, so the more it must promise. So too where most of the time goes
    to calls out of the unit, which no recipe for it can speed up.
    """
    least = _WORTHWHILE * (1 + math.log2(max(size / _SMALL_UNIT, 1)))
    least *= 1 + _INSTRUCTIONS_IN_A_CALL * calls_out
    level = "3" if level in ("3", "fast") else "2"
    nearest = [each["gains"][level] for each in ranked if each["gains"].get(level)][:NEIGHBOURS]
    weights = [_DECAY**place for place in range(len(nearest))]
    scored = []
    for recipe in sorted({recipe for gains in nearest for recipe in gains}):
        if level == "3" and "level=3" not in recipe.split():
            continue  # code may rely on inlining to link, so the level is never lowered unchecked
        expected = cautious = 0.0
        for weight, gains in zip(weights, nearest, strict=True):
            gain = min(gains.get(recipe, 0.0), _GAIN_CAP)
            expected += weight * gain / sum(weights)
            cautious += weight * (gain if gain > 0 else gain * _LOSS_WEIGHT) / sum(weights)
        cautious -= _COST_OF_A_CHOICE * recipe.count(" ") + _COST_OF_PASSES * ("passes=" in recipe)
        if cautious > least:
            scored.append((-cautious, recipe, math.exp(expected)))
    return [(recipe, expected) for _, recipe, expected in sorted(scored)]
