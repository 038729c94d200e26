"""``smartcc build -- dpkg-buildpackage -b`` on the packages of ``survey.toml``."""

from __future__ import annotations

import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from benchmarks import halves, package_speed, tables
from benchmarks.case import STOCK
from benchmarks.catalogue import Project
from benchmarks.commands import BenchError, run
from benchmarks.halves import Packaging
from benchmarks.job import Job
from benchmarks.results import Figures, Result, by_conditions
from benchmarks.shipped import Contents
from benchmarks.survey_list import GROUPS, SOURCES, rows
from benchmarks.work import PROGRAMS, once

BUILDS, SPEEDS = "survey", "survey-speed"
_COMMAND = ("dpkg-buildpackage", "-b", "-uc", "-us")
_LEAST_SPEED = 0.98
_TARGETS = {
    "packages measured": "",
    "builds that succeed, and pass the same tests, where stock does": "all",
    "packages whose shipped files are tuned": "80%",
    "the rest that name a cause": "all",
    "time over the stock package build, median": "3",
    "the same in CPU time": "",
    "speed on real input, mean": "1.07",
    f"confirmed below {_LEAST_SPEED}": "none",
}


def _packaging(job: Job) -> Packaging:
    source = SOURCES[job.name]
    name, profiles = source.name, "noautodbgsym" if source.needs_docs else "nodoc noautodbgsym"

    def patch(folder: Path) -> None:
        """As ``apt-get source`` leaves it, with patches that stay applied after a build."""
        fetched = job.work.package(Project(name, debian=name))
        tree = shutil.copytree(fetched, folder / "tree", symlinks=True)
        run(["dpkg-source", "--before-build", "."], tree)
        (tree / ".pc" / ".dpkg-source-unapply").unlink(missing_ok=True)

    sources = once(job.work.folder / "sources" / f"{name}-patched", patch) / "tree"
    options = f"{profiles} parallel={job.settings.jobs}"
    variables = {"DEB_BUILD_OPTIONS": options, "DEB_BUILD_PROFILES": profiles}
    return Packaging(job, name, sources, _COMMAND, "..", variables)


def _ready(job: Job) -> Packaging:
    package = _packaging(job)
    try:
        run(["dpkg-checkbuilddeps"], package.sources, **package.variables)
    except BenchError as error:
        profiles = package.variables["DEB_BUILD_PROFILES"].replace(" ", ",")
        remedy = f"apt-get build-dep --no-install-recommends -P {profiles} {package.sources}"
        raise BenchError(f"{error}Install its build dependencies with: {remedy}") from None
    return package


def measure_stock(job: Job) -> Figures:
    source, stock = SOURCES[job.name], _ready(job).stock()
    return {
        source.group: {
            "language": source.language,
            "build system": source.system,
            "wall, s": round(stock.costs["wall"], 1),
            "CPU, s": round(stock.costs["cpu"], 1),
            "tests passed": len(stock.tests()[0]),
            "ELF files": len(Contents.of(stock.unpacked).code),
        }
    }


def measure(job: Job) -> Figures:
    return {SOURCES[job.name].group: _ready(job).compare()}


def measure_speed(job: Job) -> Figures:
    source, package = SOURCES[job.name], _packaging(job)
    ours = package.kept_tuned()
    roots = package_speed.installed(job, package.stock(), ours)
    if source.driver:
        driver = _driver(job, source.driver, roots[STOCK])
        for root in roots.values():
            shutil.copy(driver, root)
    job.reports["identity"] = ours.identity
    return {source.group: package_speed.measure(job, roots, source.inputs, source.command)}


def _driver(job: Job, words: str, stock: Path) -> Path:
    file, *libraries = shlex.split(words)
    compiler = job.compiler.cxx if file.endswith(".cpp") else job.compiler.cc
    places = [f"-I{stock}/usr/include", *(f"-L{each}" for each in stock.glob("usr/lib/*"))]
    run([compiler, "-O2", *places, str(PROGRAMS / file), *libraries, "-o", "driver"], job.folder)
    return job.folder / "driver"


def conclusion(results: Sequence[Result]) -> Iterator[str]:
    """The targets beside what was measured. A speed counts only for the build that it timed."""
    speeds = {(each.name, each.reports["identity"]): each for each in _of(results, SPEEDS)}
    for conditions, builds in by_conditions(_of(results, BUILDS)).items():
        columns = []
        for group in GROUPS:
            own = [each for each in builds if group in each.figures]
            timed = filter(None, (speeds.get((b.name, b.reports["identity"])) for b in own))
            columns.append(_column(group, own, list(timed)))
        yield f"\n## Targets, with {conditions}"
        body = zip(_TARGETS, _TARGETS.values(), *columns, strict=True)
        yield from tables.markdown([["measure", "target", *GROUPS], *body])


def _of(results: Sequence[Result], experiment: str) -> list[Result]:
    return [each for each in results if each.experiment == experiment]


def _column(group: str, builds: list[Result], timed: list[Result]) -> list[str]:
    if not builds:
        return [""] * len(_TARGETS)
    figures: list[Any] = [each.figures[group] for each in builds]
    speeds: list[Any] = [each.figures[group][package_speed.SPEED] for each in timed]
    rest = [each for each in builds if not each.figures[group][halves.TUNED]]
    tuned, count = len(builds) - len(rest), len(builds)
    slow = [t.name for t, speed in zip(timed, speeds, strict=True) if speed["high"] < _LEAST_SPEED]
    mean = f"{geometric_mean(each['ratio'] for each in speeds):.3f}" if speeds else "not measured"
    return [
        f"{count} of {len(rows(group))}",
        f"{sum(each[halves.BUILT] and each[halves.SAME_TESTS] for each in figures)} of {count}",
        f"{tuned} of {count} ({tuned / count:.0%})",
        f"{sum(bool(each.reports['smartcc']['refusal']) for each in rest)} of {len(rest)}",
        *(f"{median(each[key] for each in figures):.2f}" for key in (halves.WALL, halves.CPU)),
        f"{mean} ({len(speeds)} of {len(rows(group, only_timed=True))})",
        ", ".join(slow) or ("none" if speeds else ""),
    ]
