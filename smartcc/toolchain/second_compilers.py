"""Building with a second compiler, which is one other than the command's own.

The second compiler makes a program's LTO objects and links them. The user's compiler still makes
each ordinary object, and gives the messages.
"""

from __future__ import annotations

import os

from smartcc.toolchain import knobs, options
from smartcc.toolchain.command import Command
from smartcc.toolchain.compiler import CLANG, Compiler
from smartcc.toolchain.unit import Call, Unit

_CXX_DRIVERS = (("clang", "clang++"), ("gcc", "g++"), ("cc", "c++"))
# These flags make clang do what gcc does by default. The user's own options override them.
_AS_GCC = (knobs.NO_FUSING, "-fsized-deallocation")
_OF_LTO = ("-flto", "-ffat-lto-objects", "-fno-fat-lto-objects", "-fuse-linker-plugin")
# Older compilers know these standards only by the names of their drafts.
_DRAFTS = {(False, "23"): "2x", (True, "23"): "2b", (True, "97"): "98"}


def names(label: str) -> list[str]:
    """Return the names that the C driver with this label may have.

    A stored result holds only the label, and never names a program to run.
    """
    family, _, version = label.partition(" ")
    return [f"{family}-{version.partition('.')[0]}", family, "cc"]


def driver_for(c_driver: str, host: Compiler) -> str:
    """Return ``c_driver``, or the C++ driver beside it if ``host`` is a C++ driver."""
    folder, name = os.path.split(c_driver)
    if "++" in os.path.basename(host.path) and "++" not in name:
        for c, cxx in _CXX_DRIVERS:
            if c in name:
                return os.path.join(folder, cxx.join(name.rsplit(c, 1)))
    return c_driver


def default_standard(predefined: str) -> str:
    """Return the ``-std=`` option for a compiler's default standard, from its predefined macros."""
    rows = {row[1]: row[2] for row in map(str.split, predefined.splitlines()) if len(row) == 3}
    is_cxx = "__cplusplus" in rows
    year = rows.get("__cplusplus" if is_cxx else "__STDC_VERSION__", "1989")[2:4]
    language = "gnu++" if is_cxx else "gnu"
    return f"-std={language}{_DRAFTS.get((is_cxx, year), year)}"


def without_lto(words: list[str]) -> list[str]:
    return [word for word in words if not word.startswith(_OF_LTO)]


def call_for(second_compiler: Compiler, call: Call, standard: list[str]) -> Call:
    """Return the same call, made with the second compiler.

    Warning options are dropped because they differ between compilers, and LTO options because the
    recipe decides on LTO.
    """
    added = _AS_GCC if second_compiler.family == CLANG != call.compiler.family else ()
    words = [*added, *standard, *without_lto(call.command.words_without(options.WARNING))]
    return Call(second_compiler, Command(words), call.folder, call.variables)


def unit_for(second_call: Call, unit: Unit) -> Unit:
    moved = Unit(second_call, second_call.command.sources[unit.command.sources.index(unit.source)])
    moved.original = unit.original
    return moved
