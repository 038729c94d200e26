"""``smartcc evaluate``."""

from __future__ import annotations

import argparse
import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from smartcc.cli import output, progress
from smartcc.errors import SmartccError
from smartcc.measure.clock import Clock, OutOfTime
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.cluster import Cluster
from smartcc.store import database
from smartcc.store.home import Home
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.tune.corpus import evaluation, manifest, setup
from smartcc.tune.corpus.evaluation import Method, Row
from smartcc.tune.corpus.leave_one_out import Fold
from smartcc.tune.corpus.manifest import CorpusProgram
from smartcc.tune.strategies import learning
from smartcc.tune.strategies.options import Options
from smartcc.tune.strategies.table import AUTO, FIXED, PREDICTED

_USUAL = {GCC: ("cobayn.static", "ric"), CLANG: ("H.DHB", "ML.DH", "IC.GA.10")}
COLUMNS = {
    "speedup": ("over -O2", ".3f"),
    "over_o3": ("over -O3", ".3f"),
    "over_o0": ("over -O0", ".2f"),
    "worst": ("worst", ".3f"),
    "wrong": ("wrong", "d"),
    "nps": ("NPS", "d"),
    "trials": ("NoS", ".1f"),
    "seconds": ("seconds", ".1f"),
    "share_of_best": ("of best", ".3f"),
    "npi": ("NPI", ".2f"),
}


def run(arguments: argparse.Namespace) -> int:
    listed = manifest.chosen(arguments.corpus, arguments.programs)
    if arguments.output:
        output.check_writable(arguments.output)
    home = Home.find(dict(os.environ))
    with closing(Replay(home, Clock(math.inf))) as replay:
        compiler = setup.compiler_of(listed[0], replay)
    usual = (PREDICTED, FIXED, AUTO, *_USUAL[compiler.family])
    wanted = arguments.strategy or [(name, None) for name in usual]
    methods = list(dict.fromkeys(Method(name, most or arguments.trials) for name, most in wanted))
    for method in methods:
        if method.strategy:
            method.strategy.check_suits(compiler.family)
    setup.fetch(listed, home)
    with closing(database.connect(home)) as connection:
        known = learning.known_programs(connection, compiler.family)
    store = Path(arguments.store or home.make("evaluation"))
    options = Options(
        seed=arguments.seed,
        allow=knobs.implied_by(arguments.allow),
        jobs=arguments.jobs,
        reduction=arguments.reduction,
    )
    fitted = evaluation.fit_all([each.name for each in listed], known, methods, options)

    @contextmanager
    def fold_of(program: CorpusProgram) -> Iterator[Fold]:
        output.say(f"evaluating {program.name}")
        try:
            with closing(Replay(None, Clock(math.inf))) as replay:
                models = fitted[program.name]
                yield Fold(
                    program, known, models, store, replay, options, cluster, arguments.budget
                )
        except OutOfTime:
            raise SmartccError(
                f"the budget is too short for {program.name}; raise --budget."
            ) from None

    rows: dict[Method, list[Row]] = {method: [] for method in methods}
    with (
        closing(Cluster(arguments.scheduler, output.say)) as cluster,
        progress.of_steps(len(listed) * len(methods), "result") as on_step,
    ):
        for method, row in evaluation.run(listed, methods, fold_of):
            rows[method].append(row)
            on_step()
    summaries = {method.label: evaluation.summary(found) for method, found in rows.items()}
    data: dict[str, Any] = {
        "compiler": compiler.label,
        "strategies": {
            method.label: {**summaries[method.label], "programs": list(map(asdict, found))}
            for method, found in rows.items()
        },
    }
    heading = (
        f"{data['compiler']}, {output.count(len(listed), 'program')}, each left out of its training"
    )
    if arguments.output:
        from smartcc.cli.pages import pages

        output.write_page(
            arguments.output, pages.of_evaluation(heading, table(summaries), data["strategies"])
        )
    output.result(arguments, data, [heading, *output.table(table(summaries))])
    return 0


def table(summaries: dict[str, dict[str, float | None]]) -> list[list[str]]:
    shown = {k: v for k, v in COLUMNS.items() if any(s[k] is not None for s in summaries.values())}
    rows = [["strategy", *(title for title, _ in shown.values())]]
    for label, found in summaries.items():
        cells = (
            format(found[k], style) if found[k] is not None else ""
            for k, (_, style) in shown.items()
        )
        rows.append([label, *cells])
    return rows
