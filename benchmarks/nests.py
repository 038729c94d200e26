"""Time dense loop nests as prediction builds them from -O2, beside -O3."""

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
from smartcc.measure.processes import Job
from smartcc.measure.statistics import Estimate, estimate

_FOLDER = Path(__file__).resolve().parent / "programs" / "nests"


def measure(source: Path, compiler: str, samples: int, scratch: Path) -> Estimate:
    """The predicted build must print what the user's -O2 does."""
    commands = {"stock": [compiler, "-O2"], "O3": [compiler, "-O3"]}
    commands["predicted"] = ["smartcc", compiler, "-O2"]
    for name, start in commands.items():
        run([*start, "-c", str(source), "-o", "nest.o"], scratch, {"SMARTCC_HOME": str(scratch)})
        run([compiler, "-O2", str(_FOLDER / "main.c"), "nest.o", "-o", name], scratch)
    expected, taken = run(["./stock"], scratch).encode(), []
    for number in range(samples):
        jobs = {}
        for name in ("O3", "predicted")[:: (-1) ** number]:
            (folder := scratch / f"run-{name}").mkdir()
            program = str(shutil.copy(scratch / name, folder))
            jobs[name] = Job([program], str(folder), environment(), folder / "out", folder / "err")
        seconds = cpu_seconds(jobs, expected)
        taken.append((seconds["O3"], seconds["predicted"]))
    return estimate(taken)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compilers", nargs="+", default=["gcc", "clang-19"])
    parser.add_argument("--samples", type=int, default=8)
    arguments = parser.parse_args()
    for compiler in arguments.compilers:
        with tempfile.TemporaryDirectory() as scratch:
            found = {
                source.stem: asdict(measure(source, compiler, arguments.samples, Path(scratch)))
                for source in sorted(_FOLDER.glob("*.c"))
                if source.stem != "main"
            }
        mean = geometric_mean(each["speedup"] for each in found.values())
        print(json.dumps({"compiler": compiler, "processor": this_cpu(), "mean": mean, **found}))
    return True


if __name__ == "__main__":
    sys.exit(exit_status(main))
