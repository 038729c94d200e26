"""Prediction judged by the starter KD's own samples, with each program left out of its training.

Nothing is run, so this gives the figures of the processor that the starter KD was measured on,
and shows in seconds what a change to the prediction does. `smartcc evaluate` measures afresh.
"""

from __future__ import annotations

import math
from statistics import geometric_mean

from smartcc.driver import prediction
from smartcc.kd import programs, starter
from smartcc.kd.programs import Program
from smartcc.strategies import learning
from smartcc.toolchain.compiler import CLANG, GCC


def speedup(program: Program, recipe: str) -> float:
    found = (each for each in program.measurements if each.recipe == recipe)
    return math.exp(learning.gain_of(next(found))) if recipe else 1.0


def predicted(program: Program, others: list[Program], vetted: list[str]) -> str:
    ranked = prediction.rank(learning.make_model(others, vetted), program.features)
    found = prediction.worthwhile(ranked, program.level, program.cpu, program.features["unit"][0])
    return found[0][0] if found else ""


def fixed(program: Program, others: list[Program], vetted: list[str]) -> str:
    return learning.best_fixed(others, vetted)


def main() -> None:
    print("| | over `-O2` | over `-O3` | worst | below 0.97 |\n|---|---|---|---|---|")
    for family in (GCC, CLANG):
        known, vetted = programs.read_texts(starter.FOLDER, family), starter.vetted(family)
        plain = geometric_mean(speedup(each, "level=3") for each in known)
        for choose in (predicted, fixed):
            found = [
                speedup(each, choose(each, [p for p in known if p is not each], vetted))
                for each in known
            ]
            mean, losers = geometric_mean(found), sum(each < 0.97 for each in found)
            cells = f"{mean:.3f} | {mean / plain:.3f} | {min(found):.2f} | {losers}"
            print(f"| {family}, `{choose.__name__}` | {cells} |")


if __name__ == "__main__":
    main()
