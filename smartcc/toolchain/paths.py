"""A file's one identity, and its name within a project, whatever symbolic links lead to it."""

from __future__ import annotations

import os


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


def stem(output: str) -> str:
    """Return the part of a library's name that depends on neither its version nor Python's."""
    return os.path.basename(output).partition(".")[0]
