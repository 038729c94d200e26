"""Building stock from the sources of the user's files, and measuring the two side by side."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from smartcc.errors import SmartccError
from smartcc.measure import builds, scoring, statistics, verdicts
from smartcc.measure.checking import WRONG_OUTPUT, ByCommand, Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.harness import AUTO, Harness, Refused
from smartcc.measure.scoring import Parts, Sizes
from smartcc.measure.statistics import Estimate, Sample
from smartcc.rebuild import unbuilt
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials import bench
from smartcc.rebuild.trials.meter import Turns
from smartcc.toolchain import digests, elf
from smartcc.tune import estimates
from smartcc.tune.judging import FEWEST_PAIRS
from smartcc.tune.used_files import Subject

USUAL_SECONDS = 60.0
_USUAL_PAIRS = 12
_SHARE_OF_THE_CHANGE = 1 / 3  # an interval may be so wide, beside a clear gain or loss
_ANY_OUTPUT = "true"  # a check that every run passes


@dataclass(frozen=True)
class Wishes:
    """The options of a comparison. Without ``seconds``, the fewest pairs may take any time."""

    timing: str = AUTO
    seconds: float | None = None
    jobs: int = 1


@dataclass(frozen=True)
class Compared:
    """The built files beside stock.

    ``samples`` has the costs of the whole workload, and ``commands`` those of each command.
    ``is_stock`` says that the built files have stock's very code. ``same_output`` is None if
    stock's own output varies too much to compare.
    """

    subject: Subject
    harness: Harness
    samples: list[Sample]
    commands: dict[str, list[Sample]]
    size: Sizes
    memory: Sizes | None
    is_stock: bool
    same_output: bool | None

    @property
    def estimate(self) -> Estimate | None:
        return estimate_of(self.samples)

    @property
    def verdict(self) -> str:
        """Whatever the times of the same code show is noise."""
        return verdicts.of(statistics.NO_CHANGE if self.is_stock else self.estimate)

    @property
    def seconds(self) -> Sample | None:
        """The median times of stock and of the built files, if the costs are times."""
        if not self.samples or self.harness.figure or self.subject.workload.weights:
            return None
        return median(s[0] for s in self.samples), median(s[1] for s in self.samples)


def estimate_of(samples: list[Sample]) -> Estimate | None:
    if len(samples) < FEWEST_PAIRS:
        return None
    return statistics.estimate(samples, statistics.drift(samples))


def compare(
    subject: Subject, wishes: Wishes, replay: Replay, say: Callable[[str], None]
) -> Compared:
    project, unlimited = subject.project, Deadline(replay.clock)
    built = builds.join([Path(link.found_at) for link in project.links], replay.new_folder())
    builder = Builder(project, replay, wishes.jobs)
    _require_the_same_sources(subject, builder, unlimited)
    say(f"building stock, in about {max(estimates.seconds_to_build_stock(builder), 1):.0f} s")
    stock = builder.stock(unlimited)
    say(f"timing for up to {wishes.seconds or USUAL_SECONDS:g} s")
    timer = _Timer(subject, stock, built, wishes.timing, replay)
    pairs = timer.take(wishes.seconds)
    harness, turns = timer.harness, Turns(timer.harness, builder.cores)
    memory = Sizes(*(turns.peak(project, replay, unlimited, each) for each in (stock, built)))
    numbers = [project.links.index(link) for link in subject.used]
    files = [[builds.path_of(main, number) for number in numbers] for main in (stock, built)]
    each_command = zip(*map(scoring.by_command, pairs), strict=True)
    return Compared(
        subject,
        harness,
        list(map(timer.score.combine, pairs)),
        dict(zip(subject.workload.commands, map(list, each_command), strict=False)),
        Sizes(*(sum(elf.loaded_size(str(file)) for file in side) for side in files)),
        memory if all(memory) else None,
        all(_code(ours) == _code(theirs) for ours, theirs in zip(*files, strict=True)),
        timer.same_output,
    )


def _require_the_same_sources(subject: Subject, builder: Builder, deadline: Deadline) -> None:
    for link in subject.used:
        # A copy has the code of the link's own file, whose date says when that was made.
        original = replace(link, found_at=link.path) if os.path.isfile(link.path) else link
        if changed := unbuilt.change_in(original, builder, deadline):
            raise SmartccError(
                f"{os.path.relpath(changed)} has changed since {os.path.relpath(link.found_at)} "
                "was built, so stock would be built from other code; build it again, from clean if "
                "the build finds nothing to do."
            )


def _code(file: Path) -> tuple[str, list[str]]:
    return digests.of_code(str(file)), elf.needed(file.read_bytes())


class _Timer:
    """Takes pairs of runs. If the output cannot be matched, it notes that and goes on unchecked."""

    def __init__(
        self, subject: Subject, stock: Path, built: Path, method: str, replay: Replay
    ) -> None:
        self._built, self._unlimited = built, Deadline(replay.clock)
        self.same_output: bool | None = True
        workload = subject.workload

        def calibrated(check: str | None) -> Harness:
            checked = replace(workload, check=check)
            return bench.calibrate(
                checked, subject.project, replay, stock, method, self._unlimited, math.inf
            )

        try:
            self.harness = calibrated(workload.check)
        except Refused as refused:
            self._note_variation(refused, workload.check)
            self.harness = calibrated(_ANY_OUTPUT)
        self.score = scoring.speed(self.harness)

    def take(self, seconds: float | None) -> list[Parts]:
        """Take pairs until they give a precise figure, or the time is used up."""
        pairs: list[Parts] = []
        until = self._unlimited.within(seconds or USUAL_SECONDS)
        try:
            while not _suffice([*map(self.score.combine, pairs)]):
                is_needed = len(pairs) < (1 if seconds else FEWEST_PAIRS)
                pairs.append(self._pair(self._unlimited if is_needed else until))
        except OutOfTime:
            pass
        return pairs

    def _pair(self, deadline: Deadline) -> Parts:
        workload = self.harness.runner.workload
        try:
            return self.score.parts(self._built, self.harness.stock, deadline)
        except Refused as refused:
            self._note_variation(refused, workload.check)
        except Rejected as rejection:
            if rejection.outcome != WRONG_OUTPUT or not self.same_output:
                side = "stock" if rejection.build == self.harness.stock else "the built files"
                raise SmartccError(f"with {side}, `{workload}` {rejection}.") from None
            self.same_output = False
        self.harness = replace(self.harness, check=ByCommand(_ANY_OUTPUT))
        self.score = scoring.speed(self.harness)
        return self._pair(deadline)

    def _note_variation(self, refused: Refused, check: str | None) -> None:
        """Note that stock's own output varies, or raise the refusal if it has another cause."""
        if check or refused.rejection.outcome != WRONG_OUTPUT:
            raise refused
        self.same_output = None


def _suffice(samples: list[Sample]) -> bool:
    if len(samples) < _USUAL_PAIRS or not (found := estimate_of(samples)):
        return False
    widest = _SHARE_OF_THE_CHANGE * abs(math.log(found.speedup))
    return found.is_narrow or (found.is_precise and math.log(found.high / found.low) <= widest)
