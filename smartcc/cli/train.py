"""``smartcc train``."""

from __future__ import annotations

import argparse
import math
import os
from contextlib import closing
from pathlib import Path

from smartcc.cli import output
from smartcc.kd import database, programs
from smartcc.kd.home import Home, shared
from smartcc.measure.processes import Clock
from smartcc.tuning import corpus, learning, train, vetting
from smartcc.tuning.replay import Replay


def run(arguments: argparse.Namespace) -> int:
    if arguments.csmith and not arguments.output:
        arguments.usage_error("--csmith needs --output")
    listed = corpus.load(Path(arguments.corpus or shared("corpus")))
    folder = Path(arguments.output) if arguments.output else None
    options = train.Options(arguments.trials, arguments.seed, arguments.jobs)
    home = Home.find(dict(os.environ))
    results = []
    with closing(database.connect(home)) as connection:
        for number, program in enumerate(listed, 1):
            with closing(Replay(home, Clock(arguments.budget))) as replay:
                call = train.call_of(program, replay)
                family = call.compiler.family
                stored = (
                    programs.read_texts(folder, family)
                    if folder
                    else programs.load(connection, family)
                )
                record = train.already_measured(program, call, stored)
                if record is None:
                    output.say(f"measuring {program.name} ({number} of {len(listed)})")
                    record = train.measure(program, call, replay, options)
                    if folder:
                        programs.write_text(folder, record)
                    else:
                        programs.store(connection, record)
            results.append(record)
        for family in sorted({record.family for record in results}):
            if folder:
                with closing(Replay(home, Clock(math.inf))) as replay:
                    vetting.write_starter(
                        folder, family, replay, arguments.csmith, options.jobs, output.say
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
