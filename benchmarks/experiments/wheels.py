"""``smartcc build`` around the two usual commands that make a wheel."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks import halves, package_speed
from benchmarks.catalogue import PROJECTS, Project
from benchmarks.commands import environment
from benchmarks.halves import Half, Packaging
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.work import PROGRAMS

# Each project's source distribution, its folder of tests, and the arguments of NAME_bench.py.
_PROJECTS = {
    "ujson": (PROJECTS["ujson"].pypi, "tests", "@/timing.json 12"),
    "msgpack": ("msgpack==1.1.0", "test", "@/timing.json 12"),
}
_COMMANDS = {"pip": "pip wheel --no-deps -w dist .", "build": "python -m build"}
ROWS = [f"{name}/{route}" for name, route in product(_PROJECTS, _COMMANDS)]


def packaging(job: Job) -> Packaging:
    name, route = job.name.split("/")
    release, tests, _ = _PROJECTS[name]
    sources = job.work.package(Project(name, pypi=release))
    command, test = shlex.split(_COMMANDS[route]), partial(_test, sources / tests)
    return Packaging(job, f"{name}-{route}", sources, command, "dist", test=test)


def _test(tests: Path, half: Half) -> None:
    """Run the project's tests on the wheel, away from its sources. Their verdicts go to the log."""
    (wheel,) = half.unpacked.iterdir()
    with tempfile.TemporaryDirectory() as scratch, half.log.open("ab") as log:
        shutil.copytree(tests, Path(scratch, tests.name))
        env = environment({"PYTHONPATH": str(wheel), "PYTHONDONTWRITEBYTECODE": "1"})
        argv = ["python", "-m", "pytest", "--verbose", tests.name]
        subprocess.call(argv, cwd=scratch, env=env, stdout=log, stderr=log)


def measure(job: Job) -> Figures:
    figures = (package := packaging(job)).compare()
    if figures[halves.BUILT]:
        figures |= speed(job, package.stock(), package.kept_tuned())
    return {"wheel": figures}


def speed(job: Job, stock: Half, ours: Half) -> dict[str, Figure]:
    name = job.name.partition("/")[0]
    roots = package_speed.installed(job, stock, ours)
    for root in roots.values():
        shutil.copy(PROGRAMS / f"{name}_bench.py", root)
    command = f"python -S -B {name}_bench.py {_PROJECTS[name][2]}"
    return package_speed.measure(job, roots, "orders", command)
