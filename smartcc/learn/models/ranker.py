"""The hybrid paper's ranker: a linear one-versus-all SVM in which each program is a class."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC

# An input that hardly varies among the known programs must not dominate for an unknown one.
_SMALLEST_SCALE = 0.05


@dataclass(frozen=True)
class LinearModel:
    """A class's decision value is ``bias + weights · unit((x - mean) / scale)``."""

    mean: list[float]
    scale: list[float]
    weights: list[list[float]]
    biases: list[float]


def fit(vectors: list[list[float]]) -> Pipeline:
    """Fit the scaler, the normaliser and the SVM. This needs at least two programs."""
    scaler = StandardScaler().fit(vectors)
    scaler.scale_ = np.maximum(np.sqrt(scaler.var_), _SMALLEST_SCALE)
    normalizer = Normalizer().fit(vectors)
    svm = _fit_svm(normalizer.transform(scaler.transform(vectors)))
    return make_pipeline(scaler, normalizer, svm)


def decision_values(vectors: list[list[float]], new: list[float]) -> list[float]:
    """Return each known program's decision value for the ``new`` features.

    As in the paper, the features are not scaled, and those that no known program has are dropped.
    """
    if len(vectors) == 1:
        return [0.0]
    present = np.any(vectors, axis=0)
    svm = _fit_svm(np.array(vectors)[:, present])
    (values,) = svm.decision_function([np.array(new)[present]]).tolist()
    return [-values, values] if len(vectors) == 2 else list(values)


def _fit_svm(points: ArrayLike) -> LinearSVC:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # one sample each
        return LinearSVC(dual=False).fit(points, np.arange(np.shape(points)[0]))


def train(vectors: list[list[float]]) -> LinearModel:
    if len(vectors) == 1:
        return LinearModel(vectors[0], [1.0] * len(vectors[0]), [[0.0] * len(vectors[0])], [0.0])
    scaler, _, svm = (step for _, step in fit(vectors).steps)
    weights, biases = svm.coef_, svm.intercept_
    if len(vectors) == 2:  # two classes share one plane
        weights, biases = np.vstack([-weights, weights]), np.hstack([-biases, biases])
    return LinearModel(
        *(np.round(a, 6).tolist() for a in (scaler.mean_, scaler.scale_, weights, biases))
    )
