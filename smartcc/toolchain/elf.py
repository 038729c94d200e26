"""Sections, symbols and relocations of 64-bit little-endian ELF files. Others have none."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO

MAGIC = b"\x7fELF\x02\x01"
PROGBITS, _SYMTAB, _RELA, _NOBITS, _DYNSYM, INIT_ARRAY, FINI_ARRAY = 1, 2, 4, 8, 11, 14, 15
_DYNAMIC, _GROUP, _SYMTAB_SHNDX, _VERDEF, _VERSYM = 6, 17, 18, 0x6FFFFFFD, 0x6FFFFFFF
_NEEDED = 1
_ALLOCATED = 2
OBJECT, FUNC, SECTION, FILE, THREAD_LOCAL, INDIRECT_FUNC = 1, 2, 3, 4, 6, 10
LOCAL, GLOBAL, WEAK, UNIQUE = 0, 1, 2, 10
DEFAULT, _HIDDEN = 0, 2  # visibilities
UNDEFINED, _ELSEWHERE, _HIDDEN_VERSION = 0, 0xFFFF, 0x8000
_ABI_BYTE, _GNU_ABI = 7, 3
_SECTION_HEADER = "<IIQQQQII16x"


class Section:
    __slots__ = ("address", "flags", "info", "kind", "link", "name", "offset", "size")

    def __init__(self, name: str, fields: tuple[int, ...]) -> None:
        self.name = name
        self.kind, self.flags, self.address, self.offset, self.size, self.link, self.info = fields

    def read(self, content: bytes) -> bytes:
        return content[self.offset : self.offset + self.size]


class Symbol:
    """``section`` is an index into the file's sections, or UNDEFINED."""

    __slots__ = ("binding", "kind", "name", "section", "size", "value", "visibility")

    def __init__(
        self, name: str, info: int, other: int, section: int, value: int, size: int
    ) -> None:
        self.visibility = other & 3
        self.name, self.kind, self.binding = name, info & 15, info >> 4
        self.section, self.value, self.size = section, value, size


class Relocation:
    """``symbol`` is an index into the symbols. In a linked file, ``offset`` is an address."""

    __slots__ = ("addend", "kind", "offset", "symbol")

    def __init__(self, fields: tuple[int, ...]) -> None:
        self.offset, self.kind, self.symbol, self.addend = fields


def is_object(start: bytes) -> bool:
    """Whether a file with these first bytes is an object, rather than a program or a library."""
    return start.startswith(MAGIC) and _number(start, 16, 2) == 1


def sections(content: bytes) -> list[Section]:
    """Return the sections in the order of their indices, so the first is the null section."""
    if not content.startswith(MAGIC) or not (start := _number(content, 40, 8)):
        return []
    # Numbers that are too large for the file's header are in the null section's.
    count = _number(content, 60, 2) or _number(content, start + 32, 8)
    if (naming := _number(content, 62, 2)) == _ELSEWHERE:
        naming = _number(content, start + 40, 4)
    rows = _rows(_SECTION_HEADER, content[start : start + 64 * count])
    if len(rows) != count or naming >= count:
        return []
    names = Section("", rows[naming][1:]).read(content)
    return [Section(_text(names, row[0]), row[1:]) for row in rows]


def symbols(content: bytes) -> list[Symbol]:
    """Return the symbols of .symtab in order, so the first is the null symbol."""
    return _symbols(content, sections(content), _SYMTAB)


def dynamic_symbols(content: bytes) -> list[tuple[Symbol, str]]:
    """Return each dynamic symbol with its version in this file: ``@V1``, ``@@V2`` or ""."""
    table = sections(content)
    names, numbers = {}, []
    for section in table:
        if section.kind == _VERSYM:
            numbers = [number for (number,) in _rows("<H", section.read(content))]
        elif section.kind == _VERDEF and section.link < len(table):
            data, strings, at = section.read(content), table[section.link].read(content), 0
            for _ in range(min(section.info, len(data))):
                name = _number(data, at + _number(data, at + 12, 4), 4)
                names[_number(data, at + 4, 2)] = _text(strings, name)
                at += _number(data, at + 16, 4)
    names.pop(1, None)  # the file's own name, which unversioned symbols have
    versions = {number: f"@@{name}" for number, name in names.items()}
    versions |= {number | _HIDDEN_VERSION: f"@{name}" for number, name in names.items()}
    found = _symbols(content, table, _DYNSYM)
    numbers += [0] * (len(found) - len(numbers))
    return [(symbol, versions.get(numbers[at], "")) for at, symbol in enumerate(found)]


