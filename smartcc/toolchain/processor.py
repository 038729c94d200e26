"""A processor's features, and what ``native`` means on it, so that another can build the same."""

from __future__ import annotations

import os

from smartcc.toolchain.compiler import GCC

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

QUERY = ["-march=native", "-###", "-c", "-x", "c", os.devnull]
CACHES = ("l1-cache-size", "l1-cache-line-size", "l2-cache-size")
ARCH, TUNE = "-march=native", "-mtune=native"
_SKYLAKE_CORES = ("78", "85", "94", "142", "158", "165", "166")  # Intel's models, up to Comet Lake
# What each level of the x86-64 psABI adds, as Linux names it.
_LEVELS = {
    "x86-64-v2": "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3",
    "x86-64-v3": "avx avx2 bmi1 bmi2 f16c fma abm movbe xsave",
    "x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
}


def lacks_level(name: str) -> bool:
    """Whether ``name`` is an x86-64 level whose code this processor cannot run."""
    if name not in _LEVELS:
        return False
    with open("/proc/cpuinfo", errors="replace") as file:
        has = next((line.split() for line in file if line.startswith("flags")), [])
    needed = " ".join(added for level, added in _LEVELS.items() if level <= name)
    return not set(needed.split()) <= set(has)


def gains_from_padding(cpu: str) -> bool:
    """Whether a jump that touches a 32-byte boundary runs uncached (Intel's JCC erratum).

    ``cpu`` is as measurements record it: the architecture, the family, the model, the name.
    """
    return cpu.startswith(tuple(f"x86_64 6 {model} " for model in _SKYLAKE_CORES))


def read(family: str, printed: str) -> dict[str, Any]:
    """Parse the compiler's answer to QUERY into a description of the processor.

    It holds ``arch``, ``tune``, the sizes of the ``caches``, and the extensions that the processor
    ``has`` and ``lacks``.
    """
    line = next(each for each in printed.splitlines() if "cc1" in each)
    words = [word.strip('"') for word in line.split()]
    values = {name: value for name, _, value in (word.partition("=") for word in words)}
    if family == GCC:
        arch, tune = values["-march"], values.get("-mtune", "generic")
        switches = [word[2:] for word in words if word.startswith("-m") and "=" not in word]
        has = [name for name in switches if not name.startswith("no-")]
        lacks = [name[3:] for name in switches if name.startswith("no-")]
    else:
        arch = tune = words[words.index("-target-cpu") + 1]
        switches = [words[at + 1] for at, word in enumerate(words) if word == "-target-feature"]
        has, lacks = ([name[1:] for name in switches if name[0] == sign] for sign in "+-")
    caches = [int(values[name]) for name in CACHES if name in values]
    return {
        "arch": arch,
        "tune": tune,
        "caches": caches,
        "has": sorted(has),
        "lacks": sorted(lacks),
    }


def can_run(there: dict[str, Any], here: dict[str, Any]) -> bool:
    """Whether the processor ``here`` can run code that was built for the one ``there``.

    If the compiler listed no instruction sets, the architectures must be the same.
    """
    return set(there["has"]) <= set(here["has"]) if there["has"] else there["arch"] == here["arch"]


def spelled_out(family: str, there: dict[str, Any], here: dict[str, Any]) -> dict[str, list[str]]:
    """Map ``-march=native`` and ``-mtune=native`` to explicit flags for the processor ``there``.

    Only the extensions that this compiler lists ``here`` are switched on or off.
    """
    tune = [f"--param={name}={size}" for name, size in zip(CACHES, there["caches"], strict=False)]
    tune.append(f"-mtune={there['tune']}")
    arch = [f"-march={there['arch']}"]
    for name in sorted(here["has"] + here["lacks"]):
        is_on = name in there["has"]
        if family == GCC:
            arch.append(f"-m{name}" if is_on else f"-mno-{name}")
        else:
            arch += ["-Xclang", "-target-feature", "-Xclang", f"{'-+'[is_on]}{name}"]
    return {ARCH: arch + tune, TUNE: tune}
