"""Strategies propose points and are told their costs. Lower is better; ``math.inf`` is failure."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from random import Random

from smartcc.learn.search import surrogate
from smartcc.learn.search.space import Point, Space

Step = Mapping[str, str]
POPULATION = 10
CROSSOVER, MUTATION = 0.6, 0.4
_TOURNAMENT = 3
_CANDIDATES = 40
_ATTEMPTS = 200
_CLEAR_GAIN = 0.005


class RandomSearch:
    """Proposes its seeds, then its steps, then random points, and never the same point twice.

    A step is a set of choices to add to the best point so far, or to remove if that already has
    them. Several steps are on trial at once, so each also includes the earlier steps that proved to
    gain.
    """

    ends_by_itself = False

    def __init__(
        self, space: Space, seeds: Iterable[Point], random: Random, steps: Iterable[Step] = ()
    ) -> None:
        self._space, self._seeds, self._random = space, deque(seeds), random
        self._steps = deque(steps)
        self._taken: list[tuple[Point, Step, Point]] = []  # from, what changed, to
        self._asked: set[Point] = set()
        self._costs: dict[Point, float] = {}

    def ask(self) -> Point | None:
        """Return a new point, or None if none can be found."""
        for _ in range(len(self._seeds) + len(self._steps) + _ATTEMPTS):
            if self._seeds:
                point = self._seeds.popleft()
            else:
                point = self._take(self._steps.popleft()) if self._steps else self._propose()
            if point not in self._asked:
                self._asked.add(point)
                return point
        return None

    def tell(self, point: Point, cost: float) -> None:
        """Record a point's cost. A point from an earlier search will then not be proposed again."""
        self._asked.add(point)
        self._costs[point] = cost

    def revise(self, costs: Mapping[Point, float]) -> None:
        """Correct earlier costs that later trials have shown to be wrong."""
        self._costs.update(costs)

    def _best(self) -> Point:
        best = min(self._costs, key=self._costs.__getitem__, default=None)
        return best or self._space.point({})

    def _take(self, step: Step) -> Point:
        best, costs = self._best(), self._costs
        settings = dict(best.settings)
        for before, change, after in self._taken:
            is_missing = all(
                settings.get(name) == dict(before.settings).get(name) for name in change
            )
            if (
                is_missing
                and costs.get(after, math.inf) < costs.get(before, -math.inf) - _CLEAR_GAIN
            ):
                settings |= change
        change = dict.fromkeys(step, "") if step.items() <= settings.items() else dict(step)
        point = self._space.point(settings | change, best.sequence)
        self._taken.append((best, change, point))
        return point

    def _propose(self) -> Point:
        return self._space.draw(self._random)


class Sampling(RandomSearch):
    """Draws from a given distribution, and uses random search once that yields only repeats."""

    def __init__(
        self, space: Space, seeds: Iterable[Point], random: Random, draw: Callable[[Random], Step]
    ) -> None:
        super().__init__(space, seeds, random)
        self._draw = draw

    def _propose(self) -> Point:
        drawn = (self._space.point(self._draw(self._random)) for _ in range(_ATTEMPTS))
        return next((each for each in drawn if each not in self._asked), None) or super()._propose()


class GeneticAlgorithm(RandomSearch):
    """The hybrid paper's operators and rates, in a steady state.

    The population is the best points so far, which is elitism, and a child can be a parent as
    soon as its cost is known: on a budget of minutes there are too few generations to wait for.
    """

    def _propose(self) -> Point:
        # Points with the very same cost gave the same binary; one of them is enough.
        distinct = {cost: point for point, cost in reversed(self._costs.items()) if cost < math.inf}
        population = [distinct[cost] for cost in sorted(distinct)[:POPULATION]]
        if not population:
            return super()._propose()
        child = self._select(population)
        if self._random.random() < CROSSOVER:
            child = self._space.cross(child, self._select(population), self._random)
        if self._random.random() < MUTATION or child in self._asked:
            child = self._space.mutate(child, self._random)
        return child

    def _select(self, population: list[Point]) -> Point:
        return min(self._random.choices(population, k=_TOURNAMENT), key=self._costs.__getitem__)


class GuidedSearch(GeneticAlgorithm):
    """Makes many candidates for each trial, and tries the one that a surrogate model ranks best.

    For half of the trials the candidates are the genetic algorithm's children, and for the rest
    they are mutations of the best point. A gain of a percent or two is lost in one trial's noise,
    but shows across all the trials that share a choice.
    """

    def _propose(self) -> Point:
        make = self._random.choice((super()._propose, self._near_the_best))
        new = [each for _ in range(_CANDIDATES) if (each := make()) not in self._asked]
        if not new or min(self._costs.values(), default=math.inf) == math.inf:
            return make()
        return surrogate.most_promising(new, self._costs, self._random)

    def _near_the_best(self) -> Point:
        return self._space.mutate(self._best(), self._random)
