"""A linear model of what each choice costs, for telling promising points from hopeless ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from random import Random

import numpy as np

from smartcc.learn.search.space import Point

# In log time: the usual effect of one choice, and what the model cannot explain of one trial.
_EFFECT, _RESIDUAL = 0.015, 0.015
_USUAL_HARM = 0.003  # the prior mean cost of a choice, as a compiler's defaults are mostly right
_FAR_BEHIND = 0.12  # failures, and costs further behind the best than this, are clipped to it


def _traits(point: Point) -> set[tuple[str, str]]:
    return {*point.settings, *(("", name) for name in point.sequence)}


def most_promising(points: Sequence[Point], costs: Mapping[Point, float], random: Random) -> Point:
    """Thompson sampling: the best point under one draw from the Bayesian fit to the known costs.

    A choice that has not been tried can draw any effect, so the search still explores.
    """
    traits = [_traits(point) for point in (*costs, *points)]
    columns = sorted(set().union(*traits))
    design = np.array([[column in each for column in columns] for each in traits], dtype=float)
    known, offered = design[: len(costs)], design[len(costs) :]
    observed = np.minimum(list(costs.values()), min(costs.values()) + _FAR_BEHIND)
    centred = (known - known.mean(axis=0)) / _RESIDUAL
    precision = centred.T @ centred + np.eye(len(columns)) / _EFFECT**2
    evidence = centred.T @ (observed - observed.mean()) / _RESIDUAL
    mean = np.linalg.solve(precision, evidence + _USUAL_HARM / _EFFECT**2)
    noise = [random.gauss(0, 1) for _ in columns]
    effects = mean + np.linalg.solve(np.linalg.cholesky(precision).T, noise)
    return points[int(np.argmin(offered @ effects))]
