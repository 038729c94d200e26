"""``smartcc train``."""

from __future__ import annotations

import argparse
import math
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from smartcc.cli import output, progress
from smartcc.corpus import manifest, setup, train, vetting
from smartcc.corpus.manifest import CorpusProgram
from smartcc.kd import database, programs
from smartcc.kd.home import Home, shared
from smartcc.kd.programs import Program
from smartcc.measure.clock import Clock
from smartcc.rebuild.replay import Replay
from smartcc.strategies import learning, table
from smartcc.strategies.options import Options
from smartcc.trials.cluster import Cluster


def run(arguments: argparse.Namespace) -> int:
    if arguments.csmith and not arguments.output:
        arguments.usage_error("--csmith needs --output")
    listed = manifest.chosen(
        manifest.load(Path(arguments.corpus or shared("corpus"))), arguments.programs
    )
    folder, home = arguments.output, Home.find(dict(os.environ))
    results = []
    with (
        closing(database.connect(home)) as connection,
        closing(Cluster(arguments.scheduler, output.say)) as cluster,
        progress.of_steps(len(listed), "program") as on_step,
    ):
        for number, program in enumerate(listed, 1):
            with closing(Replay(home, Clock(arguments.budget))) as replay:
                place = f"{number} of {len(listed)}"
                results.append(_record(program, place, arguments, replay, connection, cluster))
            on_step()
        for family in sorted({record.family for record in results}):
            if folder:
                with closing(Replay(home, Clock(math.inf))) as replay:
                    vetting.write_starter(
                        folder, family, replay, arguments.csmith, arguments.jobs, output.say
                    )
            else:
                learning.retrain(connection, family)
    rows = [
        {"program": each.name, "family": each.family, "trials": len(each.measurements)}
        for each in results
    ]
    total = sum(len(each.measurements) for each in results)
    summary = f"{output.count(len(results), 'program')}, {output.count(total, 'measurement')}"
    output.result(
        arguments, {"programs": rows}, [f"{folder or home.database} has {summary} of this corpus."]
    )
    return 0


def _record(
    program: CorpusProgram,
    place: str,
    arguments: argparse.Namespace,
    replay: Replay,
    connection: sqlite3.Connection,
    cluster: Cluster,
) -> Program:
    """What is stored of the program, after measuring it if that was not done yet."""
    folder, strategy = arguments.output, arguments.strategy
    compiler = setup.call_of(program, replay).compiler
    table.STRATEGIES[strategy].check_suits(family := compiler.family)
    known = programs.read_texts(folder, family) if folder else programs.load(connection, family)
    earlier = [each for each in known if each.name == program.name]
    if done := [each for each in earlier if train.is_measured(each, compiler, strategy)]:
        return done[0]
    output.say(f"measuring {program.name} ({place})")
    options = Options(arguments.trials, strategy, arguments.seed, jobs=arguments.jobs)
    record = train.measure(program, known, replay, options, cluster)
    for each in earlier:
        record = record.over(each)
    if folder:
        programs.write_text(folder, record)
    else:
        programs.store(connection, record)
    return record
