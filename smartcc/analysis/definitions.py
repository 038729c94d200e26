"""Keeping the symbols of a recipe's object as stock's are, so that it links in the same way.

A compiler emits an instance of a template or an inline function only where some call to it was not
inlined. Another unit may count on that instance. And since the linker keeps the first of several, a
new instance or a lost one can make a call end in code for another instruction set.
"""

from __future__ import annotations

import os

from smartcc.analysis.features import library
from smartcc.toolchain import digests, elf, machine_code, reasons
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Unit

# Virtual tables, type information, thunks, guard variables and thread wrappers are emitted with the
# code that uses them.
_GENERATED = ("_ZT", "_ZG")
_STANDARD = ("St", "Sa", "Sb", "Ss", "Si", "So", "Sd", "9__gnu_cxx", "10__cxxabiv1")
_OF_THE_TOOLCHAIN = ("__", "_Unwind_", "_GLOBAL_OFFSET_TABLE_", *library.NEW_AND_DELETE)


class LinksOtherwise(Exception):
    """The recipe's object cannot take the place of stock's, for the ``reason`` in the log."""

    def __init__(self, reason: str, symbol: str) -> None:
        super().__init__(symbol)
        self.reason = reason


class Symbols:
    """The ``names`` that an object defines or imports, and its C++ instances.

    ``functions`` and ``variables`` list the instances of templates and inline definitions.
    """

    def __init__(self, names: set[str], functions: list[str], variables: list[str]) -> None:
        self.names, self.functions, self.variables = names, functions, variables

    @classmethod
    def of(cls, content: bytes) -> Symbols:
        found = instances(content)
        return cls(
            {each.name for each in elf.symbols(content) if each.binding != elf.LOCAL},
            sorted(each.name for each in found if each.kind == elf.FUNC),
            # No other unit can name a function's static variable without having the function.
            sorted(
                each.name
                for each in found
                if each.kind == elf.OBJECT and not each.name.startswith("_ZZ")
            ),
        )


def instances(content: bytes) -> list[elf.Symbol]:
    """Return the definitions that any number of C++ units may have."""
    return [
        each
        for each in elf.symbols(content)
        if is_instance(each) and not each.name.startswith(_GENERATED)
    ]


def is_instance(symbol: elf.Symbol) -> bool:
    is_shared = symbol.binding in (elf.WEAK, elf.UNIQUE) and symbol.section != elf.UNDEFINED
    return is_shared and symbol.name.startswith("_Z")


def may_be_needed(symbol: elf.Symbol) -> bool:
    """Whether another file may count on this instance. Thunks come with their functions."""
    return is_instance(symbol) and (
        symbol.kind != elf.FUNC or not symbol.name.startswith(_GENERATED)
    )


def is_standard(name: str) -> bool:
    """Whether a symbol is of the C++ library, whose headers give each unit what it needs."""
    return name.startswith("_Z") and name[2:].lstrip("GVTIZNKRO").startswith(_STANDARD)


def keeping_text(family: str, stock: Symbols) -> str:
    """Return C++ for the end of a unit, with which the compiler emits all of stock's instances."""
    forms = [(name, "void {}()") for name in stock.functions]
    forms += [(name, "char {}") for name in stock.variables]
    declared = {f"__smartcc_kept{number}": each for number, each in enumerate(forms)}
    if not declared:
        return ""
    return "\n".join(["", *(_aliases if family == GCC else _references)(declared), ""])


def _aliases(declared: dict[str, tuple[str, str]]) -> list[str]:
    """Return aliases of the instances, because gcc emits the target of an alias that is used.

    Each alias has a local label, which keeps it out of the symbol table.
    """
    return [
        f'static {form.format(alias)} __asm__(".L{alias}") __attribute__((alias("{name}"), used));'
        for alias, (name, form) in declared.items()
    ]


def _references(declared: dict[str, tuple[str, str]]) -> list[str]:
    """Return code that refers to each instance by another name, which makes clang keep it.

    That works only for what clang has emitted already. It emits the last instance of a template
    after everything else, so the references are put in a template.
    """
    unseen = "__attribute__((nodebug, no_profile_instrument_function))"
    return [
        *(f'extern {form.format(n)} __asm__("{name}");' for n, (name, form) in declared.items()),
        f"template <class T> {unseen} static void __smartcc_refer() {{",
        *(f'__asm__ volatile("" : : "X"(&{each}));' for each in declared),
        "}",
        f"{unseen} __attribute__((used)) static void __smartcc_keep() {{",
        "__smartcc_refer<int>(); }",
    ]


def conformed(content: bytes, stock: Symbols, unit: Unit) -> bytes:
    """Return the object with its new instances renamed, so that no other code can get them.

    Raise LinksOtherwise if it lacks one of stock's definitions, or has a new call that may not
    link.
    """
    if lost := {*stock.functions, *stock.variables} - machine_code.defined(content):
        raise LinksOtherwise(reasons.LOST_DEFINITION, min(lost))
    for name in sorted(machine_code.imported(content) - stock.names):
        if name and not is_sure_to_link(name):
            raise LinksOtherwise(reasons.NEW_CALL, name)
    symbols, in_section = elf.symbols(content), dict[int, list[int]]()
    for index, symbol in enumerate(symbols):
        if is_instance(symbol):
            in_section.setdefault(symbol.section, []).append(index)
    renamed = set()
    for signature, sections in elf.groups(content):
        members = [index for section in sections for index in in_section.get(section, ())]
        defined = [symbols[index] for index in members]
        if defined and all(s.kind == elf.FUNC and s.name not in stock.names for s in defined):
            renamed |= {signature, *members}
    suffix = _suffix(unit) if renamed else ""
    return elf.with_hidden_names(content, {at: symbols[at].name + suffix for at in renamed})


def _suffix(unit: Unit) -> str:
    """Return the suffix for a unit's new instances, from its file name and instruction sets.

    A source may choose its instruction set by a pragma, so each source has copies of its own.
    """
    words = os.path.basename(unit.path), *sorted(unit.command.instruction_sets())
    return f".own.{int(digests.of_words(words)[:8], 16)}"


def is_sure_to_link(name: str) -> bool:
    """Whether the toolchain's own libraries have a symbol.

    The C library's headers define some functions for inlining, such as ``atoi``, so a recipe that
    inlines less may call any of those.
    """
    if name.startswith(_OF_THE_TOOLCHAIN) or library.may_be_called(name) or is_standard(name):
        return True
    import ctypes

    return hasattr(ctypes.CDLL("libc.so.6"), name)
