"""Where a unit's functions lie in its sources, and how often each line ran in a profile.

A line's count is that of its busiest block, summed over the inlined copies of the line.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import gcda, layout, notes, untaken
from smartcc.toolchain.pgo.line_counts import MAX_OFFSET

Place = tuple[str, int]  # a file's name and a line
# Without -O, gcc inlines only what it must. The macros make headers read as in an optimised build.
_GCC_FRONT_END = ("-O0", "-D__OPTIMIZE__", "-U__NO_INLINE__", "-flto", "-fno-fat-lto-objects")
_CLANG_LINES = (
    "-g0",
    "-gline-tables-only",
    "-fdebug-info-for-profiling",
    "-fno-split-dwarf-inlining",
)
_CLANG_COUNTS = ("-print-after=pgo-instr-use", "-pgo-view-raw-counts=text")
_MOST_FOREIGN_BLOCKS = 0.25
_METADATA = re.compile(r"(?m)^!(\d+) = (?:distinct )?!DI(\w+)\((.*)")
_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|!?(\d+))')
_DEFINITION = re.compile(r'(?ms)^define [^@\n]*@"?([^"(]+)"?\([^\n]*!dbg !(\d+)[^\n]*\n(.*?)^\}')
_BLOCK_COUNTS = re.compile(r"(?m)^Dump Function (.+?) Hash: .*\n((?:  .*\n)*)")
# A jump, a phi or the end of a variable's life often bears the line of other code.
_PLACED = re.compile(r"(?m)^  (?!br label|%\S+ = phi |call void @llvm\.lifetime).*!dbg !(\d+)")
_CALL_THROUGH_POINTER = re.compile(
    r"&__gcov4\.(\S+)\[(\d+)\];\n(?:  [^\[\n].*\n){,4}  \[(.+?):(\d+):\d+(?: discrim \d+)?\] "
)
_TARGETS = re.compile(r'(?m)^!(\d+) = !\{!"VP", i32 0, i64 \d+(.*)')
_WITH_TARGETS = re.compile(r"(?m)^  .*\b(?:call|unwind) .*!dbg !(\d+).*!prof !(\d+)")


class UnitCounts:
    """How often each line of these functions ran, and called each symbol through a pointer."""

    def __init__(self, functions: list[SourceFunction]) -> None:
        self.functions, self.lines = functions, Counter[Place]()
        self.calls: dict[Place, Counter[str]] = {}
        spans = {(os.path.basename(each.file), each.first, each.last) for each in functions}
        self._starts = {
            (file, line): (file, first)
            for file, first, last in sorted(spans)  # a lambda comes after the function around it
            for line in range(first, min(last, first + MAX_OFFSET) + 1)
        }

    def add_blocks(self, rows: Iterable[tuple[int, Place, int]]) -> None:
        """Add one compiled function. A row has an inlined copy's number, a line and a count.

        The rows are in the order of the blocks, so a copy's first one counts its calls.
        """
        most: dict[tuple[int, Place], int] = {}
        for copy, place, count in rows:
            most.setdefault((copy, self._starts.get(place, place)), count)
            most[copy, place] = max(most.get((copy, place), 0), count)
        for (_, place), count in most.items():
            self.lines[place] += count

    def add_calls(self, place: Place, calls: Mapping[int, int], names: Mapping[int, str]) -> None:
        known = {names[each]: calls[each] for each in calls if each in names}
        self.calls.setdefault(place, Counter()).update(known)


class SourceFunction:
    """A function from line ``first`` to ``last`` of a file.

    It ``has_foreign_code`` if a loop or many of its blocks come from functions that are always
    inlined.
    """

    def __init__(
        self, symbol: str, file: str, first: int, last: int, has_foreign_code: bool = False
    ) -> None:
        self.symbol, self.file, self.first, self.last = symbol, file, first, last
        self.has_foreign_code = has_foreign_code


def with_real_paths(words: Iterable[str]) -> list[str]:
    """Return the options without those that rename files in the compiler's output."""
    return [word for word in words if not re.match(r"-f[a-z]+-prefix-map=", word)]


def listing_flags(family: str, path: str, inlines: bool) -> list[str]:
    """Return the flags with which only the front end runs, and writes to ``path`` for ``listed``.

    If gcc ``inlines``, the functions that are always inlined count as part of their callers.
    """
    if family == GCC:
        apart = [] if inlines else ["-fdisable-tree-einline"]
        noting = ["-ftest-coverage", f"-fprofile-note={path}"]
        return [*_GCC_FRONT_END, *apart, *noting, "-w", "-g0", "-S", "-o", os.devnull]
    return [*_CLANG_LINES, "-Xclang", "-disable-llvm-passes", "-w", "-S", "-emit-llvm", "-o", path]


def listed(family: str, content: bytes) -> list[SourceFunction]:
    if family != GCC:
        return _DebugInformation(os.fsdecode(content)).functions()
    return [
        SourceFunction(f.name.removeprefix("*"), f.file, f.first, f.last, _has_foreign_code(f))
        for f in notes.functions(content)
    ]


def _has_foreign_code(function: notes.NotedFunction) -> bool:
    blocks, own = set(), set()
    for block, file, line in function.lines():
        blocks.add(block)
        if file == function.file and function.first <= line <= function.last:
            own.add(block)
    foreign = blocks - own
    has_loop = any(to <= source and {source, to} <= foreign for source, to, _ in function.arcs)
    return has_loop or len(foreign) > _MOST_FOREIGN_BLOCKS * len(blocks)


