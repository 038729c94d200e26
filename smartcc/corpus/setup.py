"""A corpus program, built as stock and ready for trials."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from smartcc.corpus.manifest import CorpusProgram
from smartcc.driver.invocation import Invocation
from smartcc.kd.journal import Entry
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import AUTO
from smartcc.measure.scoring import TIME
from smartcc.measure.workload import Workload
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.scope import Scope
from smartcc.strategies import space
from smartcc.strategies.context import Context
from smartcc.strategies.options import Options
from smartcc.strategies.survey import Survey
from smartcc.toolchain import options
from smartcc.toolchain.unit import Call
from smartcc.trials import tracing
from smartcc.trials.bench import Bench, assemble

STOCK_LEVEL = "2"


def stock_call(replay: Replay, cxx: bool, words: list[str], folder: Path) -> Call:
    """An optimised compile-and-link with the compiler that SMARTCC_CC or SMARTCC_CXX names."""
    invocation = Invocation(
        "smartc++" if cxx else "smartcc", [f"-O{STOCK_LEVEL}"], dict(os.environ)
    )
    variables = options.replay_variables(dict(os.environ))
    compiler = invocation.compiler
    compiler = os.path.abspath(compiler) if "/" in compiler else compiler
    words = [*invocation.words, *words]
    return replay.call(Entry("the corpus", compiler, words, str(folder), variables, ""))


def call_of(program: CorpusProgram, replay: Replay) -> Call:
    words = [*program.sources, *(f"-l{name}" for name in program.libraries), "-o", program.name]
    return stock_call(replay, program.is_cxx, words, program.folder)


def seeded(given: Options, program: CorpusProgram) -> Options:
    """Each program draws other recipes, so that together they cover more of the space."""
    return replace(given, seed=given.seed + sum(program.name.encode()) * 1000)


def set_up(
    program: CorpusProgram, replay: Replay, options: Options, may_round: bool
) -> tuple[Bench, Survey, Context]:
    """Its first input is timed, and the others are checked. All of its units are searched."""
    call, deadline = call_of(program, replay), Deadline(replay.clock)
    builder = Builder(project := Project.of_one_command(call), replay, options.jobs)
    workloads = [
        Workload((program.name, *words), str(program.folder), may_round=may_round)
        for words in program.inputs
    ]
    bench, tools = assemble(builder, workloads, AUTO, TIME, deadline), replay.tools_of(call)
    survey, links = Survey.of(project.units, builder), space.lto_links(project, replay, deadline)
    scope = replace(whole_scope(builder), lto_links=links)

    def trace() -> list[float]:
        return tracing.features(bench, scope.hot, deadline)

    return bench, survey, Context(scope, tools, options, survey.features, trace)


def whole_scope(builder: Builder) -> Scope:
    project, call = builder.project, builder.project.links[0].call
    opt = builder.replay.tools_of(call).llvm_tool(call.compiler, "opt")
    return Scope(project, project.units, can_order_passes=bool(opt))
