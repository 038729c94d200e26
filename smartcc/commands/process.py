"""Running compilers as if the caller had started them, without the cost of ``subprocess``.

Descriptors such as make's jobserver are inherited, and Python's own changes to signals and to the
environment are undone.
"""

from __future__ import annotations

import _signal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import NoReturn

_ENDING_SIGNALS = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP, _signal.SIGQUIT)
CANNOT_RUN = 127
_children: set[int] = set()
# Python may drop an exception, or put another in its place, so the signal is kept here as well.
_received: list[int] = []


class Interrupted(BaseException):
    def __init__(self, signal: int) -> None:
        self.signal = signal


def caller_environment() -> dict[str, str]:
    environment = dict(os.environ)
    # In the C locale, Python sets LC_CTYPE for itself; the kernel still has the original.
    if environment.get("LC_CTYPE") == "C.UTF-8" and os.access("/proc/self/environ", os.R_OK):
        del environment["LC_CTYPE"]
        with open("/proc/self/environ", "rb") as file:
            for entry in file.read().split(b"\0"):
                if entry.startswith(b"LC_CTYPE="):
                    environment["LC_CTYPE"] = os.fsdecode(entry.partition(b"=")[2])
    return environment


def find_all(name: str, environment: dict[str, str]) -> Iterator[str]:
    """Yield each program that the name could mean, in the order of PATH."""
    folders = [""] if "/" in name else environment.get("PATH", os.defpath).split(os.pathsep)
    for folder in folders:
        path = os.path.join(folder, name)
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            yield path


def become(argv: list[str], environment: dict[str, str]) -> NoReturn:
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    os.execve(next(find_all(argv[0], environment), argv[0]), argv, environment)


def start(
    argv: list[str],
    environment: dict[str, str],
    streams: dict[int, int],
    cpu_limit: float | None = None,
) -> int:
    """Start a child with some of its descriptors replaced, and return its id."""
    # Signals are blocked until the parent has noted the child's id, and the child has reset the
    # parent's handlers.
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _ENDING_SIGNALS)
    try:
        if _received:
            raise Interrupted(_received[0])
        if not (pid := os.fork()):
            _enter(argv, environment, streams, mask, cpu_limit)
        _children.add(pid)
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
    return pid


def _enter(
    argv: list[str],
    environment: dict[str, str],
    streams: dict[int, int],
    mask: set[int],
    cpu_limit: float | None,
) -> NoReturn:
    try:
        for each in _ENDING_SIGNALS:
            if callable(_signal.getsignal(each)):
                _signal.signal(each, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
        for number, descriptor in streams.items():
            os.dup2(descriptor, number)
        if cpu_limit:
            _limit_cpu(int(cpu_limit) + 1)
        become(argv, environment)
    except OSError as error:
        os.write(2, os.fsencode(f"smartcc: cannot run {argv[0]}: {error.strerror}.\n"))
    finally:
        os._exit(CANNOT_RUN)


def _limit_cpu(seconds: int) -> None:
    """Limit this process's CPU time.

    The hard limit is set too, so the kernel sends SIGKILL and a compiler writes no crash report.
    """
    import resource

    given = (each for each in resource.getrlimit(resource.RLIMIT_CPU) if each > 0)
    resource.setrlimit(resource.RLIMIT_CPU, (min([seconds, *given]),) * 2)


def wait(pid: int, terminal: int | None = None) -> tuple[int, bytes]:
    """Wait for a child, and return its exit status and what it wrote to the ``terminal``.

    The status is negative if the child died of a signal.
    """
    text = b"".join(_chunks(terminal)) if terminal is not None else b""
    # Until it is reaped, the child's id is no one else's, and a handler may signal it.
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    _children.remove(pid)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), text


def children_seconds() -> float:
    """Return the CPU time of the child processes that have ended."""
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _chunks(terminal: int) -> Iterator[bytes]:
    try:
        while chunk := os.read(terminal, 1 << 16):
            yield chunk
    except OSError:  # how Linux says that the other side has closed
        return


def _signal_tree(pid: int, signal: int) -> None:
    """Signal a process and all its descendants, since gcc does not pass a signal on to cc1."""
    family = [pid]
    for member in family:
        try:
            with open(f"/proc/{member}/task/{member}/children") as file:
                family += map(int, file.read().split())
        except OSError:
            continue
    for member in family:
        try:
            os.kill(member, signal)
        except ProcessLookupError:
            continue


def _interrupt(signal: int, frame: object) -> None:
    """Pass a signal on to the children. The first time, wait for them and raise Interrupted.

    Later signals raise nothing, so they reach a child that outlived the first without cutting the
    clean-up short.
    """
    is_first = not _received
    _received.append(signal)
    for pid in _children:
        _signal_tree(pid, signal)
    if is_first:
        for pid in _children:
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        raise Interrupted(signal)


def catch_signals() -> None:
    """Turn ending signals into Interrupted, so that children and scratch files are cleaned up.

    Even if the exception is lost, no child starts after the signal, and ``end`` dies of it.
    """
    sys.excepthook = lambda *error: end(1) if _received else sys.__excepthook__(*error)
    sys.unraisablehook = lambda error: None if _received else sys.__unraisablehook__(error)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)  # if it is ignored, no child has a status
    for each in _ENDING_SIGNALS:
        if _signal.getsignal(each) != _signal.SIG_IGN:
            _signal.signal(each, _interrupt)


def end(status: int) -> NoReturn:
    """Exit as a child did, by the same signal if it died of one or if this process got one."""
    status = -_received[0] if _received else status
    if status < 0:
        if -status != _signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [-status])
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)
