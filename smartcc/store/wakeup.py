"""How a link tells the background worker of new work. Every link checks, so this is kept cheap."""

from __future__ import annotations

import os

from smartcc.store.home import Home
from smartcc.toolchain import digests

FOLDER, LOCK, MARK_SUFFIX = "background", "worker", ".link"
LOCK_DESCRIPTOR = 9  # in the worker


def registry(home: Home) -> str:
    return os.path.join(os.path.dirname(home.user_settings), "workloads")


def mark(home: Home, output: str) -> str:
    """Return the path of a file that exists if this output belongs to a registered program."""
    return os.path.join(registry(home), digests.of_words((output,)) + MARK_SUFFIX)


def notice(home: Home, output: str) -> str:
    """Return the path of the file that tells the worker that this output was linked again.

    It holds the id of the process that linked the output since the worker last looked.
    """
    return home.path(FOLDER, digests.of_words((output,)) + MARK_SUFFIX)


def try_lock(descriptor: int) -> bool:
    """Try to take the lock, and return whether that worked. Its holder is the only worker."""
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
