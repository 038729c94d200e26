"""What a Dask worker does: it unpacks a snapshot, and runs trials beside its own stock build."""

from __future__ import annotations

import math
import os
import shutil
import threading
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure.clock import Clock, Deadline
from smartcc.rebuild import snapshot
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.bench import assemble
from smartcc.rebuild.trials.leaderboard import Leaderboard
from smartcc.rebuild.trials.loop import Trials
from smartcc.rebuild.trials.trial import Screening
from smartcc.store import builds, decisions
from smartcc.store.journal import Entry
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Call

_one_at_a_time = threading.Lock()  # a worker's threads would disturb each other's timing
_open: dict[str, tuple[Trials, Builder, ExitStack]] = {}
_assignments: dict[str, Assignment] = {}
Texts = tuple[list[str], list[str]]  # a plan: each unit's recipe, and each link's choices


@dataclass(frozen=True)
class Assignment:
    """A program for the workers to tune. ``archive`` is its snapshot as a tar file."""

    name: str
    archive: bytes
    method: str
    objective: str


def texts(plan: Plan, project: Project) -> Texts:
    return [plan.recipe(u).text for u in project.units], [
        plan.choices(k).text for k in project.links
    ]


def description(calls: list[Call]) -> list[str]:
    """What must be alike for two machines' measurements to be mixed."""
    compilers = (call.compiler.label for call in calls)
    return [f"smartcc {builds.name()}", decisions.this_cpu(), *compilers]


def describe(compilers: list[str]) -> list[str]:
    path = {"PATH": os.environ["PATH"]}
    with closing(Replay(None, Clock(math.inf))) as replay:
        try:
            return description([replay.call(Entry("", c, [], "/", path, "")) for c in compilers])
        except SmartccError:
            return [f"no {' or '.join(compilers)}"]


def hold(assignment: Assignment) -> None:
    """Keep the assignment on this worker.

    Each worker gets its own copy, as Dask's scattered data can be lost when another worker is.
    """
    _assignments[assignment.name] = assignment


def run_trial(name: str, plan: Texts, samples: int) -> Screening:
    with _one_at_a_time:
        if name not in _open:
            _open[name] = _set_up(_assignments[name])
        trials, builder, _ = _open[name]
        trial = trials.one(_plan(plan, builder.project), Deadline(builder.replay.clock), samples)
        trials.board.discard_losers()
        return trials.board.result(trial.binary)


def release(name: str) -> None:
    _assignments.pop(name, None)
    if name in _open:
        _open.pop(name)[-1].close()


def _plan(plan: Texts, project: Project) -> Plan:
    units, links = (
        zip(project.units, plan[0], strict=True),
        zip(project.links, plan[1], strict=True),
    )
    return Plan(
        {unit: Recipe.parse(text, unit.compiler.family) for unit, text in units},
        {link: Recipe.parse(text, link.call.compiler.family) for link, text in links},
    )


def _set_up(assignment: Assignment) -> tuple[Trials, Builder, ExitStack]:
    with ExitStack() as stack:
        replay = stack.enter_context(closing(Replay(None, Clock(math.inf))))
        folder, deadline = replay.new_folder(), Deadline(replay.clock)
        (folder / "snapshot.tar").write_bytes(assignment.archive)
        shutil.unpack_archive(folder / "snapshot.tar", folder)
        copy = snapshot.load(Path(folder), replay, elsewhere=True)
        builder = Builder(copy.project, replay, 1)
        bench = assemble(builder, copy.workloads, assignment.method, assignment.objective, deadline)
        return Trials(bench, Leaderboard(bench.meter)), builder, stack.pop_all()
