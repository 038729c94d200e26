"""Predicts recipes from an exported model, by ranking its programs and weighing their results.

A model holds a ``mean`` and a ``scale`` for each input. Each of its ``programs`` has a ``name``,
the ``cpu`` that measured it, the SVM's ``weights`` and ``bias``, and ``gains``, which holds each
vetted recipe's log speed-up for each stock optimisation level. Where it is known, ``padding`` is
the further gain from padding branches. The model's ``network`` is for searches.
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
SHARPNESS = 2.0  # a program's weight is exp(SHARPNESS * its decision value)
SKYLAKE_WEIGHT = 0.02  # the weight, on other cores, of results from one that gains from padding
LOSS_WEIGHT = 1.0  # a loss counts once in the mean, and this many times more
GAIN_CAP = math.log(1.3)  # one program's large gain says little about another
WORTHWHILE = math.log(1.01)
COST_OF_A_CHOICE = 0.001  # of two recipes that gain alike, the plainer one compiles faster
_INSTRUCTIONS_IN_A_CALL = 25  # estimated with `benchmarks/cold_units.py`
_SMALL_UNIT = 500
PLAIN = f"{knobs.LEVEL}=3"
_PADDED = f"{knobs.PADDING}=on"


def inputs(features: dict[str, Any]) -> list[float]:
    """Return the SVM's inputs.

    Raw counts mostly measure size, so each count is taken as a share of the function's size. The
    unit's calls come last. A record without them is taken to make none.
    """
    size, *counts = features["hot"]
    shares = [math.sqrt(count / max(size, 1.0)) for count in counts]
    calls = [math.sqrt(features.get("calls", {}).get(kind, 0.0)) for kind in knobs.CALL_KINDS]
    return [math.log1p(size), *shares, float(min(features["loop_depth"], 4)), *calls]


def standardise(vector: list[float], mean: list[float], scale: list[float]) -> list[float]:
    """Centre and scale a vector, and normalise it to length one.

    Without the last step, an unusual function would seem similar to every program.
    """
    centred = [(x - m) / s for x, m, s in zip(vector, mean, scale, strict=True)]
    length = math.hypot(*centred) or 1.0
    return [x / length for x in centred]


def rank(model: dict[str, Any], features: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the model's programs, most similar first by the SVM, each with a ``weight``."""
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
    """Return the recipes that should beat stock at this level, best first, with expected speed-ups.

    Only time spent inside the unit can be saved, so the score falls as ``calls_out`` rises. A
    recipe costs a second compile, so a unit with a larger ``size``, in instructions, needs a larger
    gain. Below -O3, a unit with dense loops is exempt from that, because -O3 is meant for such
    loops.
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
    """Return each recipe's weighted mean gain and mean loss over all the programs.

    A program that did not try a recipe is given its own gain from -O3, plus the lead that the
    recipe had over -O3 where it was tried. All recipes are thus judged on the same programs.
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
    """Return how much a measurement from processor ``there`` counts on processor ``here``.

    Without padding, a time on Skylake depends as much on where the jumps fell as on the recipe, so
    it counts for little on other processors.
    """
    return SKYLAKE_WEIGHT if gains_from_padding(there) and not gains_from_padding(here) else 1.0


def _median(values: list[float]) -> float:
    """Return the upper median. ``statistics`` is avoided because it is slow to import."""
    return sorted(values)[len(values) // 2]


def _mean(weighted: list[tuple[float, float]]) -> float:
    return sum(w * value for w, value in weighted) / (sum(w for w, _ in weighted) or 1.0)


def _capped(gains: dict[str, float]) -> dict[str, float]:
    """Cap the median recipe's gain, and each other recipe's lead over the median.

    A gain below the median shrinks in the same proportion as the median, and a loss is unchanged.
    """
    median = _median([*gains.values()])
    share = GAIN_CAP / max(median, GAIN_CAP)
    return {
        recipe: max(
            min(median, GAIN_CAP) + min(gain - median, GAIN_CAP), min(gain, share * gain, GAIN_CAP)
        )
        for recipe, gain in gains.items()
    }
