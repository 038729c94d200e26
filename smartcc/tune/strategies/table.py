"""Every strategy, as a row. The command line reads this, so it loads a strategy only to run it."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from smartcc.errors import SmartccError
from smartcc.toolchain.compiler import CLANG, GCC

if TYPE_CHECKING:
    from smartcc.learn.search.space import Space
    from smartcc.learn.search.strategies import RandomSearch
    from smartcc.tune.strategies.context import Context

AUTO, PREDICTED, FIXED = "auto", "predicted", "fixed"
EXPERT, BEST, BEST_UNTUNED = "expert", "best", "best.untuned"
OWN, SEQUENCES, FLAGS = "own", "sequences", "flags"  # smartcc's, the hybrid paper's and COBAYN's
BATCH, CONSTANT = "batch", "constant"


class Strategy(NamedTuple):
    """A row of the table of strategies.

    ``maker`` names a function of this package, which takes a Context and the ``arguments``. A
    strategy with ``feeding`` learns from the programs that it tuned before. One that ``trains`` is
    offered by ``train``. ``evaluate`` gives it ``usual_trials`` trials, or no limit if that is
    None.
    """

    name: str
    kind: str
    maker: str
    arguments: Mapping[str, Any] = {}
    family: str | None = None
    feeding: str | None = None
    usual_trials: int | None = None
    trains: bool = False
    starts_with_pgo_and_lto: bool = False

    @property
    def is_own(self) -> bool:
        return self.kind == OWN

    @property
    def has_network(self) -> bool:
        """Whether it samples COBAYN's network, which can be learned beforehand."""
        return self.maker == "cobayn.network"

    def set_up(self, context: Context) -> tuple[Space, RandomSearch]:
        module, _, function = self.maker.partition(".")
        make = getattr(importlib.import_module(f"{__package__}.{module}"), function)
        made: tuple[Space, RandomSearch] = make(context, **self.arguments)
        return made

    def check_suits(self, family: str) -> None:
        if self.family not in (None, family):
            raise SmartccError(
                f"{self.name} is a strategy for {self.family}, and the compiler is {family}; "
                f"choose another, or build with SMARTCC_CC={self.family}."
            )


def _own(name: str, maker: str, trains: bool = False, expert: bool = False) -> Strategy:
    return Strategy(
        name, OWN, maker, usual_trials=10, trains=trains, starts_with_pgo_and_lto=expert
    )


def _selecting(name: str) -> Strategy:
    """Make a strategy of the hybrid paper from the letters of its name.

    The letters: Distributed or Centralized; Hot function or Full unit; Batch or Constant.
    """
    selection, scope, *fed = list(name.partition(".")[2])
    features = {"H": "hot", "F": "unit"}[scope]
    feeding = {"B": BATCH, "C": CONSTANT}[fed[0]] if fed else None
    arguments = {"is_distributed": selection == "D", "features": features, "evolves": bool(fed)}
    return Strategy(name, SEQUENCES, "hybrid.selecting", arguments, CLANG, feeding)


def _evolving(name: str, size: int, generations: int) -> Strategy:
    arguments = {"size": size, "generations": generations}
    return Strategy(name, SEQUENCES, "hybrid.evolving", arguments, CLANG, trains=True)


def _flags(name: str, maker: str, trains: bool = False, **arguments: object) -> Strategy:
    return Strategy(name, FLAGS, f"cobayn.{maker}", arguments, GCC, usual_trials=8, trains=trains)


_ROWS = (
    _own(AUTO, "own.guided", expert=True),
    _own("ga", "own.genetic", trains=True),
    _own("bn", "own.network"),
    _own("random", "own.random"),
    _own("random.large", "large.random", trains=True),
    *map(_selecting, "H.DHB H.DHC H.DFB H.DFC H.CHB H.CHC H.CFB H.CFC".split()),
    *map(_selecting, "ML.DH ML.DF ML.CH ML.CF".split()),
    _evolving("IC.GA.10", 10, 20),
    _evolving("IC.GA.50", 50, 100),
    Strategy("IC.Best10", SEQUENCES, "hybrid.covering", family=CLANG),
    _flags("cobayn.static", "network", static=True, dynamic=False),
    _flags("cobayn.dynamic", "network", static=False, dynamic=True),
    _flags("cobayn.hybrid", "network", static=True, dynamic=True),
    _flags("ric", "random", trains=True),
    _flags("iid", "of_nearest", is_chain=False),
    _flags("markov", "of_nearest", is_chain=True),
    _flags("regression", "regression"),
)
STRATEGIES = {row.name: row for row in _ROWS}
TRAINING = tuple(row.name for row in _ROWS if row.trains)

# The hybrid paper's compilation orders: whether kernels come first, or None to go by name.
ORDERS = {"A": None, "PC": True, "CP": False}
_ORDERS_OF = {BATCH: ("PC", "CP"), CONSTANT: ("A",)}
# What `evaluate` takes: each name with its strategy, if it searches, and its order.
EVALUATED: dict[str, tuple[Strategy | None, str]] = {
    **dict.fromkeys((PREDICTED, FIXED, EXPERT, BEST, BEST_UNTUNED), (None, "A")),
    **{row.name: (row, _ORDERS_OF[row.feeding or CONSTANT][0]) for row in _ROWS},
    **{
        f"{r.name}.{order}": (r, order)
        for r in _ROWS
        if r.feeding
        for order in _ORDERS_OF[r.feeding]
    },
}
