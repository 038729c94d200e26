"""The cheapest commands that show a unit in SSA form, before any inlining."""

from __future__ import annotations

import os

from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.unit import Unit

_FIRST_CLANG_THAT_DUMPS_TO_FILES = 18
_QUIET = ("-g0", "-w")
# These options end an observed compile before code generation, and do not change its dump.
WITHOUT_CODE = {GCC: ("-flto", "-fno-fat-lto-objects"), CLANG: ("-emit-llvm",)}

# -O0 skips gcc's early passes and slim LTO skips code generation, along with its errors about
# intrinsics that were not inlined. The macros make headers read as in an optimised build.
_GCC = (
    *("-O0", "-D__OPTIMIZE__", "-U__NO_INLINE__"),
    *("-flto", "-fno-fat-lto-objects", "-S", "-o", "/dev/null"),
)

# This dump shows operation codes, every edge, the calls that throw and mangled callees, and puts
# each type on one line.
_GCC_DUMP = "-fdump-tree-ssa-raw-blocks-eh-asmname-slim"

# One fixed level keeps the dump the same for -O1, -O2 and -O3. Lifetime markers would add
# clean-up blocks that the source does not have, and alias metadata is only bulk.
_CLANG = (
    *("-O2", "-emit-llvm", "-fno-strict-aliasing", "-fdiscard-value-names"),
    *("-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers"),
)


def dump_commands(
    family: str, compile_argv: list[str], opt: str | None, path: str
) -> list[list[str]]:
    """Return the commands that, run in order, leave the unit's text dump at `path`.

    `compile_argv` is the compiler, its options and one source, without -c, -S or -o.
    Scratch files are `path` plus a suffix.
    """
    if family == "gcc":
        return _gcc_commands([*compile_argv, *_QUIET, *_GCC], path)
    if family == "clang":
        return _clang_commands(compile_argv, opt, path)
    raise ValueError(f"unknown compiler family {family!r}")


def is_observed(unit: Unit) -> bool:
    """Whether the unit's dump is taken from a full compile, so that its stock compile can write it.

    That compile runs in any case, and for a unit that stays stock it is all that is needed.
    """
    compiler = unit.compiler
    able = compiler.family == GCC or int(compiler.major) >= _FIRST_CLANG_THAT_DUMPS_TO_FILES
    # The link-time optimiser changes the dump, and a recorded command line would show the options.
    noticed = unit.command.asks_for_lto or any("record-" in word for word in unit.option_words())
    return able and unit.command.level in ("2", "3") and not noticed


def may_be_at_fault(status: int, messages: bytes, folder: str) -> bool:
    """Whether a compile may have failed only because it was to write dumps into this folder."""
    signs = (os.fsencode(folder), b"LLVM ERROR", b"error in backend", b"internal compiler error")
    return status != 1 or any(sign in messages for sign in signs)


def observing_commands(family: str, argv: list[str], path: str) -> list[list[str]]:
    """Make a whole compile leave its dump at `path` too. Its own output stays the same."""
    if family == GCC:
        return _gcc_commands(argv, path)
    folder = os.path.dirname(path)
    dump = ("-mllvm", "-print-before=ipsccp", "-mllvm", f"-ir-dump-directory={folder}")
    collect = 'for dump in "$1"/*IPSCCP*.ll; do [ ! -f "$dump" ] || mv -- "$dump" "$2"; done'
    return [[*argv, *dump], ["/bin/sh", "-c", collect, "sh", folder, path]]


def _gcc_commands(compile_argv: list[str], path: str) -> list[list[str]]:
    """Return the commands that write gcc's SSA dump and append its symbol table.

    Only the symbol table shows linkage. It goes to a file of its own first, because two dumps sent
    to one file truncate each other.
    """
    symbols = path + ".symbols"
    dumps = (f"{_GCC_DUMP}={path}", f"-fdump-ipa-visibility-slim={symbols}")
    return [
        [*compile_argv, *dumps],
        ["/bin/sh", "-c", '[ ! -f "$1" ] || exec cat -- "$1" >>"$2"', "sh", symbols, path],
    ]


def _clang_commands(compile_argv: list[str], opt: str | None, path: str) -> list[list[str]]:
    front_end = [*compile_argv, *_QUIET, *_CLANG]
    if opt is None:
        return [[*front_end, "-S", "-o", path]]
    bitcode = path + ".bc"
    return [
        [*front_end, "-c", "-o", bitcode],
        [opt, "-passes=mem2reg", "-disable-verify", "-S", bitcode, "-o", path],
    ]
