"""What ``recommended`` gains in the heap and the C library, beside stock and PGO+LTO by hand.

The rows are programs that allocate much, one that does so from many threads, and whole projects.
Every build is kept, so building and timing can be separate steps.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import Any

from benchmarks import in_turn, tables
from benchmarks.allowed_builds import (
    NO_RUN,
    PLAIN_NO_RUN,
    PLAIN_RECORDED,
    RECORDED,
    AllowedBuilds,
    this_smartcc,
)
from benchmarks.by_hand import Expert
from benchmarks.case import STOCK, Builds, Case
from benchmarks.catalogue import ALLOCATING, PROJECTS, TIMING, UNSEEN, WHOLE, is_installed, of_kind
from benchmarks.commands import BenchError
from benchmarks.contenders import HAND
from benchmarks.job import Job
from benchmarks.results import Figure, Figures, Result, by_conditions
from benchmarks.timing import Estimate, Sample, estimate, mean_of

NAME = "allocating"
ROWS, WHOLE_ROWS = of_kind(ALLOCATING), [f"{WHOLE}/{name}" for name in of_kind(WHOLE)]
_ONE, _MANY, _ALONE = "one executable", "many threads", "one thread"
_SHIPPED, _SHIPPED_UNSEEN = "as shipped", "as shipped, in another mode"
_COLD, _MEMORY, _BUILD = ", cold", ", peak MB", "clean build, CPU seconds"
_COLD_BUILDS = (STOCK, NO_RUN, RECORDED)  # the others have stock's heap
_PAIRS = [
    *((name, STOCK) for name in (PLAIN_NO_RUN, NO_RUN, HAND, PLAIN_RECORDED, RECORDED)),
    (PLAIN_RECORDED, HAND),
    (RECORDED, HAND),
]
_TARGETS = (
    (_ONE, NO_RUN, STOCK, "1.35"),
    (_ONE, RECORDED, STOCK, "1.75"),
    (_ONE, RECORDED, HAND, "1.50"),
    (_ONE, PLAIN_RECORDED, HAND, "1.06"),
    (_SHIPPED, RECORDED, HAND, "1.15"),
    (_SHIPPED_UNSEEN, RECORDED, HAND, ""),
)
_LEAST_SPEED, _MEMORY_FACTOR, _MEMORY_MEGABYTES = 0.97, 1.3, 4


def build_by_hand(job: Job) -> Figures:
    """Only the builds that smartcc has no part in."""
    case = _case(job)
    return _checked(case, _by_hand(case))


def build_with_smartcc(job: Job) -> Figures:
    """Only smartcc's builds. Those that another version of it made are made again."""
    builds = _with_smartcc(case := _case(job), renew=True)
    return _checked(case, builds.folders) | _of_building(builds)


def measure(job: Job) -> Figures:
    if not is_installed("time"):
        raise BenchError("it needs GNU time; install that.")
    ours = _with_smartcc(case := _case(job), renew=False)
    builds = {**_by_hand(case), **ours.folders}
    cold_builds = {name: builds[name] for name in _COLD_BUILDS if name in builds}
    job.reports.clear()
    job.reports.update(ours.facts)
    figures: Figures = {}
    for mode, title in _titles(case).items():
        peaks = in_turn.peak_megabytes(case, builds, mode)  # which also warms the caches
        warm, cold = in_turn.samples(case, builds, cold_builds, mode)
        figures |= {title: _ratios(warm), title + _COLD: _ratios(cold), title + _MEMORY: {**peaks}}
    return figures | _of_building(ours)


def _case(job: Job) -> Case:
    return Case(job, PROJECTS[job.name.removeprefix(f"{WHOLE}/")])


def _titles(case: Case) -> dict[str, str]:
    """The modes that are timed, each with the title of its tables."""
    if case.project.kind == WHOLE:
        return {TIMING: _SHIPPED, UNSEEN: _SHIPPED_UNSEEN}
    return {TIMING: _MANY, UNSEEN: _ALONE} if case.project.is_parallel else {TIMING: _ONE}


def _by_hand(case: Case) -> Builds:
    """The program with threads is only there to be held against stock."""
    return {STOCK: case.stock} | ({} if case.project.is_parallel else {HAND: Expert(case).build()})


