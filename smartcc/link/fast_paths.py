"""The rules for sending a file's calls of some C library functions to faster code.

The code is in share/runtime/fast_*.c. It gives glibc's results, or calls glibc.
"""

from __future__ import annotations

import re

from smartcc.analysis.features import library
from smartcc.link import linker_options, no_builtin
from smartcc.link.fast_runtime import FROM_CHARS, PREFIX, TO_CHARS, Runtime, unfit
from smartcc.link.request import FastPaths, LinkRequest
from smartcc.toolchain import elf, files, knobs, machine_code

_SCANF = ("", "__isoc99_", "__isoc23_")
_STRTOL = ("strtol", "strtoll", "strtoul", "strtoull", "strtoimax", "strtoumax")
_PRINTF = ("sprintf", "snprintf", "fprintf", "printf")
# The groups of functions in each source. A group is wrapped as a whole, because a variadic function
# falls back on its va_list form.
_GROUPS: dict[str, list[tuple[str, ...]]] = {
    "strtod": [("strtod",)],
    "strtol": [(version + name,) for version in ("", "__isoc23_") for name in _STRTOL],
    "sscanf": [(f"{version}sscanf", f"{version}vsscanf") for version in _SCANF],
    "printf": [
        *((name, f"v{name}") for name in _PRINTF),
        *((f"__{name}_chk", f"__v{name}_chk") for name in _PRINTF),
    ],
    "strcmp": [("strcmp",)],
}
# The other sources that each source needs.
_NEEDS = {"strtod": ["read_double"], "sscanf": ["scan", "read_double"], "printf": ["format"]}
# Those sources call memcpy of the first version of glibc. printf's can use a flag of the second.
_WITH_MEMCPY, _WITH_THREAD_FLAG = (2, 14), (2, 32)
FUNCTIONS = frozenset(name for groups in _GROUPS.values() for group in groups for name in group)

_WRAP = linker_options.OptionNames("wr|ap defs|ym")
_SANITIZERS = ("__asan_", "__hwasan_", "__msan_", "__tsan_", "__ubsan_", "__sanitizer_")
_X86_64 = b"\x3e\x00"  # the ELF header's machine
_EXECUTABLE = 4  # a flag of a section
_GLOBAL_DATA, _JUMP_SLOT = 6, 7  # x86-64's relocations for a slot of the GOT
# This matches the ModRM byte of an instruction that has an operand ahead of %rip, unless it is a
# call or a jump. It captures the operand's distance.
_READS_AHEAD = rb"(?s)(?:(?<!\xff)[\x15\x25]|[\x05\x0d\x1d\x2d\x35\x3d])(?=(...[\x00-\x0f]))"
_FLOAT_FORMAT = rb"%[-+ #0-9.*]*l?[efgEFG]"


def could_gain(content: bytes) -> bool:
    """Return whether a linked file imports any function that has a fast path."""
    symbols = (symbol for symbol, _ in elf.dynamic_symbols(content))
    return any(each.section == elf.UNDEFINED and each.name in FUNCTIONS for each in symbols)


def words(link: LinkRequest) -> list[str]:
    """Return the objects and options for the functions that the plain link imports.

    A link that is only being described has no imports to go by, and gets none.
    """
    if not link.plain:
        return []
    chosen = link.fast_paths = link.fast_paths or _select(link)
    return [*chosen.objects, "-Wl," + ",".join(f"--wrap={name}" for name in chosen.wrapped)]


def check(link: LinkRequest, output: str, messages: bytes) -> None:
    """Raise Unfit if what the fast paths call was found anywhere but in stock's C library."""
    if not link.fast_paths:
        return
    before, after = (files.content(link.call.resolve(each)) for each in (link.plain, output))
    if own := link.fast_paths.called & _defined(after):
        raise unfit(f"they would bring in its own {min(own)}")
    if not link.recipe.settings.keys().isdisjoint((knobs.MALLOC, knobs.LTO)):
        return
    if added := set(elf.needed(after)) - set(elf.needed(before)):
        raise unfit(f"they would make it need {min(added)}")
    if _glibc_needed(after) > _glibc_needed(before):
        raise unfit("they would make it need a newer glibc")


def _glibc_needed(content: bytes) -> tuple[int, ...]:
    """Return the newest version of glibc that a linked file asks for."""
    names = (each.read(content) for each in elf.sections(content) if each.name == ".dynstr")
    found = re.findall(rb"(?<=\0)GLIBC_(\d+(?:\.\d+)+)\0", b"".join(names))
    return max((tuple(map(int, each.split(b"."))) for each in found), default=())


