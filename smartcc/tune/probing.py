"""Timing one choice by itself, on builds that cost next to nothing."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from smartcc.linking import allocation, allocators
from smartcc.measure import builds, statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.statistics import Estimate, Sample
from smartcc.rebuild import preload
from smartcc.rebuild.plan import Plan
from smartcc.toolchain import elf, knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.trials import profiler
from smartcc.trials.bench import Bench
from smartcc.trials.meter import Meter
from smartcc.trials.trial import Binary
from smartcc.tune import finals
from smartcc.tune.job import Job

PROMISING = math.log(1.015)  # in the first samples
_FEWEST_SAMPLES, _MOST_SAMPLES, _SAMPLES_TO_SCREEN = 3, 8, 3
_SHARE_OF_THE_BUDGET = 0.15
_MEMORY_FACTOR, _SPARE_BYTES = 1.5, 16e6


@dataclass(frozen=True)
class Allocator:
    """What it gains on stock's code, the peak ``memory`` with it, and the ``libraries`` it adds."""

    name: str
    estimate: Estimate
    stock_memory: int
    memory: int
    libraries: list[str]


def choose_allocator(job: Job, bench: Bench) -> Allocator | None:
    """With ``--allow malloc``, before the first trial, so that no slow link is made twice."""
    if not job.options.may_choose_allocator:
        return None
    if obstacle := allocator_obstacle(bench):
        job.progress.say(f"{job.program} keeps its allocator, as {obstacle}")
        return None
    each = bench.meter.score.sample_seconds
    fewest = (len(knobs.ALLOCATORS) + _MOST_SAMPLES) * each
    seconds = max(
        _SHARE_OF_THE_BUDGET * job.budget.seconds, min(fewest, job.budget.latest.left / 3)
    )
    job.progress.begin("trying allocators", min(seconds, 2 * fewest))
    found = best_allocator(job, bench, job.budget.latest.within(seconds), job.progress.say)
    job.progress.say(
        f"{found.name} gains {found.estimate.speedup:.2f}x by itself, so every trial has it"
        if found
        else "no other allocator was confirmed to be faster"
    )
    return found


def allocator_obstacle(bench: Bench) -> str:
    """What rules out even the C library's own on huge pages."""
    link = bench.builder.project.links[0]
    tools = bench.builder.replay.tools_of(link.call)
    return allocation.program(link.call, str(bench.meter.harness.stock), tools).obstacle(
        "huge_pages"
    )


def allocates(bench: Bench) -> bool:
    files = builds.files(bench.meter.harness.stock)
    return any(allocators.allocates(file.read_bytes()) for file in files)


def base_for_allocators(bench: Bench) -> Plan:
    """Stock's objects, in a link that generates no code."""
    builder = bench.builder
    has_lto = any(link.call.command.asks_for_lto for link in builder.project.links)
    return profiler.sampled_plan(builder) if has_lto else builder.baseline


def best_allocator(
    job: Job, bench: Bench, deadline: Deadline, say: Callable[[str], None]
) -> Allocator | None:
    """The fastest that is confirmed to gain, and does not take too much memory."""
    meter, plan = bench.meter, base_for_allocators(bench)
    with contextlib.suppress(OutOfTime, Rejected):
        base = Binary(bench.builder.build(plan, deadline))
        screened = _screened(job, bench, plan, base, deadline, say)
        for name in sorted(screened, key=lambda each: -screened[each].gain):
            if (binary := screened[name]).gain < PROMISING:
                break
            assert base.path
            assert binary.path
            before, after = _peaks(bench, [base.path, binary.path], deadline)
            if after > max(_MEMORY_FACTOR * before, before + _SPARE_BYTES):
                say(f"{name} is left out: it takes {after / 1e6:.0f} MB for {before / 1e6:.0f} MB")
            elif estimate := confirmed_gain(meter, binary, base, deadline):
                had = elf.needed(base.path.read_bytes())
                added = [each for each in elf.needed(binary.path.read_bytes()) if each not in had]
                return Allocator(name, estimate, before, after, added)
    return None


def confirmed_gain(
    meter: Meter, binary: Binary, base: Binary, deadline: Deadline
) -> Estimate | None:
    """On fresh samples, as many as the time allows."""
    fresh: list[Sample] = []
    with contextlib.suppress(OutOfTime):
        for _ in range(_MOST_SAMPLES):
            fresh += meter.samples(binary, base, 1, deadline)
    if len(fresh) < _FEWEST_SAMPLES or not binary.can_run:
        return None
    estimate = statistics.estimate(fresh)
    return estimate if estimate.low > 1 and estimate.speedup > finals.ADOPTION_THRESHOLD else None


def _screened(
    job: Job, bench: Bench, plan: Plan, base: Binary, deadline: Deadline, say: Callable[[str], None]
) -> dict[str, Binary]:
    """A build with each allocator that there is time for, with its first samples."""
    meter, link = bench.meter, bench.builder.project.links[0]
    to_confirm = (_FEWEST_SAMPLES + 2) * meter.score.sample_seconds
    until = deadline.sooner(max(deadline.left / 3, to_confirm))
    found: dict[str, Binary] = {}
    with contextlib.suppress(OutOfTime):
        for name in knobs.ALLOCATORS:
            try:
                bench.builder.allocator(name, deadline)
            except allocation.Unfit as error:
                say(f"{name} is left out, as {error}")
                continue
            with contextlib.suppress(Rejected):
                choices = {link: Recipe({knobs.MALLOC: name})}
                binary = Binary(bench.builder.build(replace(plan, links=choices), until))
                binary.samples = meter.samples(binary, base, 1, until if found else deadline)
                found[name] = binary
        for binary in list(found.values()) * (_SAMPLES_TO_SCREEN - 1):
            if binary.gain > 0:
                binary.samples += meter.samples(binary, base, 1, until)
    for name, binary in found.items():
        if binary.fault:
            say(f"{name} is left out: the build with it {binary.fault}")
    return found


def _peaks(bench: Bench, programs: list[Path], deadline: Deadline) -> Iterator[int]:
    """In bytes. A process that ends normally tells its own, and any other is watched."""
    harness, replay = bench.meter.harness, bench.builder.replay
    noter = preload.library("peak", bench.builder.project, replay, deadline)
    loaded = f"{noter} {harness.runner.workload.environment.get('LD_PRELOAD', '')}"
    for program in programs:
        (log := replay.new_path()).touch()
        variables = {"LD_PRELOAD": loaded, "SMARTCC_PEAK": str(log)}
        with bench.meter.turns.take(is_timed=False):
            (run,) = harness.runner.run([program], harness.limits, deadline, variables, watch=True)
        told = (int(kb) << 10 for kb in re.findall(rb"VmHWM:\s*(\d+)", log.read_bytes()))
        yield max([0, *told, *(part.memory for part in run.parts)])
