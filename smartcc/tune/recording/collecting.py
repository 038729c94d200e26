"""Gathering the counts of a recorded run that has ended, and clearing away its builds."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from smartcc.store import recordings
from smartcc.store.home import Home
from smartcc.store.recordings import Recording
from smartcc.toolchain.pgo import profile

BUILDS, ROOT, PLACES, RUNNING = "builds", "root", "places", "running"
_POLL_SECONDS, _SECONDS_TO_WRITE = 0.02, 10.0


def spare_folders(recording: Recording) -> tuple[str, str]:
    """Return the path prefix of the spare folders for counts, and the secret name inside each.

    share/runtime/counters.c writes there for a process that has changed its user.
    """
    public, _, secret = recording.name.partition("-")
    return f"/tmp/smartcc-counts-{public}-", secret


def mark_as_running(home: Home, name: str) -> None:
    """Note this process, which keeps its id when it becomes the user's command."""
    own = psutil.Process()
    Path(home.path(recordings.FOLDER, name, RUNNING)).write_text(f"{own.pid} {own.create_time()}")


def settle(home: Home, recording: Recording) -> bool:
    """Gather a recording's counts and remove its builds.

    Returns False, and does neither, while one of its processes is still running.
    """
    place = recording.place(home)
    if not (place / BUILDS).exists():
        return True
    if is_command_running(place):
        return False
    for _ in range(int(_SECONDS_TO_WRITE / _POLL_SECONDS)):
        if not (names := set(_users_of(place))) or names != {profile.WRITER}:
            break
        time.sleep(_POLL_SECONDS)
    if names:
        return False
    with contextlib.suppress(FileNotFoundError), (place / RUNNING).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (place / BUILDS).exists():
            _take_spare_counts(home, recording)
            _return_files(place / BUILDS / ROOT)
            shutil.rmtree(place / BUILDS)
    return True


def is_command_running(place: Path) -> bool:
    with contextlib.suppress(OSError, ValueError, psutil.Error):
        pid, started = (place / RUNNING).read_text().split()
        process = psutil.Process(int(pid))
        is_same = abs(process.create_time() - float(started)) < 1
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    return False


def _users_of(place: Path) -> Iterator[str]:
    """Yield the name of each process that has mapped a file of the builds, as the run's all do."""
    mark = os.fsencode(place.resolve() / BUILDS)
    for process in psutil.process_iter():
        with contextlib.suppress(OSError, psutil.Error):
            if mark in Path(f"/proc/{process.pid}/maps").read_bytes():
                yield process.name()


def _take_spare_counts(home: Home, recording: Recording) -> None:
    """Take the counts of processes that changed user. Only the run knows the secret name."""
    start, secret = spare_folders(recording)
    for folder in Path(start).parent.glob(f"{Path(start).name}*"):
        with contextlib.suppress(OSError):
            if not (folder.is_symlink() or (folder / secret).is_symlink()):
                for path in _regular_files(folder / secret):
                    new = recording.counts(home) / folder.name / path.relative_to(folder / secret)
                    new.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, new, follow_symlinks=False)
                shutil.rmtree(folder)


def _return_files(root: Path) -> None:
    """Move to the user's folder the files that a program has written beside its own copy."""
    ours = set((root.parent / PLACES).read_bytes().split(b"\0"))
    for path in _regular_files(root):
        if os.fsencode(real := Path("/", path.relative_to(root))) not in ours:
            real.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, real)


def _regular_files(folder: Path) -> list[Path]:
    paths = (Path(place, name) for place, _, names in os.walk(folder) for name in names)
    return [path for path in paths if stat.S_ISREG(path.lstat().st_mode)]