def needed(content: bytes) -> list[str]:
    """The shared libraries that a linked file names."""
    table = sections(content)
    return [
        _text(table[section.link].read(content), name)
        for section in table
        if section.kind == _DYNAMIC and section.link < len(table)
        for tag, name in _rows("<qQ", section.read(content))
        if tag == _NEEDED
    ]


def groups(content: bytes) -> list[tuple[int, list[int]]]:
    """Return, for each group of an object, the index of the symbol that names it and its sections.

    Of the groups with one name, a linker keeps the first.
    """
    return [
        (section.info, [index for (index,) in _rows("<I", section.read(content)[4:])])
        for section in sections(content)
        if section.kind == _GROUP
    ]


def with_hidden_names(content: bytes, names: dict[int, str]) -> bytes:
    """Return the object with the symbols at these indices renamed and made hidden."""
    if not names:
        return content
    import struct

    table, changed = sections(content), bytearray(content)
    listing = next(each for each in table if each.kind == _SYMTAB)
    strings = bytearray(table[listing.link].read(content))
    for index, name in sorted(names.items()):
        entry = listing.offset + 24 * index
        struct.pack_into("<I", changed, entry, len(strings))
        changed[entry + 5] = changed[entry + 5] & ~3 | _HIDDEN
        strings += name.encode(errors="surrogateescape") + b"\0"
    header = _number(content, 40, 8) + 64 * listing.link
    struct.pack_into("<QQ", changed, header + 24, len(content), len(strings))
    return bytes(changed + strings)


def with_unique_symbols(content: bytes, names: set[str]) -> bytes:
    """Return a linked file in which these dynamic symbols have the binding UNIQUE."""
    table, changed = sections(content), bytearray(content)
    listing = next(each for each in table if each.kind == _DYNSYM)
    for index, symbol in enumerate(_symbols(content, table, _DYNSYM)):
        if symbol.name in names and symbol.section != UNDEFINED:
            changed[listing.offset + 24 * index + 4] = UNIQUE << 4 | symbol.kind
            changed[_ABI_BYTE] = _GNU_ABI  # which is the one that has this binding
    return bytes(changed)


def relocations(content: bytes, table: list[Section], patched: int) -> list[Relocation]:
    """Return the relocations of the section whose index is ``patched``.

    With index 0, these are the relocations that the loader applies to data.
    """
    lists = (each for each in table if each.kind == _RELA and each.info == patched)
    return [relocation for each in lists for relocation in relocations_in(content, each)]


def relocations_in(content: bytes, listing: Section) -> list[Relocation]:
    return [Relocation(row) for row in _rows("<QIIq", listing.read(content))]


def _symbols(content: bytes, table: list[Section], kind: int) -> list[Symbol]:
    listing = next((each for each in table if each.kind == kind), None)
    if listing is None or listing.link >= len(table):
        return []
    names = table[listing.link].read(content)
    wide = next((each.read(content) for each in table if each.kind == _SYMTAB_SHNDX), b"")
    found: list[Symbol] = []
    for name, info, other, section, value, size in _rows("<IBBHQQ", listing.read(content)):
        index = _number(wide, 4 * len(found), 4) if section == _ELSEWHERE else section
        found.append(Symbol(_text(names, name), info, other, index, value, size))
    return found


def _rows(layout: str, data: bytes) -> list[tuple[Any, ...]]:
    import struct

    return list(struct.iter_unpack(layout, data[: len(data) - len(data) % struct.calcsize(layout)]))


def _text(strings: bytes, at: int) -> str:
    return strings[at : strings.find(0, at)].decode(errors="surrogateescape")


def loaded_sections(file: BinaryIO) -> list[tuple[int, int, int]]:
    """Return the type, offset and size of each section that is loaded. Only headers are read."""
    header = file.read(64)
    if not header.startswith(MAGIC):
        return []
    file.seek(_number(header, 40, 8))
    table = file.read(64 * _number(header, 60, 2))
    return [
        (_number(table, at + 4, 4), _number(table, at + 24, 8), _number(table, at + 32, 8))
        for at in range(0, len(table), 64)
        if _number(table, at + 8, 8) & _ALLOCATED
    ]


def loaded_size(path: str) -> int:
    """Return the size of the code and data, without symbols or padding.

    For a file that is not ELF, return its whole size.
    """
    with open(path, "rb") as file:
        sizes = [size for kind, _, size in loaded_sections(file) if kind != _NOBITS]
        return sum(sizes) or file.seek(0, 2)


def _number(data: bytes, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "little")
