"""Running binaries one at a time, while builds go on around them."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.cores import Cores
from smartcc.measure.harness import PAIRED, Harness
from smartcc.measure.running import Execution
from smartcc.measure.scoring import Parts, Score
from smartcc.measure.statistics import Sample
from smartcc.rebuild import preload
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.trial import Binary

_BYTES_OF_SHELLS = 16e6


class Turns:
    """Lets one run happen at a time.

    A run that is timed solo takes all cores, since builds would disturb it. A paired run takes one,
    since builds on other cores disturb both sides alike.
    """

    def __init__(self, harness: Harness, cores: Cores) -> None:
        self.harness, self._cores, self._lock = harness, cores, threading.Lock()

    @contextmanager
    def take(self, is_timed: bool = True) -> Iterator[None]:
        is_alone = is_timed and self.harness.method != PAIRED
        with self._lock, self._cores.take(self._cores.count if is_alone else 1, rank=-1):
            yield

    def run_untimed(
        self, build: Path, deadline: Deadline, variables: Mapping[str, str]
    ) -> Execution:
        with self.take(is_timed=False):
            return self.harness.run_untimed(build, deadline, variables)

    def preloaded(
        self,
        name: str,
        project: Project,
        replay: Replay,
        deadline: Deadline,
        build: Path | None = None,
    ) -> tuple[Execution, bytes]:
        """Run a build, or stock, with this library of share/runtime. Return its log too."""
        harness = self.harness
        library = preload.library(name, project.links[0].call, replay, deadline)
        (log := replay.new_path()).touch()
        loaded = f"{library} {harness.runner.workload.environment.get('LD_PRELOAD', '')}"
        variables = {"LD_PRELOAD": loaded, f"SMARTCC_{name.upper()}": str(log)}
        with self.take(is_timed=False):
            (run,) = harness.runner.run(
                [build or harness.stock], harness.limits, deadline, variables, watch=True
            )
        return run, log.read_bytes()

    def peak(self, project: Project, replay: Replay, deadline: Deadline, build: Path) -> int:
        """Measure a build's peak memory in bytes.

        A process that exits normally reports its own peak, and any other is polled. The sum over
        a run's processes counts only if it is more than a wrapper script's shells could add, since
        a poll sees those by chance.
        """
        run, log = self.preloaded("peak", project, replay, deadline, build)
        told = max((int(kb) << 10 for kb in re.findall(rb"VmHWM:\s*(\d+)", log)), default=0)
        polled = max((part.memory for part in run.parts), default=0)
        is_told = told and polled < told + _BYTES_OF_SHELLS
        return told if is_told and not self.harness.runner.workload.serve else max(told, polled)


class Meter:
    """Checks and scores binaries.

    They must also pass the workloads in ``others``, which are not scored.
    """

    def __init__(
        self, harness: Harness, score: Score, turns: Turns, others: Sequence[Harness] = ()
    ) -> None:
        self.harness, self.score, self.turns, self.others = harness, score, turns, others
        self.stock = Binary(harness.stock)

    def check_others(self, build: Path, deadline: Deadline) -> None:
        for harness in self.others:
            with self.turns.take(is_timed=False):
                harness.run([build], deadline)

    def samples(
        self, binary: Binary, rival: Binary, count: int, deadline: Deadline
    ) -> list[Sample]:
        return list(map(self.score.combine, self.parts(binary, rival, count, deadline)))

    def parts(self, binary: Binary, rival: Binary, count: int, deadline: Deadline) -> list[Parts]:
        """Take ``count`` samples of a binary beside a rival.

        The list is empty if either cannot run or fails. A failure is recorded in the binary at
        fault.
        """
        if not (binary.can_run and rival.can_run):
            return []
        assert binary.path
        assert rival.path
        try:
            with self.turns.take():
                return [self.score.parts(binary.path, rival.path, deadline) for _ in range(count)]
        except Rejected as rejection:
            culprit = rival if rejection.build == rival.path else binary
            culprit.outcome, culprit.fault = rejection.outcome, str(rejection)
            return []
