"""The most that a recipe for each hot function could add to clang's PGO+LTO by hand.

One program is linked with many recipes that leave its inlining alone, and perf samples each. Half
of the runs choose each function's best, and the other half add up what those take. This flatters
the idea, since a function's luck with its address would not carry over to a mixed build.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.by_hand import Expert
from benchmarks.case import Builds, Case
from benchmarks.catalogue import PROJECTS, TIMING, TUNING
from benchmarks.commands import run
from benchmarks.contenders import HAND
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import estimate
from smartcc.toolchain import steps
from smartcc.toolchain.compiler import CLANG

ROWS = ["lua", "expat-whole", "pcre2-whole", "sqlite"]
_SETTINGS = """
    unroll=off unroll=on vectorize=off cmov=keep cmov=branch tail_duplication=8 jump_threading=30
    block_placement=true machine_scheduler=false spill_mode=size no_strength_reduction=true
"""
_LATER_PASSES = ("gvn licm instcombine simplifycfg", "jump-threading sccp dse loop-rotate indvars")
_HOT_SHARE, _LLVM = 0.01, 19
_Samples = dict[str, Counter[str]]  # of each build, by function


def measure(job: Job) -> Figures:
    builds = _linked(case := Case(job, PROJECTS[job.name].for_workloads))
    half = range(job.settings.samples // 2)
    seen, later = ([_sample(case, builds, mode) for _ in half] for mode in (TUNING, TIMING))
    totals = {name: sum((each[name] for each in seen), Counter[str]()) for name in builds}
    whole = min(builds, key=lambda name: totals[name].total())
    hot = (f for f, count in totals[HAND].items() if count > _HOT_SHARE * totals[HAND].total())
    chosen = {function: _best(totals, function) for function in hot}

    def costs(samples: _Samples) -> dict[str, float]:
        cold = sum(count for name, count in samples[whole].items() if name not in chosen)
        mixed = cold + sum(samples[build][name] for name, build in chosen.items())
        return {HAND: samples[HAND].total(), "whole": samples[whole].total(), "mixed": mixed}

    found = list(map(costs, later))
    return {
        "a recipe for each hot function": {
            f"over {HAND}": estimate(found, HAND, "mixed"),
            "over the best for the whole program": estimate(found, "whole", "mixed"),
            "hot functions": len(chosen),
        }
    }


def _best(totals: _Samples, function: str) -> str:
    return min(
        (name for name in totals if totals[name][function]), key=lambda n: totals[n][function]
    )


def _recipes() -> dict[str, Sequence[str]]:
    """As lld's options."""
    recipes: dict[str, Sequence[str]] = {HAND: []}
    for name, value in (each.split("=") for each in _SETTINGS.split()):
        recipes[f"{name}={value}"] = steps.knob_flags(CLANG, {name: value})
    for names in _LATER_PASSES:
        passes = steps.pipeline(tuple(names.split()), "3", _LLVM).removeprefix("-passes=")
        recipes[names] = [f"--lto-newpm-passes=lto<O3>,{passes}"]
    return recipes


def _linked(case: Case) -> dict[str, Path]:
    expert, options, builds = Expert(case), case.job.folder / "options", {}
    options.touch()
    tree = expert.built(f"{expert.flags} -fuse-ld=lld -Wl,@{options}")
    for number, (name, words) in enumerate(_recipes().items()):
        if words:
            options.write_text("\n".join(words))
            tree.shell("find . -name '*.o' -exec touch {} + -o -name '*.lo' -exec touch {} +")
            tree.make()
        builds[name] = tree.products(case.job.folder / "linked" / str(number))
    return builds


def _sample(case: Case, builds: Builds, mode: str) -> _Samples:
    perf = ["perf", "record", "-qNo", "perf.data", "--event=cpu-clock", "--count=200000"]
    sides = case.copies(builds, [*perf, *case.command(mode)])
    for name, printed in case.at_once(sides)[1].items():
        case.check(name, mode, printed)
    return {name: _by_function(side.folder) for name, side in sides.items()}


def _by_function(folder: Path) -> Counter[str]:
    counts = Counter[str]()
    report = run(["perf", "report", "-qi", "perf.data", "--stdio", "-Fsample,symbol"], folder)
    for count, _, name, *_ in filter(None, map(str.split, report.splitlines())):
        counts["unnamed" if name.startswith("0x") else name] += int(count)
    return counts
