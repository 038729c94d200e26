"""A process that outlives a killed tuner just long enough to end its jobs and remove its scratch.

It hears of each process group on standard input, and acts when that closes. What a workload has
detached is known by the variable MARK, whose value lies in the scratch folder.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys

MARK = "SMARTCC_RUN"


class Guard:
    def __init__(self, scratch: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, scratch],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.pid = self._process.pid

    def note(self, group: int, is_running: bool) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError, ValueError):  # it has already done its work
            self._process.stdin.write(b"%d %d\n" % (group, is_running))

    def close(self) -> None:
        self._process.communicate()


def _watch(scratch: str) -> None:
    running: set[int] = set()
    for line in sys.stdin:
        group, is_running = map(int, line.split())
        (running.add if is_running else running.discard)(group)
    for group in running:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    mark = os.fsencode(f"\0{MARK}={scratch}/")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as variables:
            if mark in b"\0" + variables.read():
                os.kill(int(pid), signal.SIGKILL)
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
