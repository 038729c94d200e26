"""Whether a folder is on this machine's own disk or memory, where locks and shared memory hold."""

from __future__ import annotations

import os

TABLE = "/proc/self/mountinfo"
# Any other type of file system may be shared between machines, such as that of a network, a cluster
# or a virtual machine's host, or any FUSE mount.
_LOCAL = """
    ext2 ext3 ext4 xfs btrfs zfs f2fs bcachefs jfs reiserfs nilfs2 ubifs tmpfs ramfs rootfs overlay
    vfat exfat ntfs3 hfsplus
"""
_ESCAPES = (("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\"))


def is_local(folder: str) -> bool:
    """Whether the folder is known to be on a local file system. It need not exist."""
    path = os.path.realpath(folder)
    try:
        with open(TABLE, "rb") as file:
            return file_system(os.fsdecode(file.read()), path) in _LOCAL.split()
    except OSError:
        return False


def file_system(table: str, path: str) -> str:
    """Return the type of the file system that holds an absolute path, given ``mountinfo``."""
    above = {}
    for line in table.split("\n"):
        head, found, tail = line.partition(" - ")
        if found and len(fields := head.split(" ")) > 4:
            point = fields[4]
            for escape, character in _ESCAPES:
                point = point.replace(escape, character)
            if f"{path}/".startswith(point.rstrip("/") + "/"):
                above[fields[0]] = fields[1], point, tail.partition(" ")[0]
    # Walk down as the kernel does. A mount on top of another is its child, and of two children
    # the one nearer the root hides the other.
    kind = ""
    inner = [
        name for name, (parent, _, _) in above.items() if parent == name or parent not in above
    ]
    while inner:
        current = min(reversed(inner), key=lambda name: len(above[name][1]))
        kind = above.pop(current)[2]
        inner = [name for name, (parent, _, _) in above.items() if parent == current]
    return kind
