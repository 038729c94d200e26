"""Everything that a recipe may choose. A recipe holds these names, never free-form arguments.

Only ``ON_REQUEST``, ``UNSAFE_MATH`` and levels other than 2 and 3 change predefined macros, the
ABI, the instruction set or floating-point rules.
Stored recipes refer to these names and values, so they keep their meaning for good.
"""

from __future__ import annotations

import os

from smartcc.toolchain import reasons
from smartcc.toolchain.compiler import CLANG, GCC, Compiler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping

LEVEL, PGO, LTO, NATIVE, FAST_MATH = "level", "pgo", "lto", "native", "fast_math"
UNSAFE_MATH, PADDING, MALLOC, CS_PGO = "unsafe_math", "pad_branches", "malloc", "cs_pgo"
LONG_LOOPS, DIRECT_CALLS, FAST_PATHS = "long_loops", "direct_calls", "fast_paths"
ALLOWS_DIRECT_CALLS, ALLOWS_HUGE_PAGES, RECOMMENDED = "direct-calls", "huge-pages", "recommended"
PORTABLE = "portable"  # the value of PGO for counts by line, which no search chooses
SMALL_BLOCKS = "mimalloc_small"  # the allocator that may be chosen without timing
ISA_LEVELS = ("x86-64-v2", "x86-64-v3", "x86-64-v4")
# The allocator that is likeliest to gain comes first.
ALLOCATORS = (SMALL_BLOCKS, "mimalloc", "mimalloc_huge_pages", "tcmalloc", "huge_pages", "jemalloc")
# The kinds of call that prediction counts. The first four have an allocator or a fast path.
CALL_KINDS = ("heap", "scanning", "printing", "comparing", "own", "other")
SPEED_LEVELS, SIZE_LEVELS = ("2", "3"), ("2", "z", "s")
NO_FUSING = "-ffp-contract=off"
# gcc's vectoriser fuses the products of complex arithmetic in spite of that flag, if it has the
# instructions. AVX-512 has its own.
WITHOUT_FMA = ("-mno-fma", "-mno-fma4", "-mno-avx512f") if os.uname().machine == "x86_64" else ()
DEFAULT_PIPELINE = "default"


class Knob:
    """One choice. Left out of a recipe, it keeps the compiler's default.

    ``topics``: a user's option takes the choice away from smartcc if its name holds one of these
    as whole words, or starts with one that starts with a hyphen.
    ``early``: the choice changes the code before it is instrumented, so it needs its own profile.
    """

    __slots__ = ("early", "topics", "values")

    def __init__(self, topics: str, values: dict[str, str], early: bool = False) -> None:
        self.topics, self.values, self.early = tuple(topics.split()), values, early

    def is_decided_by(self, option: str) -> bool:
        name = option.partition("=")[0]
        words = f"-{name}- -{name[2:]}-" if name.startswith(("-f", "-m")) else f"-{name}-"
        return any(
            name.startswith(topic) if topic[0] == "-" else f"-{topic}-" in words
            for topic in self.topics
        )


class LinkChoice:
    """A choice for a link. ``knobs`` has its values and options for each family that has it.

    ``rules`` names the module of smartcc/link that says when the choice is safe, what else it adds
    to the command, and what to check afterwards. ``failure`` is the reason given if the link fails.
    ``allow`` is the word with which the user must permit the choice. A choice that ``needs_lto`` is
    dropped whenever LTO is.
    """

    def __init__(
        self,
        knobs: dict[str, Knob],
        rules: str = "",
        allow: str = "",
        needs_lto: bool = True,
        failure: str = reasons.LTO_FAILED,
    ) -> None:
        self.knobs, self.rules, self.allow = knobs, rules, allow
        self.needs_lto, self.failure = needs_lto, failure


def _each(topics: str, template: str, values: str, early: bool = False) -> Knob:
    return Knob(topics, {value: template.replace("#", value) for value in values.split()}, early)


def _on(flag: str) -> Knob:
    return Knob(flag, {"on": f"-f{flag}"})


def _off(flag: str) -> Knob:
    return Knob(flag, {"off": f"-fno-{flag}"})


def _llvm(topics: str, option: str, values: str, early: bool = False) -> Knob:
    return _each(topics, f"-mllvm -{option}=#", values, early)


def _gcc_inlining(auto: int, single: int, growth: int) -> str:
    return (
        f"--param=max-inline-insns-auto={auto} --param=max-inline-insns-single={single} "
        f"--param=inline-unit-growth={growth} --param=large-function-growth={growth * 3}"
    )


