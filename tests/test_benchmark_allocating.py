"""What the experiment ``allocating`` concludes from its rows."""

import math

import pytest

from benchmarks.experiments import allocating
from benchmarks.results import Result
from benchmarks.timing import mean_of

COLUMN = "recommended, recorded over stock"


def around(ratio, factor):
    return {"ratio": ratio, "low": ratio / factor, "high": ratio * factor}


def test_the_errors_of_a_mean_add_in_quadrature():
    found = mean_of([around(1, math.exp(0.3)), around(4, math.exp(0.4))])
    assert found == pytest.approx(around(2, math.exp(0.25)), rel=1e-4)


def test_the_conclusion_has_the_mean_and_names_only_what_is_beyond_a_limit():
    def row(name, warm, cold, peak):
        figures = {
            "as shipped": {"recommended, recorded over hand-made": around(warm, 1)},
            "as shipped, cold": {COLUMN: cold},
            "as shipped, peak MB": {"stock": 10, "hand-made": 99, "recommended, recorded": peak},
        }
        return Result(allocating.NAME, "this", "gcc", "", name, figures)

    rows = [row("within", 1, around(0.9, 1.2), 16.9), row("beyond", 4, around(0.9, 1.01), 17.1)]
    *table, slow, large = allocating.conclusion(rows)
    assert "over hand-made | 2 | 2.000 (2.000 to 2.000) |" in table[-1]
    assert slow.endswith(f": beyond (as shipped, cold), {COLUMN}, at 0.90.")
    assert large.endswith(": beyond (as shipped, peak MB), recommended, recorded, at 17.1 for 10.")
