"""A name for this exact build of smartcc, so that no two builds share cached answers."""

from __future__ import annotations

import os

from smartcc import __version__
from smartcc.store.home import PACKAGE, Home, shared
from smartcc.toolchain import digests

_FOLDER = "builds"
_known: list[str] = []


def name(home: Home | None = None) -> str:
    """Return smartcc's version and a digest of its code.

    With a ``home``, the name is cached there, so that not every call has to read all the code.
    """
    if not _known:
        _known.append(_recalled(home) if home and os.path.isdir(home.folder) else _worked_out())
    return _known[0]


def _recalled(home: Home) -> str:
    """Return the name that is cached in the state folder, computing it first if the code changed.

    An installer rewrites every file, so for an installed package one file's date stands for all. In
    a checkout, any file may have been edited, so each is checked.
    """
    is_installed = shared().startswith(PACKAGE)
    dates = (os.stat(each) for each in ([__file__] if is_installed else _files()))
    stamps = (f"{each.st_ino} {each.st_size} {each.st_ctime_ns}" for each in dates)
    folder = home.path(_FOLDER, digests.of_words((PACKAGE, *stamps)))
    try:  # the answer is a folder's name because that, unlike a file, is never half written
        return os.listdir(folder)[0]
    except (OSError, IndexError):
        found = _worked_out()
    try:
        home.make(_FOLDER, os.path.basename(folder), found)
    except OSError:  # where nothing can be written, each call works it out
        return found
    return found


def _worked_out() -> str:
    return f"{__version__}-{digests.of_files('', _files())[:12]}"


def _files() -> list[str]:
    found = [each.path for each in os.scandir(shared("runtime"))]
    for folder, below, names in os.walk(PACKAGE):
        below[:] = (each for each in below if each not in ("__pycache__", "share"))
        found += (os.path.join(folder, each) for each in names if each.endswith(".py"))
    return sorted(found, key=lambda path: path.split(os.sep)[-2:])
