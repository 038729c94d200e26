"""How each compiler writes and reads an execution profile."""

from __future__ import annotations

import os

from smartcc.toolchain import digests, options
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.unit import Unit

_BASE = "smartcc"
FILE_NAMES = {GCC: f"{_BASE}.gcda", CLANG: f"{_BASE}.profdata"}
NOTES, FUNCTIONS = f"{_BASE}.gcno", "functions.json"  # for toolchain/gcda.py
LINK_FLAG = "-fprofile-generate"
MERGE_TOOL = "llvm-profdata"
# With these, gcc calls a function at each block, comparison and access, and needs no library.
TRACING_FLAGS = [
    *("-fsanitize-coverage=trace-pc,trace-cmp", "-fsanitize=kernel-address", "-fno-lto"),
    "--param=asan-instrumentation-with-call-threshold=0",
]


def _naming(unit: Unit) -> list[str]:
    if unit.compiler.family == CLANG:  # a static function goes by its file's name, not its path
        return ["-mllvm", "-static-func-full-module-prefix=false"]
    # gcc mixes the output's name into the profile's name and into each static function's id.
    return ["-dumpdir", "", "-dumpbase", _BASE, f"-fprofile-prefix-path={unit.call.folder}"]


def recording_flags(unit: Unit, folder: str) -> list[str]:
    flags = [f"-fprofile-generate={folder}", *_naming(unit)]
    return flags + _notes(f"{folder}/{NOTES}") if unit.compiler.family == GCC else flags


def noting_flags(unit: Unit, path: str) -> list[str]:
    """With these, gcc writes only its notes, and generates no code."""
    nothing = ["-w", "-flto", "-fno-fat-lto-objects", "-S", "-o", os.devnull]
    return ["-fprofile-generate", *_naming(unit), *_notes(path), *nothing]


def _notes(path: str) -> list[str]:
    return ["-ftest-coverage", f"-fprofile-note={path}"]


def spelling(unit: Unit) -> str:
    """Changes when the paths do by which gcc finds the unit's files."""
    given = unit.command.having(options.PREPROCESSOR)
    paths = (each.value for each in given if each.name.startswith(("-I", "-i", "--i")))
    return digests.of_words((unit.source.value, *paths))


def recording_variables(folder: str) -> dict[str, str]:
    """Without these, the user's own, or a linked file with no counters, send counts elsewhere."""
    return {
        "LLVM_PROFILE_FILE": f"{folder}/%m.profraw",
        "GCOV_PREFIX": "",
        "GCOV_PREFIX_STRIP": "0",
    }


def using_flags(unit: Unit, path: str) -> list[str]:
    """Flags that apply a profile, and stay quiet about functions that have changed since."""
    if unit.compiler.family == CLANG:
        return [f"-fprofile-use={path}", *_naming(unit), "-Wno-backend-plugin"]
    quiet = ["-fprofile-correction", "-Wno-coverage-mismatch", "-Wno-missing-profile"]
    quiet.append("-gno-record-gcc-switches")  # or debug information would hold these paths
    return [f"-fprofile-use={os.path.dirname(path)}", *_naming(unit), *quiet]


def merge_command(tool: str, raw_files: list[str], path: str) -> list[str]:
    return [tool, "merge", "-o", path, *raw_files]
