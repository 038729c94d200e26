"""``smartcc tune`` with no workload: from a project's tests alone, and then with one recording."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Any

from benchmarks.by_hand import Expert
from benchmarks.case import STOCK, Case
from benchmarks.catalogue import TIMING, TUNING, UNSEEN
from benchmarks.commands import BenchError, say
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import estimate
from benchmarks.tree import JOBS, SmartTree

TESTS, RECORDED = "from tests", "with a recording"
HAND_TESTS, HAND_RUN = "hand-made from tests", "hand-made from that run"
MODES = {TIMING: "in the recording's mode", UNSEEN: "in another mode"}
_PAIRS = ((TESTS, STOCK), (TESTS, HAND_TESTS), (RECORDED, STOCK), (RECORDED, HAND_RUN))
_STORED = "adopted speedup interval trials seconds milestones test_seconds peak_memory".split()


def by_hand(case: Case) -> dict[str, Path]:
    builds = {STOCK: case.stock, HAND_RUN: Expert(case).build()}
    if tests := case.project.tests:
        builds[HAND_TESTS] = Expert(case, tests).build()
    return builds


def measure(job: Job) -> Figures:
    builds = by_hand(case := Case(job))
    tree = case.through_smartcc("tuned")
    first = tune(case, tree, TESTS)
    if first["adopted"]:
        builds[TESTS] = applied(tree, "tests")
    record(case, tree)
    if refusal := tune(case, tree, RECORDED)["refusal"]:
        raise BenchError(f"nothing was adopted from a recording, as {refusal}.")
    builds[RECORDED] = applied(tree, "recorded")
    figures: Figures = {}
    for mode, title in MODES.items():
        samples = case.samples(builds, mode)
        pairs = (pair for pair in _PAIRS if set(pair) <= builds.keys())
        figures[title] = {f"{a} over {b}": estimate(samples, b, a) for a, b in pairs}
    return figures | {"the first tune": costs(float((case.stock / "seconds").read_text()), first)}


def record(case: Case, tree: SmartTree) -> None:
    say("  recording")
    libraries = (f"{name}={value}" for name, value in case.project.libraries(tree.folder).items())
    tree.shell(shlex.join(["smartcc", "record", "--", "env", *libraries, *case.command(TUNING)]))


def tune(case: Case, tree: SmartTree, name: str) -> dict[str, Any]:
    say(f"  tuning {name}")
    options = ["--test", case.project.tests] if case.project.names_tests else []
    settings = case.job.settings
    report = tree.smartcc(
        "tune", f"--jobs={settings.jobs or JOBS}", *options, *settings.words_for_tune()
    )
    recipes = sorted({json.dumps(each) for each in report["recipes"].values()})
    case.job.reports[name] = {key: report[key] for key in _STORED} | {"recipes": recipes}
    return report


def applied(tree: SmartTree, name: str) -> Path:
    if not tree.apply():
        raise BenchError("a result is not applied after a rebuild.")
    return tree.products(tree.folder.with_name(name))


def costs(clean: float, report: dict[str, Any]) -> dict[str, Figure]:
    tests = report["test_seconds"]
    first, outputs = report["milestones"].get("first_result"), report["outputs"]
    return {
        "outputs tuned": f"{sum(each['adopted'] for each in outputs)} of {len(outputs)}",
        "clean build, s": clean,
        "tests, s": tests,
        "first result, s": round(first) if first else "",
        "over three of each": round(first / (3 * (clean + tests)), 2) if first else "",
        "smartcc's peak MB": round(report["peak_memory"] / 1e6),
    }
