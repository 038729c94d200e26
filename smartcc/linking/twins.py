"""The LTO twins of ordinary objects, kept in the state folder by the objects' contents."""

from __future__ import annotations

import os

from smartcc.kd.file_store import FileStore
from smartcc.kd.home import Home
from smartcc.kd.journal import Journal
from smartcc.toolchain import digests, knobs
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.unit import Unit

_PREFIX_MAPS = ("-ffile-prefix-map=", "-fdebug-prefix-map=")


class Twin:
    """gcc writes debug information at the link too, and needs the unit's ``prefix_maps`` there."""

    def __init__(self, content: bytes, prefix_maps: list[str]) -> None:
        self.content, self.prefix_maps = content, prefix_maps

    @classmethod
    def of(cls, unit: Unit, content: bytes) -> Twin:
        return cls(content, [word for word in unit.command.words if word.startswith(_PREFIX_MAPS)])


class Twins:
    def __init__(self, home: Home, compiler: Compiler) -> None:
        self._store, self._journal = FileStore(home, "twins"), Journal(home)
        self._label = compiler.label

    def keep(self, path: str, ordinary: bytes, twin: Twin) -> None:
        """``path`` is where the compile left the ordinary object."""
        fields = twin.content, twin.prefix_maps, os.path.realpath(path)
        self._store.put(self._key(ordinary), fields)

    def find(self, ordinary: bytes, path: str = "") -> Twin | None:
        """The twin of the object at ``path``, or of an archive's member."""
        if (fields := self._store.get(self._key(ordinary))) is None:
            return None
        content, prefix_maps, compiled_to = fields
        return (
            None if self._is_disowned(ordinary, path, compiled_to) else Twin(content, prefix_maps)
        )

    def _is_disowned(self, ordinary: bytes, path: str, compiled_to: str) -> bool:
        """A later compile that was to have no LTO may have given the same bytes."""
        entry = (path and self._journal.find(path)) or self._journal.find(compiled_to)
        if not entry or any(f"{knobs.LTO}=" in each["recipe"] for each in entry.treated.values()):
            return False
        if not os.path.isfile(entry.output):
            return True
        with open(entry.output, "rb") as file:
            return file.read() == ordinary

    def _key(self, ordinary: bytes) -> tuple[str, str]:
        return self._label, digests.of_bytes(ordinary).hex()
