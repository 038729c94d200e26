"""How often ``tune`` adopts a gain that is not there, and how often its intervals hold."""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from smartcc.kd.home import shared
from smartcc.measure.clock import Clock
from smartcc.measure.statistics import estimate
from smartcc.measure.timing import PAIRED, Timer
from smartcc.measure.workload import Workload

# Every recipe gives stock's machine code and a constant of its own, so each is timed as new.
_DEAF_COMPILER = """#!/bin/sh
mark=$(echo "$*" | cksum | cut -d' ' -f1)
for word; do
    shift
    case $word in
    -fdump*|-flto|-fno-fat*|-fPIC) set -- "$@" "$word";;
    -O3|-f*|-Wa,*|--param*|-mtune*) changed=yes;;
    *) set -- "$@" "$word";;
    esac
done
exec gcc "-DMARK=${changed:+$mark}0ULL" "$@"
"""
_PROGRAM = """#include <stdio.h>
const unsigned long long mark = MARK;
static unsigned table[1 << 16];
int main(void) {
    unsigned state = 1, sum = 0;
    for (int i = 0; i < 3000000; i++) {
        state = state * 1664525 + 1013904223;
        if (table[state >> 16]++ & 2) sum += state % 7; else sum ^= table[sum & 0xffff];
    }
    printf("%u\\n", sum);
}
"""
_LATER_SAMPLES = 60


def tune(folder: Path, cc: str, source: str, words: list[str]) -> dict[str, Any]:
    """Build ``app`` and tune it, from the starter KD alone."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"SMARTCC_CC": cc, "SMARTCC_HOME": home}
        for argv in (["-O2", source, "-o", "app", "-lm"], ["tune", "--json", *words]):
            done = subprocess.run(
                ["smartcc", *argv], cwd=folder, env=environment, capture_output=True, check=False
            )
            if done.returncode:
                sys.exit(done.stderr.decode())
    return dict(json.loads(done.stdout))


@contextlib.contextmanager
def load(is_busy: bool) -> Iterator[None]:
    """Keeps a core busy with work that fills the caches."""
    churn = "data = bytearray(1 << 25)\nwhile True: data.reverse()"
    with subprocess.Popen([sys.executable, "-c", churn if is_busy else "pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def false_wins(folder: Path, searches: int, is_busy: bool) -> str:
    compiler = folder / "deaf-cc"
    compiler.write_text(_DEAF_COMPILER)
    compiler.chmod(0o755)
    (folder / "app.c").write_text(_PROGRAM)
    options = ["--trials", "8", "--without", "pgo,lto", "--strategy", "random"]
    with load(is_busy):
        reports = [
            tune(folder, str(compiler), "app.c", [*options, "--seed", str(seed), "--", "./app"])
            for seed in range(searches)
        ]
    led = sum(report["history"][-1][1] > 1 for report in reports)
    adopted = sum(report["adopted"] for report in reports)
    return f"{adopted} of {searches} adopted; in {led}, some trial seemed faster"


def coverage(folder: Path, searches: int) -> str:
    """A later measurement has an error of its own, so the test allows for both."""
    source = shared("corpus", "image_filter", "image_filter.c")
    subprocess.run(["gcc", "-O2", source, "-o", "stock", "-lm"], cwd=folder, check=True)
    command = ("./app", "500", "300", "28", "1")
    inside = agreeing = adopted = 0
    for seed in range(searches):
        words = ["--trials", "3", "--seed", str(seed), "--output", "best", "--", *command]
        if not (report := tune(folder, "gcc", source, words))["adopted"]:
            continue
        timer = Timer(Workload(command, str(folder)), folder / "stock", folder / "runs", Clock(1e9))
        timer.calibrate(PAIRED, [str(folder / "runs")])
        later = estimate([timer.sample(folder / "best") for _ in range(_LATER_SAMPLES)])
        shutil.rmtree(folder / "runs")
        low, high = report["interval"]
        reach = math.hypot(math.log(high / low), math.log(later.high / later.low)) / 2
        adopted += 1
        inside += low <= later.speedup <= high
        agreeing += abs(math.log(later.speedup / report["speedup"])) <= reach
    return f"{inside} of {adopted} cover it; {agreeing} agree within both errors"


def main() -> None:
    cases = {
        "quiet": lambda folder, searches: false_wins(folder, searches, is_busy=False),
        "busy": lambda folder, searches: false_wins(folder, searches, is_busy=True),
        "coverage": lambda folder, searches: coverage(folder, searches // 5),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=list(cases), choices=list(cases))
    parser.add_argument("--searches", type=int, default=100, help="a fifth of them for coverage")
    arguments = parser.parse_args()
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as folder:
            print(f"{case}: {cases[case](Path(folder), arguments.searches)}", flush=True)


if __name__ == "__main__":
    main()
