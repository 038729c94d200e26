"""What the allocator and direct calls would gain, where the user has not allowed them."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from smartcc.link import command, direct_calls
from smartcc.link.request import Unfit
from smartcc.measure import statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.statistics import Estimate, Sample
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link
from smartcc.toolchain import elf, knobs, machine_code
from smartcc.toolchain.recipe import Recipe
from smartcc.tune import link_choices, time_shares
from smartcc.tune.building import LinkBuilder
from smartcc.tune.finding import Found
from smartcc.tune.job import Job
from smartcc.tune.judging import FEWEST_PAIRS
from smartcc.tune.runs.run import OVERALL, Run
from smartcc.tune.time_shares import HEAP, STUBS, Times

_CHOICES = {
    knobs.MALLOC: Recipe({knobs.MALLOC: knobs.SMALL_BLOCKS}),
    knobs.ALLOWS_DIRECT_CALLS: Recipe({knobs.DIRECT_CALLS: "on"}),
}
# For each word, the part of the time that it concerns, and the fraction of that which it saves.
_SAVINGS = {knobs.MALLOC: (HEAP, 0.75), knobs.ALLOWS_DIRECT_CALLS: (STUBS, 1.0)}
_NOTABLE_GAIN, _SAMPLES_TO_RULE_OUT, _NOTABLE_COUNTS = 1.02, 50, 1000
# Measuring one word may take this share of the tune's time so far, or these seconds.
_SHARE_TO_MEASURE, _SECONDS_TO_MEASURE = 0.2, 3.0


@dataclass(frozen=True)
class Recommendation:
    """What a word of ``--allow`` would add to the speed.

    It is either ``measured``, or estimated from the ``share`` of the time that it concerns, or
    unknown. It has the ``samples`` if it was timed on stock's objects.
    """

    word: str
    measured: Estimate | None = None
    share: float | None = None
    samples: list[Sample] = field(default_factory=list)

    @property
    def choice(self) -> Recipe:
        return _CHOICES[self.word]

    @property
    def speedup(self) -> float | None:
        if self.measured:
            return self.measured.speedup
        return (
            None if self.share is None else 1 / (1 - _SAVINGS[self.word][1] * min(self.share, 0.9))
        )

    def as_json(self) -> dict[str, object]:
        figure = self.measured.as_json() if self.measured else {"interval": None}
        return {"option": f"--allow {self.word}", "speedup": self.speedup, **figure}


def recommend(job: Job, found: Found, builder: LinkBuilder, times: Times) -> list[Recommendation]:
    """Return each word that would gain. On a workload, the search measures them later."""
    recommended = []
    for word in (each for each in _CHOICES if job.is_timed and each not in job.options.allow):
        part = _SAVINGS[word][0]
        estimated = Recommendation(word, share=time_shares.share(times, part))
        is_slight = (estimated.speedup or 1) < _NOTABLE_GAIN
        # Some processors put no sample in a stub, so only the heap can be ruled out by its share.
        is_known = time_shares.share(times, part, fewest=_SAMPLES_TO_RULE_OUT) is not None
        if is_slight and is_known and part == HEAP:
            continue
        with contextlib.suppress(Rejected, OutOfTime):
            if not (choices := _choices(found, builder, word, job.budget.latest)):
                continue
            samples = [] if found.workload else _samples(job, found, builder, choices)
            measured = statistics.estimate(samples) if samples else None
            if measured and measured.low > 1 and measured.speedup >= _NOTABLE_GAIN:
                recommended.append(Recommendation(word, measured, samples=samples))
            elif not (measured and measured.high < _NOTABLE_GAIN):
                recommended.append(Recommendation(word) if is_slight else estimated)
    return recommended


def _choices(
    found: Found, builder: LinkBuilder, word: str, deadline: Deadline
) -> dict[Link, Recipe]:
    """Return the word's choice for each output that could have it, and whose code has run."""
    whole, choice = builder.builder, _CHOICES[word]

    def is_fit(link: Link) -> bool:
        try:
            command.options(link_choices.request(whole, link, choice, deadline))
        except Unfit:
            return False
        return True

    if word == knobs.MALLOC:
        return {
            k: choice for k in link_choices.allocating(whole, found.shipped, deadline) if is_fit(k)
        }
    libraries = (link for link in found.shipped if not direct_calls.obstacle(link.call))
    return {
        link: choice
        for link in libraries
        if _calls_itself(found, whole.stock_file(link, deadline).read_bytes())
    }


def _calls_itself(found: Found, library: bytes) -> bool:
    """Whether a library reaches functions of its own through the loader, and those ran much."""
    symbols = [symbol for symbol, _ in elf.dynamic_symbols(library)]
    bound = (symbols[each.symbol] for each in machine_code.loader_relocations(library))
    names = {s.name for s in bound if s.kind == elf.FUNC and s.section != elf.UNDEFINED}
    if not (parts := [part for run in found.runs for part in run.parts]):
        return bool(names)
    return sum(part.functions[name] for part in parts for name in names) >= _NOTABLE_COUNTS


def _samples(
    job: Job, found: Found, builder: LinkBuilder, choices: Mapping[Link, Recipe]
) -> list[Sample]:
    """Time stock's objects with these choices beside stock, if some run makes that cheap.

    Raises Rejected if the run fails with them.
    """
    seconds = max(_SHARE_TO_MEASURE * job.budget.clock.spent, _SECONDS_TO_MEASURE)
    seconds = min(seconds, _SHARE_TO_MEASURE * job.budget.latest.left)

    def is_cheap(run: Run) -> bool:
        has_own_lto = any(link.call.command.asks_for_lto for link in run.links)
        return run.is_worth_timing and not has_own_lto and FEWEST_PAIRS * run.pair_seconds < seconds

    for run in sorted(filter(is_cheap, found.runs), key=lambda each: not each.is_real_use):
        until, whole = job.budget.latest.within(2 * seconds), builder.builder
        links = {link: choices[link] for link in run.links if link in choices}
        for test in run.links.difference(found.shipped):
            links[test] = link_choices.for_test(whole, test, choices, until)
        if not (plan := Plan(links=links)).links:
            continue
        job.progress.begin("trying what was not allowed", FEWEST_PAIRS * run.pair_seconds)
        with contextlib.suppress(OutOfTime):
            files = builder.stock(found.project.links, until).files
            files |= builder.with_plan([*plan.links], plan, until).files
            pairs = [run.take_pair(files, until) for _ in range(FEWEST_PAIRS)]
            return [each[OVERALL] for each in pairs] if all(pairs) else []
        break
    return []
