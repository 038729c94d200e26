"""Keeping the tree built as the user configured it, whatever its tests build meanwhile."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from smartcc.measure import guard
from smartcc.measure.processes import STARTING
from smartcc.rebuild.replay import Replay
from smartcc.store.journal import Entry, Journal


class _Saved(NamedTuple):
    copy: str
    state: tuple[int, int] | None
    entry: Entry | None


class UsersBuild:
    """Copies of the objects, archives and links at some paths, with their journal entries.

    A file is restored with its old date, so a build tool still sees any edit that came later.
    """

    def __init__(self, paths: Iterable[str], replay: Replay) -> None:
        self.paths, self._replay, self._journal = set(paths), replay, Journal(replay.home)
        self._saved: dict[str, _Saved] = {}

    @contextlib.contextmanager
    def kept(self, may_update: bool = False) -> Iterator[None]:
        """Undo what the block does to these files.

        With ``may_update`` it may bring them up to date, if it uses the user's own commands.
        """
        self.save()
        try:
            yield
        finally:
            changed = [path for path, saved in self._saved.items() if self._differs(path, saved)]
            is_update = may_update and all(map(self._has_same_command, changed))
            for path in changed:
                (self._keep_build_command if is_update else self._restore)(path)

    def restore(self) -> None:
        """Put back the files as they were when they were last saved."""
        for path in self._saved:
            self._restore(path)

    def save(self) -> None:
        for path in self.paths:
            saved, state = self._saved.pop(path, None), _state(path)
            if state:
                copy = saved.copy if saved else str(self._replay.new_path())
                if not (saved and saved.state == state):
                    guard.copy_exactly(path, copy)
                self._saved[path] = _Saved(copy, state, self._journal.find(path))

    def _differs(self, path: str, saved: _Saved) -> bool:
        now = self._journal.find(path)
        is_rebuilt = now and saved.entry and now.started != saved.entry.started
        return bool(is_rebuilt) or _state(path) != saved.state

    def _has_same_command(self, path: str) -> bool:
        now, then = self._journal.find(path), self._saved[path].entry
        if not (now and then):  # an archive or a copy has no command of its own
            return os.path.exists(path)
        return (now.compiler, now.words) == (then.compiler, then.words) and now.made_the_file()

    def _keep_build_command(self, path: str) -> None:
        """Restore the build command in the file's journal entry.

        Otherwise smartcc would advise running the tests in order to build.
        """
        now, then = self._journal.find(path), self._saved[path].entry
        if now and then and now.build != then.build:
            now.build = then.build
            self._journal.record(now)

    def _restore(self, path: str) -> None:
        saved = self._saved[path]
        if _state(path) != saved.state:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with STARTING:
                guard.copy_exactly(saved.copy, path)
        if saved.entry:
            self._journal.record(saved.entry)


def _state(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
