"""What is needed to try plans on one program: its builder, its profiles and its meter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure import calibration
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import SOLO, Harness
from smartcc.measure.running import Runner
from smartcc.measure.scoring import SCORES
from smartcc.measure.workload import Workload
from smartcc.rebuild import preload
from smartcc.rebuild.builder import Builder, Extras
from smartcc.rebuild.pgo import Profiles
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.meter import Meter, Turns
from smartcc.rebuild.trials.workload_source import WorkloadSource
from smartcc.toolchain.unit import Unit

_FEWEST_RUNS = 12  # a budget must hold this many runs for a search to confirm anything
_LONGEST_RUN = 300.0  # where there is no budget


@dataclass(frozen=True)
class Bench:
    builder: Builder
    profiles: Profiles
    meter: Meter

    def build(self, plan: Plan, deadline: Deadline, rank: int = 0) -> tuple[Path, dict[Unit, str]]:
        """The build, and the new profiles that went into it. May raise Rejected."""
        profiles = self.profiles.for_plan(plan, deadline)
        return self.builder.build(plan, deadline, Extras(profiles, rank=rank)), profiles


def assemble(
    builder: Builder, workloads: Sequence[Workload], method: str, objective: str, deadline: Deadline
) -> Bench:
    """Build stock and learn its results. The first workload is scored, and the rest checked."""
    project, replay, stock = builder.project, builder.replay, builder.stock(deadline)
    first = calibrate(workloads[0], project, replay, stock, method, deadline)
    others = [calibrate(w, project, replay, stock, SOLO, deadline) for w in workloads[1:]]
    turns = Turns(first, builder.cores)
    profiles = Profiles(builder, WorkloadSource(turns, project, replay, deadline))
    return Bench(builder, profiles, Meter(first, SCORES[objective](first), turns, others))


def calibrate(
    workload: Workload,
    project: Project,
    replay: Replay,
    build: Path,
    method: str,
    deadline: Deadline,
    longest: float | None = None,
) -> Harness:
    """Calibrate a workload on this build, or raise a SmartccError that says why it is unusable."""
    runner = Runner(preload.redirected(workload, project, replay), replay.new_folder())
    longest, ignored = longest or longest_run(deadline), own_files(workload, replay)
    return calibration.calibrate(runner, build, method, longest, deadline, ignored)


def own_files(workload: Workload, replay: Replay) -> set[str]:
    """What smartcc itself may write while a workload runs."""
    log = Path(workload.folder, workload.environment.get("SMARTCC_LOG", ""))
    return {str(Path(path).resolve()) for path in (replay.home.folder, replay.scratch, log)}


def require_a_way_to_run(name: str, project: Project, workload: Workload) -> None:
    if project.links[0].is_library and not workload.indirect:
        raise SmartccError(
            f"{name} is a library; give it as --target, with a workload that loads it."
        )


def longest_run(deadline: Deadline) -> float:
    return max(deadline.left / _FEWEST_RUNS, 1.0) if deadline.left < math.inf else _LONGEST_RUN
