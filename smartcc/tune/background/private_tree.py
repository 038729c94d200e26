"""A copy of a project that stands at the original's own path, for one process and its children.

CMake and libtool write absolute paths into a tree, so a copy anywhere else would lead tests back
into the user's tree. A Linux mount namespace hides the original behind the copy.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import pwd
import shutil
import stat
from collections.abc import Collection, Sequence
from pathlib import Path

from smartcc.errors import SmartccError

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000
_READ_ONLY, _REMOUNT = 0x1, 0x20
_KEPT_FLAGS = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC  # mount has the same numbers for these
_LEFT_OUT = (".git", ".hg", ".svn")
_BUILD_FILES = ("CMakeLists.txt", "meson.build", "configure", "Makefile.am", "Makefile.in")
NO_NAMESPACES = (
    "the tests would write into your tree, as this system gives smartcc no mount namespace in "
    "which to put a copy at the tree's own path; run `smartcc tune` yourself, or allow "
    "unprivileged user namespaces"
)


def folders_of(folder: str, paths: Collection[str]) -> list[str]:
    """The project's folder, and the trees of its sources and outputs that lie elsewhere."""
    found = {Path(folder)}
    for path in map(Path, paths):
        if not any(path.is_relative_to(each) for each in found):
            marked = [p for p in path.parents if any((p / n).exists() for n in _BUILD_FILES)]
            found.add(marked[-1] if marked else path.parent)
    found = {each for each in found if os.access(each, os.W_OK)}
    return sorted(str(each) for each in found if found.isdisjoint(each.parents))


def is_possible() -> bool:
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    os._exit(not _unshare())


def enter(folders: Sequence[str], place: Path, limit: float, kept: Collection[str]) -> None:
    """Copy the folders to ``place``, and mount each copy over its original, in this order.

    The ``kept`` folders stay the real ones, even if they lie inside. The process must have only one
    thread.
    """
    if not _unshare():
        raise SmartccError(f"{NO_NAMESPACES}.")
    room, place = limit, place.resolve()

    def copy(source: str, target: str) -> None:
        nonlocal room
        if stat.S_ISREG((status := os.lstat(source)).st_mode):
            if (room := room - status.st_size) < 0:
                raise SmartccError(
                    f"a copy of {folder} would pass {limit / 1e6:.0f} MB; raise `disk_limit`."
                )
            shutil.copy2(source, target)

    def left_out(parent: str, names: list[str]) -> list[str]:
        return [n for n in names if n in _LEFT_OUT or os.path.join(parent, n) in kept]

    for number, folder in enumerate(folders):
        shutil.copytree(folder, place / str(number), True, left_out, copy)
    for number, folder in enumerate(folders):
        for inner in (each for each in kept if Path(each).is_relative_to(folder)):
            (point := place / str(number) / os.path.relpath(inner, folder)).mkdir(exist_ok=True)
            _mount(inner, str(point), _BIND | _RECURSIVE)
        _mount(str(place / str(number)), folder, _BIND | _RECURSIVE)


def protect_home(writable: Collection[str]) -> None:
    """After ``enter``, make the user's home folder read-only but for these folders.

    HOME names another folder, but a test may know this one by its path or from the user database.
    """
    homes = {os.environ.get("HOME", "/")}
    with contextlib.suppress(KeyError):  # a container's user need not be in the database
        homes.add(pwd.getpwuid(os.geteuid()).pw_dir)
    for home in sorted(map(os.path.realpath, filter(os.path.isdir, homes))):
        if home == "/" or any(Path(home).is_relative_to(each) for each in writable):
            continue
        for folder in sorted(filter(os.path.isdir, writable)):
            if Path(folder).is_relative_to(home):  # a mount of its own stays writable
                _mount(folder, folder, _BIND | _RECURSIVE)
        _mount(home, home, _BIND | _RECURSIVE)
        flags = os.statvfs(home).f_flag & _KEPT_FLAGS
        _mount("none", home, _REMOUNT | _BIND | _READ_ONLY | flags)


def _unshare() -> bool:
    """Enter a new mount namespace, and return whether that worked.

    A user who is not root needs a user namespace too, and keeps the same ids in it.
    """
    unshare, user, group = ctypes.CDLL(None).unshare, os.geteuid(), os.getegid()
    try:
        if unshare(_NEW_MOUNTS):
            if unshare(_NEW_MOUNTS | _NEW_USERS):
                return False
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
            Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
        _mount("none", "/", _RECURSIVE | _SLAVE)
    except OSError:
        return False
    return True


def _mount(source: str, target: str, flags: int) -> None:
    mount = ctypes.CDLL(None, use_errno=True).mount
    if mount(os.fsencode(source), os.fsencode(target), None, ctypes.c_ulong(flags), None):
        raise OSError(number := ctypes.get_errno(), os.strerror(number), target)
