"""Time dense loop nests as prediction builds them from -O2.

Those of a fixed size run beside -O3, and those that are given their size beside stock.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean

from contest.commands import environment, exit_status, run
from contest.pairs import cpu_seconds

from smartcc.kd.decisions import this_cpu
from smartcc.measure.processes import Launch
from smartcc.measure.statistics import Estimate, estimate

_FIXED, _SIZED = (
    Path(__file__).resolve().parent / "programs" / each for each in ("nests", "sized")
)
_SIZES = (1, 2, 4, 8, 15, 16, 64, 500)


def build(source: Path, compiler: str, scratch: Path) -> None:
    commands = {"stock": [compiler, "-O2"], "O3": [compiler, "-O3"]}
    commands["predicted"] = ["smartcc", compiler, "-O2"]
    for name, start in commands.items():
        run([*start, "-c", str(source), "-o", "nest.o"], scratch, {"SMARTCC_HOME": str(scratch)})
        run([compiler, "-O2", str(source.with_name("main.c")), "nest.o", "-o", name], scratch)


def measure(rival: str, words: list[str], samples: int, scratch: Path) -> Estimate:
    """The predicted build must print what the user's -O2 does."""
    expected, taken = run(["./stock", *words], scratch).encode(), []
    for number in range(samples):
        jobs = {}
        for name in (rival, "predicted")[:: (-1) ** number]:
            (folder := scratch / f"run-{name}").mkdir()
            argv = [str(shutil.copy(scratch / name, folder)), *words]
            jobs[name] = Launch(argv, str(folder), environment(), folder / "out", folder / "err")
        seconds = cpu_seconds(jobs, expected)
        taken.append((seconds[rival], seconds["predicted"]))
    return estimate(taken)


def of_compiler(compiler: str, samples: int, scratch: Path) -> dict[str, object]:
    fixed, sized = {}, {}
    for source in sorted(each for folder in (_FIXED, _SIZED) for each in folder.glob("*.c")):
        if source.stem == "main":
            continue
        build(source, compiler, scratch)
        if source.parent == _FIXED:
            fixed[source.stem] = asdict(measure("O3", [], samples, scratch))
        for size in _SIZES if source.parent == _SIZED else ():
            sized[f"{source.stem} {size}"] = asdict(measure("stock", [str(size)], samples, scratch))
    return {"mean": geometric_mean(each["speedup"] for each in fixed.values()), **fixed, **sized}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compilers", nargs="+", default=["gcc", "clang-19"])
    parser.add_argument("--samples", type=int, default=8)
    arguments = parser.parse_args()
    for compiler in arguments.compilers:
        with tempfile.TemporaryDirectory() as scratch:
            found = of_compiler(compiler, arguments.samples, Path(scratch))
        print(json.dumps({"compiler": compiler, "processor": this_cpu(), **found}), flush=True)
    return True


if __name__ == "__main__":
    sys.exit(exit_status(main))