_INLINING = """
    -finline -fno-inline inline-threshold inline-insns inline-unit early-inlining partial-inlining
    callsite-threshold growth
"""
_VECTORS = "vect vectorize vectorizer force-vector"
_SCHEDULING = "sched schedule scheduling misched"
_IF_CONVERSION = "if-conversion if-conversion2 if-convert"
_INSTRUCTION_SETS = """
    -march -mcpu -mgeneral-regs-only -mno-mmx -mno-sse -mno-ssse3 -mno-avx -mno-evex -mno-fma
    -mno-f16c -mno-xop -mno-bmi -mno-tbm -mno-abm -mno-adx -mno-lzcnt -mno-popcnt -mno-movbe
    -mno-aes -mno-vaes -mno-pclmul -mno-vpclmul -mno-sha -mno-gfni -mno-crc -mno-cx16 -mno-amx
    -mno-apx
"""
_FLOATS = "fast-math unsafe-math -ffp- rounding-math signaling-nans trapping-math"
# Without the first flag, gcc optimises for size whatever the workload did not run. Without the
# second, a hot function loses its counts inside a caller that has none, such as an edited one.
_GCC_PARTIAL = "-fprofile-partial-training -fno-inline-functions-called-once"
# gcc finds no counts by line for the code that it inlines before it reads them.
_GCC_FOR_SAMPLES = "-fno-early-inlining -fno-inline-functions-called-once"
# Counts do not tell how well a branch is predicted on other input. Each of these keeps gcc from
# turning a conditional move into a branch.
_GCC_KEEPING_SELECTS = "-fno-tracer --param=predictable-branch-outcome=0"
# These flags turn off two passes that gcc runs only at -O3 or with a profile. Splitting a path
# turns a conditional move into a branch, and so does fully unrolling a loop such as a CRC's.
AS_BELOW_LEVEL_3 = ("-fno-split-paths", "--param=max-peel-branches=0")
# With a profile, both compilers optimise for size what ran little, and another input then runs
# several times slower than stock. For gcc, toolchain/pgo/untaken.py also gives each branch a count.
_NOTHING_IS_COLD = {
    GCC: ("--param=hot-bb-count-fraction=2147483647", "--param=hot-bb-count-ws-permille=1000"),
    CLANG: (
        "-mllvm",
        "-pgso=false",
        "-mllvm",
        "-inline-cold-callsite-threshold=225",
        "-mllvm",
        "-inlinecold-threshold=225",
    ),
}
# A profile does not tell how long real inputs are. With these options, clang vectorises and unrolls
# a loop however few trips it made, and peels at most the two trips that can make a value invariant.
_LLVM_FOR_ANY_LENGTH = (
    "-loop-vectorize-with-block-frequency=false",
    "-flat-loop-tripcount-threshold=0",
    "-unroll-peel-max-count=2",
)
_FIRST_LLVM_WITH_BRANCH_THRESHOLD = 19


def for_other_inputs(compiler: Compiler) -> list[str]:
    """Return the flags that keep profiled code fast on inputs that the profile did not see.

    They go with every profile, both in a unit's compile and in a link that generates code.
    """
    flags = list(_NOTHING_IS_COLD[compiler.family])
    if compiler.family == CLANG:
        if int(compiler.major) >= _FIRST_LLVM_WITH_BRANCH_THRESHOLD:
            keeping_selects = "-predictable-branch-threshold=100"
        else:
            keeping_selects = "-disable-cgp-select2branch"
        for option in (*_LLVM_FOR_ANY_LENGTH, keeping_selects):
            flags += ["-mllvm", option]
    return flags


def _native(*flags: str) -> Knob:
    targets = {"on": "native"} | {level: level for level in ISA_LEVELS}
    values = {value: " ".join((f"-march={to}", NO_FUSING, *flags)) for value, to in targets.items()}
    return Knob(_INSTRUCTION_SETS, values, early=True)


_SHARED = {
    LEVEL: Knob("", dict.fromkeys(("0", "1", *SPEED_LEVELS, *SIZE_LEVELS), ""), early=True),
    FAST_MATH: Knob(_FLOATS, {"on": "-ffast-math"}, early=True),
    LONG_LOOPS: Knob(f"polly {_VECTORS} unroll", {"on": ""}),  # see toolchain/long_loops.py
    "align_functions": _each("align-functions", "-falign-functions=#", "32 64"),
    "align_loops": _each("align-loops", "-falign-loops=#", "32 64"),
    "jump_tables": _off("jump-tables"),
    "tune": Knob("-mtune -march -mcpu", {"native": "-mtune=native"}),
}

