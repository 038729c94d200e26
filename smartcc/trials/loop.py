"""The one trial loop: build a candidate, check its result, time it beside stock."""

from __future__ import annotations

import math
import shutil
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.kd.programs import Measurement
from smartcc.measure import builds, ranking, statistics, timing
from smartcc.measure.statistics import Sample
from smartcc.measure.timing import Rejected, Timer
from smartcc.measure.workload import Workload
from smartcc.rebuild.builder import Builder, Candidate, Extras, Profiles
from smartcc.rebuild.pgo import Profiler
from smartcc.toolchain import digests

OK, IDENTICAL = "ok", "identical"
_MOST_SAMPLES = 6
_LOST_IN_ANY_LOAD = 0.2
_KEPT_EXECUTABLES = 24
_SCOUTED_SAMPLES = 3
_SPARE_BUILDS = 1  # so that no core waits for one slow build at the head of the line


@dataclass(eq=False)
class Binary:
    """What is known of one executable, however many candidates build to it.

    ``samples`` are beside stock. ``standing`` is on the scale of their gain, but serves only to
    rank binaries: it counts their duels with the leaders of their day too.
    """

    path: Path | None
    outcome: str = OK
    samples: list[Sample] = field(default_factory=list)
    standing: float = 0.0

    @property
    def score(self) -> float:
        return self.standing if self.outcome == OK else -math.inf

    @property
    def gain(self) -> float:
        return statistics.gain(self.samples) if self.outcome == OK else -math.inf


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    binary: Binary
    profiles: Profiles = field(default_factory=dict)


@dataclass(frozen=True)
class Sighting:
    """A trial on another machine. ``code`` tells its binary from others, and is empty for stock."""

    code: tuple[str, ...]
    outcome: str
    samples: list[Sample]


@dataclass(frozen=True)
class Scouts:
    """``count`` other machines. ``run`` has one take some samples, and gives None if none can."""

    run: Callable[[Candidate, int], Sighting | None]
    count: int


_Built = tuple[Path, Profiles] | Sighting


