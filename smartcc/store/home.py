"""Where smartcc keeps its state, and where its own data files are installed."""

from __future__ import annotations

import os
import sys

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
DATABASE = "kd.sqlite3"
BUILD_VARIABLE = "SMARTCC_BUILD"  # see commands/driven.py
COMPILER_LINKS = "compilers"  # beside the settings; `smartcc build` puts a folder of it on PATH


class Home:
    """The user's state folder and settings file. Nothing is created until it is written."""

    def __init__(self, folder: str, config_folder: str | None = None) -> None:
        self.folder = folder
        self.database = os.path.join(folder, DATABASE)
        self.user_settings = os.path.join(config_folder or folder, "config.toml")

    @classmethod
    def find(cls, environment: dict[str, str]) -> Home:
        if chosen := environment.get("SMARTCC_HOME"):
            home = cls(os.path.abspath(os.path.expanduser(chosen)))
            # `smartcc build` gives its calls a plan that is not stored yet.
            if (build := environment.get(BUILD_VARIABLE)) and os.path.exists(
                database := os.path.join(build, DATABASE)
            ):
                home.database = database
            return home
        # Importing platformdirs costs as much as a small compile, so it is not asked once the state
        # folder exists in the usual place.
        cache = environment.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        config = environment.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        usual = cls(f"{cache}/smartcc", f"{config}/smartcc")
        if sys.platform == "linux" and cache[0] == config[0] == "/" and os.path.isdir(usual.folder):
            return usual
        import platformdirs

        folders = platformdirs.PlatformDirs("smartcc", appauthor=False)
        return cls(folders.user_cache_dir, folders.user_config_dir)

    def path(self, *parts: str) -> str:
        return os.path.join(self.folder, *parts)

    def make(self, *parts: str) -> str:
        """Create a folder in the state folder. Both are private, as the journal holds commands."""
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        os.makedirs(self.path(*parts), mode=0o700, exist_ok=True)
        return self.path(*parts)


def shared(*parts: str) -> str:
    """Return a path in ``share/``, which is inside an installed package or beside a checkout's."""
    installed = os.path.join(PACKAGE, "share")
    base = installed if os.path.isdir(installed) else os.path.join(PACKAGE, os.pardir, "share")
    return os.path.normpath(os.path.join(base, *parts))
