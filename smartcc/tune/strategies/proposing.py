"""The Bayesian network over the large choices, which proposes a search's first trials."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from smartcc.learn import prediction
from smartcc.learn.models.network import Network, Tables
from smartcc.store.programs import CALLS, TIME_SHARES, Program
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe

if TYPE_CHECKING:
    from smartcc.learn.models.cobayn import Case

_SHARES = ("own", "heap", "replaceable")  # of stock's time
_FEWEST_RESULTS, _FEWEST_PROGRAMS, _NAMED = 4, 2, 5
Gains = Mapping[Recipe, float]


@dataclass(frozen=True)
class Proposal:
    """The likeliest ``recipes``, from so many ``programs``, of which these are ``similar``."""

    recipes: list[Recipe]
    similar: list[str]
    programs: int

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"recipes": [each.text for each in self.recipes]}


def could_teach(program: Program) -> bool:
    """Whether a record has the features and, with stock, enough results for the network."""
    has_enough = len(program.measurements) + 1 >= _FEWEST_RESULTS
    return has_enough and CALLS in program.features and program.level in knobs.SPEED_LEVELS


def learn(known: Sequence[tuple[Program, Gains]], method: str) -> dict[str, Any] | None:
    """Return the network as plain data, or None if too few programs have tried enough."""
    from smartcc.learn.models import cobayn

    cases = {p.name: case for p, gains in known if (case := _case(p, gains))}
    if len(cases) < _FEWEST_PROGRAMS:
        return None
    tables = cobayn.learn([*cases.values()], _values(knobs.LARGE), method, len(_SHARES))
    places = {name: Network(tables, case.features).scores for name, case in cases.items()}
    return asdict(tables) | {"programs": {n: [round(x, 2) for x in places[n]] for n in places}}


def propose(
    learned: dict[str, Any],
    features: dict[str, Any],
    choices: Mapping[str, Sequence[str]],
    given: Mapping[str, str],
    count: int,
) -> Proposal:
    """Return the likeliest recipes that give different code, all with the likeliest links.

    They make only these ``choices``, and all have the values that are ``given``.
    """
    network = Network(Tables.from_json(learned), _evidence(features))
    possible = {name: [""] for name in knobs.LARGE} | _values(choices)
    possible |= {name: [value] for name, value in given.items()}
    # That a link cannot have a choice says nothing about what its code needs.
    rows = network.likeliest(possible | _values({n: knobs.LARGE[n] for n in knobs.STANDALONE}))
    links = {n: rows[0][n] if len(possible[n]) > 1 else possible[n][0] for n in knobs.STANDALONE}
    recipes = dict.fromkeys(Recipe({n: v for n, v in (row | links).items() if v}) for row in rows)
    places = learned["programs"]
    similar = sorted(places, key=lambda name: math.dist(places[name], network.scores))
    return Proposal([*recipes][:count], similar[:_NAMED], len(places))


def _values(choices: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    return {n: [*each] if n == knobs.LEVEL else [*each, ""] for n, each in choices.items()}


def _evidence(features: dict[str, Any]) -> list[float]:
    """A program that ran too briefly to be sampled is taken to spend its time in its own code."""
    shares = features.get(TIME_SHARES) or {"own": 1.0}
    return [*prediction.inputs(features), *(math.sqrt(shares.get(each, 0)) for each in _SHARES)]


def _case(program: Program, gains: Gains) -> Case | None:
    """Return stock, and each setting of the large choices with the best gain that it gave."""
    from smartcc.learn.models.cobayn import Case

    if not could_teach(program):
        return None
    best = {Recipe({knobs.LEVEL: program.level}): 0.0}
    for recipe, gain in gains.items():
        settings = {knobs.LEVEL: program.level} | recipe.only(*knobs.LARGE).settings
        is_own = not recipe.passes and knobs.ONLY_COBAYN.keys().isdisjoint(recipe.settings)
        if is_own and all(value in knobs.LARGE[name] for name, value in settings.items()):
            large = Recipe(settings)
            best[large] = max(gain, best.get(large, -math.inf))
    results = [(recipe.settings, gain) for recipe, gain in best.items()]
    return Case(_evidence(program.features), results) if len(best) >= _FEWEST_RESULTS else None
