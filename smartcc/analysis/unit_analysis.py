"""A unit's features and the files that it reads, kept until one of those files changes."""

from __future__ import annotations

import os

from smartcc.commands.tools import Tools
from smartcc.errors import complaint
from smartcc.toolchain import depfile, digests, dumps, files, reasons
from smartcc.toolchain.command import is_pipe
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

MAX_SOURCE_BYTES = 16 << 20
# In a source of more bytes than this, one dense loop is not worth a second compile of the whole.
AMALGAMATION_BYTES = 1 << 20
_MEMO_KEY = "analysis"
_FIELDS = (
    "hot_function",
    "hot",
    "unit",
    "heat",
    "loop_depth",
    "repeats",
    "uses_floats",
    "has_assembly",
    "calls",
    "calls_out",
)


class AnalysisFailed(Exception):
    """The compiler refused the unit, most often for an error in the source."""

    def __init__(self, message: str, reason: str = reasons.FALLBACK) -> None:
        super().__init__(message)
        self.reason = reason


class Analysis:
    """A unit's features, the ``inputs`` that it reads, and the digest of their ``content``.

    ``features`` has the fields of a features summary, without the table of all functions. It also
    has these keys: ``is_dense`` (of the hot function), ``has_dense_loops``, ``nests`` (the
    functions that may get a version for long loops), ``float_risks``, ``inexact`` (operations),
    ``boundaries``, ``near_boundaries`` (functions), ``fortified`` (calls), ``defines_of_libc``,
    ``calls_malloc``, ``calls_calloc``, ``points_to_maths`` and ``reads_stream``.
    """

    def __init__(self, features: dict[str, Any], inputs: list[str], content: str) -> None:
        self.features, self.inputs, self.content = features, inputs, content


def is_too_large(unit: Unit, limit: int = MAX_SOURCE_BYTES) -> bool:
    return os.path.isfile(unit.path) and os.path.getsize(unit.path) > limit


def _reads_stream(unit: Unit, inputs: list[str]) -> bool:
    return any(is_pipe(path, unit.call.folder) for path in inputs)


