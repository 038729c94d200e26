"""Putting other files in the place of the user's for one run of the tests, and taking them out.

The user's files wait in the state folder. If the tuner is killed, its guard process puts them
back; after a power cut, the next ``tune`` does.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from smartcc.measure import guard
from smartcc.measure.processes import STARTING
from smartcc.rebuild.replay import Replay
from smartcc.store.home import Home

_FOLDER = "swapped-1"


@contextlib.contextmanager
def swapped(
    files: Mapping[str, Path], replay: Replay, as_new: bool, keeps_rebuilt: bool = False
) -> Iterator[set[str]]:
    """Put these files in place of the user's while the block runs.

    Yields the paths that were swapped, which excludes those in read-only folders. ``as_new`` dates
    the files now, so that make runs every test that depends on them. With ``keeps_rebuilt``, a file
    that is rebuilt meanwhile is not put back.
    """
    folder = Path(tempfile.mkdtemp(dir=replay.home.make(_FOLDER)))
    now, placed = time.time_ns() if as_new else None, set()
    with _locked(folder):
        if keeps_rebuilt:
            (folder / guard.KEEPS_REBUILT).touch()
        (pointer := replay.scratch / guard.SWAPPED).symlink_to(folder.resolve())
        try:
            for number, (path, file) in enumerate(files.items()):
                with contextlib.suppress(OSError):
                    _swap(path, file, folder / str(number), now)
                    placed.add(path)
            yield placed
        finally:
            with STARTING:
                guard.put_back(str(folder), keeps_rebuilt)
            pointer.unlink()


def recover(home: Home) -> None:
    """Put back the files of every ``tune`` that ended without doing so."""
    for folder in Path(home.path(_FOLDER)).glob("*"):
        with contextlib.suppress(BlockingIOError, FileNotFoundError), _locked(folder):
            if any(folder.iterdir()):  # an empty one may be about to be locked
                guard.put_back(str(folder), keeps_rebuilt=True)


def _swap(path: str, file: Path, saved: Path, date: int | None) -> None:
    """Save the user's file, and replace it with another.

    The note that ``guard.put_back`` reads is written before the user's file is replaced.
    """
    note = saved.with_suffix(".json")
    content = None if file == Path(path) else guard.digest(str(file))  # the tests may link it again
    if not os.path.isfile(path):  # if the tests link it, it is removed again
        note.write_text(json.dumps([path, None, content]))
        return
    try:
        os.link(path, saved)
    except OSError:
        guard.copy_exactly(path, str(saved))
    before, temporary = os.stat(path), guard.beside(path)
    try:
        with STARTING:
            shutil.copyfile(file, temporary)
        shutil.copymode(path, temporary)
        os.utime(temporary, ns=(before.st_atime_ns, date or before.st_mtime_ns))
        note.write_text(json.dumps([path, guard.identity(temporary), content]))
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
