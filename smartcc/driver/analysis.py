"""A unit's features and the files that it reads, kept until one of those files changes."""

from __future__ import annotations

import os

from smartcc.driver.tools import Tools
from smartcc.errors import complaint
from smartcc.toolchain import depfile, digests
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_SOURCE_BYTES = 16 << 20


class AnalysisFailed(Exception):
    """The compiler refused the unit, most often for an error in the source."""


class Analysis:
    """``features`` has the fields of a features summary, less the table of all functions."""

    def __init__(self, features: dict[str, Any], inputs: list[str], content: str) -> None:
        self.features, self.inputs, self.content = features, inputs, content


def is_too_large(unit: Unit) -> bool:
    return os.path.isfile(unit.path) and os.path.getsize(unit.path) > MAX_SOURCE_BYTES


def analyse(unit: Unit, tools: Tools) -> Analysis:
    key = ("analysis", *unit.key())
    if kept := tools.memo.get(key):
        analysis = Analysis(**kept)
        if digests.of_files(unit.call.folder, analysis.inputs) == analysis.content:
            return analysis
    analysis = _extract(unit, tools)
    tools.memo.put(key, vars(analysis))
    return analysis


def _extract(unit: Unit, tools: Tools) -> Analysis:
    from smartcc.features.summary import summarise
    from smartcc.toolchain.dumps import dump_commands

    compiler, workshop = unit.compiler, tools.workshop
    stem = workshop.path(digests.of_words(unit.key()))
    dump, dependencies = f"{stem}.dump", f"{stem}.d"
    argv = [compiler.path, *unit.option_words(), *depfile.request(dependencies)]
    opt = tools.llvm_tool(compiler, "opt") or None
    for command in dump_commands(compiler.family, argv + unit.source_words(), opt, dump):
        if (result := workshop.run(command)).status != 0:
            raise AnalysisFailed(f"{unit.source.value} does not compile{complaint(result.stderr)}")
    with open(dump, "a+", encoding="utf-8", errors="replace") as lines:  # no function, no dump
        lines.seek(0)
        summary = summarise(compiler.family, lines)
    fields = ("hot_function", "hot", "unit", "heat", "loop_depth", "repeats", "uses_floats")
    inputs = depfile.read(dependencies) or [unit.source.value]
    return Analysis(
        {name: getattr(summary, name) for name in fields},
        inputs,
        digests.of_files(unit.call.folder, inputs),
    )
