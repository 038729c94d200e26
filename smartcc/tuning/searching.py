"""Joining a strategy to the trial loop: this compiler's space, the first population, the rounds."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from random import Random

from smartcc.search.space import Point, Space
from smartcc.search.strategies import STRATEGIES
from smartcc.toolchain import knobs, profile
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.recipe import MAX_PASSES, Recipe
from smartcc.tuning.builder import Builder, Candidate
from smartcc.tuning.trials import Trial, Trials

_MAJOR = frozenset((knobs.LEVEL, knobs.PGO, "unroll", "vectorize", "inline", "polly"))
_PATIENCE = 120  # proposals without a better result
_PATIENCE_FOR_NEW_CODE = 25  # proposals without a new binary


def space_for(builder: Builder, without: Collection[str] = ()) -> Space:
    """Every choice that the project's compiler accepts."""
    unit = builder.project.units[0]
    compiler, tools = unit.compiler, builder.replay.tools_of(unit.call)
    table = {n: list(k.values) for n, k in knobs.KNOBS[compiler.family].items() if n not in without}
    if compiler.family == CLANG and not tools.llvm_tool(compiler, profile.MERGE_TOOL):
        table.pop(knobs.PGO, None)
    choices: dict[str, list[str]] = {}
    for place in range(max(map(len, table.values()))):  # a probe holds one value of each knob
        values = {name: values[place] for name, values in table.items() if place < len(values)}
        for name, value in tools.accepted_settings(compiler, values).items():
            choices.setdefault(name, []).append(value)
    passes = []
    opt = tools.llvm_tool(compiler, "opt")
    if opt and any(each.survives_split() for each in builder.project.units):
        passes = tools.accepted_passes(opt, list(knobs.PASSES))
    choices[knobs.LEVEL] = table[knobs.LEVEL]
    required = frozenset([knobs.LEVEL])
    return Space(choices, _MAJOR, required, passes, knobs.DEFAULT_PIPELINE, MAX_PASSES)


class Search:
    """``tried`` maps each recipe that the strategy proposed to its trial."""

    def __init__(
        self, trials: Trials, space: Space, strategy: str, seeds: Iterable[Recipe], seed: int
    ) -> None:
        self._trials = trials
        points = [space.point(recipe.settings, recipe.passes) for recipe in seeds]
        self._strategy = STRATEGIES[strategy](space, points, Random(seed))
        self.tried: dict[Recipe, Trial] = {}

    def run(self, most: float, samples: int | None = None, first: Iterable[Candidate] = ()) -> None:
        """Go on until ``most`` trials are done, nothing is left to gain, or OutOfTime is raised.

        The ``first`` candidates are tried too, and need not be points of the space.
        """
        trials = self._trials
        asked: deque[Point | None] = deque()
        since_better = since_new = 0

        def candidates() -> Iterator[Candidate]:
            given, begun = iter(first), set(trials.done)
            while (
                len(begun) < most
                and since_better < _PATIENCE
                and since_new < _PATIENCE_FOR_NEW_CODE
            ):
                point, candidate = None, next(given, None)
                if candidate is None:
                    if (point := self._strategy.ask()) is None:
                        return
                    candidate = trials.builder.candidate(_recipe(point))
                asked.append(point)
                begun.add(candidate)
                yield candidate

        best, distinct = trials.leader, trials.distinct
        with closing(trials.run(candidates(), samples)) as finished:
            for trial in finished:
                if point := asked.popleft():
                    self.tried[_recipe(point)] = trial
                    self._strategy.tell(point, -trial.binary.score)
                since_better = 0 if trials.leader is not best else since_better + 1
                since_new = 0 if trials.distinct > distinct else since_new + 1
                best, distinct = trials.leader, trials.distinct


def _recipe(point: Point) -> Recipe:
    return Recipe(dict(point.settings), point.sequence)
