"""A temporary home folder for unattended runs, so that they cannot change the user's."""

from __future__ import annotations

import contextlib
import os
import site
import tempfile
from collections.abc import Iterator
from pathlib import Path

from smartcc.store.home import Home

_INTO_THE_USERS = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME")


@contextlib.contextmanager
def in_use(state: Home) -> Iterator[None]:
    """Give this process and its children a new, empty home folder while the block runs.

    smartcc still finds its ``state`` and settings from there, and Python the user's packages.
    """
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="home-", ignore_cleanup_errors=True) as folder:
        settings = os.path.dirname(state.user_settings)
        for name, target in ((".cache", state.folder), (".config", settings)):
            Path(folder, name).mkdir()
            Path(folder, name, "smartcc").symlink_to(target)
        os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=folder)
        for name in _INTO_THE_USERS:
            os.environ.pop(name, None)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
