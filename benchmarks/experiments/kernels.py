"""Kernels that ``smartcc tune`` trains on a tiny test, timed beside stock on large random input.

A kernel takes too little time for hyperfine, so it reads its thread's CPU clock itself. Its place
in a cache line alone can change its speed by a third, so a sample is the mean of four places.
"""

from __future__ import annotations

import fcntl
import os
import random
import re
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median
from subprocess import PIPE, Popen

from benchmarks.case import STOCK, Builds
from benchmarks.catalogue import Project
from benchmarks.commands import BenchError, say
from benchmarks.compiler import Compiler
from benchmarks.contenders import TUNED
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import Estimate, Sample, estimate
from benchmarks.tree import JOBS, SmartTree, Tree, copy_shipped
from benchmarks.work import PROGRAMS

ROWS = [f"{shape}/{level}" for shape in ("library", "program") for level in ("O2", "O3")]
ROWS += ["library/O2/repeated", "program/O3/repeated"]
# In these rows the other family of compilers tunes, and writes a lock.
ROWS += ["program/O2/portable", "library/O2/repeated/portable", "program/O3/repeated/portable"]
_REPEATS = 2000  # of the tiny test, so that every kernel is hot
_PADDINGS = (16, 32, 48, 64)  # bytes before the code
_TURNS = 3  # timed calls in each process
_FLOOR = 0.95
_PROJECT = Project(
    "kernels", assemble='cp "$PROGRAMS"/kernels/* .', make='make -j"$JOBS"', program="main"
)


def groups() -> dict[str, list[str]]:
    """The kernels' names, by their source's."""
    found = {
        source.stem: re.findall(r"(?m)^[A-Z]+\((\w+)\) \{", source.read_text())
        for source in sorted(PROGRAMS.glob("kernels/*.c"))
    }
    return {group: names for group, names in found.items() if names}


def measure(job: Job) -> Figures:
    builds = _builds(job)
    say("  timing")
    with (job.work.folder / "timing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # runs that share the work folder take turns
        speeds = {
            group: {name: _speed(builds, name, job.settings.samples) for name in names}
            for group, names in groups().items()
        }
    every = {name: speed for group in speeds.values() for name, speed in group.items()}
    slowest = min(every, key=lambda name: every[name]["ratio"])
    summary: dict[str, Figure] = {
        "kernels": len(every),
        "mean": round(geometric_mean(each["ratio"] for each in every.values()), 3),
        f"confirmed below {_FLOOR}": sum(each["high"] < _FLOOR for each in every.values()),
        "slowest": slowest,
        "its speed": every[slowest],
    }
    return {**{group: dict(each) for group, each in speeds.items()}, "over stock": summary}


def _builds(job: Job) -> list[Builds]:
    """Stock's build and the tuned one, for each placement."""
    shape, level, *kinds = job.name.split("/")
    rounds, is_portable = _REPEATS if "repeated" in kinds else 1, "portable" in kinds
    variables = {"SHAPE": shape, "LEVEL": f"-{level}", "ROUNDS": str(rounds)}
    stock = Tree(job, _PROJECT, STOCK, **variables)
    other = replace(job, compiler=Compiler("gcc" if job.compiler.is_clang else "clang-19"))
    tuned = SmartTree(other if is_portable else job, _PROJECT, TUNED, **variables)
    stock.make()
    (tuned.folder / "expected").write_text(stock.shell("./main test 1"))
    tuned.make()
    say("  tuning")
    report = tuned.smartcc("tune", f"--jobs={JOBS}", *job.settings.words_for_tune())
    if not (report["adopted"] and tuned.apply()):
        raise BenchError(f"nothing was adopted and applied: {report['refusal']}")
    job.reports[TUNED] = {"recipes": {Path(p).name: r for p, r in report["recipes"].items()}}
    if is_portable:
        tuned.smartcc("lock")
        locked, tuned = (
            tuned,
            SmartTree(job, _PROJECT, "locked", SMARTCC_MODE="strict", **variables),
        )
        copy_shipped(locked.folder, tuned.folder)
    placed: list[Builds] = [{STOCK: _placed(stock, n), TUNED: _placed(tuned, n)} for n in _PADDINGS]
    if not all(each["applied"] for each in tuned.smartcc("status")["programs"]):
        raise BenchError("the result was lost when the code was moved.")
    return placed


def _placed(tree: Tree, padding: int) -> Path:
    (tree.folder / "padding.s").write_text(f'.section .text.unlikely, "ax"\n.skip {padding}\n')
    tree.make()
    (folder := tree.folder.with_name(str(padding))).mkdir()
    for file in (tree.folder / "main", *tree.folder.glob("*.so")):
        shutil.copy(file, folder)
    return folder


def _speed(placements: list[Builds], kernel: str, samples: int) -> Estimate:
    def sample() -> Sample:
        times = [_times(builds, kernel) for builds in placements]
        return {name: geometric_mean(each[name] for each in times) for name in (STOCK, TUNED)}

    return estimate([sample() for _ in range(samples)], STOCK, TUNED)


def _times(builds: Builds, kernel: str) -> Sample:
    """A new process of each build, on one core. They take turns, so both meet the same load."""
    command = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), "./main", "time", kernel]
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(Popen(command, 0, stdin=PIPE, stdout=PIPE, cwd=builds[name]))
            for name in random.sample(list(builds), len(builds))
        }
        if len({_answer(each, b"") for each in processes.values()}) > 1:
            raise BenchError(f"{kernel} gave another result than stock.")
        turns = [
            {name: int(_answer(each, b"\n")) for name, each in processes.items()}
            for _ in range(_TURNS)
        ]
    return {name: median(turn[name] for turn in turns) for name in builds}


def _answer(process: Popen[bytes], request: bytes) -> bytes:
    assert process.stdin
    assert process.stdout
    process.stdin.write(request)
    if not (line := process.stdout.readline()):
        raise BenchError(f"a kernel's process ended with status {process.wait()}.")
    return line
