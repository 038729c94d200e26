"""``--scheduler``: trials on the workers of a Dask cluster that are like this machine."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.measure import statistics
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.rebuild import snapshot
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.rebuild.trials import remote
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.leaderboard import Leaderboard
from smartcc.rebuild.trials.trial import OK, Screening

MAX_SNAPSHOT_BYTES = 512e6
_SAMPLES = 3
_SECONDS_TO_CONNECT, _POLL_SECONDS = 10, 0.5


class Cluster:
    """A connection to a Dask cluster. Without an address, all trials run on this machine."""

    def __init__(self, address: str | None, say: Callable[[str], None]) -> None:
        self._client = _connect(address) if address else None
        self._say_once = functools.cache(say)

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    def close(self) -> None:
        if self._client:
            self._client.close()

    @contextlib.contextmanager
    def workers(self, bench: Bench, objective: str) -> Iterator[Session | None]:
        """The workers that can try this program's plans, each with a copy of it."""
        if not self._client:
            yield None
            return
        project = bench.builder.project
        names, assignment = self._workers_for(project), _assignment(bench, objective)
        try:
            yield Session(self._client, names, assignment, project, self._say_once)
        finally:
            with contextlib.suppress(OSError):
                self._client.run(remote.release, assignment.name, on_error="ignore")

    def _workers_for(self, project: Project) -> list[str]:
        assert self._client
        calls = {os.path.basename(c.compiler.path): c for c in project.calls}
        ours = remote.description(list(calls.values()))
        answers = self._client.run(remote.describe, list(calls), on_error="return")
        for worker, theirs in answers.items():
            if not isinstance(theirs, list):
                self._say_once(f"leaving out {worker}, which cannot run smartcc: {theirs}")
            elif unlike := [each for each in theirs if each not in ours]:
                self._say_once(f"leaving out {worker}, which has {' and '.join(unlike)}")
        if alike := [worker for worker, theirs in answers.items() if theirs == ours]:
            return alike
        raise SmartccError(f"no worker has {', '.join(ours)}; start one with `dask worker`.")


class Session:
    """One program's use of the workers. ``tried`` has the plans that ran on them."""

    def __init__(
        self,
        client: Any,
        names: list[str],
        assignment: remote.Assignment,
        project: Project,
        say: Callable[[str], None],
    ) -> None:
        self._client, self._names, self._project, self._say = client, names, project, say
        client.run(remote.hold, assignment, workers=names, on_error="ignore")
        self._assignment = assignment.name
        self.count, self.tried = len(names), set[Plan]()

    def screen(
        self, plan: Plan, board: Leaderboard, samples: int | None, deadline: Deadline
    ) -> Screening | None:
        """Try a plan on a worker. Returns None if it must be tried on this machine.

        That includes a plan that may lead the search, as only what is measured here can win.
        """
        if plan.profiles:  # stored profiles are only on this machine
            return None
        texts = remote.texts(plan, self._project)
        if not (result := self._run(deadline, self._assignment, texts, samples or _SAMPLES)):
            return None
        self.tried.add(plan)
        is_close = statistics.gain(result.samples) >= board.leader.score - board.meter.score.noise
        may_lead = result.code and result.outcome == OK and samples is None and is_close
        return None if may_lead else result

    def _run(self, deadline: Deadline, *arguments: object) -> Screening | None:
        """Run a trial on a worker, or return None if the cluster fails."""
        client, workers = self._client, self._names
        try:
            future = client.submit(remote.run_trial, *arguments, workers=workers, pure=False)
            while deadline.left > 0:
                if not client.nthreads(workers):
                    raise ConnectionError("no worker is left")
                with contextlib.suppress(TimeoutError):
                    found: Screening = future.result(_POLL_SECONDS)
                    return found
        except (Exception, CancelledError) as error:
            self._say(f"a trial runs here, as it failed on the cluster: {error}")
            return None
        raise OutOfTime


def _connect(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError:
        raise SmartccError("--scheduler needs Dask; run: pip install distributed") from None
    try:
        resolve_address(address)  # a client would try a malformed one again and again
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SmartccError(
            f"cannot reach the scheduler {address} ({error}); start one with `dask scheduler`."
        ) from None


def _assignment(bench: Bench, objective: str) -> remote.Assignment:
    project, replay, meter = bench.builder.project, bench.builder.replay, bench.meter
    workloads = [each.runner.workload for each in (meter.harness, *meter.others)]
    folder = replay.new_folder()
    snapshot.take(project, workloads, replay, folder / "copy", MAX_SNAPSHOT_BYTES)
    archive = Path(shutil.make_archive(str(folder / "copy"), "tar", folder / "copy")).read_bytes()
    shutil.rmtree(folder)
    return remote.Assignment(os.urandom(8).hex(), archive, meter.harness.method, objective)
