"""Reduces many correlated features to a few, by PCA or by exploratory factor analysis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.preprocessing import StandardScaler

Matrix = NDArray[np.float64]
COMPONENTS, FACTORS = "pca", "efa"
_MOST = 10


def reduce(
    known: Sequence[Sequence[float]], method: str, count: int | None = None
) -> tuple[Matrix, Matrix]:
    """Return the known programs' scores, and the ``weights`` that give any program's scores.

    A program's scores are ``weights @ (1, *features)``. Without a ``count``, Kaiser's rule keeps
    the factors whose eigenvalue is above 1.
    """
    varies = np.ptp(known, axis=0) > 0
    rows = np.array(known)[:, varies]
    if not varies.any():
        return rows, np.empty((0, 1 + len(varies)))
    scaler = StandardScaler().fit(rows)
    rows = scaler.transform(rows)
    eigenvalues = np.linalg.eigvalsh(rows.T @ rows / len(rows))
    count = min(count or int(np.sum(eigenvalues > 1)) or 1, _MOST, len(rows) - 1, rows.shape[1])
    model = PCA(count) if method == COMPONENTS else FactorAnalysis(count, rotation="varimax")
    probes = np.eye(1 + len(varies), len(varies), -1)  # the origin, then each axis
    origin, *axes = model.fit(rows).transform(scaler.transform(probes[:, varies]))
    return model.transform(rows), np.vstack([origin, axes - origin]).T


def beside(known: Sequence[Sequence[float]], method: str, unreduced: int) -> tuple[Matrix, Matrix]:
    """Like ``reduce``, but each of the last ``unreduced`` features is only standardised."""
    rows = np.array(known, dtype=float)
    reduced, apart = np.hsplit(rows, [rows.shape[1] - unreduced])
    weights = np.pad(reduce(reduced.tolist(), method)[1], ((0, 0), (0, unreduced)))
    if unreduced:
        scaler = StandardScaler().fit(apart)
        skipped = np.zeros((unreduced, reduced.shape[1]))
        own = np.column_stack([-scaler.mean_ / scaler.scale_, skipped, np.diag(1 / scaler.scale_)])
        weights = np.vstack([weights, own])
    return np.column_stack([np.ones(len(rows)), rows]) @ weights.T, weights
