"""A unit's features and the files that it reads, kept until one of those files changes."""

from __future__ import annotations

import os

from smartcc.driver.scratch import Result
from smartcc.driver.tools import Tools
from smartcc.errors import complaint
from smartcc.toolchain import depfile, digests, dumps
from smartcc.toolchain.command import is_stream
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_SOURCE_BYTES = 16 << 20
_MEMO_KEY = "analysis with constants"
_FIELDS = (
    "hot_function",
    "hot",
    "unit",
    "heat",
    "loop_depth",
    "repeats",
    "uses_floats",
    "has_assembly",
    "calls_out",
)


class AnalysisFailed(Exception):
    """The compiler refused the unit, most often for an error in the source."""


class Analysis:
    """``features`` has the fields of a features summary, less the table of all functions.

    It also has the kind of ``nest`` that the hot function is, the unit's ``float_risks``, what it
    ``defines_of_libc``, and if it ``reads_stream``.
    """

    def __init__(self, features: dict[str, Any], inputs: list[str], content: str) -> None:
        self.features, self.inputs, self.content = features, inputs, content


def is_too_large(unit: Unit) -> bool:
    return os.path.isfile(unit.path) and os.path.getsize(unit.path) > MAX_SOURCE_BYTES


def _reads_stream(unit: Unit, inputs: list[str]) -> bool:
    return any(path != os.devnull and is_stream(path, unit.call.folder) for path in inputs)


def _reads_standard_input(unit: Unit, inputs: list[str]) -> bool:
    return os.path.realpath("/dev/stdin") in map(unit.call.resolve, inputs)


class Analyst:
    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._known: dict[Unit, Analysis | None] = {}

    def analyse(self, unit: Unit) -> Analysis:
        return self.remembered(unit) or self.extract(unit)

    def remembered(self, unit: Unit) -> Analysis | None:
        if unit not in self._known:
            kept = self._tools.memo.get((_MEMO_KEY, *unit.key()))
            same = kept and digests.of_files(unit.call.folder, kept["inputs"]) == kept["content"]
            if kept and not same and _reads_stream(unit, kept["inputs"]):
                same = kept["features"]["reads_stream"] = True  # another analysis would use it up
            self._known[unit] = Analysis(**kept) if same else None
        return self._known[unit]

    def extract(self, unit: Unit) -> Analysis:
        """Analyse a unit anew, with commands that write nothing outside scratch."""
        compiler, (dump, dependencies) = unit.compiler, self._paths(unit)
        argv = [compiler.path, *unit.option_words(), *depfile.request(dependencies)]
        argv += unit.source_words()
        if dumps.is_observed(unit):
            argv += ["-w", "-S", "-o", os.devnull]
            commands = dumps.observing_commands(compiler.family, argv, dump)
        else:
            opt = self._tools.llvm_tool(compiler, "opt") or None
            commands = dumps.dump_commands(compiler.family, argv, opt, dump)
        self._run(unit, commands)
        return self._read(unit, dump, dependencies)

    def observe(self, unit: Unit, stock: list[str]) -> Result:
        """Analyse a unit while its own command builds it, and return what that printed."""
        dump, dependencies = self._paths(unit)
        if own := depfile.written_by(unit.command):
            dependencies = own
        else:
            stock = [*stock, *depfile.request(dependencies)]
        result = self._run(unit, dumps.observing_commands(unit.compiler.family, stock, dump))
        analysis = self._read(unit, dump, dependencies)
        if analysis.features["reads_stream"] and _reads_standard_input(unit, analysis.inputs):
            raise AnalysisFailed(f"{unit.source.value} includes standard input")  # it got none
        return result

    def _paths(self, unit: Unit) -> tuple[str, str]:
        stem = self._tools.scratch.path(os.urandom(4).hex())
        return f"{stem}.dump", f"{stem}.d"

    def _run(self, unit: Unit, commands: list[list[str]]) -> Result:
        result = self._tools.scratch.run_all(commands)
        if result.status:
            raise AnalysisFailed(f"{unit.source.value} does not compile{complaint(result.stderr)}")
        return result

    def _read(self, unit: Unit, dump: str, dependencies: str) -> Analysis:
        from smartcc.features import library, nests, rounding
        from smartcc.features.summary import summarise
        from smartcc.linking import allocating

        with open(dump, "a+", encoding="utf-8", errors="replace") as lines:  # no code, no dump
            lines.seek(0)
            summary = summarise(unit.compiler.family, lines)
            lines.seek(0)
            risks = rounding.risks(unit.compiler.family, lines, summary.facts, unit.may_fuse())
            nest = nests.DENSE * (summary.is_dense and summary.uses_floats)
            lines.seek(0)
            may_tile = nest and summary.loop_depth > 2 and unit.compiler.family == CLANG
            if may_tile and nests.is_contraction(lines, str(summary.hot_function)):
                nest = nests.CONTRACTION
        inputs = depfile.read(dependencies) or [unit.source.value]
        features = {name: getattr(summary, name) for name in _FIELDS} | {
            "nest": nest,
            "float_risks": risks,
            "defines_of_libc": library.defined_in(summary.facts),
            "reads_stream": _reads_stream(unit, inputs),
        }
        analysis = Analysis(features, inputs, digests.of_files(unit.call.folder, inputs))
        self._tools.memo.put((_MEMO_KEY, *unit.key()), vars(analysis))
        self._tools.memo.put((allocating.OF_UNIT, *unit.key()), summary.call_graph)
        self._known[unit] = analysis
        return analysis
