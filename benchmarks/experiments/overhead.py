"""The CPU time that smartcc adds to a build, beside the real compiler in the same run."""

from __future__ import annotations

import shlex
import sys

from benchmarks.case import STOCK, Case
from benchmarks.catalogue import PROJECTS
from benchmarks.commands import run, shell
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import Sample, Side, at_once, estimate
from benchmarks.tree import SmartTree, Tree

GUN = "/usr/share/doc/zlib1g-dev/examples/gun.c"
_GTEST = "/usr/src/googletest/googletest"
_PASSED_ON = {"passed/version": "--version", "passed/link": "empty.o -o empty"}
_COMPILES = {
    "memory/gun.c": f"smartcc -O2 -c {GUN}",
    "memory/gtest-all.cc": "smartc++ -O3 -I@ -I@/include -c @/src/gtest-all.cc".replace(
        "@", _GTEST
    ),
}
_BUILT = ("lua", "googletest", "zlib_examples_O3", "zlib_examples_O2")
USUAL = [*_PASSED_ON, *(f"{name}/normal" for name in _BUILT), "lua/high", *_COMPILES]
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
    if job.name in _PASSED_ON:
        return {"passed on": {"over bare Python and the command": _passed_on(job)}}
    if job.name in _COMPILES:
        argv = [sys.executable, "-c", _PEAK_AT_EXIT, *_COMPILES[job.name].split()]
        peak = run(argv, job.folder, **job.compiler.behind_smartcc(job.folder / "state"))
        return {"without the compiler": {"the driver's peak MB": round(int(peak) / 1024)}}
    return {"over stock's build": _builds(job)}


def _passed_on(job: Job) -> Figure:
    words, cc = _PASSED_ON[job.name], job.compiler.cc
    (job.folder / "empty.c").write_text("int main(void) { return 0; }\n")
    run([cc, "-c", "empty.c"], job.folder)
    scripts = {STOCK: f"{shlex.quote(sys.executable)} -c pass; {cc}", "smartcc": "smartcc"}
    sides = {name: in_state(job, "state", f"{at} {words}\n" * 20) for name, at in scripts.items()}
    return estimate([at_once(sides)[0] for _ in range(3 * job.settings.samples)], "smartcc", STOCK)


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
