"""What a Dask worker does: it unpacks a snapshot, and runs trials beside its own stock build."""

from __future__ import annotations

import math
import os
import shutil
import threading
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from smartcc import __version__
from smartcc.errors import SmartccError
from smartcc.kd import decisions
from smartcc.kd.journal import Entry
from smartcc.measure.clock import Clock
from smartcc.measure.timing import Timer
from smartcc.rebuild import preload, snapshot
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.scope import Scope
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Call
from smartcc.trials.loop import Sighting, Trials

_one_at_a_time = threading.Lock()  # a worker's threads would disturb each other's timing
_open: dict[str, tuple[Trials, ExitStack]] = {}


@dataclass(frozen=True)
class Brief:
    """``archive`` is a snapshot in tar's format, and ``searched`` numbers its units."""

    name: str
    archive: bytes
    searched: list[int]
    method: str
    meter: type[Timer]


def description(calls: list[Call]) -> list[str]:
    """What must be alike for two machines' measurements to be mixed."""
    compilers = (call.compiler.label for call in calls)
    return [f"smartcc {__version__}", decisions.this_cpu(), *compilers]


def describe(compilers: list[str]) -> list[str]:
    path = {"PATH": os.environ["PATH"]}
    with closing(Replay(None, Clock(math.inf))) as replay:
        try:
            return description([replay.call(Entry("", c, [], "/", path, "")) for c in compilers])
        except SmartccError:
            return [f"no {' or '.join(compilers)}"]


def run_trial(brief: Brief, recipes: list[str], samples: int) -> Sighting:
    with _one_at_a_time:
        if brief.name not in _open:
            _open[brief.name] = _set_up(brief)
        trials = _open[brief.name][0]
        families = (unit.compiler.family for unit in trials.builder.project.units)
        (trial,) = trials.run([tuple(map(Recipe.parse, recipes, families))], samples)
        trials.discard_losers()
        return trials.sighting(trial.binary)


def release(name: str) -> None:
    if name in _open:
        _open.pop(name)[1].close()


def _set_up(brief: Brief) -> tuple[Trials, ExitStack]:
    with ExitStack() as stack:
        replay = stack.enter_context(closing(Replay(None, Clock(math.inf))))
        folder = replay.new_folder()
        (folder / "snapshot.tar").write_bytes(brief.archive)
        shutil.unpack_archive(folder / "snapshot.tar", folder)
        copy = snapshot.load(Path(folder), replay, elsewhere=True)
        builder = Builder(copy.project, replay, 1)
        builder.scope = Scope([copy.project.units[number] for number in brief.searched])
        first, *others = (preload.redirected(each, copy.project, replay) for each in copy.workloads)
        return Trials(builder, first, brief.method, brief.meter, others), stack.pop_all()
