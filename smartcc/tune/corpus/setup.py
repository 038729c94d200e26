"""A corpus program, built as stock and ready for trials."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from smartcc.commands.invocation import Invocation
from smartcc.errors import SmartccError
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import AUTO
from smartcc.measure.scoring import TIME
from smartcc.measure.workload import Workload
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.trials import tracing
from smartcc.rebuild.trials.bench import Bench, assemble
from smartcc.store.home import Home
from smartcc.store.journal import Entry
from smartcc.store.programs import Program
from smartcc.toolchain import knobs, options
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.unit import Call
from smartcc.tune import link_choices, sampling, time_shares
from smartcc.tune.corpus import building, fetching, hot_units
from smartcc.tune.corpus.manifest import CorpusProgram, LocalProgram, PackagedProgram
from smartcc.tune.strategies import space, table
from smartcc.tune.strategies.context import Context
from smartcc.tune.strategies.options import Options
from smartcc.tune.strategies.survey import Survey

STOCK_LEVEL = "2"
_RUNS_TO_SAMPLE = 3


def stock_call(replay: Replay, cxx: bool, words: list[str], folder: Path) -> Call:
    """An optimised compile-and-link with the compiler that SMARTCC_CC or SMARTCC_CXX names."""
    invocation = Invocation(
        "smartc++" if cxx else "smartcc", [f"-O{STOCK_LEVEL}"], dict(os.environ)
    )
    variables = options.replay_variables(dict(os.environ), str(folder))
    compiler = invocation.compiler
    compiler = os.path.abspath(compiler) if "/" in compiler else compiler
    words = [*invocation.words, *words]
    return replay.call(Entry("the corpus", compiler, words, str(folder), variables, ""))


def compiler_of(program: CorpusProgram, replay: Replay) -> Compiler:
    return stock_call(replay, program.is_cxx, [], program.folder).compiler


def fetch(programs: Iterable[CorpusProgram], home: Home) -> None:
    """Fetch all packages at the start, so that a missing one does not end a long run.

    The downloads then also cost no budget.
    """
    fetching.keep((each.package for each in programs if isinstance(each, PackagedProgram)), home)


def seeded(given: Options, program: CorpusProgram) -> Options:
    """Give the program its own random seed.

    Each program draws other recipes, so that together they cover more of the space.
    """
    return replace(given, seed=given.seed + sum(program.name.encode()) * 1000)


def for_strategy(given: Options, name: str) -> Options:
    """Return the options for a strategy. COBAYN's are allowed unsafe maths, one of its flags."""
    allow = frozenset(["fast-math"] if table.STRATEGIES[name].kind == table.FLAGS else [])
    is_own = table.STRATEGIES[name].is_own
    return replace(given, strategy=name, allow=given.allow if is_own else allow)


def set_up(
    program: CorpusProgram,
    replay: Replay,
    options: Options,
    may_round: bool,
    known: Sequence[Program] = (),
) -> tuple[Bench, Survey, Context]:
    """Build a program and prepare it for a search.

    Its first input is timed, and the others are checked. In a packaged program only the units that
    ran are searched, and in a local one all units are.
    """
    (project, folder), deadline = _project(program, replay), Deadline(replay.clock)
    builder = Builder(project, replay, options.jobs)
    workloads = [
        Workload((program.name, *words), str(folder), may_round=may_round)
        for words in program.inputs
    ]
    bench = assemble(builder, workloads, AUTO, TIME, deadline)
    if isinstance(program, PackagedProgram):
        hot, survey = hot_units.units_that_ran(program.name, bench, known, deadline)
        _check_compiler(program, survey.hottest.compiler, replay)
    else:
        hot, survey = project.units, Survey.of(project.units, builder)
    links, tools = space.lto_links(project, replay, deadline), replay.tools_of(hot[0].call)
    offered = link_choices.possible(builder, deadline) if knobs.MALLOC in options.allow else {}
    scope = replace(whole_scope(builder), hot=hot, lto_links=links, offered=offered)
    with contextlib.suppress(Rejected):
        times = sampling.of_bench(bench, _RUNS_TO_SAMPLE, deadline)
        survey = survey.with_times(time_shares.as_features(times))

    def trace() -> list[float]:
        return tracing.features(bench, scope.hot, deadline)

    context = Context(scope, tools, options, survey.features, trace)
    return bench, survey, replace(context, for_links=link_choices.joined(offered.values()))


def _project(program: CorpusProgram, replay: Replay) -> tuple[Project, Path]:
    """Return the program's project, and the folder in which it runs."""
    if isinstance(program, PackagedProgram):
        return building.build(program, f"-O{STOCK_LEVEL}", replay)
    assert isinstance(program, LocalProgram)
    words = [*program.sources, *(f"-l{name}" for name in program.libraries), "-o", program.name]
    call = stock_call(replay, program.is_cxx, words, program.folder)
    return Project.of_one_command(call), program.folder


def _check_compiler(program: CorpusProgram, used: Compiler, replay: Replay) -> None:
    """Refuse a program whose hottest unit was built by an unexpected compiler.

    Results are looked up by the compiler of the program's language, before it is built.
    """
    if used.label != (expected := compiler_of(program, replay)).label:
        raise SmartccError(
            f"the hottest unit of {program.name} was built by {used.label}, not {expected.label}; "
            "correct its 'language', or make SMARTCC_CC and SMARTCC_CXX match."
        )


def whole_scope(builder: Builder) -> Scope:
    project, call = builder.project, builder.project.links[0].call
    opt = builder.replay.tools_of(call).llvm_tool(call.compiler, "opt")
    return Scope(project, project.units, can_order_passes=bool(opt))
