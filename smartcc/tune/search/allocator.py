"""Timing each allocator by itself, on stock's objects, which costs next to nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from smartcc.link import allocation, allocators
from smartcc.measure import builds, statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import OK, Binary
from smartcc.store.programs import Measurement
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.in_time import each_in_time, in_time
from smartcc.tune.job import Job
from smartcc.tune.search import changes, cold_runs, finals
from smartcc.tune.search.changes import Change, try_change

_SAMPLES_TO_SCREEN = 3
_SHARE_OF_THE_BUDGET = 0.15
_MEMORY_FACTOR, _SPARE_BYTES = 1.3, 4e6
# Another allocator replaces the whole heap and adds a library, so it must beat the first by this.
_CLEARLY_BETTER = 1.03
_NO_TIME = "there was no time to measure it; raise --budget"
_WITH_MALLOC = knobs.allocators_for({knobs.MALLOC})

Say = Callable[[str], None]


@dataclass(frozen=True)
class Allocator:
    """An allocator, with its gain on stock, its peak ``memory`` and the ``libraries`` it adds."""

    name: str
    estimate: Estimate
    stock_memory: int
    memory: int
    libraries: list[str]


def choose(job: Job, builder: Builder, meter: Meter) -> tuple[Allocator | None, list[Measurement]]:
    """Choose among the allocators that the user has allowed, and say why if none is taken.

    This comes before the first trial, so that no slow link is made twice. What each
    allocator gave by itself is returned too, for the KD.
    """
    if not (names := job.options.allocators):
        return None, []
    if cause := obstacle(builder, meter, names):
        job.progress.say(f"{job.program} keeps its allocator, as {cause}")
        return None, []
    fewest = (len(names) + 2 * changes.TO_CONFIRM) * meter.score.sample_seconds
    if not allocators.ON_HUGE_PAGES.keys().isdisjoint(names):
        fewest += cold_runs.seconds(meter, finals.FEWEST_SAMPLES)
    seconds = max(
        _SHARE_OF_THE_BUDGET * job.budget.seconds, min(fewest, job.budget.latest.left / 3)
    )
    job.progress.begin("trying allocators", min(seconds, 2 * fewest))
    deadline, say = job.budget.latest.within(seconds), job.progress.say
    latest = job.budget.latest.within(max(seconds, job.budget.latest.left / 2))
    found = (choice := _Choice(builder, meter, deadline, say)).best(names, latest)
    say(
        f"{found.name} gains {found.estimate.speedup:.2f}x by itself, so every trial has it"
        if found
        else f"{job.program} keeps the C library's allocator"
    )
    return found, [
        Measurement(Recipe({knobs.MALLOC: name}).text, OK, meter.harness.method, each.samples)
        for name, each in choice.screened.items()
        if each.samples and each.binary.can_run
    ]


def obstacle(builder: Builder, meter: Meter, names: Sequence[str] = _WITH_MALLOC) -> str:
    """Return what rules out each of these allocators, or "" if one may be tried."""
    link = builder.project.links[0].call
    linked = allocation.program(link, str(meter.harness.stock), builder.replay.tools_of(link))
    causes = [linked.obstacle(name) for name in names]
    return causes[0] if all(causes) else ""


def allocates(stock: Path) -> bool:
    return any(allocators.allocates(file.read_bytes()) for file in builds.files(stock))


def base_plan(project: Project) -> Plan:
    """Return the plan that links stock's objects without generating code."""
    return Plan(without_own_lto=any(link.call.command.asks_for_lto for link in project.links))


def best(builder: Builder, meter: Meter, deadline: Deadline, say: Say) -> Allocator | None:
    """Return the allocator that ``--allow malloc`` would give, if its gain is confirmed."""
    found = _Choice(builder, meter, deadline, say).best(_WITH_MALLOC, deadline)
    return found if found and found.estimate.low > 1 else None


