"""OpenTuner with what smartcc has: its flags, a profile, LTO, and a paired race of the leaders."""

from __future__ import annotations

import json
import re
import shutil
import sys
import time
from pathlib import Path

from benchmarks.by_hand import Expert
from benchmarks.case import STOCK, Case
from benchmarks.catalogue import FOLDER, TUNING
from benchmarks.commands import BenchError, run, say, shell
from benchmarks.compiler import Compiler
from benchmarks.tree import JOBS
from benchmarks.work import once
from smartcc.toolchain import knobs
from smartcc.toolchain.pgo.profile import IN_CONTEXT

_PACKAGES = ("opentuner==0.8.8", "SQLAlchemy==2.0.36")
_SHARE_TO_RACE = 0.15
_NOT_OFFERED = {knobs.LEVEL, knobs.CS_PGO, knobs.UNSAFE_MATH, *knobs.ON_REQUEST.values()}
_NOT_OFFERED |= {knobs.FAST_PATHS}


def search(case: Case) -> Path:
    """The profile and the race are paid from the budget. A context-sensitive profile is free."""
    job, project, compiler, expert = case.job, case.project, case.job.compiler, Expert(case)
    if project.configure or project.others or not job.settings.budget:
        raise BenchError("OpenTuner needs a --budget, and one of the small programs.")
    say("  searching with OpenTuner")
    venv, stock = once(job.work.folder / "-".join(_PACKAGES), _install), case.stock
    command, budget, start = case.command(TUNING), float(job.settings.budget), time.monotonic()
    tree, choices = expert.profiled_tree(), _choices(compiler, expert)
    words = compiler.expert_flags.split()
    usual = [knobs.PGO, knobs.LTO, *(name for name in choices if choices[name][0] in words)]
    task = {
        "cc": compiler.cc,
        "clang": compiler.is_clang,
        "level": 3 if "-O3" in job.settings.flags else 2,
        "choices": choices,
        "expert": {name: choices[name][0] for name in usual},
        "sources": str(tree.folder),
        "make": shell(project.make),
        "binary": project.program,
        "stock": str(stock),
        "command": command,
        "spent": time.monotonic() - start,
        "budget": budget * (1 - _SHARE_TO_RACE),
        "seed": job.settings.seed,
        "jobs": JOBS,
    }
    argv = [str(venv / "bin" / "python"), "-B", "-m", "benchmarks.peer.search", json.dumps(task)]
    (folder := job.folder / "opentuner").mkdir()
    variables = tree.variables | {"JOBS": "1", "PYTHONPATH": str(FOLDER.parent)}
    report = json.loads(run(argv, folder, **variables))
    leaders = {STOCK: stock}
    for flags, program in report.pop("leaders").items():
        leaders[flags] = shutil.copytree(stock, folder / f"leader-{len(leaders)}")
        shutil.copy(program, leaders[flags] / project.program)
    best = case.race(leaders, budget * _SHARE_TO_RACE)
    if compiler.is_clang and {"-flto", expert.profile_flags} <= set(best.split()):
        further = f"{best} {IN_CONTEXT}"
        leaders = {best: leaders[best], further: expert.built(further).products()}
        best = case.race(leaders, budget * _SHARE_TO_RACE / 3)
    flags = best.replace(expert.profile_flags, "-fprofile-use")
    job.reports["opentuner"] = report | {"flags": flags}
    return leaders[best]


def _install(venv: Path) -> None:
    run([sys.executable, "-m", "venv", str(venv)])
    run([str(venv / "bin" / "python"), "-m", "pip", "install", *_PACKAGES])


def _choices(compiler: Compiler, expert: Expert) -> dict[str, list[str]]:
    """Each choice that smartcc's search has with nothing allowed, as the options of its values."""
    family, major = compiler.family, re.findall(r"(\d+)\.\d+\.\d+", compiler.version)[0]
    offered = {
        name: [text for to, text in knob.values.items() if knobs.is_safe(family, major, name, to)]
        for name, knob in knobs.KNOBS[family].items()
        if name not in _NOT_OFFERED
    }
    leniency = "-Wno-backend-plugin" if compiler.is_clang else "-Wno-coverage-mismatch"
    offered[knobs.PGO] = [f"{expert.profile_flags} {leniency}"]
    return {name: options for name, options in offered.items() if options}
