"""The user's tree, as the place in which tests run.

Tests run on the very files that would ship, at the paths where they expect them. So a test may
copy a program, clear its environment, link statically or use valgrind, and still runs that build.
"""

from __future__ import annotations

import contextlib
import fcntl
import filecmp
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from smartcc.commands import under_test
from smartcc.errors import SmartccError
from smartcc.link.inputs import first_bytes, input_file
from smartcc.measure import tree as listing
from smartcc.rebuild.discovery import Finder
from smartcc.rebuild.project import Archive, Link
from smartcc.rebuild.replay import Replay
from smartcc.toolchain import digests
from smartcc.toolchain.command import Command
from smartcc.toolchain.naming import is_for_tests
from smartcc.tune.runs import swapping, watching
from smartcc.tune.runs.users_build import UsersBuild


@dataclass
class Visit:
    """One run in the tree.

    It needs these ``variables``, and ``used`` has the paths that it used.
    """

    variables: dict[str, str] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)


class ProjectTree:
    """The tree in which tests run, held under a lock.

    No other ``tune`` runs tests here until it is closed, and its own runs take turns.
    """

    def __init__(self, folders: Iterable[str], links: Collection[Link], replay: Replay) -> None:
        """The first folder is the project's, and the others are those of its suites."""
        self._replay = replay
        self._folder, *_ = folders = list(dict.fromkeys(map(os.path.realpath, folders)))
        with contextlib.ExitStack() as stack:
            for folder in folders:
                _lock(folder, stack)
            self._locks = stack.pop_all()
        made = {each.output for each in Finder(replay).entries_under(self._folder)}
        self.users_build = UsersBuild(made.union(*map(_files_of, links)), replay)
        self._test_programs = self._links_named_as_tests()

    def close(self) -> None:
        self._locks.close()

    @contextlib.contextmanager
    def as_it_is(self, as_new: Collection[str] = ()) -> Iterator[Visit]:
        """Wrap a run on the tree's own files, to learn which binaries the tests use or build.

        Test programs and the files in ``as_new`` are dated now, so that make skips none of their
        tests.
        """
        before, visit, start = self._binaries(), Visit(), time.time()
        dated = {path: Path(path) for path in (*self._test_programs, *as_new) if path in before}
        with (
            swapping.swapped(dated, self._replay, as_new=True, keeps_rebuilt=True),
            watching.opened(before) as opened,
        ):
            yield visit
        after = self._binaries()
        visit.used = opened | {path for path, date in after.items() if before.get(path) != date}
        visit.used |= {path for path in self._links(since=start) if not os.path.exists(path)}
        self._test_programs = self._links_named_as_tests()
        self.users_build.paths |= self._links()

    @contextlib.contextmanager
    def holding(
        self, files: Mapping[str, Path], as_new: bool, kept: Collection[str] = ()
    ) -> Iterator[Visit]:
        """Wrap a run with these files swapped into the tree. The ``kept`` files are put back too.

        A path counts as used only if it still held its file at the end.
        """
        folder = str(self._replay.new_folder())
        for path, file in files.items():
            os.symlink(file, under_test.file_for(folder, path))
        visit = Visit({under_test.VARIABLE: folder})
        # The other test programs get the same date, or make would link them again each time.
        dated = [*(self._test_programs if as_new else ()), *kept]
        others = {path: Path(path) for path in dated if os.path.isfile(path)}
        with (
            self.users_build.kept(),
            swapping.swapped({**others, **files}, self._replay, as_new) as placed,
        ):
            with watching.opened(placed & files.keys()) as opened:
                yield visit
            opened |= {path for path in files if os.path.exists(under_test.mark_for(folder, path))}
            visit.used = {path for path in opened if not _was_replaced(path, files[path])}

    def _binaries(self) -> dict[str, int]:
        """The programs and shared libraries that are in the tree or were linked from it."""
        inside = (os.path.join(self._folder, n) for n in listing.snapshot(self._folder, ()))
        known = {*inside, *self.users_build.paths}
        paths = {path for path in known if os.access(path, os.X_OK) or ".so" in Path(path).name}
        paths |= self._links()
        binaries = (p for p in paths if os.path.isfile(p) and first_bytes(p).startswith(b"\x7fELF"))
        return {path: os.stat(path).st_mtime_ns for path in binaries}

    def _links(self, since: float = 0.0) -> set[str]:
        entries = Finder(self._replay).entries_under(self._folder)
        return {
            each.output for each in entries if each.started >= since and Command(each.words).links
        }

    def _links_named_as_tests(self) -> list[str]:
        return [path for path in self._links() if is_for_tests(os.path.relpath(path, self._folder))]


def _lock(folder: str, stack: contextlib.ExitStack) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SmartccError(
            f"another `smartcc tune` is running the tests in {folder}; let it finish first."
        ) from None
    except OSError:  # some network file systems lock no folders
        return


def _files_of(link: Link) -> set[str]:
    archives = (argument for argument, part in link.parts.items() if isinstance(part, Archive))
    inputs = filter(None, (input_file(link.call, each) for each in archives))
    return {link.found_at, *inputs, *(unit.output() for unit in link.units)}


def _was_replaced(path: str, file: Path) -> bool:
    """Whether the path now holds other code than this file.

    A test that only strips the file, or removes it when it is done, has not replaced it.
    """
    if not os.path.isfile(path) or filecmp.cmp(path, file, shallow=False):
        return False
    return digests.of_code(path) != digests.of_code(str(file))