def _with_smartcc(case: Case, renew: bool) -> AllowedBuilds:
    builds, is_whole = AllowedBuilds(case, renew), case.project.kind == WHOLE
    for name in [RECORDED] if is_whole else [PLAIN_NO_RUN, NO_RUN, PLAIN_RECORDED, RECORDED]:
        builds.add(name)
    return builds


def _checked(case: Case, builds: Builds) -> Figures:
    """A run of each build, which raises an error unless it prints what stock does."""
    for mode in _titles(case):
        for name, folder in builds.items():
            case.sample({name: folder}, mode)
    return {"builds": {"kept": "; ".join(builds)}}


def _column(name: str, rival: str) -> str:
    return f"{name} over {rival}"


def _ratios(samples: Sequence[Sample]) -> dict[str, Figure]:
    pairs = (pair for pair in _PAIRS if set(pair) <= samples[0].keys())
    return {_column(name, rival): estimate(samples, rival, name) for name, rival in pairs}


def _of_building(builds: AllowedBuilds) -> Figures:
    facts, figures = builds.facts, Figures()
    if NO_RUN in facts:
        figures[_BUILD] = {name: round(s, 2) for name, s in facts[NO_RUN]["build_seconds"].items()}
    for name in (each for each in (PLAIN_RECORDED, RECORDED) if each in facts):
        shares = facts[name]["time_in"] or {}
        figures[f"tune, {name}"] = {
            "adopted": facts[name]["adopted"],
            **{f"{place}, %": round(100 * share) for place, share in shares.items()},
        }
    is_current = all(each["smartcc"] == this_smartcc() for each in facts.values())
    return figures | {"smartcc's builds": {"made by the smartcc of this run": is_current}}


def conclusion(results: Sequence[Result]) -> Iterator[str]:
    """The means beside their targets, and every figure that is beyond a limit."""
    own = (each for each in results if each.experiment == NAME)
    for conditions, group in by_conditions(own).items():
        yield f"\n## Targets, with {conditions}"
        rows = [["mean", "programs", "warm", "cold", "target"]]
        for title, name, rival, target in _TARGETS:
            column = _column(name, rival)
            if warm := _figures(group, title, column):
                cold = _figures(group, title + _COLD, column)
                means = [_mean(warm), _mean(cold)]
                rows.append([f"{title}: {column}", str(len(warm)), *means, target])
        yield from tables.markdown(rows)
        yield from _build_time(group)
        slow, large = "; ".join(_too_slow(group)), "; ".join(_too_large(group))
        yield f"\nConfirmed below {_LEAST_SPEED} of stock's speed: {slow or 'none'}."
        limit = f"{_MEMORY_FACTOR} times stock's memory plus {_MEMORY_MEGABYTES} MB"
        yield f"\nOver {limit}: {large or 'none'}."


def _figures(group: Sequence[Result], title: str, column: str) -> list[Any]:
    rows = (each.figures.get(title, {}) for each in group)
    return [row[column] for row in rows if column in row]


def _mean(estimates: Sequence[Estimate]) -> str:
    return tables.cell(mean_of(estimates)) if estimates else ""


def _build_time(group: Sequence[Result]) -> Iterator[str]:
    rows = [each for each in group if _ONE in each.figures]
    if rows:
        ours, plain, stock = (
            geometric_mean(_figures(rows, _BUILD, name)) for name in (NO_RUN, PLAIN_NO_RUN, STOCK)
        )
        yield (
            f"\nA clean build with recommended takes {ours / plain:.2f} times the CPU time of one "
            f"with nothing allowed, and {ours / stock:.2f} times stock's."
        )


def _too_slow(group: Sequence[Result]) -> Iterator[str]:
    columns = [_column(name, rival) for name, rival in _PAIRS if rival == STOCK and name != HAND]
    for result in group:
        for title, row in result.figures.items():
            for column in columns:
                if isinstance(found := row.get(column), dict) and found["high"] < _LEAST_SPEED:
                    yield f"{result.name} ({title}), {column}, at {found['ratio']:.2f}"


def _too_large(group: Sequence[Result]) -> Iterator[str]:
    for result in group:
        for title in (each for each in result.figures if each.endswith(_MEMORY)):
            peaks: dict[str, Any] = result.figures[title]
            for name, peak in peaks.items():
                if name != HAND and peak > _MEMORY_FACTOR * peaks[STOCK] + _MEMORY_MEGABYTES:
                    yield f"{result.name} ({title}), {name}, at {peak:g} for {peaks[STOCK]:g}"
