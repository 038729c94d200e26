"""``tune`` with nothing allowed and with all three choices, beside an expert who has the same.

They are an allocator, direct calls and either compiler.
"""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path

from benchmarks.by_hand import Expert
from benchmarks.case import MODES, STOCK, Case
from benchmarks.catalogue import PROJECTS
from benchmarks.commands import run
from benchmarks.compiler import Compiler
from benchmarks.contenders import HAND, O3, TUNED, tuned_tree
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import estimate
from smartcc.toolchain.pgo.profile import IN_CONTEXT

ROWS = """
    lua jansson expat-whole fribidi-whole pcre2-whole libxml2-whole ninja zstd libjpeg-turbo sqlite
""".split()
_ALLOWED, _BEST = "with all three", "the best by hand"
_COMPILERS = ("gcc", "clang-19")
_ALL_THREE = ("--allow=malloc,direct-calls", f"--compilers={','.join(_COMPILERS)}")
_DIRECT_CALLS = "-fno-semantic-interposition -Wl,-Bsymbolic-functions"
_ALLOCATORS = ("libmimalloc.so.2", "libtcmalloc_minimal.so.4", "libjemalloc.so.2")

_PAIRS = ((TUNED, STOCK), (TUNED, HAND), *((_ALLOWED, each) for each in (STOCK, O3, HAND, _BEST)))
_SECONDS_TO_RACE = 15


def measure(job: Job) -> Figures:
    case = Case(job, PROJECTS[job.name].for_workloads)
    experts = _experts(case)
    best = case.race(experts, _SECONDS_TO_RACE)
    builds = {
        STOCK: case.stock,
        O3: case.plain("-O3"),
        HAND: Expert(case).build(),
        _BEST: experts[best],
        TUNED: tuned_tree(case).products(),
        _ALLOWED: tuned_tree(case, "allowed", *_ALL_THREE).products(),
    }
    figures: Figures = {}
    for mode, title in MODES.items():
        samples = case.samples(builds, mode)
        figures[title] = {f"{a} over {b}": estimate(samples, b, a) for a, b in _PAIRS}
    samples = case.samples({name: experts[name] for name in _COMPILERS})
    report = job.reports["allowed"]
    return figures | {
        "what was chosen": {
            "by hand": best,
            "clang over gcc, by hand": estimate(samples, *_COMPILERS),
            "by tune": " ".join([report["compiler"], *map("=".join, report["link"].items())]),
        }
    }


def _experts(case: Case) -> dict[str, Path]:
    """Each compiler's build with direct calls, alone and with each allocator."""
    job, project, builds = case.job, case.project, {}
    direct = _DIRECT_CALLS if any(".so" in name for name in project.files) else ""
    for compiler in map(Compiler, _COMPILERS):
        (folder := job.folder / compiler.name).mkdir()
        theirs = Case(replace(job, compiler=compiler, folder=folder), project)
        build = Expert(theirs, always=direct).build(IN_CONTEXT if compiler.is_clang else "")
        builds[compiler.name] = build
        for library in _ALLOCATORS:
            builds[f"{compiler.name}, {library}"] = shutil.copytree(build, folder / library)
            for program in {project.program, project.unseen_program} - {""}:
                run(["patchelf", "--add-needed", library, program], folder / library)
    return builds
