"""Timing each allocator by itself, on stock's objects, which costs next to nothing."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from smartcc.link import allocation, allocators
from smartcc.measure import builds
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import Binary
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.in_time import in_time
from smartcc.tune.job import Job
from smartcc.tune.search import changes
from smartcc.tune.search.changes import Change, try_change

_SAMPLES_TO_SCREEN = 3
_SHARE_OF_THE_BUDGET = 0.15
_MEMORY_FACTOR, _SPARE_BYTES = 1.5, 16e6


@dataclass(frozen=True)
class Allocator:
    """An allocator, with its gain on stock, its peak ``memory`` and the ``libraries`` it adds."""

    name: str
    estimate: Estimate
    stock_memory: int
    memory: int
    libraries: list[str]


def choose(job: Job, builder: Builder, meter: Meter) -> Allocator | None:
    """Choose an allocator, if ``--allow malloc`` was given.

    This comes before the first trial, so that no slow link is made twice.
    """
    if not job.options.may_choose_allocator:
        return None
    if cause := obstacle(builder, meter):
        job.progress.say(f"{job.program} keeps its allocator, as {cause}")
        return None
    each = meter.score.sample_seconds
    fewest = (len(knobs.ALLOCATORS) + changes.TO_CONFIRM) * each
    seconds = max(
        _SHARE_OF_THE_BUDGET * job.budget.seconds, min(fewest, job.budget.latest.left / 3)
    )
    job.progress.begin("trying allocators", min(seconds, 2 * fewest))
    found = best(builder, meter, job.budget.latest.within(seconds), job.progress.say)
    job.progress.say(
        f"{found.name} gains {found.estimate.speedup:.2f}x by itself, so every trial has it"
        if found
        else "no other allocator was confirmed to be faster"
    )
    return found


def obstacle(builder: Builder, meter: Meter) -> str:
    """Return what rules out every allocator, even the C library's on huge pages, or ""."""
    link = builder.project.links[0].call
    linked = allocation.program(link, str(meter.harness.stock), builder.replay.tools_of(link))
    return linked.obstacle("huge_pages")


def allocates(stock: Path) -> bool:
    return any(allocators.allocates(file.read_bytes()) for file in builds.files(stock))


def base_plan(project: Project) -> Plan:
    """Return the plan that links stock's objects without generating code."""
    return Plan(without_own_lto=any(link.call.command.asks_for_lto for link in project.links))


def best(
    builder: Builder, meter: Meter, deadline: Deadline, say: Callable[[str], None]
) -> Allocator | None:
    """Return the fastest allocator that is confirmed to gain without taking too much memory."""
    try:
        return in_time(_best, builder, meter, deadline, say)
    except Rejected:
        return None


def _best(
    builder: Builder, meter: Meter, deadline: Deadline, say: Callable[[str], None]
) -> Allocator | None:
    base = Binary(plain := builder.build(base_plan(builder.project), deadline))
    screened = _screened(builder, meter, base, deadline)
    for name, change in screened.items():
        if fault := change.binary.fault:
            say(f"{name} is left out: the build with it {fault}")
    for name, change in sorted(screened.items(), key=lambda pair: -pair[1].gain):
        if change.gain < changes.PROMISING or not (path := change.binary.path):
            break
        before, after = (_peak(builder, meter, each, deadline) for each in (plain, path))
        if after > max(_MEMORY_FACTOR * before, before + _SPARE_BYTES):
            say(f"{name} is left out: it takes {after / 1e6:.0f} MB for {before / 1e6:.0f} MB")
        elif gain := try_change(meter, change.binary, base, changes.TO_CONFIRM, deadline).confirmed:
            added = allocators.libraries_added(plain.read_bytes(), path.read_bytes())
            return Allocator(name, gain, before, after, added)
    return None


def _screened(
    builder: Builder, meter: Meter, base: Binary, deadline: Deadline
) -> dict[str, Change]:
    """A build with each allocator that there is time for, with its first samples."""
    to_confirm = (changes.FEWEST_SAMPLES + 2) * meter.score.sample_seconds
    until, found = deadline.sooner(max(deadline.left / 3, to_confirm)), dict[str, Change]()
    for name in knobs.ALLOCATORS:
        choices = {builder.project.links[0]: Recipe({knobs.MALLOC: name})}
        build = partial(builder.build, replace(base_plan(builder.project), links=choices), until)
        has_one = any(each.samples for each in found.values())
        found[name] = first = try_change(meter, build, base, 1, until if has_one else deadline)
        if name in allocators.ON_HUGE_PAGES and first.samples and first.gain <= 0:
            # The system may first have had to gather such pages, or a virtual machine to get them.
            found[name] = try_change(meter, first.binary, base, 1, until)
    for name in list(found) * (_SAMPLES_TO_SCREEN - 1):
        if found[name].gain > 0:
            found[name].samples.extend(
                try_change(meter, found[name].binary, base, 1, until).samples
            )
    return found


def _peak(builder: Builder, meter: Meter, program: Path, deadline: Deadline) -> int:
    """Measure a program's peak memory in bytes.

    A process that exits normally reports its own peak, and any other is polled.
    """
    run, log = meter.turns.preloaded("peak", builder.project, builder.replay, deadline, program)
    told = (int(kb) << 10 for kb in re.findall(rb"VmHWM:\s*(\d+)", log))
    return max([0, *told, *(part.memory for part in run.parts)])
