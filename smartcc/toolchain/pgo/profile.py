"""How each compiler writes and reads an execution profile."""

from __future__ import annotations

import os

from smartcc.toolchain import digests, options, paths
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.unit import Unit

_BASE = "smartcc"
FILE_NAMES = {GCC: f"{_BASE}.gcda", CLANG: f"{_BASE}.profdata"}
NOTES, FUNCTIONS = f"{_BASE}.gcno", "functions.json"  # for toolchain/pgo/gcda.py
# The portable profile lies beside a compiler's own, but has no part in the name of their folder.
PORTABLE = "line-counts.txt"
_SAMPLE_SUFFIXES = (".afdo", ".prof")
# A function with no count this high in a run has shown too little of how it is used. The counts of
# tests have a weight of four or more, so this stands for at most 500 passes through any block.
LEAST_TELLING_COUNT = 2000
# A program with a count this high is busy. Even its brief functions keep their counts, because gcc
# gives none to its copy of a hot function for a caller that has none.
BUSY_COUNT = 100 * LEAST_TELLING_COUNT
# share/runtime/counters.c wraps these functions.
_WRAPPED = "_exit _Exit quick_exit execl execle execlp execv execve execvp execvpe"
WRAPPING = "-Wl," + ",".join(f"--wrap={name}" for name in _WRAPPED.split())
WRITER = "smartcc-counts"  # the name of its process
IN_CONTEXT = "-fcs-profile-generate"  # for the link, and for one object, which marks the counts
# An object with counters names a folder that cannot exist, so that it serves any number of runs.
_NOWHERE = os.devnull
# Passes that run after the counters are placed change no count, and take 40% of the compile's
# time. These are left out for the versions on which the tests show that.
_GCC_LATE = """
    inline-functions inline-functions-called-once ipa-cp ipa-cp-clone ipa-icf tree-loop-optimize
    tree-vectorize tree-pre code-hoisting tree-dominator-opts split-paths tree-tail-merge tree-sink
    tree-reassoc tree-ch tree-slsr store-merging gcse gcse-after-reload rerun-cse-after-loop dse
    cse-follow-jumps crossjumping peephole2 if-conversion if-conversion2 cprop-registers
    forward-propagate move-loop-invariants caller-saves shrink-wrap reorder-blocks schedule-insns2
"""
_LLVM_LATE = """
    inline-threshold=0 vectorize-loops=false vectorize-slp=false disable-lsr fast-isel
    enable-misched=false optimize-regalloc=false regalloc=fast unroll-count=1
"""
# No option of the front end may join these. -fno-unroll-loops, for one, marks each loop, which
# keeps blocks apart, and a function with such blocks then gets none of its counts.
_LLVM_QUICK = [word for each in _LLVM_LATE.split() for word in ("-mllvm", f"-{each}")]
_QUICK = {
    (GCC, "12"): ["-fira-region=one", *(f"-fno-{each}" for each in _GCC_LATE.split())],
    (CLANG, "14"): _LLVM_QUICK,
    (CLANG, "19"): _LLVM_QUICK,
}
BY_NUMBER = "--param=profile-func-internal-id=1"
MERGE_TOOL = "llvm-profdata"
# With these, gcc calls a function at each block, comparison and access, and needs no library.
TRACING_FLAGS = [
    *("-fsanitize-coverage=trace-pc,trace-cmp", "-fsanitize=kernel-address", "-fno-lto"),
    "--param=asan-instrumentation-with-call-threshold=0",
]


def portable_beside(path: str) -> str:
    return os.path.join(os.path.dirname(path), PORTABLE)


def is_portable(path: str) -> bool:
    """Whether this is the portable profile, or a sample profile that was made of it."""
    return path.endswith((PORTABLE, *_SAMPLE_SUFFIXES))


def is_brief(busiest: int, of_program: int) -> bool:
    """Whether a function with this highest count ran too little for its counts to be used."""
    return of_program < BUSY_COUNT and busiest < LEAST_TELLING_COUNT


def splits_debug_information(unit: Unit) -> bool:
    """Whether gcc writes a ``.dwo`` file, which it names after the same base as the profile."""
    is_asked = any(word.startswith(options.SPLITS_DEBUG_INFORMATION) for word in unit.command.words)
    return is_asked and unit.compiler.family == GCC and not unit.command.links


def base_name(unit: Unit) -> str:
    """Return what gcc names the side files after, in a compile that reads a profile."""
    if not splits_debug_information(unit):
        return _BASE
    return os.path.splitext(unit.command.object_of(unit.source))[0]