class Analyst:
    """Analyses units, and compiles them in the ways that their guards need.

    ``run_stock_first`` is called before any command of this class reads a unit.
    """

    def __init__(self, tools: Tools) -> None:
        self.tools = tools
        self.run_stock_first: Callable[[Unit], Analysis | None] = lambda unit: None
        self.stock_objects: dict[Unit, Callable[[], bytes]] = {}  # those that are at hand
        self.other_objects: dict[tuple[Unit, tuple[str, ...]], bytes] = {}  # by the added flags
        self._known: dict[Unit, Analysis | None] = {}

    def analyse(self, unit: Unit) -> Analysis:
        return self.remembered(unit) or self.run_stock_first(unit) or self._extract(unit)

    def remembered(self, unit: Unit) -> Analysis | None:
        if unit not in self._known:
            kept = self.tools.memo.get((_MEMO_KEY, *unit.key()))
            same = kept and digests.of_files(unit.call.folder, kept["inputs"]) == kept["content"]
            if kept and not same and _reads_stream(unit, kept["inputs"]):
                same = kept["features"]["reads_stream"] = True  # another analysis would use it up
            self._known[unit] = Analysis(**kept) if same else None
        return self._known[unit]

    def observation(
        self, unit: Unit, stock: list[str]
    ) -> tuple[list[list[str]], Callable[[], Analysis]]:
        """Return the unit's command, changed to write dumps too, and a function to read them."""
        dump, dependencies = self._paths()
        if own := depfile.written_by(unit.command):
            dependencies = own
        else:
            stock = [*stock, *depfile.request(dependencies)]
        commands = dumps.observing_commands(unit.compiler.family, stock, dump)
        return commands, lambda: self._read(unit, dump, dependencies)

    def machine_code(self, unit: Unit, flags: list[str]) -> bytes:
        """Return the object that stock makes with these flags added, without the user's LTO."""
        if not (flags or unit.command.asks_for_lto) and unit in self.stock_objects:
            return self.stock_objects[unit]()
        if made := self.other_objects.get((unit, tuple(flags))):
            return made
        path, words = self.tools.scratch.path("stock.o"), [*flags, *unit.option_words()]
        # Debug information is kept if the object will be compared with stock's own, because -g can
        # change clang's code a little.
        if unit.command.asks_for_lto or unit not in self.stock_objects:
            words.append("-g0")
        words += ["-w", "-fno-lto", "-c", *unit.source_words(), "-o", path]
        self._run(unit, [[unit.compiler.path, *words]])
        return files.content(path)

    def preprocessed(self, unit: Unit, before: list[str], after: list[str]) -> str:
        """Return the unit's text, as it is with these options around the user's own."""
        from smartcc.toolchain import insertions

        path = self.tools.scratch.path(f"{os.urandom(4).hex()}.text")
        words = [*before, *unit.option_words(), "-w", "-E", *unit.source_words(), *after]
        self._run(unit, [[unit.compiler.path, *words, "-o", path]])
        text = files.content(path).decode(insertions.ENCODING)
        os.unlink(path)
        return text

    def written(self, unit: Unit, text: str) -> str:
        """Write a preprocessed text of the unit to a new scratch file, and return its path.

        The file's suffix tells compilers and ccache to take the source's name from its first line.
        """
        from smartcc.toolchain import insertions

        path = self.tools.scratch.path(f"{os.urandom(4).hex()}.{'ii' if unit.is_cxx else 'i'}")
        with open(path, "wb") as file:
            file.write(text.encode(insertions.ENCODING))
        return path

    def compiled(self, unit: Unit, text: str, flags: list[str]) -> bytes:
        """Return the object that stock's options and these flags make of a preprocessed text."""
        source = self.written(unit, text)
        words = [*unit.words_for_preprocessed(), "-w", "-g0", "-fno-lto", *flags, "-c", source]
        try:
            self._run(unit, [[unit.compiler.path, *words, "-o", f"{source}.o"]])
            return files.content(f"{source}.o")
        finally:
            for path in filter(os.path.exists, (source, f"{source}.o")):
                os.unlink(path)

    def _extract(self, unit: Unit) -> Analysis:
        """Analyse a unit anew, with commands that write nothing outside scratch."""
        compiler, (dump, dependencies) = unit.compiler, self._paths()
        argv = [compiler.path, *unit.option_words(), *depfile.request(dependencies)]
        argv += unit.source_words()
        if dumps.is_observed(unit):
            argv += ["-w", *dumps.WITHOUT_CODE[compiler.family], "-S", "-o", os.devnull]
            commands = dumps.observing_commands(compiler.family, argv, dump)
        else:
            opt = self.tools.llvm_tool(compiler, "opt") or None
            commands = dumps.dump_commands(compiler.family, argv, opt, dump)
        self._run(unit, commands)
        return self._read(unit, dump, dependencies)

    def _paths(self) -> tuple[str, str]:
        stem = self.tools.scratch.path(os.urandom(4).hex())
        return f"{stem}.dump", f"{stem}.d"

    def _run(self, unit: Unit, commands: list[list[str]]) -> None:
        if (result := self.tools.scratch.run_all(commands)).status:
            raise AnalysisFailed(f"{unit.source.value} does not compile{complaint(result.stderr)}")

    def _read(self, unit: Unit, dump: str, dependencies: str) -> Analysis:
        from smartcc.analysis.features import boundaries, library, rounding
        from smartcc.analysis.features.rounding.detection import float_risks
        from smartcc.analysis.features.summary import Summary

        family = unit.compiler.family
        with open(dump, "a+", encoding="utf-8", errors="replace") as file:  # no code, no dump

            def lines() -> Iterable[str]:
                file.seek(0)
                return file

            facts = (summary := Summary(family, lines())).facts
            risks, inexact = float_risks(family, lines(), facts, unit.may_fuse())
            features = {name: getattr(summary, name) for name in _FIELDS}
            features["nests"] = summary.with_long_loops(lines)
            features["boundaries"] = boundaries.found_in(family, lines(), facts)
        os.unlink(dump)
        inputs = depfile.read(dependencies) or [unit.source.value]
        features |= {
            "is_dense": summary.hot_function in summary.dense,
            "has_dense_loops": bool(summary.dense),
            "float_risks": risks,
            "inexact": inexact,
            "calls_malloc": not facts.callees.isdisjoint(("malloc", "__builtin_malloc", "realloc")),
            "calls_calloc": not facts.callees.isdisjoint(("calloc", "__builtin_calloc")),
            "defines_of_libc": library.defined_in(facts),
            "fortified": library.fortified_in(facts),
            "points_to_maths": not rounding.INEXACT_MATHS.isdisjoint(facts.address_taken),
            "near_boundaries": boundaries.with_callers(features["boundaries"], facts),
            "reads_stream": _reads_stream(unit, inputs),
        }
        analysis = Analysis(features, inputs, digests.of_files(unit.call.folder, inputs))
        self.tools.memo.put((_MEMO_KEY, *unit.key()), vars(analysis))
        self._known[unit] = analysis
        return analysis
