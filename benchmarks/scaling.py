"""How the cost of one call grows with the unit, the KD and the journal, and that of training."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from random import Random

from bench import Bench, main, ratio
from overhead import ZLIB_EXAMPLES

from smartcc.kd import database, programs, starter
from smartcc.kd.home import Home
from smartcc.kd.journal import Entry, Journal

_RETRAIN = """
import sys
from smartcc.kd import database, home
from smartcc.strategies import learning
learning.retrain(database.connect(home.Home(sys.argv[1])), sys.argv[2])
"""
_FUNCTION = """\
int f{n}(const int *v, int count) {{
    int sum = {n};
    for (int i = 0; i < count; i++) {{
        if (v[i] > {n})
            sum += v[i] * i;
        else
            sum ^= f{callee}(v + i, count / 2);
    }}
    return sum;
}}
"""


def unit_size(bench: Bench, rounds: int) -> Iterator[str]:
    """Ten analyses of 20,000 lines against one of 200,000: 1.0 is linear."""
    for lines in (20_000, 200_000):
        text = "".join(_FUNCTION.format(n=n, callee=n // 2) for n in range(lines // 10))
        (bench.folder / f"{lines}.c").write_text(text)

    def explain(lines: int, variant: int) -> list[str]:
        return ["smartcc", "explain", "--", "-O2", f"-DVARIANT={variant}", "-c", f"{lines}.c"]

    small, large = [explain(20_000, variant) for variant in range(10)], [explain(200_000, 0)]
    samples = [
        bench.pair((small, bench.state()), (large, bench.state())) for _ in range(min(rounds, 3))
    ]
    yield f"analysis, cost of a line at 200,000 lines / at 20,000 | {ratio(samples)}"


def large_kd(bench: Bench) -> tuple[Home, str]:
    """1,000 variations of the starter's programs, and their compiler's family."""
    random = Random(0)
    home, family = Home(str(bench.state())), "clang" if "clang" in bench.cc else "gcc"
    shipped = programs.read_texts(starter.FOLDER, family)
    with closing(database.connect(home)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        for number in range(1000):
            program = shipped[number % len(shipped)]
            hot = [count * random.uniform(0.8, 1.25) for count in program.features["hot"]]
            features = program.features | {"hot": hot}
            programs.store(connection, replace(program, name=f"p{number}", features=features))
    return home, family


def retrain(home: Home, family: str) -> tuple[float, float]:
    """The seconds and the peak MB of a process that does only this."""
    started = time.monotonic()
    with subprocess.Popen([sys.executable, "-c", _RETRAIN, home.folder, family]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("Retraining failed.")
    return time.monotonic() - started, usage.ru_maxrss / 1000


def retraining(bench: Bench, rounds: int) -> Iterator[str]:
    yield "retraining on 1,000 programs | {:.0f} s, {:.0f} MB".format(*retrain(*large_kd(bench)))


def large_state(bench: Bench) -> Path:
    """A large KD, and a journal of 100,000 units."""
    home, family = large_kd(bench)
    retrain(home, family)
    for number in range(100_000):
        words = ["-O2", "-c", f"{number}.c"]
        Journal(home).record(Entry(f"/project/{number}.o", bench.cc, words, "/project", {}, ""))
    return Path(home.folder)


def state_size(bench: Bench, rounds: int) -> Iterator[str]:
    """The unit's own options rule out every recipe, so that both sides compile the same."""
    small, large = bench.state(), large_state(bench)
    options = ["-O3", "-fno-unroll-loops", "-fno-inline", "-falign-loops=16", "-w", "-c"]
    source = str(ZLIB_EXAMPLES / "gun.c")
    first, again = [], []
    for variant in range(3 * rounds + 1):
        scripts = [
            [["smartcc", *options, f"-DVARIANT={variant}", source, "-o", f"{n}.o"]] for n in (0, 1)
        ]
        first.append(bench.pair((scripts[0], small), (scripts[1], large)))
        again.append(bench.pair((scripts[0], small), (scripts[1], large)))
    yield f"a first compile, large state / fresh state | {ratio(first[1:])}"
    yield f"a repeated compile, large state / fresh state | {ratio(again[1:])}"


if __name__ == "__main__":
    main(__doc__, {"unit": unit_size, "state": state_size, "retraining": retraining}, ["result"])
