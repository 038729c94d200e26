"""How often ``tune`` adopts a gain that is not there, and how often its intervals hold."""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

from smartcc.kd.decisions import this_cpu
from smartcc.kd.home import shared
from smartcc.measure.calibration import calibrate
from smartcc.measure.clock import Clock, Deadline
from smartcc.measure.harness import PAIRED
from smartcc.measure.running import Runner
from smartcc.measure.scoring import Time
from smartcc.measure.statistics import estimate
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
#include <time.h>
const unsigned long long mark = MARK;
static unsigned table[1 << 16];
int main(void) {
    clock_t start = clock();
    unsigned state = 1, sum = 0;
    for (int i = 0; i < 2500000; i++) {
        state = state * 1664525 + 1013904223;
        if (table[state >> 16]++ & 2) sum += state % 7; else sum ^= table[sum & 0xffff];
    }
    printf("%u\\n", sum);
    fprintf(stderr, "took %ld us\\n", (long)(clock() - start));
}
"""
_CHURN = [sys.executable, "-c", "data = bytearray(1 << 25)\nwhile True: data.reverse()"]
_GAINERS = ("image_filter 500 300 8 1", "rice_codec 130000 12 4 1", "wave_stencil 400 300 120 1")
_LATER_SAMPLES = 40


def tune(folder: Path, cc: str, source: str, words: list[str]) -> dict[str, Any]:
    """Build ``app`` and tune it, from the starter KD alone. The compiler's probes are kept."""
    environment = os.environ | {"SMARTCC_CC": cc, "SMARTCC_HOME": str(folder / "home")}
    for earlier in folder.glob("home/kd.sqlite3*"):
        earlier.unlink()
    for argv in (["-O2", source, "-o", "app", "-lm"], ["tune", "--json", *words]):
        done = subprocess.run(
            ["smartcc", *argv], cwd=folder, env=environment, capture_output=True, check=False
        )
        if done.returncode:
            sys.exit(done.stderr.decode())
    return dict(json.loads(done.stdout))


@contextlib.contextmanager
def running(argv: list[str]) -> Iterator[None]:
    with subprocess.Popen(argv) as process:
        try:
            yield
        finally:
            process.kill()


def _deaf_compiler(folder: Path) -> str:
    if not (compiler := folder / "deaf-cc").exists():
        compiler.write_text(_DEAF_COMPILER)
        compiler.chmod(0o755)
    return str(compiler)


def false_win(folder: Path, seed: int, how: Sequence[str] = ()) -> dict[str, Any]:
    (folder / "app.c").write_text(_PROGRAM)
    words = ["--trials", "5", "--budget", "14", "--without", "pgo,lto", "--strategy", "random"]
    report = tune(
        folder, _deaf_compiler(folder), "app.c", [*words, *how, "--seed", str(seed), "--", "./app"]
    )
    return {"adopted": report["adopted"], "some trial seemed faster": report["history"][-1][1] > 1}


def large_gain(folder: Path, seed: int) -> dict[str, Any]:
    name, *arguments = _GAINERS[seed % len(_GAINERS)].split()
    source, how = shared("corpus", name, f"{name}.c"), ["--trials", "3", "--seed", str(seed)]
    return _coverage(folder, "gcc", source, arguments, how)


def small_gain(folder: Path, seed: int) -> dict[str, Any]:
    """Every recipe does 2% less work than stock, with the same machine code."""
    program = _PROGRAM.replace("i < 2500000", "i < *(volatile int *)&rounds").replace(
        ", sum);", ", !sum);"
    )
    head = "static const int rounds = MARK ? 4900000 : 5000000;\n"
    (folder / "less.c").write_text(head + program)
    how = ["--trials", "10", "--without", "pgo,lto", "--strategy", "random", "--seed", str(seed)]
    return _coverage(folder, _deaf_compiler(folder), "less.c", [], how)


def _coverage(
    folder: Path, cc: str, source: str, arguments: list[str], how: list[str]
) -> dict[str, Any]:
    """A later measurement has an error of its own, so the second test allows for both."""
    subprocess.run([cc, "-O2", source, "-o", "stock", "-lm"], cwd=folder, check=True)
    command = ("./app", *arguments)
    if not (report := tune(folder, cc, source, [*how, "--output", "best", "--", *command]))[
        "adopted"
    ]:
        return {"adopted": False}
    runner, stock = Runner(Workload(command, str(folder)), folder / "runs"), folder / "stock"
    deadline = Deadline(Clock(math.inf))
    timer = Time(calibrate(runner, stock, PAIRED, math.inf, deadline, [str(folder / "runs")]))
    later = estimate(
        [timer.sample(folder / "best", stock, deadline) for _ in range(_LATER_SAMPLES)]
    )
    shutil.rmtree(folder / "runs")
    low, high = report["interval"]
    reach = math.hypot(math.log(high / low), math.log(later.high / later.low)) / 2
    return {
        "adopted": True,
        "ratios": [round(each, 4) for each in (low, report["speedup"], high, *astuple(later))],
        "covers the later estimate": low <= later.speedup <= high,
        "agrees within both errors": abs(math.log(later.speedup / report["speedup"])) <= reach,
    }


_CASES: dict[str, tuple[Callable[[Path, int], dict[str, Any]], int]] = {
    "quiet": (false_win, 100),
    "busy": (false_win, 100),
    "solo": (partial(false_win, how=("--timing", "solo")), 100),
    "printed": (partial(false_win, how=("--minimize", r"took (\d+) us")), 100),
    "coverage": (large_gain, 30),
    "small": (small_gain, 30),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=list(_CASES), choices=list(_CASES))
    parser.add_argument("--results", type=Path, default=Path("build/bench-trust.jsonl"))
    parser.add_argument("--load", type=shlex.split, default=_CHURN, help="what keeps a core busy")
    arguments = parser.parse_args()
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    with arguments.results.open("a+", buffering=1) as results:
        for case in arguments.cases:
            (search, count), key = _CASES[case], {"case": case, "processor": this_cpu()}
            results.seek(0)
            rows = [row for row in map(json.loads, results) if key.items() <= row.items()]
            with (
                tempfile.TemporaryDirectory() as folder,
                running(arguments.load if case == "busy" else ["true"]),
            ):
                for seed in range(len(rows), count):
                    rows.append(key | search(Path(folder), seed))
                    print(json.dumps(rows[-1]), file=results)
            totals = Counter[str]()
            for row in rows:
                totals.update({name: int(v) for name, v in row.items() if isinstance(v, bool)})
            print(f"{case}, of {count} searches: {dict(totals)}", flush=True)


if __name__ == "__main__":
    main()