def sought_at(unit: Unit, path: str) -> str:
    """Return where the compiler looks for the profile that ``using_flags`` gives it as ``path``."""
    if is_portable(path) or not splits_debug_information(unit):
        return path
    if not os.path.isabs(base := base_name(unit)):
        base = "#".join("^" if part == os.pardir else part for part in base.split(os.sep))
    return f"{os.path.dirname(path)}/{base}.gcda"


def _naming(unit: Unit, base: str = "") -> list[str]:
    if unit.compiler.family == CLANG:  # a static function goes by its file's name, not its path
        return ["-mllvm", "-static-func-full-module-prefix=false"]
    # gcc mixes the output's name into the profile's name and into each static function's id.
    folder = paths.as_entered(unit.call.folder, unit.call.variables)
    return ["-dumpdir", "", "-dumpbase", base or base_name(unit), f"-fprofile-prefix-path={folder}"]


def recording_flags(unit: Unit, notes: str) -> list[str]:
    """Return the flags that add counters to a unit.

    The counters are not atomic. Atomic ones, which gcc chooses with -pthread, make threads a
    hundred times slower.
    """
    flags = [f"-fprofile-generate={_NOWHERE}/{unit.original.digest()}", *_naming(unit, _BASE)]
    flags += ["-fprofile-update=single", "-fno-lto", "-g0"]
    return flags + _notes(notes) if unit.compiler.family == GCC else flags


def quick_recording_flags(unit: Unit, notes: str) -> list[str]:
    return recording_flags(unit, notes) + quick_flags(unit)


def quick_flags(unit: Unit) -> list[str]:
    return _QUICK.get((unit.compiler.family, unit.compiler.major), [])


def counts_path(unit: Unit, folder: str) -> str:
    """Return where gcc writes a unit's counts, given ``recording_variables(folder)``."""
    return f"{folder}/{unit.original.digest()}/{FILE_NAMES[GCC]}"


def listing(unit: Unit, notes: bytes, unwinds: bool = False) -> bytes:
    """Return the content of the FUNCTIONS file.

    It holds gcc's function ids, and whether C code was counted as code that ``unwinds``.
    """
    import json

    from smartcc.toolchain.pgo import gcda

    found: dict[str, object] = {"spelling": spelling(unit), "functions": gcda.function_ids(notes)}
    found |= {"unwinds": True} if unwinds else {}
    return json.dumps(found, indent=0, sort_keys=True).encode()


def noting_flags(unit: Unit, path: str, naming: list[str] | None = None) -> list[str]:
    """Return flags with which gcc writes only its notes file, and generates no code."""
    nothing = ["-w", "-flto", "-fno-fat-lto-objects", "-S", "-o", os.devnull]
    return ["-fprofile-generate", *(naming or _naming(unit)), *_notes(path), *nothing]


def _notes(path: str) -> list[str]:
    return ["-ftest-coverage", f"-fprofile-note={path}"]


def spelling(unit: Unit) -> str:
    """Return a digest of the paths by which gcc finds the unit's files, as they are spelled."""
    given = unit.command.having(options.PREPROCESSOR)
    named = [each.value for each in given if each.name.startswith(("-I", "-i", "--i"))]
    entered = paths.as_entered(unit.call.folder, unit.call.variables)
    alias = [entered] if entered != unit.call.folder else []
    return digests.of_words((unit.source.value, *named, *alias))


def recording_variables(folder: str) -> dict[str, str]:
    return {
        "LLVM_PROFILE_FILE": f"{folder}/%m.profraw",
        "GCOV_PREFIX": folder,
        "GCOV_PREFIX_STRIP": str(_NOWHERE.count("/")),
    }


def runtime_macros(folder: str) -> list[str]:
    """Return macros that give share/runtime/counters.c what ``recording_variables`` holds.

    The values are compiled in because a workload may clear its environment.
    """
    texts = {"FOLDER": folder, "STRIP": str(_NOWHERE.count("/")), "WRITER": WRITER}
    return [text_macro(name, text) for name, text in texts.items()]


def text_macro(name: str, text: str) -> str:
    escaped = "".join(f"\\{byte:03o}" for byte in os.fsencode(text))
    return f'-D{name}="{escaped}"'


def using_flags(unit: Unit, path: str) -> list[str]:
    """Flags that apply a profile, and stay quiet about functions that have changed since."""
    if is_portable(path):
        return sample_flags(unit.compiler.family, path)
    if unit.compiler.family == CLANG:
        return [f"-fprofile-use={path}", *_naming(unit), "-Wno-backend-plugin"]
    quiet = ["-fprofile-correction", "-Wno-coverage-mismatch", "-Wno-missing-profile"]
    quiet.append("-gno-record-gcc-switches")  # or debug information would hold these paths
    return [f"-fprofile-use={os.path.dirname(path)}", *_naming(unit), *quiet]


