"""Copying files under one root, each at its absolute path, so that relative paths still work.

Compiler calls do this too, so it imports neither shutil nor pathlib.
"""

from __future__ import annotations

import os

from smartcc.toolchain import paths


def copy(root: str, path: str, *, renews: bool) -> None:
    """Copy a file or an empty folder, with all that its absolute path leads through.

    A symbolic link stays one, and leads to the copy of its target. With ``renews``, an earlier copy
    of a file that has changed is replaced. Paths among the system's packages are left out.
    """
    if not paths.is_of_the_system(path) and os.path.exists(path):
        os.makedirs(root, exist_ok=True)
        _follow(root, path, renews)


def _follow(root: str, path: str, renews: bool) -> None:
    reached = "/"
    for name in filter(None, path.split("/")):
        step = os.path.normpath(os.path.join(reached, name))
        if os.path.islink(step):
            folder, last = os.path.split(os.path.join(reached, os.readlink(step)))
            target = os.path.normpath(os.path.join(os.path.realpath(folder), last))
            _follow(root, target, renews)
            try:
                os.symlink(os.path.relpath(target, reached), root + step)
            except FileExistsError:
                pass
            step = os.path.realpath(step)
        elif os.path.isdir(step):
            os.makedirs(root + step, exist_ok=True)
        elif os.path.isfile(step) and (renews or not os.path.exists(root + step)):
            _copy_file(step, root + step)
        reached = step


def _copy_file(source: str, target: str) -> None:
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