def _select(link: LinkRequest) -> FastPaths:
    plain = files.content(link.call.resolve(link.plain))
    if not elf.needed(plain) and not link.call.command.makes_library:
        raise unfit("it is linked statically, and they need a shared glibc")
    if not could_gain(plain):
        raise unfit("it imports no function that has one")
    defined = _defined(plain)
    if obstacle := _obstacle(link, plain, defined):
        raise unfit(obstacle)
    groups = _groups(link, plain, defined)
    runtime = Runtime(link.call.compiler, link.tools)
    needed = dict.fromkeys(name for source in groups.values() for name in _NEEDS.get(source, ()))
    objects = [runtime.conversion(FROM_CHARS)] if "read_double" in needed else []
    if "format" in needed and _has_float_format(plain):
        objects.append(runtime.conversion(TO_CHARS))
    objects += map(runtime.compiled, needed)
    older = ("-DFOR_OLDER_GLIBC",) if _glibc_needed(plain) < _WITH_THREAD_FLAG else ()
    for group, source in groups.items():
        objects.append(runtime.compiled(source, group[0], older if source == "printf" else ()))
    imported = {name for each in objects for name in machine_code.imported(files.content(each))}
    called = {n.removeprefix("__real_") for n in imported if n and not n.startswith(PREFIX)}
    if own := called & defined:
        raise unfit(f"it has its own {min(own)}")
    return FastPaths(objects, [name for group in groups for name in group], called)


def _obstacle(link: LinkRequest, plain: bytes, defined: set[str]) -> str:
    if "libc.so.6" not in elf.needed(plain) or plain[18:20] != _X86_64:
        return "they are written for glibc on x86-64"
    if not link.tools.is_for_this_machine(link.call.compiler):
        return "it is built for another machine"
    names = [symbol.name for symbol, _ in elf.dynamic_symbols(plain)]
    is_asked_for = any(word.startswith("-fsanitize=") for word in link.call.command.words)
    if is_asked_for or any(name.startswith(_SANITIZERS) for name in names):
        return "it has a sanitizer"
    if own := [name for name in defined if library.replaces(name)]:
        return f"it has its own {min(own)}"
    return ""


def _groups(link: LinkRequest, plain: bytes, defined: set[str]) -> dict[tuple[str, ...], str]:
    """Return the groups to wrap, each with its source. Raise Unfit if none is left."""
    as_written = no_builtin.of_link(link.tools.memo.home, link.call)
    if no_builtin.EVERY_FUNCTION in as_written:
        raise unfit("it is built with -fno-builtin or -ffreestanding")
    if (passed := linker_options.of_link(link.call)) is None:
        raise unfit("its linker's response file cannot be read")
    imported, foreign = _imports(plain)
    barred = {
        "it is built with -fno-builtin-{}": {n for n in FUNCTIONS if _as_named(n) in as_written},
        "its link redirects {}": {value.partition("=")[0] for _, value in _WRAP.values(passed)},
        "it has its own {}": defined | foreign,
        "it takes the address of {}": _with_address_taken(plain),
    }
    if _glibc_needed(plain) < _WITH_MEMCPY:
        copying = {name for source in _NEEDS for group in _GROUPS[source] for name in group}
        barred["the one for {} would make it need a newer glibc"] = copying
    found, cause = {}, ""
    for source, groups in _GROUPS.items():
        for group in (each for each in groups if not imported.isdisjoint(each)):
            causes = [why.format(n) for why, names in barred.items() for n in group if n in names]
            if causes:
                cause = cause or causes[0]
            else:
                found[group] = source
    if not found:
        raise unfit(cause)
    return found


def _as_named(symbol: str) -> str:
    """Return the name by which source code calls a symbol such as ``__snprintf_chk``."""
    return re.sub(r"^__(isoc\d+_)?|_chk$", "", symbol)


def _defined(content: bytes) -> set[str]:
    """Return the functions that a linked file defines. Hidden ones have become local by then."""
    symbols = (each for each in machine_code.all_symbols(content) if each.section != elf.UNDEFINED)
    return {each.name for each in symbols if each.kind in (elf.FUNC, elf.INDIRECT_FUNC)}


def _imports(content: bytes) -> tuple[set[str], set[str]]:
    """Return the imported names, and those of them that have no version and so are not glibc's."""
    sections = (each for each in elf.sections(content) if each.name == ".gnu.version")
    versions = memoryview(b"".join(each.read(content) for each in sections)).cast("H")
    symbols = enumerate(symbol for symbol, _ in elf.dynamic_symbols(content))
    places = {symbol.name: at for at, symbol in symbols if symbol.section == elf.UNDEFINED}
    return {*places}, {name for name, at in places.items() if not versions or versions[at] < 2}


def _with_address_taken(content: bytes) -> set[str]:
    """Return which of FUNCTIONS the file uses as pointers, which must be the same in every file.

    With -fno-plt, calls read the same slots of the GOT as such uses do, so the code must tell.
    """
    symbols = [symbol for symbol, _ in elf.dynamic_symbols(content)]
    taken = {each.name for each in symbols if each.name in FUNCTIONS and each.value}
    slots = {}
    for each in machine_code.loader_relocations(content):
        if (name := symbols[each.symbol].name) in FUNCTIONS and each.kind != _JUMP_SLOT:
            if each.kind == _GLOBAL_DATA:
                slots[each.offset] = name
            else:
                taken.add(name)
    code = (each for each in elf.sections(content) if slots and each.flags & _EXECUTABLE)
    for section in code:
        for use in re.finditer(_READS_AHEAD, section.read(content)):
            if (slot := section.address + use.end(1) + int.from_bytes(use[1], "little")) in slots:
                taken.add(slots[slot])
    return taken


def _has_float_format(content: bytes) -> bool:
    constants = (each for each in elf.sections(content) if each.name.startswith(".rodata"))
    return any(re.search(_FLOAT_FORMAT, each.read(content)) for each in constants)
