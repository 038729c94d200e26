"""A program that runs as a server, for the length of one run of its clients."""

from __future__ import annotations

import contextlib
import socket
import time
from collections.abc import Iterator, Mapping

import psutil

from smartcc.errors import complaint
from smartcc.measure import processes
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.processes import Child, Limits
from smartcc.measure.slot import LOOPBACK, Slot
from smartcc.measure.workload import Workload

SECONDS_TO_COME_UP, _SECONDS_TO_END, _POLL_SECONDS = 20.0, 5.0, 0.005


class Server:
    def __init__(self, child: Child) -> None:
        self._child, self.is_up = child, False

    def cpu(self) -> float:
        """Return the CPU seconds of the server's process tree, finer than the kernel's ticks."""
        if self._child.done.is_set():
            return self._child.result.cpu
        seconds = 0.0
        for member in self.tree():
            with contextlib.suppress(psutil.Error, OSError):  # it has just ended
                times, clock = member.cpu_times(), ~member.pid << 3 | 2  # clock_getcpuclockid's
                seconds += time.clock_gettime(clock) + times.children_user + times.children_system
        return seconds

    def memory(self) -> int:
        resident = 0
        for member in self.tree():
            with contextlib.suppress(psutil.Error):
                resident += member.memory_info().rss
        return resident

    def tree(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error):
            return processes.process_tree(self._child.pid)
        return []

    def fault(self) -> str:
        """Describe how the server failed, or return "" if it did not.

        The text continues a sentence about the workload. A clean exit is no failure, since a client
        may ask for it.
        """
        child, has_ended = self._child, self._child.done.is_set()
        if self.is_up and not (has_ended and child.result.status):
            return ""
        said = complaint(child.job.stderr.read_bytes() or child.job.stdout.read_bytes())
        if not has_ended:
            return f"has a server that was not ready after {SECONDS_TO_COME_UP:.0f} s{said}"
        early = "" if self.is_up else " before it was ready; it must stay in the foreground"
        return f"has a server that {processes.describe(child.result)}{said}{early}"


@contextlib.contextmanager
def server(
    workload: Workload, slot: Slot, variables: Mapping[str, str], deadline: Deadline, one_core: bool
) -> Iterator[Server]:
    """Start the server, wait until it is ready, and stop it when the block is left.

    It gets SIGTERM first, so that it can write its profile, and is killed if it does not exit.
    """
    job = slot.shell_job(str(workload.serve), "server", variables=variables)
    with processes.started([job], deadline, one_core) as (child,):
        running, until = Server(child), deadline.within(SECONDS_TO_COME_UP)
        with contextlib.suppress(OutOfTime):
            while until.left > 0 and not child.done.wait(_POLL_SECONDS):
                if _is_ready(workload, slot, until):
                    running.is_up = True
                    break
        if deadline.left <= 0:
            raise OutOfTime
        yield running
        tree, until = running.tree(), deadline.within(_SECONDS_TO_END)
        for member in tree:
            with contextlib.suppress(psutil.Error):
                member.terminate()
        while until.left > 0 and any(map(_is_alive, tree)):
            time.sleep(_POLL_SECONDS)


def _is_ready(workload: Workload, slot: Slot, deadline: Deadline) -> bool:
    if workload.ready:
        job = slot.shell_job(workload.ready, "ready")
        return not processes.run([job], Limits(), deadline)[0].status
    with socket.socket() as client:
        return not client.connect_ex((LOOPBACK, slot.port))


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