def sample_flags(family: str, path: str) -> list[str]:
    if family == CLANG:
        return [f"-fprofile-sample-use={path}", "-Wno-backend-plugin"]
    return [f"-fauto-profile={path}", "-gno-record-gcc-switches"]


def shipped_naming(unit: Unit) -> list[str]:
    """Return flags that identify a profile's functions in the same way in any folder.

    If the source's path is absolute, gcc is told to number the functions.
    """
    if unit.compiler.family == CLANG:
        return _naming(unit)
    numbering = [BY_NUMBER] if os.path.isabs(unit.source.value) else []
    return ["-dumpbase", f"/{_BASE}", *numbering]


def shipped_flags(unit: Unit, path: str) -> list[str]:
    """Return the equivalent of ``using_flags`` for a build without smartcc."""
    using, *rest = using_flags(unit, path)
    if is_portable(path):
        return [using, *rest]
    return [using, *shipped_naming(unit), *rest[len(_naming(unit)) :]]


def merge_commands(tool: str, raw_files: list[str], whole: str, sparse: str) -> list[list[str]]:
    """Return the commands that merge raw profiles into ``whole``, and then into ``sparse``.

    ``sparse`` lacks the functions that never ran, so clang does not take them for cold.
    """
    return [
        [tool, "merge", "-o", whole, *raw_files],
        [tool, "merge", "--sparse", "-o", sparse, whole],
    ]


def sum_command(tool: str, weights: dict[str, int], total: str) -> list[str]:
    return [tool, "merge", "-o", total, *(f"--weighted-input={n},{p}" for p, n in weights.items())]


def _functions(shown: bytes) -> list[tuple[bytes, int, int]]:
    """Parse the output of ``show_command`` into each function's name, hash and sum of counts."""
    import re

    row = rb"(?m)^  (\S+):\n    Hash: (\w+)\n(?:    .*\n)*?    Block counts: \[(.*)\]"
    return [
        (name, int(flow, 16), sum(map(int, re.findall(rb"\d+", counts))))
        for name, flow, counts in re.findall(row, shown)
    ]


def names(shown: bytes) -> list[bytes]:
    """Return the names of the profile's functions. A static one is named ``file:function``."""
    return [name.replace(b";", b":") for name, _, _ in _functions(shown)]


def weights(shown: bytes) -> dict[str, int]:
    """Return the sum of each function's counts."""
    return {os.fsdecode(name): weight for name, _, weight in _functions(shown)}


def total(shown: bytes) -> int:
    return sum(weight for _, _, weight in _functions(shown))


def hashing_flags(unit: Unit, path: str) -> list[str]:
    """Return flags with which clang writes IR that has each function's hash, for ``named_in``."""
    return [*quick_recording_flags(unit, ""), "-w", "-S", "-emit-llvm", "-o", path]


def named_in(shown: bytes, text: bytes) -> list[tuple[bytes, int, bool]]:
    """Return the profile's functions that the unit's IR has too.

    Each comes with the sum of its counts, and whether its hash still matches.
    """
    import hashlib
    import re

    pairs = re.findall(rb"(?m)^@\S*__profd_.*\} \{ i64 (-?\d+), i64 (-?\d+),", text)
    flows = {int(name): int(flow) % 2**64 for name, flow in pairs}
    found = []
    for name, flow, weight in _functions(shown):
        digest = hashlib.md5(name, usedforsecurity=False).digest()
        if (number := int.from_bytes(digest[:8], "little", signed=True)) in flows:
            found.append((name, weight, flows[number] == flow))
    return found


def show_command(tool: str, path: str) -> list[str]:
    return [tool, "show", "--all-functions", "--counts", path]


def branches(shown: bytes) -> dict[tuple[str, str], tuple[int, int]]:
    """Return how many of each function's branch counters are not zero, and how many it has.

    The key is the function's file, which is empty unless it is static, and its name.
    """
    found, lines = {}, os.fsdecode(shown).splitlines()
    for before, line in zip(lines, lines[1:], strict=False):  # noqa: RUF007
        if "  Hash: " in line:
            name = before.strip()[:-1].replace(";", ":").rpartition(":")[::2]
            found[name] = 0, 0
        elif found and " Block counts: [" in line and "," in line:
            counts = line.partition("[")[2].rstrip("]").split(", ")
            found[name] = len(counts) - counts.count("0"), len(counts)
    return found
