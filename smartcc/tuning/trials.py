"""The one trial loop: build a candidate, check its result, time it beside stock."""

from __future__ import annotations

import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.kd.programs import Measurement
from smartcc.measure import statistics, timing
from smartcc.measure.statistics import Sample
from smartcc.measure.timing import Rejected, Timer
from smartcc.measure.workload import Workload
from smartcc.toolchain import digests
from smartcc.toolchain.recipe import STOCK
from smartcc.tuning.builder import Builder, Candidate
from smartcc.tuning.profiling import Profiler, Profiles

OK, IDENTICAL = "ok", "identical"
_MOST_SAMPLES = {timing.PAIRED: 3, timing.SOLO: 6}
_KEPT_EXECUTABLES = 24


@dataclass
class Binary:
    """What is known of one executable, however many candidates build to it."""

    path: Path | None
    outcome: str = OK
    samples: list[Sample] = field(default_factory=list)

    @property
    def gain(self) -> float:
        return statistics.gain(self.samples) if self.outcome == OK else -math.inf


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    binary: Binary
    profiles: Profiles = field(default_factory=dict)


class Trials:
    def __init__(self, builder: Builder, workload: Workload, method: str) -> None:
        """Build stock and learn its result; a SmartccError says why that is impossible."""
        self.builder, replay = builder, builder.replay
        try:
            stock = builder.build_one(builder.variant(builder.candidate(STOCK)))
        except Rejected as rejection:
            raise SmartccError(
                f"{builder.project.path} {rejection} from the commands that made it; "
                "make sure that it builds, then tune again."
            ) from None
        self.stock = Binary(stock)
        self.timer = Timer(workload, stock, replay.new_folder(), replay.clock)
        log = workload.environment.get("SMARTCC_LOG", "")
        ours = (replay.home.folder, replay.scratch, Path(workload.folder, log))
        self.timer.calibrate(method, {str(Path(path).resolve()) for path in ours})
        self._profiler = Profiler(builder, self.timer)
        self._binaries = {digests.of_code(str(stock)): self.stock}
        self.done: dict[Candidate, Trial] = {}
        self.on_trial: Callable[[], None] = lambda: None

    def run(self, candidates: Sequence[Candidate], samples: int | None = None) -> list[Trial]:
        """Try candidates. Without a number of ``samples``, one that has lost is dropped early."""
        profiles: dict[Candidate, Profiles] = {}
        for candidate in dict.fromkeys(each for each in candidates if each not in self.done):
            if not any(candidate):
                self._add(Trial(candidate, self.stock))
                continue
            try:
                profiles[candidate] = self._profiler.profiles(candidate)
            except Rejected as rejection:
                self._add(Trial(candidate, Binary(None, rejection.outcome)))
        variants = [self.builder.variant(*pair) for pair in profiles.items()]
        for candidate, built in zip(profiles, self.builder.build(variants), strict=True):
            if isinstance(built, Rejected):
                binary = Binary(None, built.outcome)
            else:
                binary = self._measure(built, samples)
            self._add(Trial(candidate, binary, profiles[candidate]))
        self._discard_losers()
        return [self.done[candidate] for candidate in candidates]

    def sample(self, binary: Binary) -> Sample | None:
        """Time a binary once more; None if it misbehaves this time."""
        assert binary.path
        try:
            binary.samples.append(self.timer.sample(binary.path))
        except Rejected as rejection:
            binary.outcome = rejection.outcome
            return None
        return binary.samples[-1]

    def ranked(self) -> list[Trial]:
        """One trial for each working binary other than stock's, fastest first."""
        first = {id(trial.binary): trial for trial in reversed(self.done.values())}
        first.pop(id(self.stock), None)
        working = (trial for trial in first.values() if trial.binary.outcome == OK)
        return sorted(working, key=lambda trial: -trial.binary.gain)

    @property
    def best_gain(self) -> float:
        return max(binary.gain for binary in self._binaries.values())

    @property
    def distinct(self) -> int:
        return len(self._binaries)

    @property
    def rejected(self) -> int:
        return sum(trial.binary.outcome != OK for trial in self.done.values())

    def measurement(self, recipe: str, trial: Trial) -> Measurement:
        method = IDENTICAL if trial.binary is self.stock else self.timer.method
        return Measurement(recipe, trial.binary.outcome, method, list(trial.binary.samples))

    def _add(self, trial: Trial) -> None:
        self.done[trial.candidate] = trial
        self.on_trial()

    def _measure(self, executable: Path, samples: int | None) -> Binary:
        code = digests.of_code(str(executable))
        if code in self._binaries:
            shutil.rmtree(executable.parent)
            return self._binaries[code]
        binary, to_beat, method = Binary(executable), self.best_gain, self.timer.method
        for count in range(1, (samples or _MOST_SAMPLES[method]) + 1):
            if self.sample(binary) is None:
                break
            if not samples and binary.gain + 2 * timing.NOISE[method] / math.sqrt(count) < to_beat:
                break
        self._binaries[code] = binary
        return binary

    def _discard_losers(self) -> None:
        """Only the leaders may be run again, and executables can be large."""
        for trial in self.ranked()[_KEPT_EXECUTABLES:]:
            if trial.binary.path:
                shutil.rmtree(trial.binary.path.parent)
                trial.binary.path = None
