"""COBAYN and its baselines, which learn from other programs what a new program should try."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, compress

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV

from smartcc.learn.models import factors
from smartcc.learn.models.factors import Matrix
from smartcc.learn.models.network import Affine, Row, Tables, Values, node_inputs

BEST_SHARE = 0.15
_NEIGHBOUR_COMPONENTS = 5
_DIGITS = 6
_WORST_GAIN = -0.5  # larger losses are clipped, as their size says nothing about good choices


@dataclass(frozen=True)
class Case:
    """A known program: its features, and each measured configuration with its log speed-up."""

    features: Sequence[float]
    results: Sequence[tuple[Row, float]]

    @property
    def best(self) -> list[Row]:
        ranked = sorted(self.results, key=lambda result: -result[1])
        return [row for row, _ in ranked[: math.ceil(BEST_SHARE * len(ranked))]]

    def has_varied(self, name: str) -> bool:
        return len({row.get(name, "") for row, _ in self.results}) > 1


def learn(cases: Sequence[Case], values: Values, method: str, unreduced: int = 0) -> Tables:
    """Learn a network. Each of the last ``unreduced`` features is a factor by itself.

    A node learns only from the programs that varied its choice, as the others did not decide it.
    """
    from smartcc.learn.models import structure

    scores, weights = factors.beside([case.features for case in cases], method, unreduced)
    rows, sizes = [row for case in cases for row in case.best], [len(case.best) for case in cases]
    scores = np.repeat(scores, sizes, axis=0)
    parents, logits = structure.search(scores, rows, list(values)), {}
    for name in parents:
        counts = np.repeat([case.has_varied(name) for case in cases], sizes)
        counts |= not counts.any()
        chosen = list(compress(rows, counts))
        logits[name] = _logits(name, parents[name], values, chosen, scores[counts])
    return Tables(values, parents, weights.round(_DIGITS).tolist(), logits)


def of_nearest(
    cases: Sequence[Case], features: Sequence[float], values: Values, is_chain: bool
) -> Tables:
    """Fit tables to the nearest program alone, as independent choices or as a Markov chain."""
    known = [case.features for case in cases]
    scores, weights = factors.reduce(known, factors.COMPONENTS, _NEIGHBOUR_COMPONENTS)
    distances = np.linalg.norm(scores - weights @ (1, *features), axis=1)
    rows, names = cases[int(np.argmin(distances))].best, list(values)
    parents = {name: tuple(names[:at][-1:]) if is_chain else () for at, name in enumerate(names)}
    none = np.empty((len(rows), 0))
    return Tables(
        values, parents, [], {n: _logits(n, parents[n], values, rows, none) for n in names}
    )


def _logits(
    name: str, parents: Sequence[str], values: Values, rows: Sequence[Row], scores: Matrix
) -> dict[str, Affine]:
    """Fit a node by logistic regression, or by plain frequencies if there is nothing to learn."""
    inputs = [node_inputs(parents, values, *each) for each in zip(rows, scores, strict=True)]
    counts = Counter(chosen := [row.get(name, "") for row in rows])
    if not parents or len(counts) == 1:
        flat = [0.0] * len(inputs[0])
        return {value: [round(math.log(n), _DIGITS), *flat] for value, n in counts.items()}
    model = LogisticRegression().fit(inputs, chosen)
    weights = np.column_stack([model.intercept_, model.coef_])
    if len(counts) == 2:  # one row gives the second value's odds against the first
        weights = np.vstack([np.zeros_like(weights), weights])
    return dict(zip(model.classes_.tolist(), weights.round(_DIGITS).tolist(), strict=True))


def by_predicted_speedup(
    cases: Sequence[Case], features: Sequence[float], offered: Sequence[Row]
) -> list[Row]:
    """Sort the offered configurations by predicted speed-up, best first.

    The model is a ridge regression on choices, pairs of choices, and choices times factors.
    """
    scores, weights = factors.reduce([case.features for case in cases], factors.COMPONENTS)
    new = weights @ (1, *features)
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
