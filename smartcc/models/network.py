"""A Bayesian network over a recipe's choices, with a program's factors as evidence."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from random import Random

from sklearn.linear_model import LogisticRegression

from smartcc.models.factors import Matrix

Parents = dict[str, tuple[str, ...]]  # in an order in which parents come first
Row = Mapping[str, str]
_EXPLORATION = 0.03  # the share of a choice's probability that is spread over all its values
_BEAM = 256  # exact for up to eight choices of two values


def factor_name(number: int) -> str:
    return f"factor {number + 1}"


class Network:
    """Each node is a softmax of its parents. ``values`` has "" where a choice may be left out."""

    def __init__(
        self,
        values: Mapping[str, Sequence[str]],
        parents: Parents,
        rows: Sequence[Row],
        scores: Matrix,
        evidence: Matrix,
    ) -> None:
        self.parents, self._values, self._evidence = parents, values, evidence
        self._counts = {name: Counter(row.get(name, "") for row in rows) for name in parents}
        self._known: dict[tuple[str, ...], dict[str, float]] = {}
        self._nodes = {
            name: LogisticRegression().fit(
                [self._inputs(name, *each) for each in zip(rows, scores, strict=True)],
                [row.get(name, "") for row in rows],
            )
            for name in parents
            if parents[name] and len(self._counts[name]) > 1
        }

    def most_probable(self) -> dict[str, str]:
        beam: list[tuple[float, dict[str, str]]] = [(0.0, {})]
        for name in self.parents:
            wider = [
                (cost - math.log(chance), row | {name: value})
                for cost, row in beam
                for value, chance in self.chances(name, row).items()
            ]
            beam = sorted(wider, key=lambda each: each[0])[:_BEAM]
        return beam[0][1]

    def sample(self, random: Random) -> dict[str, str]:
        row: dict[str, str] = {}
        for name in self.parents:
            chances = self.chances(name, row)
            (row[name],) = random.choices(list(chances), list(chances.values()))
        return row

    def chances(self, name: str, row: Row) -> dict[str, float]:
        key = (name, *(row.get(parent, "") for parent in self.parents[name]))
        if key not in self._known:
            counts, values = self._counts[name], self._values[name]
            learned = {value: count / counts.total() for value, count in counts.items()}
            if node := self._nodes.get(name):
                (chances,) = node.predict_proba([self._inputs(name, row, self._evidence)])
                learned = dict(zip(node.classes_, chances, strict=True))
            self._known[key] = {
                value: (1 - _EXPLORATION) * learned.get(value, 0) + _EXPLORATION / len(values)
                for value in values
            }
        return self._known[key]

    def _inputs(self, name: str, row: Row, scores: Matrix) -> list[float]:
        factors = {factor_name(number): score for number, score in enumerate(scores)}
        inputs: list[float] = []
        for parent in self.parents[name]:
            if parent in factors:
                inputs.append(factors[parent])
            else:
                inputs += (row.get(parent, "") == value for value in self._values[parent])
        return inputs
