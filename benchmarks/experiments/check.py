"""Whether builds through smartcc are as good as stock by the project's own tests."""

from __future__ import annotations

import re
from pathlib import Path

from benchmarks.case import STOCK, Case
from benchmarks.commands import BenchError, output, run
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.tree import Tree

# Where PGO and LTO gain too little to confirm, an allocator carries them into the result.
_UNTIL_ADOPTED = ((), ("--allow=malloc",))


def measure(job: Job) -> Figures:
    case = Case(job)
    plain = Tree(job, case.project, STOCK)
    plain.make()
    symbols, passed = _traits(case, STOCK, plain)
    if case.project.suite and not passed:
        raise BenchError("stock passes none of the project's tests.")

    def compare(name: str, tree: Tree) -> None:
        its_symbols, it_passed = _traits(case, name, tree)
        found = {
            "does not export": symbols - its_symbols,
            "also exports": its_symbols - symbols,
            "fails": passed - it_passed,
        }
        if faults := [f"{what} {', '.join(sorted(each))}" for what, each in found.items() if each]:
            raise BenchError(f"{name} {'; '.join(faults)}.")

    compare("high effort", case.through_smartcc("high", SMARTCC_EFFORT="high"))
    compare("predicted", tree := case.through_smartcc("predicted"))
    if not any(case.tune(tree, *options)["adopted"] for options in _UNTIL_ADOPTED):
        raise BenchError("tune adopted nothing, so there is no tuned build to check.")
    if not tree.apply():
        raise BenchError("the result is not applied after a rebuild.")
    compare("tuned", tree)
    return {"same as stock": {"exported symbols": len(symbols), "tests passed": len(passed)}}


def _traits(case: Case, name: str, tree: Tree) -> tuple[set[str], set[str]]:
    """The symbols that a build exports, and the tests that it passes. Its output must be right."""
    project, build = case.project, tree.products()
    for mode in project.modes:
        result = output(case.command(mode), build, **case.project.libraries(build))
        case.check(name, mode, result)
    files = [file for file in project.files if file != project.script]
    symbols = {f"{symbol} of {file}" for file in files for symbol in _exports(build / file)}
    printed = tree.shell(project.suite, PACKAGE=str(case.job.work.package(project)))
    return symbols, set(re.findall(r"(?m)^\s*passed (\S+)\s*$", printed))


def _exports(file: Path) -> set[str]:
    """An executable may or may not hold a copy of a library's variable, such as stdout."""
    copies = re.findall(r"(?m)^(\w+) +\w+ +R_\w+_COPY ", run(["readelf", "-rW", str(file)]))
    copied = {int(address, 16) for address in copies}
    rows = map(str.split, run(["nm", "-DP", "--defined-only", str(file)]).splitlines())
    return {name for name, _, address, *_ in rows if int(address, 16) not in copied}
