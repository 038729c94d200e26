"""Starting the background worker from a link, without the build's variables or open files."""

from __future__ import annotations

import _signal
import fcntl
import os

from smartcc.commands import own_code, process
from smartcc.store import wakeup
from smartcc.store.file_store import write_whole
from smartcc.store.home import Home

_KEPT = (
    "HOME",
    "PATH",
    "LANG",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "SMARTCC_DISK_LIMIT",
    "SMARTCC_TEST_SILENCE",
)


def wake(home: Home, output: str, environment: dict[str, str]) -> None:
    folder = home.make(wakeup.FOLDER)
    write_whole(wakeup.notice(home, output), b"%d" % os.getpid())
    lock = os.open(os.path.join(folder, wakeup.LOCK), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if wakeup.try_lock(lock):  # else the worker that holds it will see the notice
            kept = {
                n: v
                for n, v in environment.items()
                if n in _KEPT or n.startswith("SMARTCC_BACKGROUND")
            }
            kept |= {"SMARTCC_HOME": home.folder} if environment.get("SMARTCC_HOME") else {}
            _detach(lock, kept)
    finally:
        os.close(lock)


def _detach(lock: int, environment: dict[str, str]) -> None:
    """Start the worker as a grandchild, so that the linker this process becomes has no child."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        os.chdir("/")
        os.nice(19)
        os.dup2(
            fcntl.fcntl(lock, fcntl.F_DUPFD, wakeup.LOCK_DESCRIPTOR + 1), wakeup.LOCK_DESCRIPTOR
        )
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):
            os.dup2(nowhere, stream)
        os.closerange(3, wakeup.LOCK_DESCRIPTOR)
        os.closerange(wakeup.LOCK_DESCRIPTOR + 1, os.sysconf("SC_OPEN_MAX"))
        if worker := os.fork():
            os.ftruncate(wakeup.LOCK_DESCRIPTOR, 0)
            os.write(wakeup.LOCK_DESCRIPTOR, b"%d" % worker)
        else:
            _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
            _signal.signal(_signal.SIGTERM, _signal.SIG_DFL)
            process.become(own_code.command("smartcc.tune.background.worker"), environment)
    finally:
        os._exit(0)
