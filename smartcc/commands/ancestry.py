"""Reading /proc to learn about the processes that started this one."""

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
    """Return a name that lasts through ``exec``, and that no later process with this id has."""
    return f"{pid}-{_field(pid, _START_TIME)}"


def program(pid: int) -> str:
    """Return the file that a process runs, or "" without /proc or for another user's process."""
    try:
        return os.readlink(f"/proc/{pid}/exe")
    except OSError:
        return ""


def past_shell(pid: int) -> int:
    """Return the process's parent if the process is a shell, or else the process itself."""
    try:
        return parent(pid) if os.path.basename(program(pid)) in SHELLS else pid
    except OSError:
        return pid


def _field(pid: int, number: int) -> str:
    return read(pid, "stat").rpartition(")")[2].split()[number]
