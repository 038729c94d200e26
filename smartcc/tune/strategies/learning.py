"""From the KD's measurements to the models, and to a search's first population."""

from __future__ import annotations

import importlib
import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import Any

from smartcc.learn import prediction
from smartcc.rebuild.trials.trial import OK
from smartcc.store import models, programs, starter
from smartcc.store.programs import Measurement, Program
from smartcc.toolchain import knobs, processor
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.strategies import proposing

_GAIN_OF_A_FAILURE = math.log(0.25)


def known_programs(connection: sqlite3.Connection, family: str) -> list[Program]:
    """The starter KD, with the user's results laid over it."""
    return merged(
        [*programs.read_texts(starter.FOLDER, family), *programs.load(connection, family)]
    )


def import_libraries() -> None:
    """Import what retraining needs, which takes seconds."""
    for name in ("ranker", "cobayn", "structure"):
        importlib.import_module(f"smartcc.learn.models.{name}")


def merged(records: Iterable[Program]) -> list[Program]:
    """Return one record for each program, in which later measurements replace earlier ones."""
    found: dict[tuple[str, ...], Program] = {}
    for record in records:
        found[record.identity] = record.over(found.get(record.identity))
    return list(found.values())


def retrain(connection: sqlite3.Connection, family: str) -> None:
    """Store the models anew. The network is slow to learn, so the starter's may be kept."""
    if not (known := known_programs(connection, family)):
        return
    if any(map(proposing.could_teach, programs.load(connection, family))):
        model = make_model(known, starter.vetted(family))
    else:
        model = (models.load_starter(family) or {}) | make_ranker(known, starter.vetted(family))
    models.store(connection, family, json.dumps(model))


def make_model(known: list[Program], recipes: list[str], method: str = "efa") -> dict[str, Any]:
    """Return the SVM with the gains of these recipes, and the network over the large choices."""
    network = proposing.learn([(each, dict(results(each))) for each in known], method)
    return {"network": network} | make_ranker(known, recipes)


def results(program: Program) -> Iterator[tuple[Recipe, float]]:
    """Each measured recipe with its log speed-up."""
    for each in program.measurements:
        yield Recipe.parse(each.recipe, program.family), gain_of(each)


def make_ranker(known: list[Program], recipes: list[str]) -> dict[str, Any]:
    from smartcc.learn.models import ranker

    tables = ranker.train([prediction.inputs(program.features) for program in known])
    rows = [
        {
            "name": program.name,
            "cpu": program.cpu,
            "weights": weights,
            "bias": bias,
            "gains": _gains(program, recipes),
            **_padding(program),
        }
        for program, weights, bias in zip(known, tables.weights, tables.biases, strict=True)
    ]
    return {"mean": tables.mean, "scale": tables.scale, "programs": rows}


def gain_of(measurement: Measurement) -> float:
    """Return the median log speed-up. A trial has too few samples to trim a disturbed one."""
    if measurement.outcome != OK:
        return _GAIN_OF_A_FAILURE
    return median([math.log(stock / new) for stock, new in measurement.samples] or [0.0])


def best_fixed(known: list[Program], recipes: list[str], cpu: str) -> str:
    """Return the recipe that gains most overall, or "" if none beats stock.

    Only the programs that tried the largest number of these recipes count.
    """
    tried = [[each for each in p.measurements if each.recipe in recipes] for p in known]
    totals, most = dict.fromkeys(["", *recipes], 0.0), max(map(len, tried), default=0)
    for program, measured in zip(known, tried, strict=True):
        if len(measured) == most:
            for each in measured:
                totals[each.recipe] += prediction.cpu_weight(program.cpu, cpu) * gain_of(each)
    return max(totals, key=totals.__getitem__)


def _gains(program: Program, recipes: list[str]) -> dict[str, dict[str, float]]:
    """Vetted recipes' gains over stock, and over -O3 where that was measured too."""
    gains = {each.recipe: gain_of(each) for each in program.measurements if each.recipe in recipes}
    baselines = {program.level: 0.0} if program.level in ("2", "3") else {}
    if program.level != "3" and prediction.PLAIN in gains:
        baselines["3"] = gains[prediction.PLAIN]
    return {
        level: {recipe: round(gain - baseline, 4) for recipe, gain in gains.items()}
        for level, baseline in baselines.items()
    }


def _padding(program: Program) -> dict[str, float]:
    """Return the mean gain from padding, over the recipes that ran both with it and without.

    It is left out unless the program's processor is one that gains from padding.
    """
    if not processor.gains_from_padding(program.cpu):
        return {}
    gains = {each.recipe: gain_of(each) for each in program.measurements if each.outcome == OK}
    added = [
        gain - gains[plain]
        for text, gain in gains.items()
        if knobs.PADDING in text
        if (plain := Recipe.parse(text, program.family).without(knobs.PADDING).text) in gains
    ]
    return {"padding": round(sum(added) / len(added), 4)} if added else {}


def suggestions(
    model: dict[str, Any] | None, known: Sequence[Program], features: dict[str, Any], count: int
) -> list[Recipe]:
    """The best recipe of each of the most similar programs, vetted or not."""
    by_name = {program.name: program for program in known}
    found: dict[Recipe, None] = {}
    for neighbour in prediction.rank(model, features) if model else ():
        program = by_name.get(neighbour["name"])
        measured = program.measurements if program else []
        best = max(measured, key=gain_of, default=None)
        if program and best and gain_of(best) > 0 and len(found) < count:
            found[Recipe.parse(best.recipe, program.family)] = None
    return list(found)
