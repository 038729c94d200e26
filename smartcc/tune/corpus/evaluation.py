"""``smartcc evaluate``: strategies on a corpus, with each program left out of its own training."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from statistics import fmean, geometric_mean

from smartcc.learn.models import parallel
from smartcc.store.programs import Program
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.corpus.leave_one_out import Fold, Models, Pick
from smartcc.tune.corpus.manifest import CorpusProgram
from smartcc.tune.strategies import table
from smartcc.tune.strategies.options import Options
from smartcc.tune.strategies.table import EVALUATED, FLAGS, ORDERS, Strategy

_LEAST_POTENTIAL = 0.005  # of -O3's time; below this, NPI would divide noise by noise


@dataclass(frozen=True)
class Method:
    """A strategy, with a compilation order if it has one, and the most trials that it may use."""

    name: str
    trials: int | None = None

    @property
    def label(self) -> str:
        return f"{self.name}@{self.trials}" if self.trials else self.name

    @property
    def strategy(self) -> Strategy | None:
        """The search strategy, or None for a method that does not search."""
        return EVALUATED[self.name][0]

    @property
    def order(self) -> str:
        return EVALUATED[self.name][1]

    @property
    def most(self) -> float:
        return self.trials or (self.strategy.usual_trials if self.strategy else None) or math.inf


@dataclass(frozen=True)
class Row:
    """One method on one program. A speed-up is None if its build, or its baseline's, was wrong."""

    program: str
    recipe: str
    speedup: float | None
    interval: tuple[float, float] | None
    over_o3: float | None
    over_o0: float | None
    beats_levels: bool
    trials: int
    seconds: float
    share_of_best: float | None = None
    npi: float | None = None


def fit_all(
    names: Sequence[str], known: list[Program], methods: Sequence[Method], options: Options
) -> dict[str, Models]:
    """Fit each program's models. This comes first, as nothing may run during a timing."""
    strategies = [each.strategy for each in methods if each.strategy]
    fits = [
        partial(Models.fit, [each for each in known if each.name != name], strategies, options)
        for name in names
    ]
    return dict(zip(names, parallel.run(fits, options.jobs), strict=True))


def run(
    corpus: Sequence[CorpusProgram],
    methods: Sequence[Method],
    fold_of: Callable[[CorpusProgram], AbstractContextManager[Fold]],
) -> Iterator[tuple[Method, Row]]:
    """Evaluate each method on each program.

    A hybrid strategy is fed what it found on earlier programs, or in the earlier batch.
    """
    for order in dict.fromkeys(each.order for each in methods):
        fed: dict[Method, list[tuple[bool, Program]]] = defaultdict(list)
        first = ORDERS[order]
        for program in sorted(corpus, key=lambda each: (each.kernel != first, each.name)):
            with fold_of(program) as fold:
                for method in (each for each in methods if each.order == order):
                    seen = [
                        r for kernel, r in fed[method] if first is None or kernel != program.kernel
                    ]
                    pick = _pick(fold, method, seen)
                    if pick.learned and method.strategy and method.strategy.feeding:
                        fed[method].append((program.kernel, pick.learned))
                    yield method, _row(program.name, fold, method, pick)


def summary(rows: Sequence[Row]) -> dict[str, float | None]:
    def over(field: str, mean: Callable[[list[float]], float]) -> float | None:
        values = [value for row in rows if (value := getattr(row, field)) is not None]
        return round(mean(values), 4) if values else None

    return {
        **{field: over(field, geometric_mean) for field in ("speedup", "over_o3", "over_o0")},
        "worst": over("speedup", min),
        "wrong": sum(row.speedup is None for row in rows),
        "nps": sum(row.beats_levels for row in rows),
        **{field: over(field, fmean) for field in ("trials", "seconds", "share_of_best", "npi")},
    }


def _pick(fold: Fold, method: Method, fed: list[Program]) -> Pick:
    if method.strategy:
        return fold.search(method.strategy, method.most, fed)
    if method.name in (table.BEST, table.BEST_UNTUNED):
        return fold.best(needs_no_run=method.name == table.BEST_UNTUNED)
    picks = {table.PREDICTED: fold.predicted, table.FIXED: fold.fixed, table.EXPERT: fold.expert}
    return picks[method.name]()


def _row(name: str, fold: Fold, method: Method, pick: Pick) -> Row:
    found = fold.speedup(pick.plan)
    wanted = "0123" if method.strategy and not method.strategy.is_own else "23"
    levels = {level: each.speedup for level in wanted if (each := fold.level(level))}

    def over(level: str) -> float | None:
        return found.speedup / levels[level] if found and level in levels else None

    of_all = fold.all_flags if method.strategy and method.strategy.kind == FLAGS else {}
    return Row(
        name,
        "; ".join(dict.fromkeys(map(str, fold.recipes(pick.plan)))),
        found.speedup if found else None,
        (found.low, found.high) if found else None,
        over("3"),
        over("0"),
        found is not None and found.speedup > max(levels.values()),
        pick.trials,
        round(pick.seconds, 2),
        *(against_table(pick.gain, of_all) if of_all else ()),
    )


def against_table(gain: float, of_all: dict[Recipe, float]) -> tuple[float, float | None]:
    """The table's best time over the time found, and COBAYN's NPI with -O3 as the reference."""
    gains = gain, max(gain, *of_all.values()), of_all[Recipe({knobs.LEVEL: "3"})]
    found, best, reference = (math.exp(-each) for each in gains)
    is_meaningful = math.isfinite(found + reference) and best < reference * (1 - _LEAST_POTENTIAL)
    return best / found, (reference - found) / (reference - best) if is_meaningful else None
