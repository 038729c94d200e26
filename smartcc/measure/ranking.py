"""One scale for builds that were timed in pairs, some beside stock and some beside each other."""

from __future__ import annotations

from collections.abc import Sequence

from smartcc.measure import statistics
from smartcc.measure.statistics import Sample

Pairing = tuple[int, int, Sequence[Sample]]  # a build's number, its rival's, and their samples
_DRIFT = 0.15  # the share of a gain by which it moves with the host's load


def fit_gains(count: int, pairings: Sequence[Pairing], noise: float) -> list[float]:
    """The gain over build 0 of each build, by weighted least squares on all pairings.

    Adding up gains along a chain of leaders would add up their luck too.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.linalg import spsolve

    cells = [(number, number, 1e-6) for number in range(count)] + [(0, 0, 1e12)]
    totals = [0.0] * count
    for build, rival, samples in pairings:
        gain = statistics.gain(samples)
        weight = 1 / (noise**2 / len(samples) + (_DRIFT * gain) ** 2 + 1e-8)
        cells += [(build, build, weight), (rival, rival, weight)]
        cells += [(build, rival, -weight), (rival, build, -weight)]
        totals[build] += weight * gain
        totals[rival] -= weight * gain
    rows, columns, weights = zip(*cells, strict=True)
    solution = spsolve(coo_array((weights, (rows, columns))).tocsc(), totals)
    return [round(float(each - solution[0]), 7) for each in solution]
