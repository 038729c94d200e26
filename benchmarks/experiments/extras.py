"""What further choices for the whole program add to a hand-made build with PGO and LTO."""

from __future__ import annotations

from benchmarks.by_hand import Expert
from benchmarks.case import Case
from benchmarks.contenders import HAND
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import estimate
from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.pgo.profile import IN_CONTEXT

_EXTRAS = {
    GCC: {
        "no PLT": "-fno-plt",
        "functions in source order": "-fno-profile-reorder-functions",
        "cold blocks in place": "-fno-reorder-blocks-and-partition",
    },
    CLANG: {
        "no PLT": "-fno-plt",
        "ThinLTO": "-flto=thin",
        "context-sensitive PGO": IN_CONTEXT,
        "cold blocks apart": "-fsplit-machine-functions",
    },
}


def measure(job: Job) -> Figures:
    case, extras = Case(job), _EXTRAS[job.compiler.family]
    expert = Expert(case)
    builds = {name: expert.build(flags) for name, flags in {HAND: "", **extras}.items()}
    samples = case.samples(builds)
    return {f"over {HAND}": {name: estimate(samples, HAND, name) for name in extras}}
