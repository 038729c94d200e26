"""A process that outlives a killed tuner: it ends its jobs, puts back the user's files that were
swapped for a test, and removes the scratch folder.

It hears of each process group on standard input, and acts when that closes. What a workload has
detached is known by the variable MARK, whose value lies in the scratch folder.
"""

from __future__ import annotations

import contextlib
import errno
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys

MARK = "SMARTCC_RUN"
SWAPPED = "swapped"  # in the scratch folder, a link to the folder that ``put_back`` takes
KEEPS_REBUILT = "keeps-rebuilt"  # in that folder, a file whose presence gives that argument
_MOST_REMOVALS = 1000


class Guard:
    def __init__(self, scratch: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, scratch],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.pid = self._process.pid

    def note(self, group: int, is_running: bool) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError, ValueError):  # it has already done its work
            self._process.stdin.write(b"%d %d\n" % (group, is_running))

    def close(self) -> None:
        self._process.communicate()


def put_back(folder: str, keeps_rebuilt: bool) -> None:
    """Return the files in a folder of tune/runs/swapping.py to their places, and remove it.

    Each has a note with its path, and the identity and digest of the file that took its place. A
    note without an identity is for a path that had no file. With ``keeps_rebuilt``, a path is left
    alone if it has neither that file nor a copy of it.
    """
    for name in (each for each in os.listdir(folder) if each.endswith(".json")):
        saved = os.path.join(folder, name.removesuffix(".json"))
        with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
            with open(os.path.join(folder, name)) as note:
                path, placed, content = json.load(note)
            if keeps_rebuilt and placed != identity(path) and content != digest(path):
                continue
            if placed is None:
                os.unlink(path)
                continue
            os.makedirs(os.path.dirname(path), exist_ok=True)
            try:
                os.replace(saved, path)
            except OSError:  # it is on another file system
                copy_exactly(saved, path)
    shutil.rmtree(folder)


def copy_exactly(source: str, target: str) -> None:
    """Copy a file atomically, with its date, mode and owner."""
    status, temporary = os.stat(source), beside(target)
    shutil.copyfile(source, temporary)
    with contextlib.suppress(OSError):
        os.chown(temporary, status.st_uid, status.st_gid)
    shutil.copystat(source, temporary)
    os.replace(temporary, target)


def beside(path: str) -> str:
    """Return a temporary name in the same folder, so that it can be renamed to this path."""
    return os.path.join(os.path.dirname(path), f".smartcc-{os.getpid()}")


def identity(path: str) -> list[int]:
    status = os.stat(path)
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _watch(scratch: str) -> None:
    running: set[int] = set()
    for line in sys.stdin:
        group, is_running = map(int, line.split())
        (running.add if is_running else running.discard)(group)
    for group in running:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    mark = os.fsencode(f"\0{MARK}={scratch}/")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as variables:
            if mark in b"\0" + variables.read():
                os.kill(int(pid), signal.SIGKILL)
    if os.path.isdir(swapped := os.path.join(scratch, SWAPPED)):
        put_back(os.path.realpath(swapped), os.path.exists(os.path.join(swapped, KEEPS_REBUILT)))
    _remove(scratch)


def _remove(scratch: str) -> None:
    """Remove the folder, though a job may still make files in it.

    That is a job which has not yet died, or which the tuner was killed too soon to note.
    """
    for _ in range(_MOST_REMOVALS):
        try:
            shutil.rmtree(scratch)
        except OSError as error:
            if error.errno in (errno.ENOTEMPTY, errno.ENOENT) and os.path.exists(scratch):
                continue
        break
    shutil.rmtree(scratch, ignore_errors=True)  # all but what may not be removed


if __name__ == "__main__":
    _watch(sys.argv[1])
