"""Prediction judged by the starter KD's own samples, with each real program left out of training.

Nothing is run, so this gives the figures of the processor that the starter KD was measured on,
and shows in seconds what a change to the prediction does. `smartcc evaluate` measures afresh.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any
from unittest.mock import patch

from benchmarks.tables import markdown
from smartcc.learn import prediction
from smartcc.store import programs, starter
from smartcc.store.home import shared
from smartcc.store.programs import Program
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.tune.corpus import manifest
from smartcc.tune.strategies import learning

_LINK_CHOICES, _THRESHOLDS = ("malloc=mimalloc_small", "fast_paths=on"), (0, 0.01, 0.02)
_OTHER_VALUES = {
    "SHARPNESS": (0, 4, 8),
    "SKYLAKE_WEIGHT": (0.001, 0.1, 1),
    "LOSS_WEIGHT": (0, 2, 4),
    "GAIN_CAP": (0.05, 0.1, 9),
    "WORTHWHILE": (0, 0.005, 0.02),
    "COST_OF_A_CHOICE": (0, 0.003, 0.01),
}


class Fold:
    """A program, and what the others teach."""

    def __init__(self, program: Program, known: list[Program]) -> None:
        self._program, self._vetted = program, starter.vetted(program.family)
        self._others = [each for each in known if each is not program]
        self._model: dict[str, Any] = learning.make_ranker(self._others, self._vetted)
        measured = {each.recipe: learning.gain_of(each) for each in program.measurements}
        self.gains = {"": 0.0} | {recipe: measured[recipe] for recipe in self._vetted}

    def plain(self) -> str:
        return prediction.PLAIN

    def predicted(self) -> str:
        program, size = self._program, self._program.features["unit"][0]
        ranked = prediction.rank(self._model, program.features)
        found = prediction.worthwhile(
            ranked, program.level, program.cpu, size, has_dense_loops=True
        )
        return next((recipe for recipe, _ in found if recipe in self.gains), "")

    def fixed(self) -> str:
        return learning.best_fixed(self._others, self._vetted, self._program.cpu)

    def with_link_choice(self, choice: str, least: float) -> float:
        """Return the gain of a link's choice, if it is taken where the SVM expects enough."""
        gains = {each.name: _gain_of(each, choice) for each in self._others}
        ranked = prediction.rank(self._model, self._program.features)
        known = [(p["weight"], gain) for p in ranked if (gain := gains[p["name"]]) is not None]
        expected = sum(weight * gain for weight, gain in known) / sum(w for w, _ in known)
        return (_gain_of(self._program, choice) or 0.0) if expected > least else 0.0

    def hindsight(self) -> str:
        return max(self.gains, key=self.gains.__getitem__)


def _gain_of(program: Program, recipe: str) -> float | None:
    return next((learning.gain_of(m) for m in program.measurements if m.recipe == recipe), None)


def _of_links(folds: list[Fold]) -> list[list[str]]:
    table = [["gcc, taken", "always", *(f"if {each:.0%} is expected" for each in _THRESHOLDS)]]
    for choice in _LINK_CHOICES:
        gains = ([f.with_link_choice(choice, t) for f in folds] for t in (-math.inf, *_THRESHOLDS))
        table.append([choice, *(f"{math.exp(fmean(each)):.3f}" for each in gains)])
    return table


def judged(folds: list[Fold], choose: Callable[[Fold], str]) -> list[str]:
    found = [math.exp(fold.gains[choose(fold)]) for fold in folds]
    figures = (f"{summary(found):.3f}" for summary in (geometric_mean, median, min))
    return [*figures, str(sum(each < 0.98 for each in found))]


def main() -> None:
    real = {each.name for each in manifest.load(Path(shared("corpus", "packages.toml")))}
    folds = {}
    table = [["over `-O2`", "geometric mean", "median", "worst", "below 0.98"]]
    for family in (GCC, CLANG):
        known = programs.read_texts(starter.FOLDER, family)
        folds[family] = [Fold(each, known) for each in known if each.name in real]
        for choose in (Fold.plain, Fold.predicted, Fold.fixed, Fold.hindsight):
            table.append([f"{family}, {choose.__name__}", *judged(folds[family], choose)])
    varied = [["predicted, with", *folds]]
    for name, values in _OTHER_VALUES.items():
        for value in values:
            with patch.object(prediction, name, value):
                means = [judged(each, Fold.predicted)[0] for each in folds.values()]
            varied.append([f"`{name}` = {value}", *means])
    print(*markdown(table), *markdown(_of_links(folds[GCC])), *markdown(varied), sep="\n")


if __name__ == "__main__":
    main()
