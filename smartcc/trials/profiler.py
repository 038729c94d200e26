"""Which units a workload spends its time in, by sampling a stock build as it runs."""

from __future__ import annotations

import bisect
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from smartcc.measure import builds
from smartcc.measure.timing import Rejected
from smartcc.rebuild import preload
from smartcc.rebuild.builder import Builder, Extras
from smartcc.toolchain.unit import Unit
from smartcc.trials.loop import Trials

_ENOUGH_SAMPLES, _FEWEST_SAMPLES = 250, 30
_MOST_RUNS, _SHARE_OF_BUDGET = 40, 0.03
_COLD_SHARE, _STRAY_SAMPLES = 0.005, 2
_FILES_AT_ONCE = 500
_TRIALS_WANTED, _SHARE_GIVEN_UP = 30, 0.1


def shares(trials: Trials) -> dict[Unit, float]:
    """Each hot unit's share of the program's own time, hottest first; empty if that is unknown."""
    builder = trials.builder
    units = builder.project.units
    # Under the user's own LTO, a function's address does not tell which unit it came from.
    if len(units) < 2 or any(unit.command.asks_for_lto for unit in units):
        return {}
    try:
        main = builder.build(builder.stock, Extras(keep_symbols=True))
        samples = _sample(trials, main)
        total = sum(map(len, samples.values()))
        counts = _attribute(builder, samples) if total >= _FEWEST_SAMPLES else Counter()
    except Rejected:  # such as a program that handles SIGPROF itself
        return {}
    cold = max(_COLD_SHARE * total, _STRAY_SAMPLES)
    return {unit: count / total for unit, count in counts.most_common() if count > cold}


def affordable(shares: dict[Unit, float], seconds: dict[Unit, float], budget: float) -> list[Unit]:
    """The units to search, given what each takes to compile and the core-seconds at hand.

    Where few trials would fit, units that compile slowly and run little are left out.
    """
    kept, given_up = dict(shares), 0.0
    for unit in sorted(shares, key=lambda unit: shares[unit] / seconds[unit])[:-1]:
        is_tight = sum(seconds[each] for each in kept) * _TRIALS_WANTED > budget
        is_dear = shares[unit] / seconds[unit] < 0.5 / sum(seconds[each] for each in kept)
        if is_tight and is_dear and given_up + shares[unit] <= _SHARE_GIVEN_UP:
            given_up += kept.pop(unit)
    return list(kept)


def _sample(trials: Trials, main: Path) -> dict[Path, list[int]]:
    """The addresses at which each of the build's files was found running."""
    replay = trials.builder.replay
    sampler = preload.library("sampler", trials.builder.project, replay)
    log = replay.new_folder() / "samples"
    loaded = f"{sampler} {trials.workload.environment.get('LD_PRELOAD', '')}"
    files = {str(file.stat().st_ino): file for file in builds.files(main)}
    # A library that was replaced during a search of folders still goes by its original's name.
    for original, file in zip(trials.workload.originals, builds.files(main), strict=False):
        files[str(os.stat(original).st_ino)] = file
    samples: dict[Path, list[int]] = defaultdict(list)
    until = replay.clock.spent + _SHARE_OF_BUDGET * replay.clock.seconds
    for _ in range(_MOST_RUNS):
        log.write_text("")
        trials.check(main, {"LD_PRELOAD": loaded, "SMARTCC_SAMPLES": str(log)})
        for address, inode in map(str.split, log.read_text().splitlines()):
            if inode in files:
                samples[files[inode]].append(int(address))
        if sum(map(len, samples.values())) >= _ENOUGH_SAMPLES or replay.clock.spent > until:
            break
    return samples


def _attribute(builder: Builder, samples: dict[Path, list[int]]) -> Counter[Unit]:
    """A name that several units define, as templates and static functions do, counts for each."""
    objects = builder.compile(builder.stock, Extras(), builder.replay.new_folder())
    unit_of = {str(path): unit for unit, path in objects.items()}
    definers = defaultdict(set)
    for file, name, _ in _functions(builder, list(unit_of)):
        definers[name].add(file)
    counts: Counter[Unit] = Counter()
    for linked, addresses in samples.items():
        table = sorted((start, name) for _, name, start in _functions(builder, [str(linked)]))
        for address in addresses:
            if place := bisect.bisect_right(table, address, key=lambda row: row[0]):
                counts.update(unit_of[file] for file in sorted(definers[table[place - 1][1]]))
    return counts


def _functions(builder: Builder, files: list[str]) -> Iterator[tuple[str, str, int]]:
    """The file, name and address of each function that these files define."""
    scratch = builder.replay.tools_of(builder.project.links[0].call).scratch
    for at in range(0, len(files), _FILES_AT_ONCE):
        listing = scratch.run(
            ["nm", "-A", "-P", "--defined-only", *files[at : at + _FILES_AT_ONCE]]
        )
        for line in os.fsdecode(listing.stdout).splitlines():
            file, _, symbol = line.rpartition(": ")
            match symbol.split():
                case [name, "T" | "t" | "W" | "w", address, *_]:
                    yield file, name, int(address, 16)
