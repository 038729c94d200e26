"""Where smartcc keeps its state, and where its own data files are installed."""

from __future__ import annotations

import os
import sys

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class Home:
    """The user's state folder. Nothing is created until something is written."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.database = os.path.join(folder, "kd.sqlite3")

    @classmethod
    def find(cls, environment: dict[str, str]) -> Home:
        if chosen := environment.get("SMARTCC_HOME"):
            return cls(os.path.abspath(os.path.expanduser(chosen)))
        # Importing platformdirs costs as much as a small compile, so it is asked only until
        # its answer exists in the usual place.
        usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
        base = environment.get("XDG_CACHE_HOME") or os.path.expanduser(usual)
        if os.path.isabs(base) and os.path.isdir(known := os.path.join(base, "smartcc")):
            return cls(known)
        import platformdirs

        return cls(platformdirs.user_cache_dir("smartcc", appauthor=False))

    def path(self, *parts: str) -> str:
        return os.path.join(self.folder, *parts)

    def make(self, *parts: str) -> str:
        """Create a folder here. The journal holds command lines, so the whole is private."""
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        os.makedirs(self.path(*parts), mode=0o700, exist_ok=True)
        return self.path(*parts)


def shared(*parts: str) -> str:
    """A file of ``share/``, which is inside an installed package and beside a checked-out one."""
    installed = os.path.join(_PACKAGE, "share")
    base = installed if os.path.isdir(installed) else os.path.join(_PACKAGE, os.pardir, "share")
    return os.path.normpath(os.path.join(base, *parts))
