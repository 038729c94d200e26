"""The process that samples a recorded command until it ends, and then collects its counts."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from smartcc.driver import spawn
from smartcc.measure.perf_events import Sampler
from smartcc.store import recordings, wakeup
from smartcc.store.home import Home
from smartcc.store.recordings import Recording
from smartcc.tune.recording import collecting
from smartcc.tune.time_shares import OwnFiles

_POLL_SECONDS, _LONGEST_POLL = 0.05, 5.0
_NOTHING = "smartcc: nothing was recorded, as the command ran nothing that smartcc has built here."


def main() -> None:
    """Wait for the recorded command, and collect its counts.

    Standard error stays open only until the command has ended, for one warning.
    """
    home, (name, folder, pid) = Home.find(dict(os.environ)), sys.argv[1:]
    (recording,) = (each for each in recordings.of_project(home, folder) if each.name == name)
    store_times = _start_sampling(home, recording, int(pid))
    os.dup2(nowhere := os.open(os.devnull, os.O_WRONLY), 1)
    while collecting.is_command_running(recording.place(home)):
        time.sleep(_POLL_SECONDS)
    store_times()
    if collecting.settle(home, recording) and not recording.has_counts(home):
        recordings.drop(home, recording)
        print(_NOTHING, file=sys.stderr)
        return
    os.dup2(nowhere, 2)
    pause = _POLL_SECONDS
    while not collecting.settle(home, recording):
        time.sleep(pause := min(2 * pause, _LONGEST_POLL))
        store_times()
    for output in recording.outputs:
        if os.path.exists(wakeup.mark(home, output)):
            spawn.wake(home, output, dict(os.environ))


def _start_sampling(home: Home, recording: Recording, pid: int) -> Callable[[], None]:
    """Sample the process from its next exec on, and return a function that stores the result."""
    builds = recording.place(home).resolve() / collecting.BUILDS
    places = os.fsdecode((builds / collecting.PLACES).read_bytes()).split("\0")
    copies = {path: Path(f"{builds / collecting.ROOT}{path}") for path in places}
    own = OwnFiles(copies, has_counters=True)
    try:
        sampler = Sampler(pid, own.name_of)
    except OSError:
        return lambda: None
    return lambda: recordings.store_times(home, recording, own.times(sampler.so_far()))
