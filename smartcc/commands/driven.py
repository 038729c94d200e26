"""What ``smartcc build`` and the compiler calls of the build that it drives tell each other.

For each run of the build, VARIABLE names a folder. If that holds a KD, the calls get its plan, and
otherwise they are stock. Each call lists its outputs there. If the folder has KEPT, the calls also
copy their files into it, each at its absolute path, since the build may remove them before it ends.
COMPILES leads to a folder that all runs share.
"""

from __future__ import annotations

import os

from smartcc.store.home import BUILD_VARIABLE, DATABASE
from smartcc.toolchain import paths

VARIABLE, KEPT, COMPILES, _OUTPUTS = BUILD_VARIABLE, "kept", "compiles", "outputs"


def has_plan(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, DATABASE))


def note_outputs(folder: str, outputs: list[str]) -> None:
    try:
        with open(os.path.join(folder, _OUTPUTS), "ab", buffering=0) as file:  # one write for all
            file.write(b"".join(os.fsencode(os.path.realpath(each)) + b"\0" for each in outputs))
    except OSError:  # the call may run as another user, and must not fail for that
        return


def outputs(folder: str) -> list[str]:
    if not os.path.exists(listing := os.path.join(folder, _OUTPUTS)):
        return []
    with open(listing, "rb") as file:
        return list(dict.fromkeys(os.fsdecode(file.read()).split("\0")[:-1]))


def keeps_files(folder: str) -> bool:
    return os.path.isdir(os.path.join(folder, KEPT))


def kept_path(folder: str, path: str) -> str:
    return os.path.join(folder, KEPT) + path


def keep(folder: str, path: str) -> None:
    """Copy a file or an empty folder, with all that its absolute path leads through."""
    if paths.is_of_the_system(path) or not os.path.exists(path):
        return
    reached = "/"
    for name in filter(None, path.split("/")):
        step = os.path.normpath(os.path.join(reached, name))
        copy = kept_path(folder, step)
        if os.path.islink(step):
            keep(folder, os.path.join(reached, target := os.readlink(step)))
            try:
                os.symlink(target, copy)
            except FileExistsError:
                pass
        elif os.path.isdir(step):
            os.makedirs(copy, exist_ok=True)
        elif os.path.isfile(step):
            _copy(step, copy)
        reached = os.path.realpath(step)


def _copy(source: str, target: str) -> None:
    status = os.stat(source)
    if os.path.exists(target) and os.stat(target).st_mtime_ns == status.st_mtime_ns:
        return
    passing = f"{target}.{os.getpid()}"
    with open(source, "rb") as original, open(passing, "wb") as file:
        while chunk := original.read(1 << 20):
            file.write(chunk)
    os.chmod(passing, status.st_mode & 0o777)
    os.utime(passing, ns=(status.st_atime_ns, status.st_mtime_ns))
    os.replace(passing, target)
