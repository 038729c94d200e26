"""How well prediction tells hot units from cold ones, on the real programs of the corpus.

The compilers are those of SMARTCC_CC and SMARTCC_CXX. Each program weighs the same.
"""

from __future__ import annotations

import math
import os
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.tables import markdown
from smartcc.analysis.unit_analysis import Analyst
from smartcc.driver.choosing.choice import PREDICTED, Chooser
from smartcc.driver.choosing.queries import Queries
from smartcc.measure.clock import Clock, Deadline
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials import profiler
from smartcc.store.home import Home, shared
from smartcc.tune.corpus import manifest, setup
from smartcc.tune.strategies.options import Options

_SECONDS_TO_SAMPLE = 20


def main() -> None:
    listed = manifest.load(Path(shared("corpus", "packages.toml")))
    setup.fetch(listed, Home.find(dict(os.environ)))
    totals: dict[str, Counter[str]] = {}
    for program in listed:
        with closing(Replay(None, Clock(math.inf))) as replay:
            bench, survey, _ = setup.set_up(program, replay, Options(1), False)
            shares = profiler.shares(bench, _SECONDS_TO_SAMPLE, Deadline(replay.clock))
            units, costs = bench.builder.project.units, bench.builder.costs
            for unit in units:
                tools = replay.tools_of(unit.call)
                choice = Chooser(Queries(replay.home), Analyst(tools)).predicted(unit)
                totals.setdefault(choice.reason or PREDICTED, Counter()).update(
                    {
                        "units": 1 / len(units),
                        "compile time": costs.of([unit]) / costs.of(units),
                        "run time": (shares or {survey.hottest: 1.0}).get(unit, 0.0),
                    }
                )
    rows = [
        [name, *(f"{share / len(listed):.0%}" for share in total.values())]
        for name, total in totals.items()
    ]
    print(*markdown([["", *totals[PREDICTED]], *rows]), sep="\n")


if __name__ == "__main__":
    main()
