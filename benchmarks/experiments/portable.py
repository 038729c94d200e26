"""How much of its own tuned gain a compiler gets from a lock that another compiler wrote.

Each tuning has one recording and nothing allowed. A row's compiler is the one that builds.
"""

from __future__ import annotations

import os
import random
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks import tables
from benchmarks.allowed_builds import this_smartcc
from benchmarks.case import STOCK, Case
from benchmarks.catalogue import PROJECTS, TIMING
from benchmarks.commands import BenchError, say
from benchmarks.compiler import Compiler
from benchmarks.experiments import edits, whole
from benchmarks.job import Job
from benchmarks.results import Figures, Result, by_conditions
from benchmarks.timing import estimate, mean_of
from benchmarks.tree import SmartTree, Tree, copy_shipped
from benchmarks.work import digest

NAME = "portable"
ROWS = [f"{name}-app" for name in "cjson tinyxml2 jansson libyaml lua jsoncpp".split()]
FURTHER = ["cmark-app", "mujs-app"]
_GCC, _CLANG, _OLDEST_CLANG = "gcc", "clang-19", "clang-14"
_NEWEST_GCC = os.path.join(os.environ.get("CURRENT_TOOLS", "build/current/bin"), "gcc")
COMPILERS = (_CLANG, _GCC, "clang-22", _OLDEST_CLANG, os.path.abspath(_NEWEST_GCC))
# The compilers that write a lock, by the one that builds. Any other gets gcc's lock.
_LOCKERS = {_GCC: [_CLANG], "clang-22": [_GCC, _CLANG], _OLDEST_CLANG: [_CLANG]}
_TITLE, _OWN, _LTO = "over stock", "its own tuning", "-O3 and LTO"
_EDITED, _EDITED_STOCK = "gcc's lock, after 50 edits", "edited stock"


def measure(job: Job) -> Figures:
    case, name = _case(job), job.compiler.cc
    builds = {STOCK: case.stock, _OWN: _tuned(job, name) / "products"}
    for locker in _LOCKERS.get(name, [_GCC]):
        tree = SmartTree(job, case.project, f"from-{locker}", SMARTCC_MODE="strict")
        builds[f"{locker}'s lock"] = built_from(_tuned(job, locker), tree)
    if not job.compiler.is_clang:
        builds[_LTO] = case.plain(f"{job.compiler.expert_flags} -flto=auto")
    rivals = dict.fromkeys(builds.keys() - {STOCK}, STOCK)
    if name == _CLANG:
        builds |= _after_edits(case)
        rivals[_EDITED] = _EDITED_STOCK
    case.sample(builds, TIMING)  # the first runs pay for memory that the machine has not used yet
    samples = case.samples(builds)
    return {_TITLE: {each: estimate(samples, rivals[each], each) for each in sorted(rivals)}}


def _case(job: Job) -> Case:
    """The C++ programs need C++17, which is not clang 14's default."""
    project = PROJECTS[job.name]
    if job.compiler.cc == _OLDEST_CLANG and ".cpp" in project.assemble:
        project = replace(project, make=f'{project.make} CXXFLAGS="-std=gnu++17 -O2 $EXTRA"')
    return Case(job, project)


def _tuned(job: Job, compiler: str) -> Path:
    """A folder with this compiler's tuned products and its lock."""
    case = _case(replace(job, compiler=Compiler(compiler)))

    def fill(folder: Path) -> None:
        tree = case.through_smartcc(f"tuned-{digest(compiler)}")
        whole.record(case, tree)
        if refusal := whole.tune(case, tree, case.job.compiler.name)["refusal"]:
            raise BenchError(f"nothing was adopted with {compiler}, as {refusal}.")
        shutil.copytree(whole.applied(tree, "products"), folder / "products")
        tree.smartcc("lock")
        copy_shipped(tree.folder, folder)

    return case.kept(f"locked-{digest(this_smartcc(), job.settings.words_for_tune())}", fill)


def built_from(locked: Path, tree: Tree) -> Path:
    say(f"  building {tree.folder.parent.name}")
    copy_shipped(locked, tree.folder)
    tree.make()
    return tree.products()


def _after_edits(case: Case) -> dict[str, Path]:
    job = case.job
    plain = Tree(job, case.project, "edited-stock")
    ours = SmartTree(job, case.project, "edited", SMARTCC_MODE="frozen")
    sources = sorted(path for suffix in ("c", "cpp") for path in plain.folder.glob(f"*.{suffix}"))
    texts = {Path(each.name): each.read_text() for each in sources}
    for name, text in edits.edited(texts, random.Random(1)).items():
        for tree in plain, ours:
            (tree.folder / name).write_text(text)
    plain.make()
    return {_EDITED_STOCK: plain.products(), _EDITED: built_from(_tuned(job, _GCC), ours)}


def conclusion(results: Sequence[Result]) -> Iterator[str]:
    """Each mean gain as a share of the mean gain of the compiler's own tuning."""
    rows = [["built with", "from", "programs", "mean", "its own", "share", "slowest"]]
    for conditions, group in by_conditions(results).items():
        figures: list[dict[str, Any]] = [each.figures[_TITLE] for each in group]
        own = mean_of([each[_OWN] for each in figures])
        for name in (each for each in figures[0] if each != _OWN):
            speeds = [each[name] for each in figures]
            mean, least = mean_of(speeds), min(speeds, key=lambda each: each["ratio"])
            share = f"{(mean['ratio'] - 1) / (own['ratio'] - 1):.0%}"
            cells = [*map(tables.cell, (mean, own)), share, tables.cell(least)]
            rows.append([conditions, name, str(len(group)), *cells])
    yield from tables.markdown(rows)
