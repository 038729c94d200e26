"""Running compilers as if the caller had started them, without the cost of ``subprocess``.

Descriptors such as make's jobserver are inherited, and Python's own changes to signals and to the
environment are undone.
"""

from __future__ import annotations

import _signal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import NoReturn

_ENDING_SIGNALS = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP, _signal.SIGQUIT)
CANNOT_RUN = 127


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
    """Each program that the name could mean, in the order of PATH."""
    folders = [""] if "/" in name else environment.get("PATH", os.defpath).split(os.pathsep)
    for folder in folders:
        path = os.path.join(folder, name)
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            yield path


def become(argv: list[str], environment: dict[str, str]) -> NoReturn:
    for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored_by_python, _signal.SIG_DFL)
    os.execve(next(find_all(argv[0], environment), argv[0]), argv, environment)


def start(argv: list[str], environment: dict[str, str], streams: dict[int, int]) -> int:
    """Start a child with some of its descriptors replaced, and return its id."""
    if pid := os.fork():
        return pid
    try:
        for number, descriptor in streams.items():
            os.dup2(descriptor, number)
        become(argv, environment)
    except OSError as error:
        os.write(2, f"smartcc: cannot run {argv[0]}: {error.strerror}.\n".encode())
    finally:
        os._exit(CANNOT_RUN)


def wait(pid: int, terminal: int | None = None) -> tuple[int, bytes]:
    """The exit status, negative for a signal, and what the child wrote to a pseudo-terminal."""
    try:
        text = b"".join(_chunks(terminal)) if terminal is not None else b""
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), text
    except Interrupted as interruption:
        _end_tree(pid, interruption.signal)
        raise


def _chunks(terminal: int) -> Iterator[bytes]:
    try:
        while chunk := os.read(terminal, 1 << 16):
            yield chunk
    except OSError:  # how Linux says that the other side has closed
        return


def _end_tree(pid: int, signal: int) -> None:
    """gcc does not pass a signal on to cc1, so each descendant gets it too."""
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
    os.waitpid(pid, 0)


def catch_signals() -> None:
    """Turn ending signals into Interrupted, so that children and scratch files go first."""

    def interrupt(signal: int, frame: object) -> None:
        for each in _ENDING_SIGNALS:
            _signal.signal(each, _signal.SIG_IGN)
        raise Interrupted(signal)

    for each in _ENDING_SIGNALS:
        if _signal.getsignal(each) != _signal.SIG_IGN:
            _signal.signal(each, interrupt)


def end(status: int) -> NoReturn:
    """Exit as a child did, by the same signal if it died of one."""
    if status < 0:
        if -status != _signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status if status >= 0 else 128 - status)
