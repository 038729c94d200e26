"""Which units a workload spends its time in, by sampling stock's code as it runs."""

from __future__ import annotations

import bisect
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from smartcc.measure import builds
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild.builder import Extras
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.signal_sampler import SignalSampler
from smartcc.rebuild.trials.symbols import FunctionSymbol, functions
from smartcc.toolchain.unit import Unit

_ENOUGH_SAMPLES, _FEWEST_SAMPLES = 250, 30
_MOST_RUNS = 40
_COLD_SHARE, _STRAY_SAMPLES = 0.005, 2


# This is stock without the user's LTO, under which an address cannot be traced to a unit.
SAMPLED = Plan(without_own_lto=True)


def shares(bench: Bench, seconds: float, deadline: Deadline) -> dict[Unit, float]:
    """Each hot unit's share of the program's own time, hottest first; empty if unknown.

    Sampling stops after about ``seconds``, or sooner once it has enough.
    """
    builder, units = bench.builder, bench.builder.project.units
    if len(units) < 2:
        return {}
    code = (f"{unit.digest()} {builder.sources[unit].content}" for unit in units)
    key = ("shares", *bench.profiles.source.key, *code)
    if (found := builder.cache.get(key)) is None:
        try:
            counts = _counts(bench, seconds, deadline)
        except Rejected:  # such as a program that handles SIGPROF itself
            return {}
        if found := [counts.get(unit, 0.0) for unit in units] if counts else []:
            builder.cache.put(key, found)
    pairs = zip(units, found, strict=False)
    return {unit: share for unit, share in sorted(pairs, key=lambda pair: -pair[1]) if share}


def worth_compiling(
    shares: Mapping[Unit, float], seconds: Callable[[Unit], float], allowance: float
) -> list[Unit]:
    """Choose the hottest unit, and those that run most for their compile time, within
    ``allowance``.

    If the hottest unit is slow to compile, a little more time is allowed for units that run enough
    to justify it.
    """
    hottest, *others = shares
    chosen, spent = {hottest}, seconds(hottest)
    ample, dearest = max(allowance, 1.25 * spent), 4 * spent / shares[hottest]
    for unit in sorted(others, key=lambda unit: seconds(unit) / shares[unit]):
        most = ample if seconds(unit) / shares[unit] <= dearest else allowance
        if spent + seconds(unit) <= most:
            chosen.add(unit)
            spent += seconds(unit)
    return [unit for unit in shares if unit in chosen]


def _counts(bench: Bench, seconds: float, deadline: Deadline) -> dict[Unit, float]:
    """Return each hot unit's share of the samples.

    A function that several units define alike, as an inline one, is shared among them.
    """
    builder, plan = bench.builder, SAMPLED
    build = builder.build(plan, deadline)
    samples = _sample(bench, build, seconds, deadline)
    if (total := sum(map(len, samples))) < _FEWEST_SAMPLES:
        return {}
    objects = builder.compile(builder.orders(plan, Extras()), deadline)
    counts: dict[Unit, float] = defaultdict(float)
    for link, file, offsets in zip(
        builder.project.links, builds.files(build), samples, strict=True
    ):
        definers: dict[object, list[Unit]] = defaultdict(list)
        for unit in link.units:
            for _, function in functions(objects[unit].content):
                for key in _keys(function):
                    definers[key].append(unit)
        for function, number in _attributed(file.read_bytes(), offsets).items():
            units = next(filter(None, map(definers.get, _keys(function))), [])
            for unit in units:
                counts[unit] += number / len(units)
    cold = max(_COLD_SHARE * total, _STRAY_SAMPLES)
    return {unit: count / total for unit, count in counts.items() if count > cold}


def _keys(function: FunctionSymbol) -> list[object]:
    """Return the keys by which to look up a function's units, the most exact first.

    The name alone is a key because the link makes hidden functions local, and because an inline
    function may have another size in each unit.
    """
    return [function, function.name] if function.file else [function.name]


def _sample(bench: Bench, build: Path, seconds: float, deadline: Deadline) -> list[list[int]]:
    """For each of the build's files, the offsets at which it was found running."""
    replay, workload = bench.builder.replay, bench.meter.harness.runner.workload
    sampler = SignalSampler(bench.builder.project.links[0].call, replay, deadline)
    variables, enough = sampler.variables(workload.environment), deadline.within(seconds)
    samples: list[list[int]] = [[] for _ in builds.files(build)]
    for _ in range(_MOST_RUNS):
        places = bench.meter.turns.run_untimed(build, deadline, variables).slot.places
        files = dict(zip(map(os.fspath, places), samples, strict=True))
        for sample in sampler.take():
            files.get(sample.path, []).append(sample.offset)
        if sum(map(len, samples)) >= _ENOUGH_SAMPLES or enough.left <= 0:
            break
    return samples


def _attributed(linked: bytes, offsets: list[int]) -> Counter[FunctionSymbol]:
    table, counts = sorted(functions(linked)), Counter[FunctionSymbol]()
    for offset in offsets:
        place = bisect.bisect_right(table, offset, key=lambda row: row[0]) - 1
        if place >= 0 and offset < table[place][0] + table[place][1].size:
            counts[table[place][1]] += 1
    return counts
