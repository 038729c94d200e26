"""Contenders beside stock, on inputs that tuning never saw, and what tuning took."""

from __future__ import annotations

import subprocess
import time
from typing import Any

from benchmarks.case import MODES, STOCK, Builds, Case
from benchmarks.catalogue import SMALL, TIMING, UNSEEN
from benchmarks.commands import environment
from benchmarks.contenders import CONTENDERS, HAND, O3, OTHER, TUNED, tuned_tree
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import Estimate, estimate
from benchmarks.tree import SmartTree

OTHER_INPUT = MODES[TIMING]
_RIVALS = (HAND, OTHER, "opentuner")


def measure(job: Job) -> Figures:
    case, accounts = Case(job), Figures()
    builds = {STOCK: case.stock}
    for name in job.settings.contenders:
        if name == TUNED:
            tree = tuned_tree(case)
            builds[name] = tree.products()
            accounts["what tune found"] = _findings(job.reports[name])
            accounts["what tuning took"] = _costs(case, tree, job.reports[name])
        elif name != O3 or case.project.is_below_o3:
            builds[name] = CONTENDERS[name](case)
    figures = {OTHER_INPUT: _speedups(case, builds, TIMING)}
    if case.project.unseen:
        figures[MODES[UNSEEN]] = _speedups(case, builds, UNSEEN)
    if job.reports:
        accounts["trials"] = {
            name: f"{each['trials']}{'' if each.get('adopted', True) else ', nothing adopted'}"
            for name, each in job.reports.items()
        }
    return figures | accounts


def _speedups(case: Case, builds: Builds, mode: str) -> dict[str, Figure]:
    samples = case.samples(builds, mode)
    pairs = [(name, STOCK) for name in builds if name != STOCK]
    pairs += [(TUNED, rival) for rival in _RIVALS if {TUNED, rival} <= set(builds)]
    return {f"{name} over {rival}": estimate(samples, rival, name) for name, rival in pairs}


def claim(report: dict[str, Any]) -> Estimate:
    low, high = report["interval"]
    return Estimate(ratio=report["speedup"], low=low, high=high)


def _findings(report: dict[str, Any]) -> dict[str, Figure]:
    memory, advice = report["memory"], report["advice"]
    return {
        "as tune reported": claim(report) if report["adopted"] else "nothing adopted",
        "functions run": "" if report["coverage"] is None else f"{report['coverage']:.0%}",
        "built by": report["compiler"],
        "link": ", ".join(f"{name}={value}" for name, value in report["link"].items()),
        "peak MB, for stock's": (
            f"{memory['tuned'] / 1e6:.0f} for {memory['stock'] / 1e6:.0f}" if memory else ""
        ),
        "advice": ", ".join(
            f"`{each['option']}` {each['speedup']:.2f}" for each in advice if each["speedup"]
        ),
    }


def _costs(case: Case, tree: SmartTree, report: dict[str, Any]) -> dict[str, Figure]:
    settings, cpu = case.job.settings, report["cpu"]
    resumed = "" if settings.trials or case.project.session else _seconds_to_resume(case, tree)
    if case.project.kind != SMALL:  # whose sources may lie outside the tree, where no lock reaches
        tree.timed("lock", "smartcc lock")
    clean = float((case.stock / "seconds").read_text())
    first = report["milestones"].get("first_trial_finished")
    return {
        "clean build, s": clean,
        **{f"{step}, s": seconds for step, seconds in tree.seconds.items()},
        "tune, s": round(report["seconds"]),
        "first trial done, s": round(first, 1) if first else "",
        "over the clean build": round(first / clean, 1) if first and clean else "",
        "a second tune starts a trial, s": resumed,
        **{f"CPU: {name}": f"{each / sum(cpu.values()):.0%}" for name, each in cpu.items()},
        "smartcc's peak MB": round(report["peak_memory"] / 1e6),
    }


def _seconds_to_resume(case: Case, tree: SmartTree) -> Figure:
    """Until another tune says that it starts a new trial, whereupon it is interrupted."""
    argv, start = ["smartcc", "tune", *case.words_for_tune()], time.monotonic()
    env, pipe = environment(tree.variables), subprocess.PIPE
    with subprocess.Popen(argv, cwd=tree.folder, env=env, stdout=pipe, stderr=pipe) as tuner:
        assert tuner.stderr
        has_started = any(b"earlier trials" in line for line in tuner.stderr)
        seconds = round(time.monotonic() - start, 1)
        tuner.terminate()
        tuner.communicate()
    return seconds if has_started else ""
