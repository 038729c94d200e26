"""How a link tells the background worker that there is work. Every link looks, so this is light."""

from __future__ import annotations

import os

from smartcc.store.home import Home
from smartcc.toolchain import digests

FOLDER, LOCK, MARK_SUFFIX = "background", "worker", ".link"
LOCK_DESCRIPTOR = 9  # in the worker


def registry(home: Home) -> str:
    return os.path.join(os.path.dirname(home.user_settings), "workloads")


def mark(home: Home, output: str) -> str:
    """The file that exists if linking this output concerns a registered program."""
    return os.path.join(registry(home), digests.of_words((output,)) + MARK_SUFFIX)


def notice(home: Home, output: str) -> str:
    """The file that holds the id of the process that has linked this output since the last look."""
    return home.path(FOLDER, digests.of_words((output,)) + MARK_SUFFIX)


def try_lock(descriptor: int) -> bool:
    """Whoever holds the lock is the one worker."""
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
