"""Bringing back the files that a build used and then removed, such as its temporary folder.

The tuner repeats the build's compiler commands, so it needs their files at the same paths.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator

from smartcc.commands import driven


class RemovedFiles:
    """The files that a run kept in its ``folder``, and that were gone when it ended."""

    def __init__(self, folder: str) -> None:
        self._folder, self._root = folder, driven.kept_root(folder)
        self.paths = self._gone()  # each after its folder
        self._made: list[str] = []

    def add_inputs(self) -> None:
        """Also bring back the inputs that later compiler calls have had, but not their outputs."""
        known = {*self.paths, *driven.outputs(self._folder)}
        self.paths += (path for path in self._gone() if path not in known)
        self._bring_back()

    @contextlib.contextmanager
    def brought_back(self) -> Iterator[None]:
        try:
            self._bring_back()
            yield
        finally:
            self._remove("/")

    @contextlib.contextmanager
    def hidden(self, under: str) -> Iterator[None]:
        """Remove those under a folder for the block, as a build may expect to create them."""
        self._remove(under)
        try:
            yield
        finally:
            self._bring_back()

    def kept(self) -> Iterator[str]:
        return (
            os.path.join(place, name).removeprefix(self._root)
            for place, folders, files in os.walk(self._root)
            for name in (*folders, *files)
        )

    def _gone(self) -> list[str]:
        return [path for path in self.kept() if not os.path.lexists(path)]

    def _bring_back(self) -> None:
        for path in (each for each in self.paths if not os.path.lexists(each)):
            copy = self._root + path
            with contextlib.suppress(OSError):  # the unit that needs it then says what is missing
                if os.path.isdir(copy) and not os.path.islink(copy):
                    os.mkdir(path, 0o700)
                else:
                    shutil.copy2(copy, path, follow_symlinks=False)
                self._made.append(path)

    def _remove(self, under: str) -> None:
        """Remove what was brought back. A folder stays if anything else has been put in it."""
        inside = [path for path in self._made if path.startswith(under.rstrip("/") + "/")]
        for path in sorted(inside, reverse=True):
            with contextlib.suppress(OSError):
                is_folder = os.path.isdir(path) and not os.path.islink(path)
                (os.rmdir if is_folder else os.unlink)(path)
        self._made = [*{*self._made}.difference(inside)]
