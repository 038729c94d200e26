"""Whether two compilers agree on a unit's types, by the debug information that each gives."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from smartcc.commands.tools import Tools
from smartcc.errors import complaint
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.unit import Unit

_ENTRY = re.compile(r" *<(\d+)><([0-9a-f]+)>: Abbrev Number: \d+ \(DW_TAG_(\w+)\)")
_ATTRIBUTE = re.compile(r" *<[0-9a-f]+> +DW_AT_(\w+) *: (?:\(.*?\): )?(.*)")
_RECORDS = ("structure_type", "class_type", "union_type")
_PLACES = ("data_member_location", "data_bit_offset")
_FIRST_CLANG_THAT_PASSES_INT128_AS_GCC = 18
_LONGEST_CHAIN = 64


class Unreadable(Exception):
    pass


@dataclass
class _Entry:
    tag: str
    parent: _Entry | None
    attributes: dict[str, str] = field(default_factory=dict)
    children: list[_Entry] = field(default_factory=list)


class Layouts:
    """``layouts`` has, for each type's name and line, the sizes and offsets that it comes with."""

    def __init__(self, unit: Unit, tools: Tools) -> None:
        self._entries = _read(_dump(unit, tools))
        self.layouts: dict[tuple[str, str], set[tuple[str, ...]]] = {}
        for entry in self._entries.values():
            name, line = (entry.attributes.get(each, "") for each in ("name", "decl_line"))
            is_free = entry.parent and entry.parent.tag in ("compile_unit", "namespace")
            is_type = entry.tag in _RECORDS or (entry.tag == "typedef" and is_free)
            if name and is_type and (layout := self._layout(entry)):
                self.layouts.setdefault((name, line), set()).add(layout)

    def passing_int128(self) -> Iterator[str]:
        """The functions for other units that have such a parameter."""
        for entry in self._entries.values():
            is_parameter = entry.tag == "formal_parameter" and entry.parent
            if is_parameter and "__int128" in self._resolved(entry).attributes.get("name", ""):
                assert entry.parent
                function = entry.parent.attributes
                if "external" in function or entry.parent.tag == "subroutine_type":
                    yield function.get("name", "a function")

    def _layout(self, entry: _Entry) -> tuple[str, ...]:
        """Empty for a type that is only declared. Compilers describe bit fields differently."""
        if not (size := (entry := self._resolved(entry)).attributes.get("byte_size")):
            return ()
        if entry.tag not in (*_RECORDS, "base_type", "enumeration_type"):
            return ()
        members = [each.attributes for each in entry.children if each.tag == "member"]
        placed = (each for each in members if "bit_size" not in each and "artificial" not in each)
        offsets = (
            f"{m.get('name', '')} {m[_PLACES[0]]}" for m in placed if m.get(_PLACES[0], "0") != "0"
        )
        return size, *sorted(offsets)

    def _resolved(self, entry: _Entry) -> _Entry:
        """Past typedefs and qualifiers."""
        for _ in range(_LONGEST_CHAIN):
            is_name = entry.tag in ("typedef", "const_type", "volatile_type", "formal_parameter")
            target = entry.attributes.get("type", "").partition(">")[0].removeprefix("<0x")
            if not (is_name and target in self._entries):
                break
            entry = self._entries[target]
        return entry


def disagreement(own: Unit, guest: Unit, tools: Tools) -> str:
    """How their code would misunderstand each other, as a clause; empty if in no way."""
    ours, theirs = Layouts(own, tools), Layouts(guest, tools)
    for key in sorted(ours.layouts.keys() & theirs.layouts.keys()):
        if ours.layouts[key].isdisjoint(theirs.layouts[key]) and not key[0].startswith("_"):
            return f"it lays out the type {key[0]} otherwise"
    is_old = [
        each.family == CLANG and int(each.major) < _FIRST_CLANG_THAT_PASSES_INT128_AS_GCC
        for each in (own.compiler, guest.compiler)
    ]
    if is_old[0] != is_old[1] and (name := next(ours.passing_int128(), "")):
        return f"it passes __int128 otherwise, and {name} takes one"
    return ""


def _dump(unit: Unit, tools: Tools) -> str:
    path = tools.scratch.path("types.o")
    whole = ["-fstandalone-debug"] if unit.compiler.family == CLANG else []
    words = [
        *unit.option_words(),
        "-w",
        "-O0",
        "-D__OPTIMIZE__",
        "-gdwarf-4",
        "-g2",
        "-gz=none",
        "-fno-lto",
        *whole,
    ]
    result = tools.scratch.run_all(
        [
            [unit.compiler.path, *words, "-c", *unit.source_words(), "-o", path],
            ["readelf", "--debug-dump=info", path],
        ]
    )
    if result.status:
        raise Unreadable(
            f"its types cannot be compared with {unit.path}'s{complaint(result.stderr)}"
        )
    return result.stdout.decode(errors="replace")


def _read(dump: str) -> dict[str, _Entry]:
    entries: dict[str, _Entry] = {}
    above: list[_Entry] = []
    for line in dump.splitlines():
        if found := _ENTRY.match(line):
            del above[int(found[1]) :]
            entry = entries[found[2]] = _Entry(found[3], above[-1] if above else None)
            if entry.parent:
                entry.parent.children.append(entry)
            above.append(entry)
        elif above and (found := _ATTRIBUTE.match(line)):
            above[-1].attributes[found[1]] = found[2].strip()
    return entries
