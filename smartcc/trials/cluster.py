"""``--scheduler``: trials on the workers of a Dask cluster that are like this machine."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.measure.clock import Clock, OutOfTime
from smartcc.rebuild import snapshot
from smartcc.rebuild.builder import Candidate
from smartcc.trials import remote
from smartcc.trials.loop import Scouts, Sighting, Trials

MAX_SNAPSHOT_BYTES = 512e6
_SECONDS_TO_CONNECT, _SECONDS_BETWEEN_LOOKS = 10, 0.5


class Cluster:
    """Without an address, it leaves all trials to this machine."""

    def __init__(self, address: str | None, say: Callable[[str], None]) -> None:
        self._client, self._say = _connect(address) if address else None, say
        self._said: set[str] = set()

    def close(self) -> None:
        if self._client:
            self._client.close()

    @contextlib.contextmanager
    def sharing(self, trials: Trials) -> Iterator[None]:
        """Within this, the trials go to the workers first."""
        if not self._client:
            yield
            return
        workers, brief = self._workers_for(trials), _brief(trials)
        sent = self._client.scatter(brief, workers=workers, broadcast=True, hash=False)
        clock = trials.builder.replay.clock

        def scout(candidate: Candidate, samples: int) -> Sighting | None:
            return self._run(workers, clock, sent, [each.text for each in candidate], samples)

        trials.scouts = Scouts(scout, len(workers))
        try:
            yield
        finally:
            trials.scouts = None
            with contextlib.suppress(OSError):
                self._client.run(remote.release, brief.name, on_error="ignore")

    def _workers_for(self, trials: Trials) -> list[str]:
        assert self._client
        calls = {os.path.basename(c.compiler.path): c for c in trials.builder.project.calls}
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

    def _run(self, workers: list[str], clock: Clock, *arguments: object) -> Sighting | None:
        """None if the cluster fails, so that this machine runs the trial."""
        assert self._client
        try:
            future = self._client.submit(remote.run_trial, *arguments, workers=workers, pure=False)
            while self._client.nthreads(workers):
                if clock.left <= 0:
                    break
                with contextlib.suppress(TimeoutError):
                    found: Sighting = future.result(_SECONDS_BETWEEN_LOOKS)
                    return found
            else:
                raise ConnectionError("no worker is left")
        except (Exception, CancelledError) as error:
            self._say_once(f"a trial runs here, as it failed on the cluster: {error}")
            return None
        raise OutOfTime

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._say(text)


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


def _brief(trials: Trials) -> remote.Brief:
    builder = trials.builder
    project, folder = builder.project, builder.replay.new_folder()
    workloads = [trials.workload, *trials.other_workloads]
    snapshot.take(project, workloads, builder.replay, folder / "copy", MAX_SNAPSHOT_BYTES)
    archive = Path(shutil.make_archive(str(folder / "copy"), "tar", folder / "copy")).read_bytes()
    shutil.rmtree(folder)
    searched = [project.units.index(unit) for unit in builder.scope.searched]
    name = os.urandom(8).hex()
    return remote.Brief(name, archive, searched, trials.timer.method, type(trials.timer))
