"""Many correlated features to a few: principal components, or exploratory factor analysis."""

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
    known: Sequence[Sequence[float]], new: Sequence[float], method: str, count: int | None = None
) -> tuple[Matrix, Matrix]:
    """The known programs' scores and the new one's. Only the known ones shape the factors.

    Without a ``count``, Kaiser's rule keeps those whose eigenvalue is above 1.
    """
    varies = np.ptp(known, axis=0) > 0
    rows, row = np.array(known)[:, varies], np.array([new])[:, varies]
    if not varies.any():
        return rows, row[0]
    scaler = StandardScaler().fit(rows)
    rows, row = scaler.transform(rows), scaler.transform(row)
    eigenvalues = np.linalg.eigvalsh(rows.T @ rows / len(rows))
    count = min(count or int(np.sum(eigenvalues > 1)) or 1, _MOST, len(rows) - 1, rows.shape[1])
    model = PCA(count) if method == COMPONENTS else FactorAnalysis(count, rotation="varimax")
    return model.fit(rows).transform(rows), model.transform(row)[0]
