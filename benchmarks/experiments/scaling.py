"""How the cost of one call grows with the unit, the KD and the journal, and that of training."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from random import Random

from benchmarks.commands import BenchError
from benchmarks.experiments.overhead import GUN, in_state
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.timing import at_once, estimate
from smartcc.store import database, programs, starter
from smartcc.store.home import Home
from smartcc.store.journal import Entry, Journal

_RETRAIN = """
import sys
from smartcc.store import database, home
from smartcc.tune.strategies import learning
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


def _unit_size(job: Job) -> dict[str, Figure]:
    """Ten analyses of 20,000 lines against one of 200,000, so that 1 is linear."""
    scripts = {}
    for name, lines in ("small", 20_000), ("large", 200_000):
        text = "".join(_FUNCTION.format(n=n, callee=n // 2) for n in range(lines // 10))
        (job.folder / f"{name}.c").write_text(text)
        variants = range(200_000 // lines)
        scripts[name] = "; ".join(f"smartcc explain -- -O2 -DV={n} -c {name}.c" for n in variants)
    samples = [
        at_once({name: in_state(job, f"{name}-{n}", each) for name, each in scripts.items()})[0]
        for n in range(job.settings.samples)
    ]
    return {"a line at 200,000 lines, over one at 20,000": estimate(samples, "large", "small")}


def _retraining(job: Job) -> dict[str, Figure]:
    """On 1,000 variations of the starter's programs, in a process that does only this."""
    draw, home, family = Random(0), Home(str(job.folder / "large")), job.compiler.family
    shipped = programs.read_texts(starter.FOLDER, family)
    with closing(database.connect(home)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        for number in range(1000):
            program = shipped[number % len(shipped)]
            hot = [count * draw.uniform(0.8, 1.25) for count in program.features["hot"]]
            features = program.features | {"hot": hot}
            programs.store(connection, replace(program, name=f"p{number}", features=features))
    start = time.monotonic()
    with subprocess.Popen([sys.executable, "-c", _RETRAIN, home.folder, family]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise BenchError("retraining failed.")
    return {"seconds": round(time.monotonic() - start), "peak MB": round(usage.ru_maxrss / 1000)}


def _state_size(job: Job) -> dict[str, Figure]:
    """That KD and a journal of 100,000 units, over fresh state."""
    _retraining(job)
    journal = Journal(Home(str(job.folder / "large")))
    for number in range(100_000):
        words = ["-O2", "-c", f"{number}.c"]
        journal.record(Entry(f"/project/{number}.o", job.compiler.cc, words, "/project", {}, ""))
    # These rule out every recipe, so that both sides compile the same.
    start = f"smartcc -O3 -fno-unroll-loops -fno-inline -falign-loops=16 -w -c {GUN}"
    first, again = [], []
    for n in range(3 * job.settings.samples + 1):
        sides = {at: in_state(job, at, f"{start} -DV={n} -o {at}.o") for at in ("fresh", "large")}
        first.append(at_once(sides)[0])
        again.append(at_once(sides)[0])
    series = {"a first compile": first, "a repeated compile": again}
    return {name: estimate(samples[1:], "large", "fresh") for name, samples in series.items()}


ROWS = {"unit": _unit_size, "state": _state_size, "retraining": _retraining}


def measure(job: Job) -> Figures:
    return {job.name: ROWS[job.name](job)}