KNOBS: dict[str, dict[str, Knob]] = {
    GCC: _SHARED
    | {
        NATIVE: _native(*WITHOUT_FMA),
        PGO: Knob(
            "",
            dict.fromkeys(("on", "partial"), f"{_GCC_PARTIAL} {_GCC_KEEPING_SELECTS}")
            | {PORTABLE: f"{_GCC_FOR_SAMPLES} {_GCC_KEEPING_SELECTS}"},
        ),
        PADDING: Knob("-Wa, -Xassembler", {"on": "-Wa,-mbranches-within-32B-boundaries"}),
        "hot_share": _each("hot-bb", "--param=hot-bb-count-ws-permille=#", "950 999 1000"),
        "hot_fraction": _each("hot-bb", "--param=hot-bb-count-fraction=#", "100 1000000"),
        "unrolled_size": _each("unroll unrolled", "--param=max-unrolled-insns=#", "30 60 120 600"),
        "predictable": _each("predictable", "--param=predictable-branch-outcome=#", "0 15"),
        "if_conversion_size": _each(
            _IF_CONVERSION, "--param=max-rtl-if-conversion-unpredictable-cost=#", "100"
        ),
        "cloning": _each("ipa-cp", "--param=ipa-cp-eval-threshold=#", "1 100 250"),
        "vector_epilogue": _each(_VECTORS, "--param=vect-epilogues-nomask=#", "0"),
        "unroll": Knob(
            "unroll",
            {"on": "-funroll-loops", "all": "-funroll-all-loops", "off": "-fno-unroll-loops"},
        ),
        "unroll_times": _each("unroll", "--param=max-unroll-times=#", "2 4 16"),
        "peel": _each("peel peeled unroll", "--param=max-completely-peeled-insns=#", "50 800 3000"),
        "vectorize": Knob(
            _VECTORS,
            {
                "off": "-fno-tree-vectorize",
                "cheap": "-ftree-vectorize -fvect-cost-model=cheap",
                "on": "-ftree-vectorize -fvect-cost-model=dynamic",
                "always": "-ftree-vectorize -fvect-cost-model=unlimited",
            },
        ),
        "slp": Knob(_VECTORS, {"off": "-fno-tree-slp-vectorize"}),
        "inline": Knob(
            _INLINING, {"more": _gcc_inlining(80, 400, 100), "most": _gcc_inlining(300, 1000, 300)}
        ),
        "early_inlining": _each(_INLINING, "--param=early-inlining-insns=#", "40 120", early=True),
        "graphite": Knob("loop-nest graphite", {"on": "-floop-nest-optimize"}),
        "align_jumps": _each("align-jumps", "-falign-jumps=#", "1 32"),
        "schedule": Knob(_SCHEDULING, {"early": "-fschedule-insns -fsched-pressure"}),
        "if_conversion": Knob(_IF_CONVERSION, {"off": "-fno-if-conversion -fno-if-conversion2"}),
        "reorder_blocks": _each("reorder-blocks", "-freorder-blocks-algorithm=#", "simple"),
        "ira_region": _each("ira", "-fira-region=#", "one all"),
        "ira_loop_pressure": _on("ira-loop-pressure"),
        "tracer": Knob("tracer", {"on": "-ftracer", "off": "-fno-tracer"}),
        "ipa_pta": _on("ipa-pta"),
        "prefetch": _on("prefetch-loop-arrays"),
        "rename_registers": _on("rename-registers"),
        "live_range_shrinkage": _on("live-range-shrinkage"),
        "gcse": _off("gcse"),
        "pre": _off("tree-pre"),
        "ter": _off("tree-ter"),
        "sink": _off("tree-sink"),
        "reassoc": _off("tree-reassoc"),
        "ivopts": _off("ivopts"),
        "hoisting": _off("code-hoisting"),
        "crossjumping": _off("crossjumping"),
        "split_paths": _off("split-paths"),
        "unswitch": _off("unswitch-loops"),
        "late_schedule": _off("schedule-insns2"),
        "loop_patterns": _off("tree-loop-distribute-patterns"),
        "caller_saves": _off("caller-saves"),
        UNSAFE_MATH: Knob(_FLOATS, {"on": "-funsafe-math-optimizations"}, early=True),
        "guess_branches": _off("guess-branch-probability"),
        "tree_loops": _off("tree-loop-optimize"),
        "inline_functions": Knob(_INLINING, {"off": "-fno-inline-functions"}),
    },
    CLANG: _SHARED
    | {
        NATIVE: _native(),
        PGO: Knob("", {"on": "", PORTABLE: ""}),
        PADDING: Knob("align-branch branches-within", {"on": "-mbranches-within-32B-boundaries"}),
        "hot_inline": _llvm(_INLINING, "hot-callsite-threshold", "500 1500 6000 10000"),
        "hot_share": _llvm("cutoff-hot", "profile-summary-cutoff-hot", "999000 999900 999999"),
        "loop_versioning": _llvm("versioning", "enable-loop-versioning-licm", "true"),
        "partial_inlining": _llvm(_INLINING, "enable-partial-inlining", "true"),
        "loop_flattening": _llvm("loop-flatten", "enable-loop-flatten", "true"),
        "no_height_reduction": _llvm("chr", "enable-chr", "false"),
        "unroll": Knob(
            "unroll",
            {
                "off": "-mllvm -unroll-count=1",  # -fno-unroll-loops can void a profile
                "on": "-mllvm -unroll-runtime -mllvm -unroll-allow-partial "
                "-mllvm -unroll-partial-threshold=150",
                "all": "-mllvm -unroll-runtime -mllvm -unroll-allow-partial "
                "-mllvm -unroll-partial-threshold=300 -mllvm -unroll-runtime-multi-exit",
            },
        ),
        "unroll_times": _llvm("unroll", "unroll-max-count", "2 4 8"),
        "peel": _llvm("unroll", "unroll-threshold", "1000 3000"),
        "vectorize": Knob(
            _VECTORS,
            {
                "off": "-mllvm -vectorize-loops=false",
                "wide": "-mllvm -vectorizer-maximize-bandwidth",
                "extra": "-mllvm -extra-vectorizer-passes",
            },
        ),
        # -force-vector-width is no choice: it lets the vectoriser reorder floating-point sums.
        "interleave": _llvm(f"{_VECTORS} unroll", "force-vector-interleave", "1 2 4"),
        "slp": Knob(
            f"{_VECTORS} slp",
            {"off": "-mllvm -vectorize-slp=false", "eager": "-mllvm -slp-threshold=-4"},
        ),
        "inline": Knob(
            _INLINING,
            {"more": "-mllvm -inline-threshold=1000", "most": "-mllvm -inline-threshold=4000"},
        ),
        "polly": Knob(
            f"polly {_VECTORS} unroll",
            {
                "on": "-mllvm -polly",
                "stripmine": "-mllvm -polly -mllvm -polly-vectorizer=stripmine",
            },
        ),
        "cmov": Knob(
            "cmov",
            {
                "keep": "-mllvm -x86-cmov-converter=false",
                "branch": "-mllvm -x86-cmov-converter-force-all",
            },
        ),
        "phi_folding": _llvm("phi-node", "two-entry-phi-node-folding-threshold", "0 2 16", True),
        "jump_threading": _llvm("jump-threading", "jump-threading-threshold", "0 30"),
        "tail_duplication": _llvm("tail-dup", "tail-dup-placement-threshold", "0 4 8 20"),
        "dfa_threading": _llvm("dfa-jump", "enable-dfa-jump-thread", "true"),
        "gvn_hoist": _llvm("gvn-hoist", "enable-gvn-hoist", "true"),
        "loop_distribution": _llvm("loop-distribute", "enable-loop-distribute", "true"),
        "block_placement": _llvm("block-placement", "enable-ext-tsp-block-placement", "true"),
        "machine_scheduler": _llvm("misched", "enable-misched", "false"),
        "schedule": Knob(_SCHEDULING, {"top_down": "-mllvm -misched-topdown"}),
        "reverse_allocation": _llvm("greedy", "greedy-reverse-local-assignment", "true"),
        "spill_mode": _llvm("spill", "split-spill-mode", "size"),
        "tail_merging": _llvm("tail-merge", "enable-tail-merge", "false"),
        "early_if_conversion": _llvm("ifcvt", "x86-early-ifcvt", "true"),
        "shrink_cold_code": _llvm("pgso", "pgso", "false"),
        "select_optimize": Knob("select-optimize", {"on": "-mllvm -disable-select-optimize=false"}),
        "no_machine_sink": _llvm("machine-sink", "disable-machine-sink", "true"),
        "no_strength_reduction": _llvm("lsr", "disable-lsr", "true"),
        "no_machine_licm": _llvm("licm", "disable-machine-licm", "true"),
    },
}

