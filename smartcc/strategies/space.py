"""The space of one search: what the user permits, the project suits and the compiler accepts."""

from __future__ import annotations

from collections.abc import Collection

from smartcc.measure.timing import Rejected
from smartcc.rebuild.builder import Builder
from smartcc.search.space import Space
from smartcc.toolchain import knobs, profile, steps
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.recipe import MAX_PASSES, NEED_OWN_PIPELINE, Recipe

_MAJOR = frozenset(
    (knobs.LEVEL, knobs.PGO, knobs.LTO, knobs.NATIVE, knobs.FAST_MATH, knobs.PADDING),
).union(("unroll", "vectorize", "inline", "polly"))


def space_for(
    builder: Builder,
    without: Collection[str] = (),
    allow: Collection[str] = (),
    levels: Collection[str] = knobs.SPEED_LEVELS,
) -> Space:
    unit = builder.leading_unit
    compiler, tools = unit.compiler, builder.replay.tools_of(unit.call)
    left_out = {knobs.LEVEL, *knobs.ONLY_COBAYN, *without}
    left_out |= {knob for name, knob in knobs.ON_REQUEST.items() if name not in allow}
    if compiler.family == CLANG and not tools.llvm_tool(compiler, profile.MERGE_TOOL):
        left_out.add(knobs.PGO)
    if knobs.NATIVE not in left_out and not _all_can_go_native(builder):
        left_out.add(knobs.NATIVE)
    if knobs.LTO not in left_out and not _lto_is_safe(builder):
        left_out.add(knobs.LTO)
    table = {
        n: list(k.values) for n, k in knobs.KNOBS[compiler.family].items() if n not in left_out
    }
    choices: dict[str, list[str]] = {knobs.LEVEL: list(levels)}
    for place in range(max(map(len, table.values()))):  # a probe holds one value of each knob
        values = {name: values[place] for name, values in table.items() if place < len(values)}
        for name, value in tools.accepted_settings(compiler, values).items():
            choices.setdefault(name, []).append(value)
    passes = passes_for(builder)
    required, anchor = frozenset([knobs.LEVEL]), knobs.DEFAULT_PIPELINE
    return Space(choices, _MAJOR, required, passes, anchor, MAX_PASSES, NEED_OWN_PIPELINE)


def passes_for(builder: Builder) -> list[str]:
    """The passes that can be ordered; none if no searched unit can go through ``opt``."""
    unit = builder.leading_unit
    tools = builder.replay.tools_of(unit.call)
    opt = tools.llvm_tool(unit.compiler, "opt")
    can_split = opt and any(each.survives_split() for each in builder.scope.searched)
    return tools.accepted_passes(opt, list(knobs.PASSES)) if can_split else []


def _all_can_go_native(builder: Builder) -> bool:
    candidate = builder.candidate(Recipe({knobs.NATIVE: "on"}))
    return builder.project.whole and all(knobs.NATIVE in each.settings for each in candidate)


def _lto_is_safe(builder: Builder) -> bool:
    """Whether LTO works, and its objects still do in a plain archive and a plain link."""
    project, searched = builder.project, builder.scope.searched
    calls = [link.call for link in project.links]
    # The driver gives a link its options only where it could give the link's own sources theirs.
    if any(call.command.sources and call.command.stock_reason() for call in calls):
        return False
    if any(call.command.decides_lto for call in calls):
        return False
    compilers = {call.compiler for call in calls} | {unit.compiler for unit in searched}
    if len({(each.family, each.version) for each in compilers}) > 1:
        return False
    call, folder = builder.leading_unit.call, builder.replay.new_folder()
    source, code, archive, program = (str(folder / name) for name in ("p.c", "p.o", "p.a", "p"))
    (folder / "p.c").write_text("int main(void) { return 0; }\n")
    cc, lto = call.compiler.path, Recipe({knobs.LTO: "on"})
    compile_ = [cc, "-O2", *steps.knob_flags(call.compiler.family, lto.settings), "-c", "-x", "c"]
    link = [cc, *steps.link_flags(call.compiler.family, lto), "-o", program]
    commands = [[*compile_, source, "-o", code], [*link, code]]
    if not all(unit.command.links for unit in searched):
        commands[0].append(steps.FAT_OBJECTS)
        commands += [["ar", "qcs", archive, code], [cc, archive, "-o", program], [*link, archive]]
    try:
        return not builder.replay.run(call, commands)
    except Rejected:
        return False
