"""Seeing which files are opened, through Linux's inotify. Running or loading a file opens it."""

from __future__ import annotations

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterable, Iterator

_OPEN, _OVERFLOW, _ONCE = 0x20, 0x4000, 0x80000000
_EVENT = struct.Struct("iIII")  # the watch, the mask, a cookie, and a name's length, here zero


@contextlib.contextmanager
def opened(paths: Iterable[str]) -> Iterator[set[str]]:
    """Yield a set that, after the block, has the paths whose files any process opened.

    A file that cannot be watched, as when the user's quota of watches is used up, counts as opened.
    """
    library, found = ctypes.CDLL(None), set[str]()
    descriptor = library.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    watched: dict[int, list[str]] = {}  # hard links share a watch
    for path in filter(os.path.exists, paths):
        mask = ctypes.c_uint32(_OPEN | _ONCE)
        watch = library.inotify_add_watch(descriptor, os.fsencode(path), mask)
        watched.setdefault(watch, []).append(path)
    try:
        yield found
        found.update(watched.get(-1, ()))
        for watch, events, _, _ in _events(descriptor) if descriptor >= 0 else ():
            if events & _OVERFLOW:
                found.update(path for each in watched.values() for path in each)
            elif events & _OPEN:
                found.update(watched[watch])
    finally:
        if descriptor >= 0:
            os.close(descriptor)


def _events(descriptor: int) -> Iterator[tuple[int, ...]]:
    with contextlib.suppress(BlockingIOError):
        while True:
            yield from _EVENT.iter_unpack(os.read(descriptor, 4096 * _EVENT.size))
