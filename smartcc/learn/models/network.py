"""A Bayesian network over a recipe's choices, as plain tables that need no library to be read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

Parents = dict[str, tuple[str, ...]]  # in an order in which parents come first
Row = Mapping[str, str]
Values = Mapping[str, Sequence[str]]  # with "" where a choice may be left out
Affine = Sequence[float]  # a constant, then a weight for each input
_EXPLORATION = 0.03  # the share of a choice's probability that is spread over all its values
_BEAM = 256  # exact for up to eight choices of two values


def factor_name(number: int) -> str:
    return f"factor {number + 1}"


def node_inputs(
    parents: Sequence[str], values: Values, row: Row, scores: Sequence[float]
) -> list[float]:
    """Return a node's inputs: a score for each parent factor, and one-hot values for a choice."""
    factors = {factor_name(number): score for number, score in enumerate(scores)}
    inputs: list[float] = []
    for parent in parents:
        if parent in factors:
            inputs.append(factors[parent])
        else:
            inputs += (row.get(parent, "") == value for value in values[parent])
    return inputs


def _apply(weights: Affine, inputs: Sequence[float]) -> float:
    return sum(w * x for w, x in zip(weights, (1, *inputs), strict=True))


@dataclass(frozen=True)
class Tables:
    """A trained network.

    ``factors`` are affine functions of a program's features, and ``logits`` are affine functions of
    each node's inputs.
    """

    values: Values
    parents: Parents
    factors: Sequence[Affine]
    logits: Mapping[str, Mapping[str, Affine]]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Tables:
        parents = {name: tuple(each) for name, each in data["parents"].items()}
        return cls(data["values"], parents, data["factors"], data["logits"])


class Network:
    """Each node is a softmax of its parents, with one program's features as evidence."""

    def __init__(self, tables: Tables, features: Sequence[float]) -> None:
        self._tables, self.scores = tables, [_apply(each, features) for each in tables.factors]

    def most_probable(self) -> dict[str, str]:
        return self.likeliest(self._tables.values)[0]

    def likeliest(self, possible: Values) -> list[dict[str, str]]:
        """Return the most probable rows that have only ``possible`` values, in order."""
        beam: list[tuple[float, dict[str, str]]] = [(0.0, {})]
        for name in self._tables.parents:
            wider = [
                (cost - math.log(chance), row | {name: value})
                for cost, row in beam
                for value, chance in self.chances(name, row).items()
                if value in possible[name]
            ]
            beam = sorted(wider, key=lambda each: each[0])[:_BEAM]
        return [row for _, row in beam]

    def sample(self, random: Random) -> dict[str, str]:
        row: dict[str, str] = {}
        for name in self._tables.parents:
            chances = self.chances(name, row)
            (row[name],) = random.choices(list(chances), list(chances.values()))
        return row

    def chances(self, name: str, row: Row) -> dict[str, float]:
        tables, values = self._tables, self._tables.values[name]
        inputs = node_inputs(tables.parents[name], tables.values, row, self.scores)
        logits = {value: _apply(each, inputs) for value, each in tables.logits[name].items()}
        top = max(logits.values())
        odds = {value: math.exp(logit - top) for value, logit in logits.items()}
        share = (1 - _EXPLORATION) / sum(odds.values())
        return {value: share * odds.get(value, 0) + _EXPLORATION / len(values) for value in values}
