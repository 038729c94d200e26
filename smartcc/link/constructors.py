"""Constructors and destructors, which run before and after ``main``, and which LTO may reorder."""

from __future__ import annotations

from smartcc.toolchain import elf

STREAMS_START = "_ZNSt8ios_base4InitC1Ev"
_STREAMS_CALLS = (STREAMS_START, "_ZNSt8ios_base4InitD1Ev", "__cxa_atexit", "__dso_handle")
_STREAMS_OBJECT = "_ZStL8__ioinit"
# The constructor that <iostream> adds, written in C. Its references are weak, because the link may
# take none of the archive members that need the C++ library.
STREAMS_STARTER = f"""
void start(void *) __asm__("{STREAMS_START}") __attribute__((weak));
void end(void *) __asm__("{_STREAMS_CALLS[1]}") __attribute__((weak));
int __cxa_atexit(void (*)(void *), void *, void *);
extern void *__dso_handle __attribute__((visibility("hidden")));
static char streams;
__attribute__((constructor)) static void _sub_I_streams(void) {{
    if (start) start(&streams), __cxa_atexit(end, &streams, &__dso_handle);
}}
"""
_MERGED = ("_sub_I_", "_GLOBAL__I_65535_")
_X86_64 = b"\x3e\0"
_RELATIVE_32, _LEA = 2, b"\x8d"
_JUMP_WIDTHS = {0xE8: 4, 0xE9: 4, 0xEB: 1}  # by opcode, the bytes of the displacement


def only_starts_streams(content: bytes, table: list[elf.Section], names: list[elf.Symbol]) -> bool:
    """Return whether an object's only constructor does nothing but initialise <iostream>."""
    arrays = [at for at, each in enumerate(table) if each.kind == elf.INIT_ARRAY]
    entries = [entry for at in arrays for entry in elf.relocations(content, table, at)]
    streams = [(each.section, each.value) for each in names if each.name == _STREAMS_OBJECT]
    if len(entries) != 1 or not streams or content[18:20] != _X86_64:
        return False
    base = names[entries[0].symbol]
    section, start = base.section, base.value + entries[0].addend
    sizes = {s.value: s.size for s in names if s.kind == elf.FUNC and s.section == section}
    code, span = table[section].read(content), range(start, start + sizes.pop(start, 0))
    uses = {r.offset: r for r in elf.relocations(content, table, section) if r.offset in span}
    for offset, use in uses.items():
        symbol = names[use.symbol]
        takes_address = use.kind == _RELATIVE_32 and code[offset - 2 : offset - 1] == _LEA
        target = symbol.section, symbol.value + use.addend + 4 * takes_address
        is_access = use.kind == _RELATIVE_32 and not takes_address
        if symbol.name not in _STREAMS_CALLS and (is_access or target not in streams):
            return False
    # A call within the section needs no relocation.
    return bool(uses) and not any(_jump(code, at) in sizes for at in span if at + 1 not in uses)


def _jump(code: bytes, at: int) -> int | None:
    """Return the target of a call or jump that starts at this offset, or None if none does."""
    if not (width := _JUMP_WIDTHS.get(code[at])):
        return None
    end = at + 1 + width
    return end + int.from_bytes(code[at + 1 : end], "little", signed=True)


def is_from(name: str, swapped: set[str]) -> bool:
    """Return whether a linked file's constructor comes from a swapped object, or from LTO.

    ``swapped`` holds the symbols of the objects that LTO objects replaced.
    """
    base = name.partition(".lto_priv.")[0]
    if base.startswith("_GLOBAL__sub_I_"):  # LLVM appends a number to a duplicate name
        return base in swapped or base.rstrip("0123456789").removesuffix(".") in swapped
    return base.startswith(_MERGED)


def is_merged(names: set[str]) -> bool:
    """Return whether gcc's LTO made this constructor by merging several."""
    return any(name.startswith(_MERGED) for name in names)


def count(content: bytes) -> int:
    """Count a linked file's constructors and destructors. This also works on a stripped file."""
    arrays = (
        each for each in elf.sections(content) if each.kind in (elf.INIT_ARRAY, elf.FINI_ARRAY)
    )
    return sum(each.size for each in arrays) // 8


def in_order(content: bytes) -> list[set[str]]:
    """Return the names of each constructor, and then of each destructor, of a linked file.

    The list is empty if the file is stripped.
    """
    table, names = elf.sections(content), dict[int, set[str]]()
    for symbol in elf.symbols(content):
        if symbol.kind == elf.FUNC:
            names.setdefault(symbol.value, set()).add(symbol.name)
    loaded = {each.offset: each.addend for each in elf.relocations(content, table, 0)}
    found = []
    for kind in (elf.INIT_ARRAY, elf.FINI_ARRAY):
        for section in (each for each in table if each.kind == kind):
            data = section.read(content)
            for at in range(0, len(data), 8):
                written = int.from_bytes(data[at : at + 8], "little")
                found.append(names.get(loaded.get(section.address + at, written), set()))
    return [each for each in found if each]