LINK_CHOICES = {
    LTO: LinkChoice(
        {
            GCC: Knob("-flto -fno-lto lto-objects random-seed", {"on": "-flto=auto"}),
            CLANG: Knob("-flto -fno-lto lto-objects", {"on": "-flto"}),
        },
        rules="lto",
    ),
    "lto_partition": LinkChoice({GCC: _each("lto-partition", "-flto-partition=#", "one")}),
    CS_PGO: LinkChoice({CLANG: Knob("", {"on": ""})}, rules="context_profile"),
    MALLOC: LinkChoice(
        dict.fromkeys((GCC, CLANG), Knob("", dict.fromkeys(ALLOCATORS, ""))),
        rules="allocation",
        allow="malloc",
        needs_lto=False,
        failure=reasons.NO_ALLOCATOR,
    ),
    # A unit's recipe can hold this choice too. The unit's guards then let the compiler inline what
    # the library exports.
    DIRECT_CALLS: LinkChoice(
        dict.fromkeys((GCC, CLANG), Knob("-fsemantic-interposition", {"on": ""}, early=True)),
        rules="direct_calls",
        allow=ALLOWS_DIRECT_CALLS,
        needs_lto=False,
        failure=reasons.NO_DIRECT_CALLS,
    ),
    FAST_PATHS: LinkChoice(
        dict.fromkeys((GCC, CLANG), Knob("", {"on": ""})),
        rules="fast_paths",
        needs_lto=False,
        failure=reasons.NO_FAST_PATHS,
    ),
}
for _family, _table in KNOBS.items():
    _table |= {n: row.knobs[_family] for n, row in LINK_CHOICES.items() if _family in row.knobs}
