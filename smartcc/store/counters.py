"""Counts of how calls ended. A count is a file's length, so adding one needs no lock."""

from __future__ import annotations

import os

from smartcc.store.home import Home

_FOLDER = "calls"


def add(home: Home, name: str) -> int:
    """Add one to a counter, and return the new count."""
    if not os.path.isdir(home.path(_FOLDER)):
        home.make(_FOLDER)
    with open(home.path(_FOLDER, name), "ab", buffering=0) as file:
        file.write(b".")
        return file.tell()


def has(home: Home, name: str) -> bool:
    return os.path.exists(home.path(_FOLDER, name))


def read(home: Home) -> dict[str, int]:
    if not os.path.isdir(home.path(_FOLDER)):
        return {}
    names = sorted(os.listdir(home.path(_FOLDER)))
    return {name: os.path.getsize(home.path(_FOLDER, name)) for name in names}
