"""The names of library functions that another output was seen to define or wrap.

They get no direct calls. This is no memo: without it, a library would bypass an override.
"""

from __future__ import annotations

import os

from smartcc.kd.file_store import FileStore
from smartcc.kd.home import Home

_FOLDER = "overrides-1"


def are_watched(home: Home) -> bool:
    """From the first link with direct calls on."""
    return os.path.isdir(home.path(_FOLDER))


def watch(home: Home) -> None:
    home.make(_FOLDER)


def names(home: Home) -> set[str]:
    return set(FileStore(home, _FOLDER).values())


def add(home: Home, found: set[str]) -> None:
    for name in found:
        FileStore(home, _FOLDER).put((name,), name)
