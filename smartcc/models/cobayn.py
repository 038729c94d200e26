"""COBAYN and its baselines: from other programs' results to what a new program should try."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn.linear_model import RidgeCV

from smartcc.models import factors
from smartcc.models.factors import Matrix
from smartcc.models.network import Network, Row

Values = Mapping[str, Sequence[str]]
BEST_SHARE = 0.15
_NEIGHBOUR_COMPONENTS = 5
_WORST_GAIN = -0.5  # how much worse than that a configuration is says nothing of the good ones


@dataclass(frozen=True)
class Case:
    """A known program: its features, and each measured configuration with its log speed-up."""

    features: Sequence[float]
    results: Sequence[tuple[Row, float]]

    @property
    def best(self) -> list[Row]:
        ranked = sorted(self.results, key=lambda result: -result[1])
        return [row for row, _ in ranked[: math.ceil(BEST_SHARE * len(ranked))]]


def network(
    cases: Sequence[Case], features: Sequence[float], values: Values, method: str
) -> Network:
    from smartcc.models import structure

    scores, evidence = factors.reduce([case.features for case in cases], features, method)
    rows = [row for case in cases for row in case.best]
    scores = np.repeat(scores, [len(case.best) for case in cases], axis=0)
    return Network(values, structure.search(scores, rows, list(values)), rows, scores, evidence)


def of_nearest(
    cases: Sequence[Case], features: Sequence[float], values: Values, is_chain: bool
) -> Network:
    """Fitted to the nearest program alone: independent choices, or a Markov chain of them."""
    known = [case.features for case in cases]
    scores, new = factors.reduce(known, features, factors.COMPONENTS, _NEIGHBOUR_COMPONENTS)
    rows, names = cases[int(np.argmin(np.linalg.norm(scores - new, axis=1)))].best, list(values)
    parents = {name: tuple(names[:at][-1:]) if is_chain else () for at, name in enumerate(names)}
    return Network(values, parents, rows, np.empty((len(rows), 0)), np.empty(0))


def by_predicted_speedup(
    cases: Sequence[Case], features: Sequence[float], offered: Sequence[Row]
) -> list[Row]:
    """Best first, by a ridge regression on choices, pairs of them, and choices times factors."""
    scores, new = factors.reduce([case.features for case in cases], features, factors.COMPONENTS)
    traits = sorted({trait for row in offered for trait in row.items()})

    def inputs(row: Row, program: Matrix) -> list[float]:
        has = [float(row.get(name, "") == value) for name, value in traits]
        return [*has, *(a * b for a, b in combinations(has, 2)), *np.outer(has, program).ravel()]

    design: list[list[float]] = []
    gains: list[float] = []
    for case, program in zip(cases, scores, strict=True):
        found = np.maximum([gain for _, gain in case.results], _WORST_GAIN)
        design += (inputs(row, program) for row, _ in case.results)
        gains.extend(found - found.mean())
    model = RidgeCV(alphas=np.logspace(0, 4, 9)).fit(design, gains)
    predicted = model.predict([inputs(row, new) for row in offered])
    return [offered[at] for at in np.argsort(-predicted, kind="stable")]
