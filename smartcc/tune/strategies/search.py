"""Joining a strategy to the trial loop."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing

from smartcc.learn.search.space import Point
from smartcc.measure.clock import Deadline
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.trials.loop import Trials
from smartcc.rebuild.trials.trial import OK, Trial
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.strategies.context import Context, point_of, recipe_of
from smartcc.tune.strategies.table import STRATEGIES

_PATIENCE = 120  # proposals without a better result
_PATIENCE_FOR_NEW_CODE = 25  # proposals without a new binary


class Search:
    """Tries one recipe at a time on all hot units. ``tried`` maps each to its trial."""

    def __init__(
        self,
        context: Context,
        trials: Trials,
        on_result: Callable[[Recipe, Trial], None] = lambda recipe, trial: None,
    ) -> None:
        self._context, self._trials, self._on_result = context, trials, on_result
        self._space, self._strategy = STRATEGIES[context.options.strategy].set_up(context)
        self._told: dict[Point, Trial] = {}
        self.tried: dict[Recipe, Trial] = {}

    def plan(self, recipe: Recipe) -> Plan:
        return self._context.scope.plan(recipe)

    def recall(self, costs: Mapping[Recipe, float]) -> dict[Recipe, float]:
        """Take earlier results as known, and return those that are within this search's space."""
        points = {recipe: point_of(self._space, recipe) for recipe in costs}
        within = {r: cost for r, cost in costs.items() if recipe_of(points[r]) == r}
        for recipe, cost in within.items():
            self._strategy.tell(points[recipe], cost)
        return within

    def run_first(
        self, recipes: Iterable[Recipe], most: float, deadline: Deadline, samples: int
    ) -> None:
        """Try these recipes until ``most`` trials are done. They may lie outside the space."""
        plans, begun = dict[Recipe, Plan](), set(self._trials.done)
        for recipe in recipes:
            if len(begun) < most:
                begun.add(plans.setdefault(recipe, self.plan(recipe)))
        with closing(self._trials.run(plans.values(), deadline, samples)) as finished:
            for recipe, trial in zip(plans, finished, strict=True):
                self.tried[recipe] = trial
                self.recall({recipe: -trial.binary.score})

    def run(
        self,
        most: float,
        deadline: Deadline,
        samples: int | None = None,
        first: Iterable[Plan] = (),
    ) -> None:
        """Go on until ``most`` trials are done, nothing is left to gain, or OutOfTime is raised.

        The ``first`` plans are tried too, and need not be points of the space.
        """
        told = -1
        while told < (told := len(self._told)):
            self._run_until_idle(most, deadline, samples, first)
            if not self._strategy.ends_by_itself:
                break
            first = ()

    def _run_until_idle(
        self, most: float, deadline: Deadline, samples: int | None, first: Iterable[Plan]
    ) -> None:
        """Run trials until the strategy proposes no more.

        A strategy with generations proposes nothing until it has the results of a whole generation.
        """
        trials, board = self._trials, self._trials.board
        asked: deque[Point | None] = deque()
        since_better = since_new = 0

        def plans() -> Iterator[Plan]:
            given, begun = iter(first), set(trials.done)
            while len(begun) < most:
                has_stalled = since_better >= _PATIENCE or since_new >= _PATIENCE_FOR_NEW_CODE
                if has_stalled and not self._strategy.ends_by_itself:
                    return
                point, plan = None, next(given, None)
                if plan is None:
                    if (point := self._strategy.ask()) is None:
                        return
                    plan = self.plan(recipe_of(point))
                asked.append(point)
                begun.add(plan)
                yield plan

        # Other searches may share the board, so it cannot tell what is new to this one.
        best, seen = board.leader, {board.baseline, *(t.binary for t in trials.done.values())}
        with closing(trials.run(plans(), deadline, samples)) as finished:
            for trial in finished:
                if point := asked.popleft():
                    self.tried[recipe_of(point)] = trial
                    self._strategy.revise({p: -t.binary.score for p, t in self._told.items()})
                    self._strategy.tell(point, -trial.binary.score)
                    self._told[point] = trial
                    self._on_result(recipe_of(point), trial)
                since_better = 0 if board.leader is not best else since_better + 1
                is_new = trial.binary.outcome == OK and trial.binary not in seen
                since_new, best = 0 if is_new else since_new + 1, board.leader
                seen.add(trial.binary)
                board.discard_losers()
