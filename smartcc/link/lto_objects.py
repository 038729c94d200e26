"""The LTO objects of ordinary objects, kept in the state folder by the objects' contents."""

from __future__ import annotations

import os

from smartcc.store import builds
from smartcc.store.file_store import FileStore
from smartcc.store.home import Home
from smartcc.store.journal import Entry, Journal
from smartcc.toolchain import digests, knobs, lto_options, unity
from smartcc.toolchain.compiler import Compiler
from smartcc.toolchain.unit import Unit


class LtoObject:
    """The link may need the unit's ``profile``, and some of its options, the ``words``.

    ``sources`` are the real paths of all that have compiled to its ordinary object.
    It ``unwinds`` if it was compiled to allow for exceptions.
    """

    def __init__(
        self, content: bytes, words: list[str], profile: str, sources: list[str], unwinds: bool
    ) -> None:
        self.content, self.words, self.profile, self.sources = content, words, profile, sources
        self.unwinds = unwinds

    @classmethod
    def of(cls, unit: Unit, profile: str, content: bytes = b"", unwinds: bool = False) -> LtoObject:
        sources = _sources_of(unit.original)
        return cls(content, lto_options.for_the_link(unit), profile, sources, unwinds)


class LtoObjects:
    def __init__(self, home: Home, compiler: Compiler) -> None:
        self.home = home
        self._store, self._journal = FileStore(home, "twins"), Journal(home)
        self._maker = builds.name(home), compiler.label
        self.compile_times: list[float] = []  # when each LTO object that was found was compiled

    def keep(self, path: str, ordinary: bytes, lto_object: LtoObject) -> None:
        """``path`` is where the compile left the ordinary object."""
        earlier = self._store.get(key := self._key(ordinary))
        sources = sorted({*lto_object.sources, *(earlier[0]["sources"] if earlier else ())})
        self._store.put(key, (vars(lto_object) | {"sources": sources}, os.path.realpath(path)))

    def find(self, ordinary: bytes, path: str = "") -> LtoObject | None:
        """The LTO object of the object at ``path``, or of an archive's member."""
        fields, compiled_to = self._store.get(self._key(ordinary)) or (None, "")
        if not fields:
            return None
        entry = (path and self._journal.find(path)) or self._journal.find(compiled_to)
        if entry and _is_disowned(ordinary, entry):
            return None
        if entry and entry.started:
            self.compile_times.append(entry.started)
        lto_object = LtoObject(**fields)
        lto_object.profile *= os.path.isfile(
            lto_object.profile
        )  # it may have gone with its checkout
        return lto_object

    def _key(self, ordinary: bytes) -> tuple[str, ...]:
        """The LTO object of another build of smartcc was made under other checks."""
        return *self._maker, digests.of_bytes(ordinary).hex()


def _sources_of(unit: Unit) -> list[str]:
    """A lock knows a generated unity file by its first member."""
    origin = unity.origin(unit.path, unit.command, unit.call.folder)
    return list(dict.fromkeys(map(os.path.realpath, (unit.path, origin))))


def _is_disowned(ordinary: bytes, entry: Entry) -> bool:
    """A later compile that was to have no LTO may have given the same bytes."""
    if any(f"{knobs.LTO}=" in each["recipe"] for each in entry.treated.values()):
        return False
    if not os.path.isfile(entry.output):
        return True
    with open(entry.output, "rb") as file:
        return file.read() == ordinary
