"""The space of one search: what the user permits, the project suits and the compiler accepts."""

from __future__ import annotations

from smartcc.commands.tools import Tools
from smartcc.learn.search.space import Space
from smartcc.link import direct_calls, fidelity
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.scoring import TIME
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.scope import Scope
from smartcc.toolchain import knobs, probes, reasons, steps
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import MAX_PASSES, NEED_OWN_PIPELINE, Recipe
from smartcc.toolchain.unit import Call
from smartcc.tune.strategies import seeds
from smartcc.tune.strategies.context import Context

_MAJOR = frozenset(
    (knobs.LEVEL, knobs.PGO, knobs.LTO, knobs.NATIVE, knobs.FAST_MATH, knobs.PADDING),
).union(("unroll", "vectorize", "inline", "polly"), knobs.STANDALONE)


def space_for(context: Context) -> Space:
    scope, options = context.scope, context.options
    compiler, table = scope.leading_unit.compiler, knobs.KNOBS[scope.family]
    left_out = {knobs.LEVEL, knobs.CS_PGO, knobs.LONG_LOOPS, knobs.FAST_PATHS, *knobs.ONLY_COBAYN}
    left_out |= {*options.forbidden, *context.failed, *unavailable(scope, context.tools)}
    if options.objective == TIME:
        left_out.update(seeds.FRUITLESS[scope.family])
    # A second compiler always uses LTO. It gets no `tune` choice, because a lock file names the
    # processor as the user's compiler does.
    if scope.project.second_compiler:
        left_out |= {knobs.LTO, "tune"}
    offered = {name: _values(context, name) for name in table if name not in left_out}
    choices = {knobs.LEVEL: list(options.levels)}
    for place in range(max(map(len, offered.values()))):  # a probe holds one value of each knob
        values = {name: values[place] for name, values in offered.items() if place < len(values)}
        for name, value in context.tools.accepted_settings(compiler, values).items():
            choices.setdefault(name, []).append(value)
    choices |= {name: [value] for name, value in context.for_links.settings.items()}
    passes = [] if scope.project.second_compiler else passes_for(context)
    required, anchor = frozenset([knobs.LEVEL]), knobs.DEFAULT_PIPELINE
    return Space(choices, _MAJOR, required, passes, anchor, MAX_PASSES, NEED_OWN_PIPELINE)


def _values(context: Context, name: str) -> list[str]:
    """Return a knob's safe and allowed values. Of those with the same flags, the first is kept."""
    scope, found = context.scope, dict[str, str]()
    is_partly_run = set(scope.hot) <= set(scope.partly_run)
    for value, flags in knobs.KNOBS[scope.family][name].values.items():
        is_safe = knobs.is_safe(scope.family, scope.leading_unit.compiler.major, name, value)
        is_risky = is_partly_run and f"{name}={value}" in knobs.SWITCHES_OFF[scope.family]
        is_risky |= value == knobs.PORTABLE
        if is_safe and not is_risky and context.options.allowed.get(name, value) == value:
            found.setdefault(flags, value)
    return list(found.values())


def passes_for(context: Context) -> list[str]:
    """The passes that can be ordered; none if no searched unit can go through ``opt``."""
    opt = context.tools.llvm_tool(context.scope.leading_unit.compiler, "opt")
    can_split = opt and any(each.survives_split() for each in context.scope.hot)
    return context.tools.accepted_passes(opt, list(knobs.PASSES)) if can_split else []


def unavailable(scope: Scope, tools: Tools) -> set[str]:
    """Return the program-wide choices that this program cannot have."""
    compiler, project = scope.leading_unit.compiler, scope.project
    missing = set() if scope.lto_links else {knobs.LTO}
    if not (scope.lto_links or any(link.call.command.asks_for_lto for link in project.links)):
        missing |= knobs.FOR_LINKS
    if compiler.family == CLANG and not tools.llvm_tool(compiler, profile.MERGE_TOOL):
        missing.add(knobs.PGO)
    if all(direct_calls.obstacle(link.call) for link in project.links):
        missing.add(knobs.DIRECT_CALLS)
    plan = scope.plan(Recipe({knobs.NATIVE: "on"}))
    is_whole = project.whole and not project.second_compiler
    if not (is_whole and all(knobs.NATIVE in plan.recipe(u).settings for u in project.units)):
        missing.add(knobs.NATIVE)
    return missing


def lto_links(project: Project, replay: Replay, deadline: Deadline) -> list[Link]:
    """Return the links in which the driver would use LTO objects."""
    links = [link for link in project.links if not why_no_lto(link)]
    return links if links and _has_lto(links[0].call, replay, deadline) else []


def why_no_lto(link: Link) -> str:
    """Return the reason why a link cannot have LTO, or "" if it can.

    The driver changes a link only where it could give the link's own sources a recipe.
    """
    call = link.call
    reason = call.command.stock_reason(call.folder) if call.command.sources else None
    if reason := reason or fidelity.obstacle(call):
        return reasons.MEANINGS[reason]
    is_mixed = any(unit.compiler.label != call.compiler.label for unit in link.units)
    return "its units were built by different compilers" if is_mixed else ""


def _has_lto(call: Call, replay: Replay, deadline: Deadline) -> bool:
    """Whether the compiler has its linker plugin."""
    memo, key = replay.tools_of(call).memo, ("has lto", call.compiler.identity)
    if not memo.get(key):
        (source := replay.new_path(".c")).write_bytes(probes.PROGRAM)
        flags = steps.knob_flags(call.compiler.family, {knobs.LTO: "on"})
        step = [call.compiler.path, "-O2", *flags, "-x", "c", str(source), "-o", f"{source}.out"]
        try:
            replay.run(call, [step], deadline)
        except Rejected:
            return False
        memo.put(key, True)
    return True