# FOR_LINKS are the link choices that need LTO and are never given to a unit's compile. STANDALONE
# are the link choices that need no LTO.
FOR_LINKS = frozenset(name for name, row in LINK_CHOICES.items() if row.needs_lto) - {LTO}
STANDALONE = tuple(name for name, row in LINK_CHOICES.items() if not row.needs_lto)
# A tuner's recipe may name these choices. They go to the links that they suit, and to no unit.
FOR_SOME_LINKS = (MALLOC, FAST_PATHS)
# This maps each name that --allow takes to its knob. The instruction sets are listed from the
# narrowest to the widest.
ON_REQUEST = {
    **dict.fromkeys((*ISA_LEVELS, "native"), NATIVE),
    "fast-math": FAST_MATH,
    **{row.allow: name for name, row in LINK_CHOICES.items() if row.allow},
}
ALLOW_WORDS = (RECOMMENDED, *ON_REQUEST, ALLOWS_HUGE_PAGES)


def implied_by(words: Iterable[str]) -> frozenset[str]:
    """Return the words of ``--allow``, with those that they stand for."""
    given = frozenset(words)
    return given | {MALLOC, ALLOWS_DIRECT_CALLS} if RECOMMENDED in given else given


def allocators_for(words: Collection[str]) -> tuple[str, ...]:
    """Return the allocators that these words of ``--allow`` permit."""
    needs = {"huge_pages": {ALLOWS_HUGE_PAGES}, "mimalloc_huge_pages": {ALLOWS_HUGE_PAGES, MALLOC}}
    return tuple(name for name in ALLOCATORS if needs.get(name, {MALLOC}).issubset(words))


# Passes that are off by default get little testing from their makers. These have known miscompiles
# or rarely pay, and are known only so that stored recipes can be read.
WITHDRAWN = frozenset(
    """
    loop_flattening dfa_threading gvn_hoist loop_versioning loop_distribution partial_inlining
    graphite ipa_pta
    """.split()
)
# These knobs are no longer used, because _NOTHING_IS_COLD fixes their parameters.
_SETTLED = {GCC: ("hot_share", "hot_fraction"), CLANG: ("shrink_cold_code",)}
# The remaining off-by-default passes are used only with the major versions on which they pass
# tests/test_soak_passes.py.
SOAKED: dict[str, Mapping[str, tuple[str, ...]]] = {
    GCC: dict.fromkeys(
        """
        schedule=early live_range_shrinkage=on ira_loop_pressure=on prefetch=on unroll=all
        """.split(),
        ("12",),
    ),
    CLANG: dict.fromkeys(
        """
        polly=on polly=stripmine vectorize=wide vectorize=extra unroll=all
        block_placement=true early_if_conversion=true schedule=top_down
        """.split(),
        ("14", "19"),
    )
    | dict.fromkeys(("cmov=branch", "select_optimize=on", "reverse_allocation=true"), ("19",)),
}


