"""``smartcc train``: run the trial loop on each program of a corpus."""

from __future__ import annotations

import contextlib
import math
from dataclasses import replace

from smartcc.errors import SmartccError
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.scoring import TIME
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials import tracing
from smartcc.rebuild.trials.cluster import Cluster
from smartcc.rebuild.trials.leaderboard import Leaderboard
from smartcc.rebuild.trials.loop import Trials
from smartcc.store import decisions
from smartcc.store.programs import Program
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.corpus import setup
from smartcc.tune.corpus.manifest import CorpusProgram
from smartcc.tune.strategies import hybrid, large, table
from smartcc.tune.strategies.context import recipe_of
from smartcc.tune.strategies.options import Options
from smartcc.tune.strategies.search import Search

_OWN_SAMPLES, _SAMPLES = 3, 2


def is_measured(record: Program, compiler: Compiler, strategy: str) -> bool:
    """Whether an earlier run has measured this program, so that training can resume after it."""
    is_alike = (record.version, record.cpu) == (compiler.version, decisions.this_cpu())
    return is_alike and _mark(strategy) in record.features


def measure(
    program: CorpusProgram, known: list[Program], replay: Replay, options: Options, cluster: Cluster
) -> Program:
    """Search one program, and return its record for the KD.

    With smartcc's own strategies, the coarse recipes and each large choice are timed first, and the
    search goes on from those. No recipe pads branches, since that gain on one kind of processor
    would hide all others.
    """
    kind, deadline = table.STRATEGIES[options.strategy].kind, Deadline(replay.clock)
    options = replace(setup.seeded(options, program), without=frozenset([knobs.PADDING]))
    options = replace(options, allow=knobs.implied_by([knobs.RECOMMENDED]))
    options = setup.for_strategy(options, options.strategy)
    try:
        bench, survey, context = setup.set_up(program, replay, options, kind == table.FLAGS, known)
        if kind == table.FLAGS:
            survey.features[tracing.KEY] = context.trace()
        with cluster.workers(bench, TIME) as workers:
            trials = Trials(bench, Leaderboard(bench.meter), workers)
            search = Search(context, trials)
            if kind == table.OWN:
                coarse = [Recipe.parse(text, survey.family) for text in knobs.COARSE[survey.family]]
                search.run_first(coarse, options.trials, deadline, _OWN_SAMPLES)
            with contextlib.suppress(OutOfTime):
                if kind == table.OWN:
                    search.run_first(
                        large.one_by_one(context), options.trials, deadline, _OWN_SAMPLES
                    )
                search.run(
                    options.trials, deadline, _OWN_SAMPLES if kind == table.OWN else _SAMPLES
                )
                if kind == table.SEQUENCES:
                    # IC.Best10 must know how the likeliest sequences do on other programs.
                    best = map(recipe_of, hybrid.best_ten(known, hybrid.space(context)))
                    search.run_first(best, math.inf, deadline, _SAMPLES)
    except OutOfTime:
        raise SmartccError(f"the budget is too short for {program.name}; raise --budget.") from None
    record = survey.record(program.name, bench.meter, search.tried)
    return replace(record, features=record.features | {_mark(options.strategy): len(search.tried)})


def _mark(strategy: str) -> str:
    return f"trials of {strategy}"
