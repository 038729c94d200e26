"""Tune programs that come from Debian's packages, rebuild them, and time them on another input.

Each result is kept as soon as it is measured, so an interrupted run goes on where it stopped.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from smartcc.measure.processes import Clock
from smartcc.measure.statistics import estimate
from smartcc.measure.timing import PAIRED, Timer
from smartcc.measure.workload import Workload

SOURCES = Path(__file__).parent / "programs"
SAMPLES = 40
IMAGES = ("1000 750 1 85 tuning", "900 1100 5 75 timing")
# The arguments to tune on, then those to time on.
INPUTS = {
    "stb_image": ("tuning.png tuning.jpg tuning.jpg", "timing.png timing.jpg timing.jpg"),
    "xxhash": ("1 900", "2 1500"),
    "enough": ("150 9 14", "200 8 13"),
}
NEEDS = {
    "/usr/include/stb/stb_image.h": "libstb-dev",
    "/usr/include/xxhash.h": "libxxhash-dev",
    "/usr/share/doc/zlib1g-dev/examples/enough.c": "zlib1g-dev",
}


def measure(program: str, compiler: str, budget: str, seed: int, scratch: Path) -> dict[str, Any]:
    """Every program starts from the starter KD alone. A wrong output raises an error."""
    folder = Path(shutil.copytree(SOURCES, scratch / "build"))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    environment = inherited | {"SMARTCC_CC": compiler, "SMARTCC_HOME": str(scratch / "state")}

    def run(*argv: str) -> str:
        return subprocess.check_output(argv, cwd=folder, env=environment, text=True)

    def build(cc: str, name: str) -> Path:
        run("make", "-B", f"CC={cc}", program)
        return Path(shutil.copy(folder / program, scratch / name))

    if program == "stb_image":
        run("make", f"CC={compiler}", "make_images")
        for image in IMAGES:
            run("./make_images", *image.split())
    tuning_input, timing_input = (words.split() for words in INPUTS[program])
    stock, predicted = build(compiler, "stock"), build("smartcc", "predicted")
    options = ("--json", "--budget", budget, "--seed", str(seed))
    report = json.loads(run("smartcc", "tune", *options, "--", f"./{program}", *tuning_input))
    tuned = build("smartcc", "tuned")
    workload = Workload((program, *timing_input), str(folder))
    timer = Timer(workload, stock, scratch / "runs", Clock(math.inf))
    timer.calibrate(PAIRED)
    timed = {
        build.name: asdict(estimate([timer.sample(build) for _ in range(SAMPLES)]))
        for build in (predicted, tuned)
    }
    return {**timed, "tune": report}


def show(compiler: str, results: dict[str, dict[str, Any]]) -> None:
    print(f"\n| {compiler} | predicted | tuned | trials |\n|---|---|---|---|")
    for program, result in results.items():
        cells = [
            "{speedup:.3f} ({low:.3f} to {high:.3f})".format(**result[build])
            for build in ("predicted", "tuned")
        ]
        print(f"| {program} | {' | '.join(cells)} | {result['tune']['trials']} |")
    means = [
        f"{statistics.geometric_mean(each[build]['speedup'] for each in results.values()):.3f}"
        for build in ("predicted", "tuned")
    ]
    print(f"| geometric mean | {' | '.join(means)} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--compilers", nargs="+", default=["gcc", "clang"])
    parser.add_argument("--programs", nargs="+", default=list(INPUTS), choices=list(INPUTS))
    parser.add_argument("--budget", default="2m")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if missing := [package for path, package in NEEDS.items() if not os.path.exists(path)]:
        sys.exit(f"The benchmark needs Debian's {', '.join(missing)}; install that first.")
    arguments.results.mkdir(parents=True, exist_ok=True)
    for compiler in arguments.compilers:
        if shutil.which(compiler) is None:
            print(f"\n{compiler} is not installed, so it is left out.")
            continue
        results = {}
        for program in arguments.programs:
            name = f"{Path(compiler).name}-{program}-{arguments.budget}-{arguments.seed}.json"
            path = arguments.results / name
            if not path.exists():
                with tempfile.TemporaryDirectory() as scratch:
                    result = measure(
                        program, compiler, arguments.budget, arguments.seed, Path(scratch)
                    )
                path.write_text(json.dumps(result, indent=1))
            results[program] = json.loads(path.read_text())
        show(compiler, results)


if __name__ == "__main__":
    main()
