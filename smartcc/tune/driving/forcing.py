"""Making a tree that is built already compile and link again, without losing any of its files.

A file that only looks built, such as a shipped object, may have a rule that cannot run here.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from smartcc.link.inputs import first_bytes
from smartcc.measure import guard
from smartcc.toolchain import elf, options
from smartcc.tune.driving import built_files
from smartcc.tune.driving.built_files import BuiltFiles


class Rebuild:
    """The ``objects`` of the tree's own C and C++ sources, and its ``linked`` files and packages.

    Copies of the latter are kept in ``scratch``, or else in the usual temporary folder.
    """

    def __init__(self, files: BuiltFiles, scratch: Path | None = None) -> None:
        self._scratch = scratch
        self._files, listing = files, files.listing()
        names, found = set(map(os.path.basename, listing)), built_files.compiled(listing)
        self.objects = [path for path in found if built_files.is_object(path)]
        self.objects = [path for path in self.objects if _is_from_a_source(path, names)]
        others = (path for path in found if not built_files.is_object(path))
        self.linked = [path for path in others if not path.endswith(built_files.ARCHIVES)]

    @contextlib.contextmanager
    def forced(self, with_linked: bool = True) -> Iterator[None]:
        """Backdate the files for the block. If that damages a linked file, it is put back."""
        linked = [path for path in self.linked if with_linked and os.access(path, os.W_OK)]
        with tempfile.TemporaryDirectory(prefix="smartcc-", dir=self._scratch) as folder:
            copies = {path: os.path.join(folder, str(at)) for at, path in enumerate(linked)}
            for path, copy in copies.items():
                guard.copy_exactly(path, copy)
            has_failed = True
            try:
                with self._files.out_of_date([*self.objects, *linked]):
                    yield
                has_failed = False
            finally:
                for path, copy in copies.items():
                    is_lost = has_failed and os.path.isdir(os.path.dirname(path))
                    if _is_damaged(path) if os.path.lexists(path) else is_lost:
                        guard.copy_exactly(copy, path)


def _is_from_a_source(path: str, names: set[str]) -> bool:
    """Whether an object was compiled from C or C++, and a source of that name is in the tree.

    An object for LTO, or a damaged one, names no source, and is taken to be the tree's own.
    """
    if not elf.is_object(first_bytes(path)):
        return True
    named = (each.name for each in elf.symbols(Path(path).read_bytes()) if each.kind == elf.FILE)
    source = os.path.basename(next(named, ""))
    return source.endswith(options.SOURCE_SUFFIXES) and source in names


def _is_damaged(path: str) -> bool:
    return not (os.path.isfile(path) and os.path.getsize(path) and built_files.compiled([path]))
