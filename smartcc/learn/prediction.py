"""Using an exported model: rank the KD's programs, then weigh their recipes' gains and losses.

A model holds ``mean`` and ``scale`` for each input, and for each of its ``programs`` a ``name``,
the ``cpu`` that measured it, the SVM's ``weights`` and ``bias``, and ``gains``: for stock's level,
each vetted recipe's log speed-up. ``padding`` is what padded branches added, where that is known.
"""

from __future__ import annotations

import math

from smartcc.toolchain import knobs
from smartcc.toolchain.processor import gains_from_padding

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_WEIGHED = 100
# `benchmarks/stored.py` shows what other values of these six give, by leave-one-out.
SHARPNESS = 2.0  # a program weighs e to the power of this times its decision value
SKYLAKE_WEIGHT = 0.02  # elsewhere, of what was measured on a core that gains from padding
LOSS_WEIGHT = 1.0  # a loss counts once in the mean, and this many times more
GAIN_CAP = math.log(1.3)  # one program's large gain says little about another
WORTHWHILE = math.log(1.01)
COST_OF_A_CHOICE = 0.001  # of two recipes that gain alike, the plainer one compiles faster
_INSTRUCTIONS_IN_A_CALL = 25  # by `benchmarks/cold_units.py`
_SMALL_UNIT = 500
PLAIN = f"{knobs.LEVEL}=3"
_PADDED = f"{knobs.PADDING}=on"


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
    """The model's programs by the SVM's decision value, most similar first, with a ``weight``."""
    point = standardise(inputs(features), model["mean"], model["scale"])
    values = [
        (each["bias"] + sum(map(float.__mul__, point, each["weights"])), each)
        for each in model["programs"]
    ]
    return [
        each | {"weight": math.exp(SHARPNESS * value)}
        for value, each in sorted(values, key=lambda pair: -pair[0])[:_MOST_WEIGHED]
    ]


def worthwhile(
    ranked: list[dict[str, Any]],
    level: str,
    cpu: str,
    size: float,
    calls_out: float = 0.0,
    has_dense_loops: bool = False,
) -> list[tuple[str, float]]:
    """Recipes that should beat stock at this level, best first, each with its expected speed-up.

    Only the time that is spent in the unit can gain, and little is where it mostly ``calls_out``.
    A recipe costs a second compile, so it must promise more for a unit of a larger ``size``, in
    instructions. Below -O3, dense loops are excused: they are what that level is for.
    """
    level = "3" if level in ("3", "fast") else "2"
    is_excused = has_dense_loops and level != "3"
    least = WORTHWHILE * (1 if is_excused else 1 + math.log2(max(size / _SMALL_UNIT, 1)))
    expected = _expectations(ranked, level, cpu)
    paddings = [each["padding"] for each in ranked if "padding" in each]
    if paddings and gains_from_padding(cpu):
        padding = _median(paddings)
        expected |= {
            " ".join(sorted([*recipe.split(), _PADDED])): (mean + padding, risk)
            for recipe, (mean, risk) in expected.items()
        }
    scored = []
    for recipe, (mean, risk) in expected.items():
        if level == "3" and PLAIN not in recipe.split():
            continue  # code may rely on inlining to link, so the level is never lowered unchecked
        if any(word.partition("=")[0] in knobs.ONLY_IF_MEASURED for word in recipe.split()):
            continue
        score = (mean - LOSS_WEIGHT * risk) / (1 + _INSTRUCTIONS_IN_A_CALL * calls_out)
        if (score := score - COST_OF_A_CHOICE * recipe.count(" ")) > least:
            scored.append((-score, recipe, math.exp(mean)))
    return [(recipe, speedup) for _, recipe, speedup in sorted(scored)]


def _expectations(
    ranked: list[dict[str, Any]], level: str, cpu: str
) -> dict[str, tuple[float, float]]:
    """Each recipe's mean gain and mean loss over all the programs, by their weights.

    A program that did not try a recipe is given its own gain from -O3, plus the lead that the
    recipe had over -O3 where it was tried. So all recipes are judged on the same programs.
    """
    rows = [
        (each["weight"] * cpu_weight(each["cpu"], cpu), _capped(each["gains"][level]))
        for each in ranked
        if each["gains"].get(level)
    ]
    usual = _mean([(w, gains[PLAIN]) for w, gains in rows if PLAIN in gains])
    expected = {}
    for recipe in {recipe for _, gains in rows for recipe in gains}:
        tried = [(w, gains) for w, gains in rows if recipe in gains]
        lead = _mean([(w, gains[recipe] - gains.get(PLAIN, usual)) for w, gains in tried])
        filled = [(w, gains.get(recipe, gains.get(PLAIN, usual) + lead)) for w, gains in rows]
        expected[recipe] = _mean(filled), _mean([(w, max(-gain, 0.0)) for w, gain in filled])
    return expected


def cpu_weight(there: str, here: str) -> float:
    """Without padding, a time on Skylake tells as much of where the jumps fell as of the recipe."""
    return SKYLAKE_WEIGHT if gains_from_padding(there) and not gains_from_padding(here) else 1.0


def _median(values: list[float]) -> float:
    """``statistics`` is slow to import."""
    return sorted(values)[len(values) // 2]


def _mean(weighted: list[tuple[float, float]]) -> float:
    return sum(w * value for w, value in weighted) / (sum(w for w, _ in weighted) or 1.0)


def _capped(gains: dict[str, float]) -> dict[str, float]:
    """The median recipe's gain is capped, and so is how far each other one is ahead of it.

    A smaller gain shrinks in the same proportion, and a loss stays as it is.
    """
    median = _median([*gains.values()])
    share = GAIN_CAP / max(median, GAIN_CAP)
    return {
        recipe: max(
            min(median, GAIN_CAP) + min(gain - median, GAIN_CAP), min(gain, share * gain, GAIN_CAP)
        )
        for recipe, gain in gains.items()
    }
