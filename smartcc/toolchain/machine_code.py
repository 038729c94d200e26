"""What an object or a linked file refers to, and what its functions look like."""

from __future__ import annotations

from smartcc.toolchain import elf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_RESERVES_STACK = b"\x48\x81\xec"  # x86-64's sub from %rsp, for frames of over 127 bytes
_MAX_FRAME = 1 << 30


def all_symbols(content: bytes) -> list[elf.Symbol]:
    """Return the ordinary and the dynamic symbols. A stripped file has only the latter."""
    return [*elf.symbols(content), *(symbol for symbol, _ in elf.dynamic_symbols(content))]


def imported(content: bytes) -> set[str]:
    return {s.name.partition("@")[0] for s in all_symbols(content) if s.section == elf.UNDEFINED}


def defined(content: bytes) -> set[str]:
    """Return the names that the file defines and that other files can see."""
    symbols = (each for each in all_symbols(content) if each.binding != elf.LOCAL)
    return {each.name.partition("@")[0] for each in symbols if each.section != elf.UNDEFINED}


def is_hook(symbol: elf.Symbol) -> bool:
    """Whether the symbol is weak so that it can be replaced, unlike a C++ inline function."""
    return symbol.binding == elf.WEAK and not symbol.name.startswith("_Z")


def references(content: bytes) -> Iterator[elf.Symbol]:
    """Yield the symbol of each relocation in the code."""
    table, symbols = elf.sections(content), elf.symbols(content)
    for section in table:
        if section.name.startswith(".rela.text"):
            yield from (symbols[each.symbol] for each in elf.relocations_in(content, section))


def references_by_function(content: bytes) -> dict[str, list[str]]:
    """Return the names that each function of an object refers to, once for each use."""
    from bisect import bisect

    table, symbols = elf.sections(content), elf.symbols(content)
    starts = sorted((s.section, s.value, s.name) for s in symbols if s.kind == elf.FUNC)
    found: dict[str, list[str]] = {}
    for listing in (each for each in table if each.name.startswith(".rela.text")):
        for use in elf.relocations_in(content, listing):
            place = bisect(starts, (listing.info, use.offset + 1))
            function = source_function(starts[place - 1][2]) if place else ""
            found.setdefault(function, []).append(symbols[use.symbol].name)
    return found


def source_function(symbol: str) -> str:
    """Return the function of which a symbol such as ``parse.isra.0`` is a copy or a part."""
    return symbol.partition(".")[0]


def loader_relocations(content: bytes) -> Iterator[elf.Relocation]:
    """Yield the relocations of a linked file that name one of its dynamic symbols."""
    table = elf.sections(content)
    for section in table:
        if section.name.startswith(".rela") and table[section.link].name == ".dynsym":
            yield from (each for each in elf.relocations_in(content, section) if each.symbol)


def functions(content: bytes) -> dict[str, bytes]:
    table, found = elf.sections(content), {}
    for symbol in elf.symbols(content):
        if symbol.kind == elf.FUNC and elf.UNDEFINED < symbol.section < len(table):
            section = table[symbol.section]
            start = section.offset + symbol.value - section.address
            found[symbol.name] = content[start : start + symbol.size]
    return found


def has_large_frame(code: bytes) -> bool:
    """Whether the code reserves over 127 bytes of stack. Only x86-64 code is recognised."""
    sizes = (int.from_bytes(each[:4], "little") for each in code.split(_RESERVES_STACK)[1:])
    return any(size < _MAX_FRAME for size in sizes)


def pooled_constants(content: bytes) -> set[bytes]:
    """The words of an object's floating-point and vector constants."""
    pools = (each.read(content) for each in elf.sections(content) if ".rodata.cst" in each.name)
    return {pool[at : at + 4] for pool in pools for at in range(0, len(pool), 4)}
