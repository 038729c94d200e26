"""The options that OpenTuner searches.

None changes the instruction set, the ABI, the language or floating-point results.
"""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass

# Of gcc's optimisation flags: those that change meaning, only add checks, or need a profile.
_GCC_LEFT_OUT = re.compile(
    "math|^cx-|^fp-|float-store|signed-zeros|signaling-nans|single-precision|store-data-races"
    "|exceptions|unwind-tables|^short-|pack-struct|reg-struct-return|^trapv|^wrapv|finite-loops"
    "|semantic-interposition|^stack-|^harden|^profile-|branch-probabilities|^vpt|^var-tracking"
    "|^opt-info|optimization-record|parallelize|keep-gc-roots|unconstrained-commons"
)
_GCC_PARAMETERS = """
    early-inlining-insns inline-min-speedup inline-unit-growth large-function-growth
    large-function-insns large-stack-frame-growth max-inline-insns-auto max-inline-insns-single
    max-inline-recursive-depth-auto ipa-cp-eval-threshold ipa-cp-unit-growth max-unroll-times
    max-unrolled-insns max-average-unrolled-insns max-peel-times max-peeled-insns
    max-completely-peel-times max-completely-peeled-insns max-unswitch-insns max-unswitch-level
    max-jump-thread-duplication-stmts max-grow-copy-bb-insns max-crossjump-edges
    max-rtl-if-conversion-insns max-pending-list-length iv-consider-all-candidates-bound
    vect-max-version-for-alias-checks simultaneous-prefetches prefetch-latency align-threshold
""".split()
_GCC_CHOICES = {
    "-falign-functions=": "1 32 64",
    "-falign-loops=": "1 32 64",
    "-fira-algorithm=": "priority",
    "-fira-region=": "one all mixed",
    "-freorder-blocks-algorithm=": "simple",
    "-fvect-cost-model=": "cheap dynamic unlimited",
}
_CLANG_FLAGS = """
    unroll-loops vectorize slp-vectorize jump-tables omit-frame-pointer optimize-sibling-calls
    strict-aliasing plt
""".split()
_LLVM_SWITCHES = """
    enable-gvn-hoist enable-gvn-sink enable-newgvn enable-loopinterchange enable-loop-distribute
    enable-loop-flatten enable-unroll-and-jam enable-dfa-jump-thread enable-constraint-elimination
    enable-partial-inlining enable-load-pre enable-nontrivial-unswitch enable-misched
    enable-post-misched enable-tail-merge enable-ipra enable-ext-tsp-block-placement
    enable-interleaved-mem-accesses enable-epilogue-vectorization extra-vectorizer-passes
    vectorizer-maximize-bandwidth unroll-runtime unroll-allow-partial x86-cmov-converter
    disable-lsr disable-machine-licm polly
""".split()
_LLVM_PARAMETERS = {  # with their usual values
    "inline-threshold": 250,
    "inlinehint-threshold": 325,
    "unroll-threshold": 300,
    "unroll-partial-threshold": 150,
    "unroll-peel-max-count": 7,
    "unswitch-threshold": 50,
    "jump-threading-threshold": 6,
    "phi-node-folding-threshold": 2,
    "two-entry-phi-node-folding-threshold": 4,
    "tail-dup-placement-threshold": 2,
    "min-jump-table-entries": 4,
    "small-loop-cost": 20,
}
_CLANG_CHOICES = {
    "-falign-functions=": "32 64",
    "-falign-loops=": "32 64",
    "-mllvm -force-vector-interleave=": "1 2 4",
    # A forced width would by itself let sums of floats be reordered.
    "-mllvm -hints-allow-reordering=false -mllvm -force-vector-width=": "4 8 16",
    "-mllvm -align-all-nofallthru-blocks=": "4 5",
}


@dataclass(frozen=True)
class Space:
    choices: dict[str, list[str]]  # a name -> options, of which at most one is given
    numbers: dict[str, tuple[int, int, int]]  # an option up to its value -> low, usual, high


def space_of(cc: str, clang: bool, level: int, smartccs: dict[str, list[str]]) -> Space:
    """What this compiler accepts, each option tried alone, and smartcc's own choices."""
    space = _clang() if clang else _gcc(cc, level)

    def accepted(option: str) -> bool:
        argv = [cc, "-O2", "-Werror", *option.split(), "-S", "-xc", "-", "-o", os.devnull]
        source = b"int f(int n) { return n + 1; }"
        done = subprocess.run(argv, input=source, capture_output=True)
        return not (done.returncode or done.stderr)

    offered = space.choices | smartccs
    choices = {name: list(filter(accepted, options)) for name, options in offered.items()}
    choices["pgo"] = smartccs["pgo"]  # needs a profile, which the probe has not
    return Space(
        {name: options for name, options in choices.items() if options},
        {name: span for name, span in space.numbers.items() if accepted(f"{name}{span[1]}")},
    )


def _gcc(cc: str, level: int) -> Space:
    def listing(topic: str) -> str:
        argv = [cc, f"-O{level}", "-Q", f"--help={topic}"]
        return subprocess.check_output(argv, text=True, env=os.environ | {"LC_ALL": "C"})

    flags = re.findall(r"^ +-f([\w-]+)\s*(?:\[(?:en|dis)abled\])?$", listing("optimizers"), re.M)
    numbers = {}
    for name, least, most, usual in re.findall(
        r"--param=([\w-]+)=(?:<(\d+),(\d+)>)?\s+(\d+)$", listing("params"), re.M
    ):
        if name in _GCC_PARAMETERS:
            low, _, high = _around(int(usual))
            span = max(low, int(least or low)), int(usual), min(high, int(most or high))
            numbers[f"--param={name}="] = span
    kept = [name for name in flags if not _GCC_LEFT_OUT.search(name)]
    return Space(_on_or_off(kept) | _listed(_GCC_CHOICES), numbers)


def _clang() -> Space:
    switches = {f"-mllvm -{name}=": "true false" for name in _LLVM_SWITCHES}
    numbers = {f"-mllvm -{name}=": _around(usual) for name, usual in _LLVM_PARAMETERS.items()}
    return Space(_on_or_off(_CLANG_FLAGS) | _listed(_CLANG_CHOICES | switches), numbers)


def _on_or_off(flags: list[str]) -> dict[str, list[str]]:
    return {name: [f"-f{name}", f"-fno-{name}"] for name in flags}


def _listed(table: dict[str, str]) -> dict[str, list[str]]:
    return {start: [start + value for value in values.split()] for start, values in table.items()}


def _around(usual: int) -> tuple[int, int, int]:
    return usual // 4, usual, max(usual, 1) * 4
