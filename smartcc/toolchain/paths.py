"""A file's one identity, and its name within a project, whatever symbolic links lead to it."""

from __future__ import annotations

import os

_OF_THE_SYSTEM = ("include", "bin", "sbin", "share", "etc", "dev", "proc", "sys")


def identity(path: str, folder: str = "") -> str:
    return os.path.realpath(os.path.join(folder, path))


def as_entered(folder: str, variables: dict[str, str]) -> str:
    """The working folder as the shell names it, which is how compilers record it."""
    named = variables.get("PWD", "")
    return named if named != folder and named[:1] == "/" and identity(named) == folder else folder


def name_in(root: str, path: str) -> str:
    """The path from a project's real ``root``. It starts with ``..`` if the file is not in there.

    A file is also in a project if a link in the project leads out to it, as the path spells it.
    """
    name = os.path.relpath(identity(path), root)
    if not is_outside(name):
        return name
    folder = path = os.path.normpath(path)
    while folder != (folder := os.path.dirname(folder)):
        if not is_outside(os.path.relpath(real := identity(folder), root)):
            return os.path.relpath(os.path.join(real, os.path.relpath(path, folder)), root)
    return name


def is_outside(name: str) -> bool:
    return name.split(os.sep)[0] == os.pardir


def is_of_the_system(path: str) -> bool:
    """Whether an absolute path lies among the files of the system's packages."""
    inside = os.path.normpath(path).removeprefix("/usr/local").removeprefix("/usr")
    first = inside[1:].partition("/")[0] if inside.startswith("/") else ""
    return first in _OF_THE_SYSTEM or first in ("lib", "lib32", "lib64", "libx32", "libexec")


def shared_ending(first: str, second: str) -> int:
    """Count the names at the end of two paths that are the same."""
    pairs = zip(first.split("/")[::-1], second.split("/")[::-1], strict=False)
    return [*(ours == theirs for ours, theirs in pairs), False].index(False)


def stem(output: str) -> str:
    """Return the part of a library's name that depends on neither its version nor Python's."""
    return os.path.basename(output).partition(".")[0]
