"""``smartcc train``."""

from __future__ import annotations

import argparse
import math
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from smartcc.cli import output, progress
from smartcc.measure.clock import Clock
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.cluster import Cluster
from smartcc.store import database, programs
from smartcc.store.home import Home
from smartcc.store.programs import Program
from smartcc.toolchain.compiler import Compiler
from smartcc.tune.corpus import manifest, setup, train, vetting
from smartcc.tune.corpus.manifest import CorpusProgram, PackagedProgram
from smartcc.tune.strategies import learning, table
from smartcc.tune.strategies.options import Options


def run(arguments: argparse.Namespace) -> int:
    if arguments.csmith and not arguments.output:
        arguments.usage_error("--csmith needs --output")
    listed = manifest.chosen(arguments.corpus, arguments.programs)
    folder, home = arguments.output, Home.find(dict(os.environ))
    results = []
    with (
        closing(database.connect(home)) as connection,
        closing(Cluster(arguments.scheduler, output.say)) as cluster,
        progress.of_steps(len(listed), "program") as on_step,
    ):
        with closing(Replay(home, Clock(math.inf))) as replay:
            compilers = [setup.compiler_of(program, replay) for program in listed]
        done = _measured(listed, compilers, arguments, connection)
        setup.fetch((each for each in listed if each.name not in done), home)
        for number, (program, compiler) in enumerate(zip(listed, compilers, strict=True), 1):
            if not (record := done.get(program.name)):
                output.say(f"measuring {program.name} ({number} of {len(listed)})")
                record = _measure(program, compiler.family, arguments, home, connection, cluster)
            else:
                output.say(f"{program.name} is already measured with this compiler and processor")
            results.append(record)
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


def _known(family: str, folder: Path | None, connection: sqlite3.Connection) -> list[Program]:
    return programs.read_texts(folder, family) if folder else programs.load(connection, family)


def _measured(
    listed: list[CorpusProgram],
    compilers: list[Compiler],
    arguments: argparse.Namespace,
    connection: sqlite3.Connection,
) -> dict[str, Program]:
    """Return the programs that earlier runs have measured with this strategy, keyed by name."""
    strategy, known = arguments.strategy, {}
    for family in dict.fromkeys(compiler.family for compiler in compilers):
        table.STRATEGIES[strategy].check_suits(family)
        known[family] = _known(family, arguments.output, connection)
    return {
        program.name: record
        for program, compiler in zip(listed, compilers, strict=True)
        for record in reversed(known[compiler.family])
        if record.name == program.name and train.is_measured(record, compiler, strategy)
    }


def _measure(
    program: CorpusProgram,
    family: str,
    arguments: argparse.Namespace,
    home: Home,
    connection: sqlite3.Connection,
    cluster: Cluster,
) -> Program:
    """Measure a program and store the result.

    A packaged program is built in a scratch folder, and kept out of the user's journal.
    """
    known = _known(family, arguments.output, connection)
    options = Options(arguments.trials, arguments.strategy, arguments.seed, jobs=arguments.jobs)
    state = None if isinstance(program, PackagedProgram) else home
    with closing(Replay(state, Clock(arguments.budget))) as replay:
        record = train.measure(program, known, replay, options, cluster)
    for earlier in (each for each in known if each.name == program.name):
        record = record.over(earlier)
    if arguments.output:
        programs.write_text(arguments.output, record)
    else:
        programs.store(connection, record)
    return record
