"""The compiled files and packages in a project's tree, and making its build write them again."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from smartcc.link import archive
from smartcc.link.inputs import first_bytes
from smartcc.measure import tree
from smartcc.measure.tree import FileState
from smartcc.rebuild.applying import marking
from smartcc.toolchain import options
from smartcc.tune.driving import debian

# An archive may hold a build's result, but also data, or the only copy of something.
ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2", ".tar.zst")
PACKAGES = (".whl", ".deb", ".ddeb", ".udeb", ".changes", ".buildinfo", ".rpm", ".apk", *ARCHIVES)
_OF_TOOLS = (".git", ".hg", ".svn", ".tox", ".nox", ".cache", "node_modules")
Listing = dict[str, FileState]


class BuiltFiles:
    """Looks at the tree in ``folder``, and at the folders and files that a ``command`` names."""

    def __init__(self, folder: str, command: Sequence[str], state_folder: str) -> None:
        self._folder, self._command = folder, command
        self._ignored = {os.path.realpath(state_folder)}
        self._ignored |= {os.path.join(folder, name) for name in _OF_TOOLS}
        self._ignored |= {str(each.parent) for each in Path(folder).glob("*/pyvenv.cfg")}

    def listing(self) -> Listing:
        """The files by their absolute paths. Outside the tree, only packages are listed."""
        inside = tree.snapshot(self._folder, self._ignored)
        found = {os.path.join(self._folder, name): state for name, state in inside.items()}
        return found | states_of(self._packages_outside())

    def written_since(self, before: Listing) -> list[str]:
        """The compiled files and packages that were made or written after ``before`` was taken."""
        now = self.listing()
        return compiled(path for path in tree.changes(before, now) if path in now)

    @contextlib.contextmanager
    def out_of_date(self, paths: Collection[str]) -> Iterator[None]:
        """Backdate these files for the block. Those that it leaves alone get their dates back."""
        before = self.listing()
        sources = [path for path in before if path.endswith(options.SOURCE_SUFFIXES)]
        targets = marking.with_stand_ins(paths)
        dates = {path: os.stat(path) for path in targets if os.access(path, os.W_OK)}
        marked = {path: os.stat(path).st_ctime_ns for path in marking.backdate([*dates], sources)}
        try:
            yield
        finally:
            for path, status in dates.items():
                with contextlib.suppress(OSError):
                    if os.stat(path).st_ctime_ns == marked[path]:
                        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _packages_outside(self) -> Iterator[str]:
        """Yield those in the folders that the command names, and Debian's beside the tree."""
        named = (each for word in self._command[1:] for each in (word, word.partition("=")[2]))
        for place in {Path(self._folder, each).resolve() for each in named if each}:
            if not place.is_relative_to(self._folder) and os.path.isdir(place):
                yield from (str(each) for each in place.iterdir() if each.name.endswith(PACKAGES))
        yield from debian.packages(self._folder)


def states_of(paths: Iterable[str]) -> Listing:
    """List those of the files that exist."""
    found = {path: os.stat(path) for path in paths if os.path.isfile(path)}
    return {p: FileState(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for p, s in found.items()}


def compiled(paths: Iterable[str]) -> list[str]:
    """Those of the files that are objects, archives, programs, libraries or packages."""
    magic = (b"\x7fELF", b"BC\xc0\xde", archive.MAGIC, archive.THIN_MAGIC)
    return [p for p in paths if p.endswith(PACKAGES) or first_bytes(p).startswith(magic)]


def is_object(path: str) -> bool:
    return path.endswith((".o", ".lo", ".os", ".obj"))
