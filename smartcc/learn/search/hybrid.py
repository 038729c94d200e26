"""The hybrid paper's genetic search of pass sequences, and ways to choose its first generation."""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from random import Random

from smartcc.learn.search.space import Point, Space
from smartcc.learn.search.strategies import CROSSOVER, MUTATION, POPULATION, GeneticAlgorithm

Gains = Mapping[Point, float]  # one program's sequences, with their log speed-ups
_LEAST_SPREAD = 0.01  # costs are logs, so this is a share of the run time
_STALE_GENERATIONS = 3
_ALWAYS_KEPT = 3
_MOST_REPLACEMENTS = 3  # for each individual


class Generations(GeneticAlgorithm):
    """The paper's Algorithm 1. ``ask`` returns None while it waits for a generation's last costs.

    The first generation is taken from ``first``, where a sequence that fails is replaced by the
    next one. Any remaining places are filled with random sequences.
    """

    ends_by_itself = True

    def __init__(
        self, space: Space, first: Iterable[Point], random: Random, size: int, generations: int
    ) -> None:
        super().__init__(space, (), random)
        self._size, self._plan = size, self._evolve(iter(first), generations)
        self._batch: list[Point] = []
        self._waiting: deque[Point] = deque()

    def ask(self) -> Point | None:
        while not self._waiting:
            if not self._costs.keys() >= set(self._batch) or not (batch := next(self._plan, None)):
                return None
            self._batch = batch
            self._waiting.extend(each for each in dict.fromkeys(batch) if each not in self._costs)
        return self._waiting.popleft()

    def _evolve(self, first: Iterator[Point], generations: int) -> Iterator[list[Point]]:
        population = yield from self._validated(islice(first, _MOST_REPLACEMENTS * self._size))
        population += (self._random_sequence() for _ in range(self._size - len(population)))
        yield population
        best, stale = min(population, key=self._costs.__getitem__), 0
        for _ in range(generations - 1):
            working = [cost for each in population if (cost := self._costs[each]) < math.inf]
            is_even = len(working) > 1 and statistics.pstdev(working) < _LEAST_SPREAD
            if is_even or stale == _STALE_GENERATIONS:
                return
            population = [best, *(self._child(population) for _ in range(self._size - 1))]
            yield population
            leader = min(population, key=self._costs.__getitem__)
            best, stale = leader, stale + 1 if leader == best else 0

    def _validated(self, offered: Iterator[Point]) -> Generator[list[Point], None, list[Point]]:
        valid: list[Point] = []
        while batch := list(islice(offered, self._size - len(valid))):
            yield batch
            valid += (each for each in batch if self._costs[each] < math.inf)
        return valid

    def _random_sequence(self) -> Point:
        length = self._random.randint(1, self._space.max_length)
        return self._space.point({}, self._random.choices(self._space.passes, k=length))

    def _child(self, population: list[Point]) -> Point:
        child = self._select(population)
        if self._random.random() < CROSSOVER:
            child = self._space.cross(child, self._select(population), self._random)
        if self._random.random() < MUTATION:
            child = self._space.reorder(child, self._random)
        return child


def filtered(gains: Gains, baseline: float) -> list[Point]:
    """Apply the paper's database filter, and return the sequences best first.

    It keeps those that beat the best -O level, and always the best few.
    """
    ranked = sorted(gains, key=lambda point: -gains[point])
    return [p for place, p in enumerate(ranked) if place < _ALWAYS_KEPT or gains[p] > baseline]


def centralized(ranked: Sequence[Sequence[Point]]) -> list[Point]:
    """Take all the sequences of the most similar program, then those of the next, and so on."""
    return list(dict.fromkeys(chain.from_iterable(ranked)))


def distributed(ranked: Sequence[Sequence[Point]], decisions: Sequence[float]) -> list[Point]:
    """Take sequences from each program in proportion to its SVM decision value (equation 1).

    Each program gives at least one. The remaining sequences follow, as in ``centralized``.
    """
    total = sum(decisions) or 1.0
    shares = [max(math.ceil(POPULATION * value / total), 1) for value in decisions]
    return centralized([*(best[:n] for best, n in zip(ranked, shares, strict=True)), *ranked])


def best_cover(programs: Sequence[Gains], count: int = POPULATION) -> list[Point]:
    """Greedily choose the sequences that together come nearest to each program's best."""
    reach: dict[Point, dict[int, float]] = {}
    for number, gains in enumerate(programs):
        best = max(gains.values())
        for point, gain in gains.items():
            reach.setdefault(point, {})[number] = math.exp(gain - best)
    covered, chosen = [0.0] * len(programs), list[Point]()
    while reach and len(chosen) < count:
        chosen.append(
            max(reach, key=lambda p: sum(max(v - covered[n], 0) for n, v in reach[p].items()))
        )
        for number, value in reach.pop(chosen[-1]).items():
            covered[number] = max(covered[number], value)
    return chosen
