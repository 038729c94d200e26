"""How often ``tune`` adopts a gain that is not there, and how often its intervals hold.

A row is one search, named by its kind and its seed.
"""

from __future__ import annotations

import math
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.case import STOCK, Case
from benchmarks.catalogue import Project
from benchmarks.experiments.speed import claim
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import estimate
from benchmarks.work import PROGRAMS
from smartcc.store.home import shared

_DEAF_COMPILER = str(PROGRAMS / "trust" / "deaf-cc")
_AT_RANDOM = ("--without=pgo,lto", "--strategy=random")
_WITHOUT_A_GAIN = {
    "quiet": (),
    "busy": (),
    "solo": ("--timing=solo",),
    "printed": (r"--minimize=took (\d+) us",),
}
_GAINERS = ("image_filter 500 300 8 1", "rice_codec 130000 12 4 1", "wave_stencil 400 300 120 1")
_CHURN = [sys.executable, "-c", "data = bytearray(1 << 25)\nwhile True: data.reverse()"]
ROWS = [f"{kind}/{seed}" for kind in _WITHOUT_A_GAIN for seed in range(100)]
ROWS += [f"{kind}/{seed}" for kind in ("coverage", "small") for seed in range(30)]


def measure(job: Job) -> Figures:
    kind, seed = job.name.split("/")
    options = [f"--seed={seed}"]
    if kind == "coverage":
        name, arguments = _GAINERS[int(seed) % len(_GAINERS)].split(maxsplit=1)
        case = _case(job, shlex.quote(shared("corpus", name, f"{name}.c")), arguments)
        return {kind: _coverage(case, job.compiler.cc, [*options, "--trials=3"])}
    if kind == "small":
        case = _case(job, "-DLESS trust/marked.c")
        return {kind: _coverage(case, _DEAF_COMPILER, [*options, "--trials=10", *_AT_RANDOM])}
    case = _case(job, "trust/marked.c")
    options += ["--trials=5", "--budget=14", *_AT_RANDOM, *_WITHOUT_A_GAIN[kind]]
    load = shlex.split(os.environ.get("TRUST_LOAD", "")) or _CHURN
    with _running(load if kind == "busy" else ["true"]):
        report = case.tune(case.through_smartcc(kind, SMARTCC_CC=_DEAF_COMPILER), *options)
    return {
        kind: {
            "adopted": report["adopted"],
            "a trial seemed faster": any(speedup > 1 for _, speedup in report["history"][-1:]),
            "had five trials": report["trials"] == 5,
        }
    }


def _case(job: Job, source: str, arguments: str = "") -> Case:
    make = f"$CC -O2 $EXTRA {source} -o app -lm"
    return Case(job, Project("trust", make=make, program="app", tuning=[arguments]))


@contextmanager
def _running(argv: list[str]) -> Iterator[None]:
    with subprocess.Popen(argv) as process:
        try:
            yield
        finally:
            process.kill()


def _coverage(case: Case, cc: str, options: list[str]) -> dict[str, Figure]:
    """A later measurement has an error of its own, so the last test allows for both."""
    tree = case.through_smartcc("tuned", SMARTCC_CC=cc)
    if not (report := case.tune(tree, "--output=best", *options))["adopted"]:
        return {"adopted": False}
    shutil.move(tree.folder / "best", tree.folder / "app")
    samples = case.samples({STOCK: case.stock, "best": tree.products()})
    said, later = claim(report), estimate(samples, STOCK, "best")
    reach = math.hypot(*(math.log(each["high"] / each["low"]) for each in (said, later))) / 2
    return {
        "adopted": True,
        "as tune reported": said,
        "later": later,
        "covers the later estimate": said["low"] <= later["ratio"] <= said["high"],
        "agrees within both errors": abs(math.log(later["ratio"] / said["ratio"])) <= reach,
    }
