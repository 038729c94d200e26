"""The hybrid paper's ranker: a linear one-versus-all SVM in which each program is a class."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC

# An input that hardly varies among the known programs must not dominate for an unknown one.
_SMALLEST_SCALE = 0.05


@dataclass(frozen=True)
class Tables:
    """A class's decision value is ``bias + weights · unit((x - mean) / scale)``."""

    mean: list[float]
    scale: list[float]
    weights: list[list[float]]
    biases: list[float]


def fit(vectors: list[list[float]]) -> Pipeline:
    """Needs at least two programs."""
    scaler = StandardScaler().fit(vectors)
    scaler.scale_ = np.maximum(np.sqrt(scaler.var_), _SMALLEST_SCALE)
    normalizer = Normalizer().fit(vectors)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # one sample each
        points = normalizer.transform(scaler.transform(vectors))
        svm = LinearSVC(dual=False).fit(points, np.arange(len(vectors)))
    return make_pipeline(scaler, normalizer, svm)


def train(vectors: list[list[float]]) -> Tables:
    if len(vectors) == 1:
        return Tables(vectors[0], [1.0] * len(vectors[0]), [[0.0] * len(vectors[0])], [0.0])
    scaler, _, svm = (step for _, step in fit(vectors).steps)
    weights, biases = svm.coef_, svm.intercept_
    if len(vectors) == 2:  # two classes share one plane
        weights, biases = np.vstack([-weights, weights]), np.hstack([-biases, biases])
    return Tables(
        *(np.round(a, 6).tolist() for a in (scaler.mean_, scaler.scale_, weights, biases))
    )
