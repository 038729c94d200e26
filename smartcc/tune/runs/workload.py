"""A workload as a run: a command on real input, whose output must equal stock's."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from smartcc.measure import builds, scoring
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import Harness, Refused
from smartcc.measure.scoring import Parts
from smartcc.measure.workload import Workload
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.project import Project
from smartcc.rebuild.trials import bench as benches
from smartcc.store.journal import Journal
from smartcc.toolchain.unit import Unit
from smartcc.tune.building import Built
from smartcc.tune.job import Job
from smartcc.tune.runs.run import OVERALL, Files, Pair, Run

WORKLOAD = "workload"
_SLOWEST = 0.98


class WorkloadRun(Run):
    """A workload as a run. For a holdout, ``teaches`` is false: it is only checked and timed."""

    def __init__(self, job: Job, project: Project, harness: Harness, teaches: bool) -> None:
        super().__init__(WORKLOAD, str(harness.runner.workload), {*project.links})
        self._project, self._replay, self.teaches = project, job.replay, teaches
        self.slowest = _SLOWEST if job.is_timed else 0.0  # a smaller build may cost speed
        self.harness, self._score = harness, scoring.speed(harness)
        self._joined: dict[tuple[Path, ...], Path] = {}

    @classmethod
    def all_of(cls, job: Job, project: Project, deadline: Deadline) -> list[WorkloadRun]:
        """Return runs for the job's workload and then its holdouts.

        Raises a SmartccError that says why if one of them is unusable.
        """
        benches.require_a_way_to_run(job.program, project, job.workload)
        job.strategy.check_suits(project.units[0].compiler.family)
        workloads = job.workload, *map(job.workload.only, job.workload.holdouts)
        harnesses = _calibrated(job, project, workloads, deadline)
        return [cls(job, project, each, teaches=each is harnesses[0]) for each in harnesses]

    @property
    def gives_verdicts(self) -> bool:
        return True

    @property
    def is_worth_timing(self) -> bool:
        return True

    @property
    def pair_seconds(self) -> float:
        return self._score.sample_seconds

    def set_baseline(self, stock: Built, deadline: Deadline) -> None:
        main = self._join(stock.require(self._project.links))
        longest = max(self.harness.limits.seconds, benches.longest_run(deadline))
        self.harness = self.harness.with_stock(main, longest, deadline)
        self._score = scoring.speed(self.harness)

    def check(self, files: Files, deadline: Deadline) -> None:
        """Mark the links as checked. No run is needed, as every timed run's output is compared."""
        self.checked = self.links

    def take_pair(self, files: Files, deadline: Deadline) -> Pair:
        return self.pair_of(self._score.parts(self._join(files), self.harness.stock, deadline))

    def pair_of(self, parts: Parts) -> Pair:
        commands = self.harness.runner.workload.commands
        pair = {OVERALL: self._score.combine(parts)}
        for command, sample in zip(commands, scoring.by_command(parts), strict=True):
            pair[command, ""] = sample
        return pair | {(commands[n], case): each for (n, case), each in parts.items() if case}

    def as_workload(self) -> Workload:
        return self.harness.runner.workload

    def _join(self, files: Files) -> Path:
        parts = tuple(files[link] for link in self._project.links)
        if parts not in self._joined:
            self._joined[parts] = builds.join(parts, self._replay.new_folder())
        return self._joined[parts]


def _calibrated(
    job: Job, project: Project, workloads: Sequence[Workload], deadline: Deadline
) -> list[Harness]:
    """Calibrate the workloads, first on the user's own files, so that a refusal costs no build."""
    replay, method = job.replay, job.options.timing

    def on(build: Path) -> list[Harness]:
        return [benches.calibrate(w, project, replay, build, method, deadline) for w in workloads]

    try:
        return on(builds.join([Path(k.found_at) for k in project.links], replay.new_folder()))
    except Refused:
        if not _has_recipes(project, Journal(replay.home)):
            raise
    job.progress.say(f"{job.program} fails as smartcc built it, so it is built as stock")
    return on(Builder(project, replay, job.options.jobs, room=job.room).stock(deadline))


def _has_recipes(project: Project, journal: Journal) -> bool:
    """Whether the files in the tree may be other than stock, and so be to blame for a failure."""
    paths = [*map(Unit.output, project.units), *(link.path for link in project.links)]
    entries = filter(None, map(journal.find, paths))
    return any(e.link or any(each["recipe"] for each in e.treated.values()) for e in entries)
