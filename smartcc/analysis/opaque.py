"""Keeping single functions opaque, so that the rest of their unit can take part in LTO.

A caller of an opaque function neither inlines it nor learns anything from its body.
"""

from __future__ import annotations

import os
import re

from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.toolchain import elf, files, insertions, machine_code
from smartcc.toolchain.insertions import Insertion
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from smartcc.toolchain.compiler import Compiler

_FIRST_CLANG = 16  # before it, LLVM draws conclusions from a function whatever its attributes
_GCC_ATTRIBUTE = "__attribute__((noipa)) "
_FRONT_END_ONLY = ("-O0", "-flto", "-fno-fat-lto-objects")


def outermost(
    found: Collection[str], near: dict[str, tuple[str, bool, list[str]]], stock: bytes
) -> dict[str, str]:
    """Return the functions to keep opaque, each with its risk.

    They are the functions of stock's object that hold the code of those ``found``. A function that
    stock inlines everywhere may still be inlined, so its callers are opaque instead. The same goes
    for an inline function, as the linker may keep another unit's copy of it.
    """
    symbols = (each for each in elf.symbols(stock) if each.kind == elf.FUNC and each.section)
    apart = {machine_code.source_function(s.name) for s in symbols if ".part" not in s.name}
    opaque, seen, waiting = {}, set(found), list(found)
    while waiting:
        risk, is_shared, callers = near[name := waiting.pop()]
        if name in apart and not is_shared:
            opaque[name] = risk
        else:
            waiting += set(callers) - seen
            seen.update(callers)
    opaque.pop("main", None)
    return opaque


def flags_for_clang(compiler: Compiler, names: Collection[str]) -> list[str]:
    """Return flags that make these functions opaque, or [] if this clang cannot do that.

    clang infers nothing about a function that is ``nobuiltin``.
    """
    if int(compiler.major) < _FIRST_CLANG or not all(map(str.isidentifier, names)):
        return []
    forced = (f"{name}:{each}" for name in sorted(names) for each in ("noinline", "nobuiltin"))
    return [word for each in forced for word in ("-mllvm", f"-force-attribute={each}")]


def insertions_for_gcc(unit: Unit, names: Collection[str], analyst: Analyst) -> list[Insertion]:
    """Return insertions that put ``noipa`` before each function's name, or [] if any fails."""
    try:
        text = analyst.preprocessed(unit, [], [])
        places = _places(unit, text, names, analyst)
        additions = [(offset, _GCC_ATTRIBUTE) for offset in sorted(set(places))]
        marked = _marked(unit, insertions.inserted(text, additions), analyst)
    except (AnalysisFailed, LookupError):
        return []
    return insertions.at_offsets(text, additions) if marked.issuperset(names) else []


def _places(unit: Unit, text: str, names: Collection[str], analyst: Analyst) -> list[int]:
    """Return the offset of each function's name in the text, from gcc's coverage notes."""
    notes = _side_file(
        unit, insertions.with_own_line_numbers(text), analyst, "-fprofile-note=", "-ftest-coverage"
    )
    noted = re.findall(rb"(?s)([\w$]+)\0.{4}\x05\0\0\0unit\0(.{4})(.{4})", notes)
    found = {os.fsdecode(name): place for name, *place in noted}
    starts = [0, *(each.end() for each in re.finditer("\n", text))]
    numbers = ([int.from_bytes(each, "little") for each in found[name]] for name in names)
    return [starts[line - 1] + column - 1 for line, column in numbers]


def _marked(unit: Unit, text: str, analyst: Analyst) -> set[str]:
    dump = os.fsdecode(_side_file(unit, text, analyst, "-fdump-tree-cfg-asmname-slim="))
    heads = (each.partition("\n{")[0] for each in dump.split(";; Function ")[1:])
    return {
        head.partition(", funcdef_no=")[0].rpartition(" (")[2].removeprefix("*")
        for head in heads
        if re.search(r"(?m)^__attribute__.*\bnoipa\b", head)
    }


def _side_file(unit: Unit, text: str, analyst: Analyst, naming: str, *flags: str) -> bytes:
    """Return the file that gcc writes to the path after the option ``naming``."""
    path = analyst.tools.scratch.path(f"{os.urandom(4).hex()}.side")
    analyst.compiled(unit, text, [*_FRONT_END_ONLY, *flags, naming + path])
    content = files.content(path)
    os.unlink(path)
    return content
