"""Stores LTO objects in the state folder, each keyed by the content of its ordinary object."""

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
    """A unit compiled for LTO, which can replace its ordinary object in a link.

    ``words`` are the compile options that the link needs, and ``profile`` is the unit's profile,
    which it may need too. ``sources`` are the real paths of all the sources that have compiled to
    the same ordinary object. ``unwinds`` is true if it was compiled to allow for exceptions.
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
        """Store the LTO object for the ordinary object that a compile has written to ``path``."""
        earlier = self._store.get(key := self._key(ordinary))
        sources = sorted({*lto_object.sources, *(earlier[0]["sources"] if earlier else ())})
        self._store.put(key, (vars(lto_object) | {"sources": sources}, os.path.realpath(path)))

    def find(self, ordinary: bytes, path: str = "") -> LtoObject | None:
        """Return the LTO object for an ordinary object. An archive's member has no ``path``."""
        fields, compiled_to = self._store.get(self._key(ordinary)) or (None, "")
        if not fields:
            return None
        entry = (path and self._journal.find(path)) or self._journal.find(compiled_to)
        if entry and _was_rebuilt_without_lto(ordinary, entry):
            return None
        if entry and entry.started:
            self.compile_times.append(entry.started)
        lto_object = LtoObject(**fields)
        if not os.path.isfile(lto_object.profile):  # it may have been deleted with its checkout
            lto_object.profile = ""
        return lto_object

    def _key(self, ordinary: bytes) -> tuple[str, ...]:
        """The key includes the build of smartcc, because another build applies other checks."""
        return *self._maker, digests.of_bytes(ordinary).hex()


def _sources_of(unit: Unit) -> list[str]:
    """Return the unit's source and, for a generated unity file, its first member.

    A lock identifies a unity file by that member.
    """
    origin = unity.origin(unit.path, unit.command, unit.call.folder)
    return list(dict.fromkeys(map(os.path.realpath, (unit.path, origin))))


def _was_rebuilt_without_lto(ordinary: bytes, entry: Entry) -> bool:
    """Return whether a later compile, whose recipe has no LTO, may have made the same object."""
    if any(f"{knobs.LTO}=" in each["recipe"] for each in entry.treated.values()):
        return False
    if not os.path.isfile(entry.output):
        return True
    with open(entry.output, "rb") as file:
        return file.read() == ordinary
