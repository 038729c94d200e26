"""Decides where LTO objects may replace ordinary ones, and checks that the result is the same."""

from __future__ import annotations

import os

from smartcc.analysis import definitions
from smartcc.analysis.features import library, rounding
from smartcc.link import archive, bitcode, constructors, inputs, linker_options, own_lto
from smartcc.link.linker_options import OptionNames
from smartcc.toolchain import elf, files, folding, machine_code, options, reasons
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Set

_OBSTACLES = {
    reasons.PARTIAL_LINK: OptionNames("r i Ur relo|catable"),
    reasons.LINKER_SCRIPT: OptionNames("T sc|ript dT default-sc|ript c mri|-script"),
    # These give symbols and inputs another meaning, or would hide that the LTO link failed.
    reasons.LINKER_OPTION: OptionNames("""
        defs|ym ju|st-symbols b form|at oform|at o outp|ut allow-m|ultiple-definition
        noinh|ibit-exec unr|esolved-symbols warn-unr|esolved-symbols incremental incremental-full
        incremental-update remap-inputs remap-inputs-file
    """),
}
_KEYWORDS, _NAMING_SYMBOLS = OptionNames("z"), OptionNames("wr|ap ini|t fin|i e ent|ry")
_TAKING_FILES = OptionNames("""
    version-s|cript dynamic-list export-dynamic-symbol-list retain|-symbols-file Ma|p
    depe|ndency-file symbol-ordering-file section-ordering-file print-symbol-counts
""")
_STRICT = OptionNames("no-undefined")
_REPORT_UNDEFINED = "-Wl,-z,defs,--warn-unresolved-symbols,--no-fatal-warnings,--no-demangle"
# Matches the end of GNU ld's "undefined reference" message in any language, and of lld's.
_UNDEFINED = r"(?m)(?:[`'\u2018«»„]\s?|symbol: )([\w.$]+)\s?['\u2019»«“”]?$"
# The compiler's warnings at the link can end alike. They have a column, or quote the source.
_FROM_THE_COMPILER = r"(?m)^(?:.*:\d+:\d+: | *\d* \| ).*"
_LINKABLE = (b"\x7fELF", archive.MAGIC, archive.THIN_MAGIC, bitcode.MAGIC)
_GCC_ASSEMBLY = f"{own_lto.GCC_SECTIONS}.asm"
# From libstdc++ 13 on, <iostream> has this line of assembly in the place of a constructor.
_STREAMS_ASSEMBLY, _STREAMS_SECTION_SIZE = b".globl _ZSt21ios_base_library_initv", 62
_USUAL_SECTIONS = tuple(
    f".{name}."
    for name in """
    text data bss rodata tdata tbss ltext ldata lbss lrodata eh_frame sframe gcc_except_table
    init_array rel rela group symtab symtab_shndx strtab shstrtab comment note.GNU-stack
    note.gnu.property GCC.command.line llvm llvm_addrsig
    """.split()
)
_DEBUG_SECTIONS = (".debug_", ".zdebug_")
_COMPILERS_OWN = ("__x86", "__clang_", "__llvm_")
_LIBM = """
    acos acosh asin asinh atan atan2 atanh cabs cbrt ceil cexp copysign cos cosh erf erfc exp exp10
    exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ldexp lgamma llrint llround log log10
    log1p log2 logb lrint lround modf nearbyint pow remainder rint round roundeven scalbn sin sincos
    sinh sqrt tan tanh tgamma trunc
"""
_LIBC = """
    abort abs aligned_alloc atexit bcmp bcopy bzero calloc exit ffs fprintf fputc fputs free fwrite
    index labs llabs malloc memalign memccpy memchr memcmp memcpy memmove mempcpy memrchr memset
    posix_memalign printf putc putchar puts realloc rindex snprintf sprintf stpcpy stpncpy
    strcasecmp strcat strchr strcmp strcpy strcspn strdup strlcpy strlen strncasecmp strncat strncmp
    strncpy strndup strnlen strpbrk strrchr strspn strstr vfprintf vprintf vsnprintf vsprintf wcslen
"""
_BUILT_IN = {*_LIBC.split(), *(name + end for name in _LIBM.split() for end in ("", "f", "l"))}


def obstacle(link: Call) -> str | None:
    """Return the reason why this link cannot take LTO objects, or None if it can."""
    if link.command.decides_lto:
        return reasons.OWN_LTO
    lacks_plugin = (
        "lld" in linker_options.linker_name(link) or "-fno-use-linker-plugin" in link.command.words
    )
    if link.compiler.family == GCC and lacks_plugin:
        return reasons.LINKER_LACKS_LTO
    if (words := linker_options.of_link(link)) is None:
        return reasons.RESPONSE_FILE
    for reason, names in _OBSTACLES.items():
        if names.values(words):
            return reason
    if "-zmuldefs" in words or ("z", "muldefs") in _KEYWORDS.values(words):
        return reasons.LINKER_OPTION
    if any(word.startswith("-T") for word in words) or _has_script_as_input(link):
        return reasons.LINKER_SCRIPT
    return None


