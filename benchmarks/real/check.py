"""Whether builds through smartcc are as good as stock by the project's own tests."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from contest.commands import BenchError, run, say

from real import debian, timing
from real.baselines import Baselines
from real.project import SEEDS, TUNING
from real.tree import SmartTree, Tree, bare

# Where PGO and LTO gain too little to confirm, an allocator carries them into the result.
_UNTIL_ADOPTED = ((), ("--allow", "malloc"))


def faults(baselines: Baselines, trials: int) -> Iterator[str]:
    project, compiler, work = baselines.project, baselines.compiler, baselines.work
    with work.scratch() as scratch:
        plain = Tree(project, work, Path(scratch, "stock"), **bare(compiler))
        plain.make()
        stock = _Traits(plain, baselines)
        if project.suite and not stock.passed:
            raise BenchError("stock passes none of the project's tests.")
        say(f"{baselines.label}: stock passes {len(stock.passed)} of the project's tests")

        def departures(name: str, tree: Tree) -> Iterator[str]:
            return (f"{name}: {each}" for each in _Traits(tree, baselines).departures(stock))

        tree = SmartTree(project, compiler, work, Path(scratch, "high"), SMARTCC_EFFORT="high")
        tree.make()
        yield from departures("high effort", tree)

        tree = SmartTree(project, compiler, work, Path(scratch, "smartcc"))
        tree.make()
        yield from departures("predicted", tree)

        for options in _UNTIL_ADOPTED:
            report = tree.tune(baselines.inputs(TUNING), ["--trials", str(trials), *options])
            if report["adopted"]:
                say(
                    f"{baselines.label}: {len(report['recipes'])} units tuned, and {report['link']}"
                )
                tree.apply(adopted=True)
                yield from departures("tuned", tree)
                return
        raise BenchError("tune adopted nothing, so there is no tuned build to check.")


def _exports(file: Path) -> set[str]:
    """An executable may or may not hold a copy of a library's variable, such as stdout."""
    copies = re.findall(r"(?m)^(\w+) +\w+ +R_\w+_COPY ", run(["readelf", "-rW", str(file)]))
    copied = {int(address, 16) for address in copies}
    rows = map(str.split, run(["nm", "-DP", "--defined-only", str(file)]).splitlines())
    return {name for name, _, address, *_ in rows if int(address, 16) not in copied}


class _Traits:
    def __init__(self, tree: Tree, baselines: Baselines) -> None:
        project, work = tree.project, baselines.work
        build = tree.keep(tree.folder.with_name("products"))
        self.symbols = {
            f"{symbol} of {name}" for name in project.files for symbol in _exports(build / name)
        }
        self.outputs = {
            mode: hashlib.sha256(timing.output(build, baselines.script(mode))).digest()
            for mode in SEEDS
        }
        printed = tree.shell(project.suite, PACKAGE=str(debian.source(work, project.package)))
        lines = (line.split() for line in printed.splitlines())
        self.passed = {words[1] for words in lines if len(words) == 2 and words[0] == "passed"}

    def departures(self, stock: _Traits) -> Iterator[str]:
        found = {
            "does not export": stock.symbols - self.symbols,
            "also exports": self.symbols - stock.symbols,
            "fails": stock.passed - self.passed,
            "gives other output in": {m for m in SEEDS if self.outputs[m] != stock.outputs[m]},
        }
        yield from (f"{what} {', '.join(sorted(names))}" for what, names in found.items() if names)
