"""``smartcc train``: run the trial loop on each program of a corpus."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from smartcc.corpus import setup
from smartcc.corpus.manifest import CorpusProgram
from smartcc.errors import SmartccError
from smartcc.kd.programs import Program
from smartcc.measure.clock import OutOfTime
from smartcc.rebuild.replay import Replay
from smartcc.strategies import hybrid, names, table
from smartcc.strategies.context import Context, recipe_of
from smartcc.strategies.options import Options
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.recipe import Recipe
from smartcc.trials import tracing
from smartcc.trials.cluster import Cluster

_COARSE_SAMPLES, _SAMPLES = 3, 2


def is_measured(record: Program, compiler: Compiler, strategy: str) -> bool:
    """Whether an earlier run has done this, so that an interrupted one goes on."""
    return record.version == compiler.version and _mark(strategy) in record.features


def measure(
    program: CorpusProgram, known: list[Program], replay: Replay, options: Options, cluster: Cluster
) -> Program:
    """With ``ga``, every coarse recipe is timed well before the search goes on from them."""
    is_cobayn = options.strategy in names.FLAGS
    options = setup.seeded(options, program)
    if is_cobayn:
        options = replace(options, allow=frozenset(["fast-math"]))
    try:
        survey, trials = setup.set_up(program, replay, options.jobs, may_round=is_cobayn)
        family, context = survey.family, Context(trials, options, survey.features, [])
        if is_cobayn:
            survey.features[tracing.KEY] = tracing.features(trials)
        texts = (*knobs.COARSE[family], *knobs.GUIDED[family])
        search = table.search(context, [Recipe.parse(text, family) for text in texts])
        with cluster.sharing(trials):
            if options.strategy in names.OWN:
                search.run(min(len(knobs.COARSE[family]), options.trials), _COARSE_SAMPLES)
            with contextlib.suppress(OutOfTime):
                search.run(options.trials, _SAMPLES)
                if options.strategy in names.SEQUENCES:
                    # IC.Best10 must know how the likeliest sequences do on other programs.
                    panel = [*map(recipe_of, hybrid.best_ten(known, hybrid.space(context)))]
                    finished = trials.run(map(trials.builder.candidate, panel), _SAMPLES)
                    search.tried.update(zip(panel, finished, strict=True))
    except OutOfTime:
        raise SmartccError(f"the budget is too short for {program.name}; raise --budget.") from None
    record = survey.record(program.name, trials, search.tried)
    return replace(record, features=record.features | {_mark(options.strategy): len(search.tried)})


def _mark(strategy: str) -> str:
    return f"trials of {strategy}"