def _has_script_as_input(link: Call) -> bool:
    """Return whether any input is a linker script.

    The linker treats every input of an unknown format as one. A .so may be a script too, but that
    is harmless.
    """
    words = []
    for each in link.command.arguments:
        is_file = each.role == options.INPUT and not each.name
        words += [each.value] if is_file else linker_options.passed_on(each)
    words = linker_options.expanded(words, link.folder) or []
    for before, word in zip(["", *words], words, strict=False):
        is_operand = "=" not in before and _TAKING_FILES.of(before)
        if not (is_operand or word.endswith((".so", *options.FOREIGN_SUFFIXES))):
            start = inputs.first_bytes(os.path.join(link.folder, word))
            if start and not start.startswith(_LINKABLE):
                return True
    return False


def can_stand_in(link: Call, ordinary: bytes, lto_object: bytes) -> bool:
    """Return whether LTO preserves this unit's behaviour. If not, its machine code is linked."""
    table, symbols = elf.sections(ordinary), elf.symbols(ordinary)
    if not symbols or not _is_plain_bytecode(lto_object):
        return False
    for section in table[1:]:
        if not f"{section.name}.".startswith(_USUAL_SECTIONS + _DEBUG_SECTIONS):
            return False
    named = {value for _, value in _NAMING_SYMBOLS.values(linker_options.of_link(link) or [])}
    named |= {f"__{kind}_{name}" for name in named for kind in ("wrap", "real")}
    for symbol in symbols:
        if symbol.binding != elf.LOCAL:
            is_built_in = symbol.section != elf.UNDEFINED and _compiler_may_call(symbol.name)
            if is_built_in or symbol.name in named or "@" in symbol.name:
                return False
    if any(each.name.startswith(".init_array") for each in table):
        return constructors.only_starts_streams(ordinary, table, symbols)
    return True


def _compiler_may_call(name: str) -> bool:
    """Return whether the compiler may emit calls to this function by itself.

    Such calls appear during code generation, when LTO may already have dropped the definition. The
    compiler's reserved names have no capitals, unlike a project's own ``__listInsert``.
    """
    is_reserved = name.startswith("__") and name.islower() and not name.startswith(_COMPILERS_OWN)
    return is_reserved or name in _BUILT_IN or name.startswith(library.NEW_AND_DELETE)


def _is_plain_bytecode(lto_object: bytes) -> bool:
    """Return whether this is an LTO object without top-level assembly.

    LTO cannot see the symbols in such assembly.
    """
    if lto_object.startswith(bitcode.MAGIC):
        try:
            return bitcode.top_level_assembly(lto_object).strip() in (b"", _STREAMS_ASSEMBLY)
        except ValueError:
            return False
    table = [
        each for each in elf.sections(lto_object) if each.name.startswith(own_lto.GCC_SECTIONS)
    ]
    assembly = (each.read(lto_object) for each in table if each.name.startswith(_GCC_ASSEMBLY))
    return bool(table) and all(
        _STREAMS_ASSEMBLY in each and len(each) <= _STREAMS_SECTION_SIZE for each in assembly
    )


def difference(plain: str, optimised: str, objects: list[bytes]) -> str:
    """Describe how the LTO link differs from the ordinary one, or return "" if they agree.

    ``objects`` are the ordinary objects that were replaced. The result completes the sentence "with
    LTO it ...".
    """
    return next((what for agree, what in _CHECKS if not agree(plain, optimised, objects)), "")


def new_library_calls(stock: bytes, optimised: bytes) -> set[str]:
    """Return the library functions that the optimised code calls and stock's does not.

    A program may define some of a family of functions itself, but not the ones that are now called.
    """
    new = machine_code.imported(optimised) - folding.with_parts(machine_code.imported(stock))
    return set(filter(library.may_be_called, new))


def exact_maths_beside(stock: bytes) -> set[str]:
    """Return the exact maths functions, such as ``floor``, if this object needs libm anyway."""
    needs_libm = not rounding.INEXACT_MATHS.isdisjoint(machine_code.imported(stock))
    return set(rounding.EXACT_MATHS) if needs_libm else set()


def keeps_own_library(plain: str, optimised: str, objects: list[bytes]) -> bool:
    """Return False if a program with its own ``malloc`` or the like makes a new library call."""
    stock = files.content(plain)
    has_own = any(library.replaces(name) for name in machine_code.defined(stock))
    return not (has_own and new_library_calls(stock, files.content(optimised)))