def counted_by_gcc(
    functions: list[SourceFunction], noted: bytes, counts: bytes, ids: Mapping[str, int]
) -> UnitCounts:
    """Return the lines' counts for each run. ``ids`` are the functions' ids in ``counts``."""
    arcs = {head[2]: each.get(gcda.ARCS, []) for head, each in gcda.functions(counts)}
    found, runs = UnitCounts(functions), gcda.runs(counts)
    for function in notes.functions(noted):
        in_all = untaken.block_counts(function.arcs, arcs.get(ids.get(function.name, 0), []))
        ran = [max(count // runs, min(count, 1)) for count in in_all]
        rows = (row for row in function.lines() if row[0] < len(ran))
        found.add_blocks((0, (os.path.basename(file), line), ran[at]) for at, file, line in rows)
    return found


def calls_by_gcc(counts: bytes, ids: Mapping[str, int]) -> dict[tuple[str, int], dict[int, int]]:
    """Return the targets' ids of each call through a pointer that ran, by function and counter."""
    names = {number: name.removeprefix("*") for name, number in ids.items()}
    runs, width = gcda.runs(counts), layout.WIDTHS[gcda.INDIRECT_CALLS]
    return {
        (names[head[2]], width * index): {to: n // runs for to, n in targets.items()}
        for head, each in gcda.functions(counts)
        for index, (_, targets) in enumerate(gcda.sites(each.get(gcda.INDIRECT_CALLS, [])))
        if targets and head[2] in names
    }


def places_of_calls(dump: str) -> dict[tuple[str, int], Place]:
    """Return the line of each such call, from gcc's dump of the code with its counters."""
    found = _CALL_THROUGH_POINTER.findall(dump)
    return {(name, int(at)): (os.path.basename(file), int(line)) for name, at, file, line in found}


def ids_of_clang(names: Iterable[str]) -> dict[int, str]:
    """Return each symbol by its id. A static function's id covers its file's name too."""
    spelled = (each for name in names for each in (name, name.replace(":", ";")))
    digests = ((hashlib.md5(os.fsencode(each), usedforsecurity=False), each) for each in spelled)
    return {
        int.from_bytes(digest.digest()[:8], "little", signed=True): re.split("[:;]", name)[-1]
        for digest, name in digests
    }


def counting_flags_for_clang() -> list[str]:
    """Return the flags with which a compile that reads a profile prints its counts and lines."""
    printing = (word for option in _CLANG_COUNTS for word in ("-mllvm", option))
    nothing = ["-w", "-S", "-emit-llvm", "-o", os.devnull]
    return [*_CLANG_LINES, "-fno-discard-value-names", *printing, *nothing]


def counted_by_clang(printed: bytes, ids: Mapping[int, str]) -> UnitCounts:
    text = os.fsdecode(printed)
    debug = _DebugInformation(text)
    found = UnitCounts(debug.functions())
    counts = {
        re.split("[:;]", name)[-1]: dict(re.findall(r"BB: (\S+)  Index=\d+  Count=(\d+)", rows))
        for name, rows in _BLOCK_COUNTS.findall(text)
    }
    for name, own, body in _DEFINITION.findall(text):
        blocks = ((block.partition(":")[0], block) for block in body.split("\n\n"))
        rows = (
            (*debug.place(number), int(counts[name][label]))
            for index, (label, block) in enumerate(blocks)
            if label in counts.get(name, ())
            for number in [*([] if index else [own]), *_PLACED.findall(block)]
        )
        found.add_blocks(rows)
    targets = dict(_TARGETS.findall(text))
    for location, number in _WITH_TARGETS.findall(text):
        pairs = re.findall(r"i64 (-?\d+), i64 (\d+)", targets.get(number, ""))
        found.add_calls(debug.place(location)[1], {int(to): int(n) for to, n in pairs}, ids)
    return found


class _DebugInformation:
    """The line tables in a listing of LLVM's IR."""

    def __init__(self, text: str) -> None:
        self._nodes = {
            number: {"kind": kind} | {n: word or digits for n, word, digits in _FIELD.findall(rest)}
            for number, kind, rest in _METADATA.findall(text)
        }

    def place(self, location: str) -> tuple[int, Place]:
        """Return the number of the inlined copy, and the line, of a location or a function."""
        node = self._nodes[location]
        file = self._file(self._nodes[node["scope"]] if node["kind"] == "Location" else node)
        return int(node.get("inlinedAt", 0)), (os.path.basename(file), int(node.get("line", 0)))

    def functions(self) -> list[SourceFunction]:
        found = {
            number: SourceFunction(_unescaped(name), self._file(node), line, line)
            for number, node in self._nodes.items()
            if node["kind"] == "Subprogram" and "unit" in node
            if (name := node.get("linkageName") or node.get("name"))
            if (line := int(node.get("line", 0)))
        }
        for node in (each for each in self._nodes.values() if each["kind"] == "Location"):
            scope = node["scope"]
            file = self._nodes[scope].get("file")
            while self._nodes[scope]["kind"] != "Subprogram":
                scope = self._nodes[scope]["scope"]
            if scope in found and file == self._nodes[scope].get("file"):
                found[scope].last = max(found[scope].last, int(node.get("line", 0)))
        return list(found.values())

    def _file(self, scope: dict[str, str]) -> str:
        file = self._nodes.get(scope.get("file", ""), {})
        return _unescaped(os.path.join(file.get("directory", ""), file.get("filename", "")))


def _unescaped(text: str) -> str:
    """Undo the escapes of a string in LLVM's IR, and drop the mark of a literal symbol."""
    if "\\" not in text:
        return text
    pattern = rb"\\(\\|[0-9A-F]{2})"
    plain = re.sub(
        pattern, lambda m: bytes.fromhex(m[1].decode().replace("\\", "5C")), os.fsencode(text)
    )
    return os.fsdecode(plain.removeprefix(b"\1"))
