"""The CPU time that smartcc adds to a build, beside the real compiler in the same run."""

from __future__ import annotations

import shlex
import sys
from dataclasses import replace

from benchmarks.case import STOCK, Case
from benchmarks.catalogue import PROJECTS
from benchmarks.commands import run, shell
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import Sample, Side, at_once, estimate
from benchmarks.tree import SmartTree, Tree
from smartcc.store.home import shared

GUN = "/usr/share/doc/zlib1g-dev/examples/gun.c"
_GTEST = "/usr/src/googletest/googletest"
_CALLS = {
    "call/version": "--version",
    "call/link": "empty.o -o empty",
    "call/known": "-O2 -c empty.c",
}
_CONFIGURED = {"configure/autotools": "expat-whole", "configure/cmake": "jansson-whole"}
_COMPILES = {
    "memory/gun.c": f"smartcc -O2 -c {GUN}",
    "memory/gtest-all.cc": "smartc++ -O3 -I@ -I@/include -c @/src/gtest-all.cc".replace(
        "@", _GTEST
    ),
}
_BUILT = ("lua", "libxml2-whole", "googletest")
USUAL = [*_CALLS, *_CONFIGURED, *(f"{name}/normal" for name in _BUILT), "lua/high", *_COMPILES]
BUILDS = [f"{name}/{effort}" for name in PROJECTS for effort in ("normal", "high")]
_PEAK_AT_EXIT = """
import os, sys
from smartcc.launch import main
end = os._exit
def report(status):
    peak = next(line for line in open("/proc/self/status") if "VmHWM" in line)
    os.write(1, peak.split()[1].encode())
    end(status)
os._exit = report
main(sys.argv[1:])
"""


def in_state(job: Job, state: str, script: str) -> Side:
    return Side(shell(script), job.folder, job.compiler.behind_smartcc(job.folder / state))


def measure(job: Job) -> Figures:
    if job.name in _CALLS:
        return {"one call": {"added, over an empty `python -I -S`": _added_to_a_call(job)}}
    if job.name in _CONFIGURED:
        return {"configuring": {"over stock": _configuring(job)}}
    if job.name in _COMPILES:
        argv = [sys.executable, "-c", _PEAK_AT_EXIT, *_COMPILES[job.name].split()]
        peak = run(argv, job.folder, **job.compiler.behind_smartcc(job.folder / "state"))
        return {"without the compiler": {"the driver's peak MB": round(int(peak) / 1024)}}
    return {"over stock's build": _builds(job)}


def _added_to_a_call(job: Job) -> Figure:
    words, cc = _CALLS[job.name], job.compiler.cc
    (job.folder / "empty.c").write_text("int main(void) { return 0; }\n")
    run([cc, "-c", "empty.c"], job.folder)
    own = words.replace("-c ", "-o own.o -c ")
    scripts = {STOCK: f"{cc} {own}", "smartcc": f"smartcc {words}"}
    scripts["python"] = f"{shlex.quote(sys.executable)} -I -S -c pass"
    sides = {name: in_state(job, "state", f"{line}\n" * 40) for name, line in scripts.items()}
    _, *samples = (at_once(sides)[0] for _ in range(1 + 3 * job.settings.samples))
    return estimate([s | {"added": s["smartcc"] - s[STOCK]} for s in samples], "added", "python")


def _configuring(job: Job) -> Figure:
    project, samples = PROJECTS[_CONFIGURED[job.name]], []
    bare, file = replace(project, configure="true"), shared("cmake", "smartcc.cmake")
    for _ in range(job.settings.samples):
        stock, ours = Tree(job, bare, STOCK), SmartTree(job, bare, "smartcc")
        if job.name.endswith("cmake"):
            ours.variables |= {"CC": job.compiler.cc, "CMAKE_TOOLCHAIN_FILE": file}
        trees = {STOCK: stock, "smartcc": ours}
        sides = {n: Side(shell(project.configure), t.folder, t.variables) for n, t in trees.items()}
        samples.append(at_once(sides)[0])
    return estimate(samples, "smartcc", STOCK)


def _builds(job: Job) -> dict[str, Figure]:
    """Both builds through smartcc are clean ones, and the second has the state of the first."""
    name, effort = job.name.split("/")
    project, series = Case(job, PROJECTS[name]).project, dict[str, list[Sample]]()
    for number in range(job.settings.samples):
        for turn in "first", "again":
            ours = SmartTree(job, project, str(number), JOBS="1", SMARTCC_EFFORT=effort)
            trees = {STOCK: Tree(job, project, STOCK, JOBS="1"), "smartcc": ours}
            sides = {n: Side(shell(project.make), t.folder, t.variables) for n, t in trees.items()}
            series.setdefault(turn, []).append(at_once(sides)[0])
    calls = ours.smartcc("status")["calls"]
    share = f"{calls.get('predicted', 0) // 2} of {sum(calls.values()) // 2}"
    costs = {turn: estimate(samples, "smartcc", STOCK) for turn, samples in series.items()}
    return {**costs, "calls with a recipe": share}
