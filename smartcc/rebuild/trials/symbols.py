"""The functions of a compiled file, by their offsets in it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from smartcc.toolchain import elf


class FunctionSymbol(NamedTuple):
    """A function in a symbol table.

    ``file`` is the source's name for a static function, and empty for any other.
    """

    file: str
    name: str
    size: int


def functions(
    content: bytes, symbols: Iterable[elf.Symbol] | None = None
) -> Iterator[tuple[int, FunctionSymbol]]:
    """Yield each function of these symbols, or of the symbol table, with its offset in the file.

    In the symbol table, local symbols follow a symbol that names their source.
    """
    sections, file = elf.sections(content), ""
    for symbol in elf.symbols(content) if symbols is None else symbols:
        if symbol.kind == elf.FILE:
            file = os.path.basename(symbol.name)
        elif symbol.kind == elf.FUNC and elf.UNDEFINED < symbol.section < len(sections):
            section = sections[symbol.section]
            own = file if symbol.binding == elf.LOCAL else ""
            yield (
                symbol.value - section.address + section.offset,
                FunctionSymbol(own, symbol.name, symbol.size),
            )
