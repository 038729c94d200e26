"""Ending the processes that a workload detaches, which no signal to its group reaches."""

from __future__ import annotations

import contextlib
import os

import psutil

from smartcc.toolchain.pgo import profile

OURS: set[int] = set()  # the children that were started on purpose, each leading a process group
_PR_SET_CHILD_SUBREAPER = 36
_adopting = False


def adopt() -> None:
    """From here on, a descendant that loses its parent becomes this process's child."""
    import ctypes

    global _adopting
    _adopting = ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def end() -> None:
    """Kill the adopted processes, and then their children, which become orphans in turn.

    The caller must make sure that no job starts meanwhile.
    """
    while _adopting and (found := [each for each in _children() if _is_stray(each)]):
        others = [each for each in found if not _writes_counts(each)]
        for orphan in others or found:
            try:
                if others:  # a writer of counts ends by itself, within seconds
                    orphan.kill()
                os.waitpid(orphan.pid, 0)
            except (psutil.AccessDenied, ChildProcessError):
                OURS.add(orphan.pid)  # such as a setuid program: nothing can be done
            except psutil.NoSuchProcess:
                continue


def reap() -> None:
    """Reap the orphans that have exited, as init would.

    A job may be waiting until a daemon that it started is gone.
    """
    for child in _children() if _adopting else ():
        with contextlib.suppress(ChildProcessError):
            if child.pid not in OURS:
                os.waitpid(child.pid, os.WNOHANG)


def _children() -> list[psutil.Process]:
    """Return this process's children, or nothing if all of them were started on purpose.

    That is checked first, because psutil reads every process to find the children.
    """
    with contextlib.suppress(OSError):  # a kernel without these lists, or a thread that has ended
        threads = os.listdir("/proc/self/task")
        if not any(set(_listed(thread)) - OURS for thread in threads):
            return []
    return psutil.Process().children()


def _listed(thread: str) -> list[int]:
    with open(f"/proc/self/task/{thread}/children") as file:
        return list(map(int, file.read().split()))


def _writes_counts(child: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return bool(child.name() == profile.WRITER)
    return False


def _is_stray(child: psutil.Process) -> bool:
    with contextlib.suppress(ProcessLookupError):
        return (
            OURS.isdisjoint((child.pid, group := os.getpgid(child.pid))) and group != os.getpgrp()
        )
    return False