class _Choice:
    """Allocators are screened in the usual way, and then judged on runs in turn.

    The one for small blocks needs only to show a gain, since even untuned builds get it and the
    result is confirmed as a whole. Any other must be confirmed to beat it, or else stock.
    """

    def __init__(self, builder: Builder, meter: Meter, deadline: Deadline, say: Say) -> None:
        self._builder, self._meter, self._deadline, self._say = builder, meter, deadline, say
        self._in_turn, self.screened = cold_runs.in_turn(meter), dict[str, Change]()

    def best(self, names: Sequence[str], latest: Deadline) -> Allocator | None:
        """The first allocator's fewest samples may go on until ``latest``."""
        try:
            plain = in_time(self._builder.build, base_plan(self._builder.project), latest)
        except Rejected as rejection:
            self._say(f"no allocator is tried, as the plain build {rejection}")
            return None
        if not plain:
            self._say("no allocator is tried, as the budget is spent")
            return None
        base, leader, rival = Binary(plain), None, None
        screened = self.screened = self._screened(names, base, latest)
        for name in sorted(screened, key=lambda n: (n != knobs.SMALL_BLOCKS, -screened[n].gain)):
            change = screened[name]
            try:
                self._require_promise(change, rival)
                leader = self._judged(name, change, base, rival, latest)
            except _LeftOut as cause:
                self._say(f"{name} is left out: {cause}")
            except OutOfTime:
                self._say(f"{name} is left out: {_NO_TIME}")
            else:
                rival = change
                if name != knobs.SMALL_BLOCKS:
                    break
        return leader

    def _screened(self, names: Sequence[str], base: Binary, latest: Deadline) -> dict[str, Change]:
        """A build with each allocator that there is time for, with its first samples."""
        builder, meter, deadline = self._builder, self._meter, self._deadline
        to_confirm = (changes.FEWEST_SAMPLES + 2) * meter.score.sample_seconds
        until, found = deadline.sooner(max(deadline.left / 2, to_confirm)), dict[str, Change]()
        for name in names:
            limit = until if any(each.samples for each in found.values()) else latest
            choices = {builder.project.links[0]: Recipe({knobs.MALLOC: name})}
            plan = replace(base_plan(builder.project), links=choices)
            first = try_change(meter, partial(builder.build, plan, limit), base, 1, limit)
            if name in allocators.ON_HUGE_PAGES and first.samples and first.gain <= 0:
                # The system may first have had to gather such pages. Cold runs will show that cost.
                first = try_change(meter, first.binary, base, 1, until)
            found[name] = first
        for name in list(found) * (_SAMPLES_TO_SCREEN - 1):
            if found[name].gain > 0 or name == knobs.SMALL_BLOCKS:
                more = try_change(meter, found[name].binary, base, 1, until)
                found[name].samples.extend(more.samples)
        return found

    @staticmethod
    def _require_promise(change: Change, rival: Change | None) -> None:
        if change.binary.fault:
            raise _LeftOut(f"the build with it {change.binary.fault}")
        if not change.samples:
            raise OutOfTime
        if change.gain < changes.PROMISING:
            raise _LeftOut("it is no faster than the C library's")
        if rival and change.gain < rival.gain + math.log(_CLEARLY_BETTER):
            raise _LeftOut(f"it is not clearly faster than {knobs.SMALL_BLOCKS}")

    def _judged(
        self, name: str, change: Change, base: Binary, rival: Change | None, latest: Deadline
    ) -> Allocator:
        """Measure a promising allocator's memory and gain. Raises _LeftOut or OutOfTime."""
        binary, builder = change.binary, self._builder
        assert base.path
        assert binary.path
        until = self._deadline if rival else latest
        before, after = (
            self._meter.turns.peak(builder.project, builder.replay, until, each)
            for each in (base.path, binary.path)
        )
        if after > _MEMORY_FACTOR * before + _SPARE_BYTES:
            raise _LeftOut(f"it takes {after / 1e6:.0f} MB for {before / 1e6:.0f} MB")
        if name == knobs.SMALL_BLOCKS:
            screened = statistics.estimate(change.samples)
            estimate = in_time(self._gain, name, binary, base, until) or screened
            if estimate.speedup <= 1:
                raise _LeftOut("it is no faster on runs in turn")
        elif (estimate := self._gain(name, binary, base, until)).low <= 1:
            raise _LeftOut(f"its gain on runs in turn is not confirmed: {estimate}")
        elif rival and self._gain(name, binary, rival.binary, until).low <= _CLEARLY_BETTER:
            raise _LeftOut(f"it is not confirmed to be clearly faster than {knobs.SMALL_BLOCKS}")
        added = allocators.libraries_added(base.path.read_bytes(), binary.path.read_bytes())
        return Allocator(name, estimate, before, after, added)

    def _gain(self, name: str, binary: Binary, rival: Binary, latest: Deadline) -> Estimate:
        """Measure the gain on runs in turn. For huge pages, some must follow a pause."""
        limits = [latest] * changes.FEWEST_SAMPLES
        limits += [self._deadline] * (changes.TO_CONFIRM - len(limits))
        taken = each_in_time(self._in_turn.parts(binary, rival, 1, until) for until in limits)
        parts = [one for each in taken for one in each]
        if name in allocators.ON_HUGE_PAGES and parts:
            checked = cold_runs.check(self._in_turn, binary, rival, parts, self._deadline)
            parts = checked.parts if len(checked.cold) >= cold_runs.USUAL_PAIRS else []
            if checked.is_worse_cold and statistics.gain(checked.cold) <= 0:
                speed = math.exp(statistics.gain(checked.cold))
                raise _LeftOut(f"after a pause, the program runs at {speed:.2f}x with it")
        if binary.fault:
            raise _LeftOut(f"the build with it {binary.fault}")
        if len(parts) < changes.FEWEST_SAMPLES:
            raise OutOfTime
        return statistics.estimate([*map(self._in_turn.score.combine, parts)])


class _LeftOut(Exception):
    """The message is a clause that says why an allocator is not taken."""