def same_exports(plain: str, optimised: str, objects: list[bytes]) -> bool:
    """Return whether two linked files agree on the dynamic symbols that these objects define.

    The optimised file may have more C++ inline functions and templates, and fewer of the C++
    library's. The check is needed because LTO may drop a symbol that only assembly mentions, and a
    library then leaves it for the loader to find.
    """
    names = {
        symbol.name.partition("@")[0]
        for content in objects
        for symbol in elf.symbols(content)
        if symbol.section != elf.UNDEFINED and not definitions.is_instance(symbol)
    } | exported_instances(plain, objects)

    def dynamic(path: str) -> set[tuple[str, str, bool]]:
        return {
            (symbol.name, version, symbol.section == elf.UNDEFINED)
            for symbol, version in elf.dynamic_symbols(files.content(path))
            if symbol.name and symbol.name in names
        }

    return dynamic(plain) == dynamic(optimised)


def exported_instances(plain: str, objects: list[bytes]) -> set[str]:
    """Return the project's own templates and inline functions, if the linked file exports them."""
    exported = (symbol for symbol, _ in elf.dynamic_symbols(files.content(plain)))
    names = {each.name for each in exported if definitions.is_instance(each)}
    symbols = (each for content in objects if names for each in elf.symbols(content))
    found = names.intersection(each.name for each in symbols if definitions.may_be_needed(each))
    return {name for name in found if not definitions.is_standard(name)}


def reporting_flags(link: Call) -> list[str]:
    """Return options that make a library's link report undefined symbols, with the same output."""
    words = linker_options.of_link(link) or []
    is_strict = (
        "-zdefs" in words or ("z", "defs") in _KEYWORDS.values(words) or _STRICT.values(words)
    )
    return [_REPORT_UNDEFINED] if link.command.makes_library and not is_strict else []


def lost_symbols(
    messages: bytes, objects: list[bytes], new_imports: Set[str] = frozenset()
) -> set[str]:
    """Return what a link with ``reporting_flags`` found undefined, though stock's link did not.

    LTO drops a function that only inline assembly mentions. If a version script makes it local,
    the linker says nothing of that by itself, and the call goes astray. LTO may also leave a call
    that stock inlined, to a function that is defined nowhere.
    """
    import re

    linkers = re.sub(_FROM_THE_COMPILER, "", messages.decode(errors="replace"))
    named = set(re.findall(_UNDEFINED, linkers))
    symbols = (symbol for content in objects if named for symbol in elf.symbols(content))
    lost = named.intersection(each.name for each in symbols if each.section != elf.UNDEFINED)
    return lost | {name for name in named & new_imports if not definitions.is_sure_to_link(name)}


def shows_disagreement(messages: bytes) -> bool:
    """Return whether an LTO link warned that its units declare something in different ways."""
    return b"-Wodr" in messages or b"-Wlto-type-mismatch" in messages


def same_constructors(plain: str, optimised: str, objects: list[bytes]) -> bool:
    """Return whether two linked files run the same constructors and destructors in order.

    The constructors of the swapped ``objects`` are ignored, as they only initialise the C++
    streams. The check is needed because an LTO object may refer to more symbols than its optimised
    object does, and so pull another member out of an archive.
    """
    before, after = files.content(plain), files.content(optimised)
    if not elf.symbols(before):  # a stripped file shows only how many there are
        return constructors.count(after) <= constructors.count(before)
    symbols = [each for content in objects for each in elf.symbols(content)]
    swapped = {each.name for each in symbols}
    # gcc names a constructor after a function of its unit, and clang after the file.
    named = (each for each in symbols if each.kind == elf.FILE or each.binding == elf.GLOBAL)
    swapped |= {f"_GLOBAL__sub_I_{each.name}" for each in named if each.section != elf.UNDEFINED}

    def others(content: bytes) -> list[set[str]]:
        return [
            names
            for names in constructors.in_order(content)
            if not any(constructors.is_from(name, swapped) for name in names)
        ]

    return others(before) == others(after) or _has_one_for_the_merged(before, others(after), after)


def _has_one_for_the_merged(before: bytes, others: list[set[str]], after: bytes) -> bool:
    """Return whether the only change is that one constructor replaces stock's merged one.

    A build's own LTO merges its units' constructors. A single constructor has no order to lose.
    """
    stock = constructors.in_order(before)
    if len(others) != len(stock) or any(map(constructors.is_merged, constructors.in_order(after))):
        return False
    changed = [old for old, new in zip(stock, others, strict=True) if old != new]
    return len(changed) == 1 and constructors.is_merged(changed[0])


_CHECKS = (
    (same_exports, "exports other symbols than stock"),
    (same_constructors, "runs other constructors than stock"),
    (keeps_own_library, "calls the C library where the program has functions of its own"),
)
