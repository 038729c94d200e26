"""A second compiler: another compiler than a command's own, which makes a program's LTO objects and
its link.

The user's compiler still makes each object, and gives the messages.
"""

from __future__ import annotations

import os

from smartcc.toolchain import knobs, options
from smartcc.toolchain.command import Command
from smartcc.toolchain.compiler import CLANG, Compiler
from smartcc.toolchain.unit import Call, Unit

_CXX_DRIVERS = (("clang", "clang++"), ("gcc", "g++"), ("cc", "c++"))
# What gcc does unless it is told otherwise, and clang does not. The user's own options win.
_AS_GCC = (knobs.NO_FUSING, "-fsized-deallocation")
_OF_LTO = ("-flto", "-ffat-lto-objects", "-fno-fat-lto-objects", "-fuse-linker-plugin")
# Older compilers know these only by the names of their drafts.
_DRAFTS = {(False, "23"): "2x", (True, "23"): "2b", (True, "97"): "98"}


def names(label: str) -> list[str]:
    """What the C driver with this label may be called. A stored result never names a program."""
    family, _, version = label.partition(" ")
    return [f"{family}-{version.partition('.')[0]}", family, "cc"]


def driver_for(c_driver: str, host: Compiler) -> str:
    """The C++ driver beside it, if the host is one."""
    folder, name = os.path.split(c_driver)
    if "++" in os.path.basename(host.path) and "++" not in name:
        for c, cxx in _CXX_DRIVERS:
            if c in name:
                return os.path.join(folder, cxx.join(name.rsplit(c, 1)))
    return c_driver


def default_standard(predefined: str) -> str:
    """The option for the language that a compiler takes unless told, by its macros."""
    rows = {row[1]: row[2] for row in map(str.split, predefined.splitlines()) if len(row) == 3}
    is_cxx = "__cplusplus" in rows
    year = rows.get("__cplusplus" if is_cxx else "__STDC_VERSION__", "1989")[2:4]
    return f"-std=gnu{'++' * is_cxx}{_DRAFTS.get((is_cxx, year), year)}"


def without_lto(words: list[str]) -> list[str]:
    return [word for word in words if not word.startswith(_OF_LTO)]


def call_for(second_compiler: Compiler, call: Call, standard: list[str]) -> Call:
    """The same command for the second compiler.

    Warning options differ, and its LTO is the recipe's.
    """
    added = _AS_GCC if second_compiler.family == CLANG != call.compiler.family else ()
    words = [*added, *standard, *without_lto(call.command.words_without(options.WARNING))]
    return Call(second_compiler, Command(words), call.folder, call.variables)


def unit_for(second_call: Call, unit: Unit) -> Unit:
    moved = Unit(second_call, second_call.command.sources[unit.command.sources.index(unit.source)])
    moved.original = unit.original
    return moved
