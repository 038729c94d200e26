"""The LTO twins of ordinary objects, kept in the state folder by the objects' contents."""

from __future__ import annotations

import os

from smartcc import __version__
from smartcc.kd.file_store import FileStore
from smartcc.kd.home import Home
from smartcc.kd.journal import Journal
from smartcc.toolchain import digests, knobs, lto_options
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.steps import Treatment


class Twin:
    """The link may need the unit's ``profile``, and some of its options, the ``words``."""

    def __init__(self, content: bytes, words: list[str], profile: str = "") -> None:
        self.content, self.words, self.profile = content, words, profile

    @classmethod
    def of(cls, treatment: Treatment, content: bytes) -> Twin:
        maker = treatment.guest or treatment
        return cls(content, lto_options.for_the_link(maker.unit), maker.profile)


class Twins:
    def __init__(self, home: Home, compiler: Compiler) -> None:
        self._store, self._journal = FileStore(home, "twins"), Journal(home)
        self._label = compiler.label

    def keep(self, path: str, ordinary: bytes, twin: Twin) -> None:
        """``path`` is where the compile left the ordinary object."""
        fields = twin.content, twin.words, os.path.realpath(path), twin.profile
        self._store.put(self._key(ordinary), fields)

    def find(self, ordinary: bytes, path: str = "") -> Twin | None:
        """The twin of the object at ``path``, or of an archive's member."""
        if (fields := self._store.get(self._key(ordinary))) is None:
            return None
        content, words, compiled_to, profile = fields
        is_disowned = self._is_disowned(ordinary, path, compiled_to)
        return None if is_disowned else Twin(content, words, profile)

    def _is_disowned(self, ordinary: bytes, path: str, compiled_to: str) -> bool:
        """A later compile that was to have no LTO may have given the same bytes."""
        entry = (path and self._journal.find(path)) or self._journal.find(compiled_to)
        if not entry or any(f"{knobs.LTO}=" in each["recipe"] for each in entry.treated.values()):
            return False
        if not os.path.isfile(entry.output):
            return True
        with open(entry.output, "rb") as file:
            return file.read() == ordinary

    def _key(self, ordinary: bytes) -> tuple[str, ...]:
        """Another release's twin was made under other checks."""
        return __version__, self._label, digests.of_bytes(ordinary).hex()
