"""Whether two compilers agree on a unit's types, by the debug information that each gives."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator

from elftools.dwarf.die import DIE
from elftools.elf.elffile import ELFFile

from smartcc.commands.tools import Tools
from smartcc.errors import complaint
from smartcc.toolchain import files
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.unit import Unit

_RECORDS = ("structure_type", "class_type", "union_type")
_OTHER_NAMES = ("typedef", "const_type", "volatile_type", "formal_parameter")
_SCOPES = ("compile_unit", "namespace")
_OFFSET = "DW_AT_data_member_location"
_FIRST_CLANG_THAT_PASSES_INT128_AS_GCC = 18

_Layout = tuple[int, frozenset[tuple[str, int]]]  # the size, and the members with their offsets


class Unreadable(Exception):
    """A compiler gave no debug information for the unit."""


class Layouts:
    """``layouts`` has, for each type's name and line, the sizes and offsets that it comes with."""

    def __init__(self, unit: Unit, tools: Tools) -> None:
        self._entries = _debug_entries(unit, tools)
        self.layouts: dict[tuple[str, int], set[_Layout]] = {}
        for entry in self._entries:
            is_free = _tag(entry) == "typedef" and _tag(entry.get_parent()) in _SCOPES
            is_type = is_free or _tag(entry) in _RECORDS
            if is_type and (name := _name(entry)) and (layout := _layout(entry)):
                key = name, _number(entry, "DW_AT_decl_line")
                self.layouts.setdefault(key, set()).add(layout)

    def passing_int128(self) -> Iterator[str]:
        """Yield the functions with such a parameter that other units can call."""
        for entry in self._entries:
            if _tag(entry) == "formal_parameter" and "__int128" in _name(_resolved(entry)):
                function = entry.get_parent()
                assert function
                if "DW_AT_external" in function.attributes or _tag(function) == "subroutine_type":
                    yield _name(function) or "a function"


def disagreement(own: Unit, second_compiler: Unit, tools: Tools) -> str:
    """Describe in a clause how the two compilers disagree on a type, or return "" if they agree."""
    ours, theirs = Layouts(own, tools), Layouts(second_compiler, tools)
    for key in sorted(ours.layouts.keys() & theirs.layouts.keys()):
        if ours.layouts[key].isdisjoint(theirs.layouts[key]) and not key[0].startswith("_"):
            return f"it lays out the type {key[0]} otherwise"
    is_old = [
        each.family == CLANG and int(each.major) < _FIRST_CLANG_THAT_PASSES_INT128_AS_GCC
        for each in (own.compiler, second_compiler.compiler)
    ]
    if is_old[0] != is_old[1] and (name := next(ours.passing_int128(), "")):
        return f"it passes __int128 otherwise, and {name} takes one"
    return ""


def _layout(entry: DIE) -> _Layout | None:
    """Return None for a type that is only declared. Compilers describe bit fields differently."""
    entry = _resolved(entry)
    size = _number(entry, "DW_AT_byte_size")
    if not size or _tag(entry) not in (*_RECORDS, "base_type", "enumeration_type"):
        return None
    offsets = frozenset(
        (_name(member), _number(member, _OFFSET))
        for member in entry.iter_children()
        if _tag(member) == "member" and _number(member, _OFFSET)
        if not {"DW_AT_bit_size", "DW_AT_artificial"} & member.attributes.keys()
    )
    return size, offsets


def _resolved(entry: DIE) -> DIE:
    """Follow typedefs and qualifiers to the type itself."""
    while _tag(entry) in _OTHER_NAMES and "DW_AT_type" in entry.attributes:
        entry = entry.get_DIE_from_attribute("DW_AT_type")
    return entry


def _tag(entry: DIE | None) -> str:
    return str(entry.tag).removeprefix("DW_TAG_") if entry else ""


def _name(entry: DIE) -> str:
    name = entry.attributes.get("DW_AT_name")
    return os.fsdecode(name.value) if name else ""


def _number(entry: DIE, attribute: str) -> int:
    found = entry.attributes.get(attribute)
    return found.value if found and isinstance(found.value, int) else 0


def _debug_entries(unit: Unit, tools: Tools) -> list[DIE]:
    path = tools.scratch.path("types.o")
    words = [*unit.option_words(), "-w", "-O0", "-D__OPTIMIZE__", "-fno-lto"]
    words += ["-gdwarf-4", "-g2", "-gz=none", "-fno-debug-types-section"]
    words += ["-fstandalone-debug"] if unit.compiler.family == CLANG else []
    result = tools.scratch.run([unit.compiler.path, *words, "-c", *unit.source_words(), "-o", path])
    if result.status:
        raise Unreadable(
            f"its types cannot be compared with {unit.path}'s{complaint(result.stderr)}"
        )
    file = ELFFile(io.BytesIO(files.content(path)))
    units = file.get_dwarf_info().iter_CUs() if file.has_dwarf_info(strict=True) else ()
    return [entry for each in units for entry in each.iter_DIEs()]
