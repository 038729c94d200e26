"""Finds the symbols that one link of a library leaves to the loader, and another binds itself.

A program may hold its own copy of a library's variable, or its own address for a function. If the
library binds such a symbol itself, the two disagree.
"""

from __future__ import annotations

import re

from smartcc.toolchain import elf, machine_code

# These are the kinds of relocation on x86-64 and on AArch64.
_JUMP_SLOTS = (7, 1026)  # only calls use them
_RELATIVE = (8, 1027)
_THREAD_LOCAL = (16, 17, 18, 36, 1028, 1029, 1030, 1031)
_EXECUTABLE = 4  # a flag of a section
# x86-64's lea from %rip, to which a linker relaxes a load from the GOT. It captures the distance.
_TAKES_ADDRESS = rb"(?s)[\x48\x4c]\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](?=(....))"


def relocated(content: bytes, are_calls: bool) -> set[str]:
    """Return the symbols that the loader finds for a library's calls, or else for addresses."""
    symbols = elf.dynamic_symbols(content)
    found = machine_code.loader_relocations(content)
    return {symbols[r.symbol][0].name for r in found if (r.kind in _JUMP_SLOTS) == are_calls}


def lost(before: bytes, after: bytes) -> list[str]:
    """Return the symbols whose address the loader finds in ``before``, and ``after`` fixes itself.

    An optimiser may remove every use of a symbol, so a missing relocation alone proves nothing.
    """
    had, has = _uses(before), _uses(after)
    missing = [
        (symbol, symbol.name + version in has)
        for symbol, version in elf.dynamic_symbols(after)
        if symbol.section != elf.UNDEFINED
        if had.get(symbol.name + version, set()) - has.get(symbol.name + version, set())
    ]
    if not missing:
        return []
    fixed = _fixed_addresses(after)
    has_new_locals = len(_nameless(after, _THREAD_LOCAL)) > len(_nameless(before, _THREAD_LOCAL))
    return sorted(
        each.name
        for each, is_used in missing
        if (is_used or has_new_locals if each.kind == elf.THREAD_LOCAL else each.value in fixed)
    )


def _uses(content: bytes) -> dict[str, set[int]]:
    """Map each symbol with its version to what the loader finds for it, apart from calls.

    That is its address, given as 0, or the kinds of relocation for a thread-local variable. A
    linker that binds such a variable may still leave it one of them.
    """
    symbols, found = elf.dynamic_symbols(content), dict[str, set[int]]()
    for each in machine_code.loader_relocations(content):
        if each.kind not in _JUMP_SLOTS:
            symbol, version = symbols[each.symbol]
            use = each.kind if each.kind in _THREAD_LOCAL else 0
            found.setdefault(symbol.name + version, set()).add(use)
    return found


def _nameless(content: bytes, kinds: tuple[int, ...]) -> list[elf.Relocation]:
    found = elf.relocations(content, elf.sections(content), 0)
    return [each for each in found if each.kind in kinds and not each.symbol]


def _fixed_addresses(content: bytes) -> set[int]:
    """Return the addresses within the file that its code computes or its data holds."""
    found = {each.addend for each in _nameless(content, _RELATIVE)}
    for code in (each for each in elf.sections(content) if each.flags & _EXECUTABLE):
        for use in re.finditer(_TAKES_ADDRESS, code.read(content)):
            found.add(code.address + use.end(1) + int.from_bytes(use[1], "little", signed=True))
    return found
