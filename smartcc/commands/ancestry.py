"""What /proc tells of the processes above this one."""

from __future__ import annotations

import os

SHELLS = ("sh", "bash", "dash", "ash", "ksh", "zsh", "busybox")
_PARENT, _START_TIME = 1, 19  # among the fields of /proc/PID/stat that follow the program's name


def read(pid: int, name: str) -> str:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return os.fsdecode(file.read())


def parent(pid: int) -> int:
    return int(_field(pid, _PARENT))


def unique_name(pid: int) -> str:
    """A name that lasts through ``exec``, and that no later process with this id has."""
    return f"{pid}-{_field(pid, _START_TIME)}"


def program(pid: int) -> str:
    """The file that a process runs; empty without /proc, or for another user's process."""
    try:
        return os.readlink(f"/proc/{pid}/exe")
    except OSError:
        return ""


def past_shell(pid: int) -> int:
    """The process itself, or the one that started it if it is a shell."""
    try:
        return parent(pid) if os.path.basename(program(pid)) in SHELLS else pid
    except OSError:
        return pid


def _field(pid: int, number: int) -> str:
    return read(pid, "stat").rpartition(")")[2].split()[number]