def is_safe(family: str, major: str | int, name: str, value: str) -> bool:
    """Whether a compiler of this major version may be given the setting."""
    majors = SOAKED[family].get(f"{name}={value}")
    if name == LONG_LOOPS and family == CLANG:
        majors = SOAKED[CLANG]["polly=stripmine"]
    is_withdrawn = name in WITHDRAWN or name in _SETTLED[family]
    return not is_withdrawn and (majors is None or str(major) in majors)


# Each of these settings can slow a loop down many times over, so a search offers it only to a unit
# whose functions and branches all ran.
_SWITCHES_OFF = frozenset(
    """
    vectorize=off vectorize=always slp=off interleave=1 jump_tables=off ivopts=off
    loop_patterns=off unswitch=off if_conversion=off pre=off reassoc=off cmov=branch
    no_strength_reduction=true no_machine_licm=true polly=on polly=stripmine graphite=on
    """.split()
)
# gcc unrolls only when it has a profile, so for gcc `unroll=off` merely gives stock's loops.
SWITCHES_OFF = {GCC: _SWITCHES_OFF, CLANG: _SWITCHES_OFF | {"unroll=off"}}

# These are the flags of Table II in the COBAYN paper, without -O2. smartcc's own search leaves out
# those in ONLY_COBAYN, because they hardly ever gain.
ONLY_COBAYN = {UNSAFE_MATH: "on"} | dict.fromkeys(
    ("guess_branches", "tree_loops", "inline_functions"), "off"
)
COBAYN = ONLY_COBAYN | {"ivopts": "off", "unroll": "all"}

# Today's transforming passes among those of the hybrid paper's Table 2, each as an element of a
# module pipeline. `default` stands for the compiler's own pipeline at the recipe's level.
_MODULE_PASSES = """
    always-inline constmerge deadargelim elim-avail-extern globaldce globalopt ipsccp
    strip-dead-prototypes
"""
_CALL_GRAPH_PASSES = "argpromotion function-attrs inline"
_FUNCTION_PASSES = """
    adce aggressive-instcombine bdce correlated-propagation dse early-cse float2int gvn
    instcombine jump-threading loop-load-elim loop-sink loop-unroll loop-vectorize memcpyopt
    mldst-motion reassociate sccp simplifycfg slp-vectorizer sroa tailcallelim vector-combine
    alignment-from-assumptions lcssa loop-simplify lower-expect
"""
_LOOP_PASSES = "indvars loop-deletion loop-idiom loop-rotate loop-unroll-full"
_MEMORY_SSA_LOOP_PASSES = "licm simple-loop-unswitch"
PASSES = {
    name: template.replace("#", name)
    for template, names in (
        ("#", _MODULE_PASSES),
        ("cgscc(#)", _CALL_GRAPH_PASSES),
        ("function(#)", _FUNCTION_PASSES),
        ("function(loop(#))", _LOOP_PASSES),
        ("function(loop-mssa(#))", _MEMORY_SSA_LOOP_PASSES),
    )
    for name in names.split()
}

# These few recipes give most of the gain. `train` measures each on every program, and the driver
# predicts among those that pass vetting. A separate rule decides on branch padding.
COARSE = {
    GCC: (
        "level=3",
        "level=3 unroll=on",
        "inline=more level=3",
        "inline=more level=3 unroll=on",
        "level=2",
    ),
    CLANG: (
        "level=3",
        "inline=more level=3",
        "cmov=keep level=3",
        "level=3 polly=stripmine",
        "level=2",
    ),
}
# Each of these has made some program a tenth slower or more, so only a search may choose it.
ONLY_IF_MEASURED = ("inline", "unroll", "polly")
# The large choices are the few that gain much on some programs, and nothing on others. The Bayesian
# network learns these, and leaves the rest to the genetic algorithm.
LARGE = {
    LEVEL: SPEED_LEVELS,
    PGO: ("on",),
    LTO: ("on",),
    "unroll": ("on", "off"),
    "vectorize": ("off",),
    MALLOC: (SMALL_BLOCKS,),
    FAST_PATHS: ("on",),
    DIRECT_CALLS: ("on",),
}
