"""The process that waits for a recorded command to end, and then collects its counts."""

from __future__ import annotations

import os
import sys
import time

from smartcc.driver import spawn
from smartcc.store import recordings, wakeup
from smartcc.store.home import Home
from smartcc.tune.recording import collecting

_POLL_SECONDS, _LONGEST_POLL = 0.05, 5.0
_NOTHING = "smartcc: nothing was recorded, as the command ran nothing that smartcc has built here."


def main() -> None:
    """Wait for the recorded command, and collect its counts.

    Standard error stays open only until the command has ended, for one warning.
    """
    home, (name, folder) = Home.find(dict(os.environ)), sys.argv[1:]
    (recording,) = (each for each in recordings.of_project(home, folder) if each.name == name)
    while collecting.is_command_running(recording.place(home)):
        time.sleep(_POLL_SECONDS)
    if collecting.settle(home, recording) and not recording.has_counts(home):
        recordings.drop(home, recording)
        print(_NOTHING, file=sys.stderr)
        return
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    pause = _POLL_SECONDS
    while not collecting.settle(home, recording):
        time.sleep(pause := min(2 * pause, _LONGEST_POLL))
    for output in recording.outputs:
        if os.path.exists(wakeup.mark(home, output)):
            spawn.wake(home, output, dict(os.environ))