class Trials:
    def __init__(
        self,
        builder: Builder,
        workload: Workload,
        method: str,
        meter: type[Timer] = Timer,
        other_workloads: Sequence[Workload] = (),
    ) -> None:
        """Build stock and learn its result; a SmartccError says why that is impossible.

        The ``other_workloads`` are not timed, but a trial must be right on them too.
        """
        self.builder, self.workload, replay = builder, workload, builder.replay
        try:
            stock = builder.build(builder.stock)
        except Rejected as rejection:
            raise SmartccError(
                f"{builder.project.path} {rejection} from the commands that made it; "
                "make sure that it builds, then tune again."
            ) from None
        self.stock = Binary(stock)
        self.timer = meter(workload, stock, replay.new_folder(), replay.clock)
        log = workload.environment.get("SMARTCC_LOG", "")
        ours = (replay.home.folder, replay.scratch, Path(workload.folder, log))
        ignored = {str(Path(path).resolve()) for path in ours}
        self.timer.calibrate(method, ignored)
        self.other_workloads = other_workloads
        self._checkers = [
            Timer(w, stock, replay.new_folder(), replay.clock) for w in other_workloads
        ]
        for checker in self._checkers:
            checker.calibrate(timing.SOLO, ignored)
        self.scouts: Scouts | None = None
        self.scouted: set[Candidate] = set()
        self._profiler = Profiler(builder, self.check)
        self._running, self._ranks = threading.Lock(), count(1)
        self._binaries = {_code(stock): self.stock}
        self._duels: list[tuple[Binary, Binary, list[Sample]]] = []
        self.done: dict[Candidate, Trial] = {}
        self.on_trial: Callable[[], None] = lambda: None

    def run(self, candidates: Iterable[Candidate], samples: int | None = None) -> Generator[Trial]:
        """Yield each candidate's trial, in order, while the next few are being built.

        Without a number of ``samples``, a candidate that has clearly lost is dropped early.
        """
        upcoming = iter(candidates)
        depth = self.builder.cores.count + _SPARE_BUILDS + (self.scouts.count if self.scouts else 0)
        building: deque[tuple[Candidate, Future[_Built] | None]] = deque()
        with ThreadPoolExecutor(depth) as pool:
            try:
                while True:
                    for candidate in islice(upcoming, depth - len(building)):
                        known = candidate in self.done or any(candidate == c for c, _ in building)
                        needless = known or not any(candidate)
                        job = self._build, candidate, next(self._ranks), samples
                        building.append((candidate, None if needless else pool.submit(*job)))
                    if not building:
                        return
                    is_new = building[0][0] not in self.done
                    yield self._finish(*building.popleft(), samples)
                    if is_new:  # only now, as a trial that the user has heard of must be stored
                        self.on_trial()
            except BaseException:
                if (clock := self.builder.replay.clock).left > 0:
                    clock.stop()  # otherwise the builds under way end by themselves
                raise

    def check(self, executable: Path, variables: Mapping[str, str] | None = None) -> None:
        """Run the workload once, untimed, and raise Rejected unless it gives stock's result."""
        with self._turn():
            self.timer.check(executable, variables)

    def sample(self, binary: Binary) -> Sample | None:
        """Time a binary once more; None if it misbehaves this time."""
        assert binary.path
        try:
            binary.samples.append(self.timer.sample(binary.path))
        except Rejected as rejection:
            binary.outcome = rejection.outcome
            return None
        return binary.samples[-1]

    def duel(self, binary: Binary, rival: Binary, pairs: int) -> list[Sample]:
        """Samples of a binary beside a rival; none if it misbehaves, or either is gone."""
        if not (binary.path and rival.path and binary.outcome == OK):
            return []
        try:
            with self._turn():
                return [self.timer.sample(binary.path, rival.path) for _ in range(pairs)]
        except Rejected as rejection:
            binary.outcome = rejection.outcome
            return []

    def ranked(self) -> list[Trial]:
        """One trial for each working binary other than stock's, fastest first."""
        first = {trial.binary: trial for trial in reversed(self.done.values())}
        first.pop(self.stock, None)
        working = (trial for trial in first.values() if trial.binary.outcome == OK)
        return sorted(working, key=lambda trial: -trial.binary.score)

    @property
    def leader(self) -> Binary:
        runnable = (binary for binary in list(self._binaries.values()) if binary.path)
        return max(runnable, key=lambda binary: binary.score)

    @property
    def distinct(self) -> int:
        return len(self._binaries)

    @property
    def rejected(self) -> int:
        return sum(trial.binary.outcome != OK for trial in self.done.values())

    def measurement(self, recipe: str, trial: Trial) -> Measurement:
        method = IDENTICAL if trial.binary is self.stock else self.timer.method
        return Measurement(recipe, trial.binary.outcome, method, list(trial.binary.samples))

    def sighting(self, binary: Binary) -> Sighting:
        codes = (code for code, each in self._binaries.items() if each is binary is not self.stock)
        return Sighting(next(codes, ()), binary.outcome, binary.samples)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Builds on other cores disturb both of a pair alike, but would spoil solo timing."""
        cores = self.builder.cores
        with self._running, cores.take(1 if self.timer.method == timing.PAIRED else cores.count):
            yield

    def _build(self, candidate: Candidate, rank: int, samples: int | None) -> _Built:
        """What may lead a search is built here too, as only what is measured here can win."""
        if self.scouts and (seen := self.scouts.run(candidate, samples or _SCOUTED_SAMPLES)):
            self.scouted.add(candidate)
            may_lead = seen.code and seen.outcome == OK and samples is None
            if not may_lead or statistics.gain(seen.samples) < self.leader.gain - self.timer.noise:
                return seen
        profiles = self._profiler.profiles(candidate)
        return self.builder.build(candidate, Extras(profiles, rank=rank)), profiles

    def _finish(
        self, candidate: Candidate, build: Future[_Built] | None, samples: int | None
    ) -> Trial:
        if candidate in self.done:
            return self.done[candidate]
        trial = Trial(candidate, self.stock)
        try:
            if isinstance(built := build.result() if build else None, Sighting):
                trial = Trial(candidate, self._sighted(built))
            elif built:
                trial = Trial(candidate, self._measure(built[0], samples), built[1])
        except Rejected as rejection:
            trial = Trial(candidate, Binary(None, rejection.outcome))
        self.done[candidate] = trial
        return trial

    def _sighted(self, seen: Sighting) -> Binary:
        binary = Binary(None, seen.outcome, seen.samples, statistics.gain(seen.samples))
        if seen.code:
            return self._binaries.setdefault(("elsewhere", *seen.code), binary)
        return self.stock if seen.outcome == OK else binary

    def _measure(self, executable: Path, samples: int | None) -> Binary:
        if known := self._binaries.get(code := _code(executable)):
            if known.path:
                shutil.rmtree(executable.parent)
            known.path = known.path or executable
            return known
        binary = Binary(executable)
        with self._turn():
            for checker in self._checkers:
                checker.check(executable)
            if samples is None:
                self._challenge(binary)
            else:
                while len(binary.samples) < samples and self.sample(binary):
                    binary.standing = binary.gain
        self._binaries[code] = binary
        if samples is None:
            self._rank()
        return binary

    def _rank(self) -> None:
        numbers = {binary: number for number, binary in enumerate(self._binaries.values())}
        contests = [*((each, self.stock, each.samples) for each in numbers), *self._duels]
        known = [
            (numbers[a], numbers[b], taken) for a, b, taken in contests if taken and a in numbers
        ]
        found = ranking.standings(len(numbers), known, self.timer.noise)
        for binary, standing in zip(numbers, found, strict=True):
            binary.standing = standing

    def _challenge(self, binary: Binary) -> None:
        """Time a new binary for as long as it may be the best.

        A speed-up over stock moves with the host's load by more than the leaders differ. So with
        paired timing a contender runs beside the leader, and is ranked by how it does there.
        """
        assert binary.path
        leader, noise = self.leader, self.timer.noise
        if self.sample(binary) is None:
            return
        binary.standing = binary.gain
        is_duel = self.timer.method == timing.PAIRED and leader is not self.stock
        if is_duel and binary.gain < leader.gain - _LOST_IN_ANY_LOAD:
            return
        duel: list[Sample] = []
        self._duels.append((binary, leader, duel))
        taken = duel if is_duel else binary.samples
        while len(taken) < _MOST_SAMPLES:
            behind = leader.score - binary.standing
            if taken and behind > max(noise * (2 / math.sqrt(len(taken)) - 1), 0):
                return
            try:
                taken.append(self.timer.sample(binary.path, leader.path if is_duel else None))
            except Rejected as rejection:
                binary.outcome = rejection.outcome
                return
            binary.standing = leader.score + statistics.gain(duel) if is_duel else binary.gain

    def discard_losers(self) -> None:
        """Only the leaders may be run again, and executables can be large."""
        for trial in self.ranked()[_KEPT_EXECUTABLES:]:
            if trial.binary.path:
                shutil.rmtree(trial.binary.path.parent)
                trial.binary.path = None


def _code(main: Path) -> tuple[str, ...]:
    return tuple(digests.of_code(str(file)) for file in builds.files(main))
