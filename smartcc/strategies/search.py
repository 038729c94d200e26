"""Joining a strategy to the trial loop."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from itertools import takewhile

from smartcc.rebuild.builder import Candidate
from smartcc.search.space import Point, Space
from smartcc.search.strategies import RandomSearch
from smartcc.strategies.context import point_of, recipe_of
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.trials.loop import Trial, Trials

_PATIENCE = 120  # proposals without a better result
_PATIENCE_FOR_NEW_CODE = 25  # proposals without a new binary
_MIXED_UNITS, _DONORS = 4, 8


class Search:
    """Tries one recipe at a time on all searched units. ``tried`` maps each to its trial."""

    def __init__(self, trials: Trials, space: Space, strategy: RandomSearch) -> None:
        self._trials, self._space, self._strategy = trials, space, strategy
        self._told: dict[Point, Trial] = {}
        self.tried: dict[Recipe, Trial] = {}
        self.on_result: Callable[[Recipe, Trial], None] = lambda recipe, trial: None

    def recall(self, costs: Mapping[Recipe, float]) -> None:
        """Take an earlier search's results as known, where they are within this one's space."""
        for recipe, cost in costs.items():
            if recipe_of(point := point_of(self._space, recipe)) == recipe:
                self._strategy.tell(point, cost)

    def run(self, most: float, samples: int | None = None, first: Iterable[Candidate] = ()) -> None:
        """Go on until ``most`` trials are done, nothing is left to gain, or OutOfTime is raised.

        The ``first`` candidates are tried too, and need not be points of the space.
        """
        told = -1
        while told < (told := len(self._told)):
            self._run_until_idle(most, samples, first)
            if not self._strategy.ends_by_itself:
                break
            first = ()

    def _run_until_idle(self, most: float, samples: int | None, first: Iterable[Candidate]) -> None:
        """A strategy with generations has nothing to propose until it has heard of them all."""
        trials, is_patient = self._trials, self._strategy.ends_by_itself
        asked: deque[Point | None] = deque()
        since_better = since_new = 0

        def candidates() -> Iterator[Candidate]:
            given, begun = iter(first), set(trials.done)
            while len(begun) < most and (
                is_patient or (since_better < _PATIENCE and since_new < _PATIENCE_FOR_NEW_CODE)
            ):
                point, candidate = None, next(given, None)
                if candidate is None:
                    if (point := self._strategy.ask()) is None:
                        return
                    candidate = trials.builder.candidate(recipe_of(point))
                asked.append(point)
                begun.add(candidate)
                yield candidate

        best, distinct = trials.leader, trials.distinct
        with closing(trials.run(candidates(), samples)) as finished:
            for trial in finished:
                if point := asked.popleft():
                    self.tried[recipe_of(point)] = trial
                    self._strategy.revise({p: -t.binary.score for p, t in self._told.items()})
                    self._strategy.tell(point, -trial.binary.score)
                    self._told[point] = trial
                    self.on_result(recipe_of(point), trial)
                since_better = 0 if trials.leader is not best else since_better + 1
                since_new = 0 if trials.distinct > distinct else since_new + 1
                best, distinct = trials.leader, trials.distinct
                trials.discard_losers()


def mix(trials: Trials, most: float) -> None:
    """Try the leader with one hot unit at a time taken from a runner-up. Nothing is compiled."""
    builder, donors = trials.builder, trials.ranked()[:_DONORS]
    places = [builder.project.units.index(unit) for unit in builder.scope.searched[:_MIXED_UNITS]]
    begun = set(trials.done)

    def candidates() -> Iterator[Candidate]:
        for donor in donors:
            for at in places:
                best = next(iter(trials.ranked()), donor).candidate
                if best[at].only(knobs.NATIVE) == donor.candidate[at].only(knobs.NATIVE):
                    begun.add(mixed := (*best[:at], donor.candidate[at], *best[at + 1 :]))
                    yield mixed

    list(trials.run(takewhile(lambda _: len(begun) <= most, candidates())))
