"""Replaces a link's ordinary objects with their LTO objects, where that is safe."""

from __future__ import annotations

import os
from contextlib import suppress

from smartcc.link import archive, bitcode, fidelity, inputs, instruction_sets, selection
from smartcc.link.lto_objects import LtoObject, LtoObjects
from smartcc.toolchain import elf, files
from smartcc.toolchain.command import Argument
from smartcc.toolchain.unit import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from smartcc.link.stock_objects import StockObjects


class _Object(selection.Input):
    """The object at ``path``, or the member with the number ``member`` of the archive there.

    ``is_converted`` is true if it differs from the file, as when the link's compiler could not
    read that.
    """

    path: str
    member: int | None
    is_converted: bool
    found: LtoObject | None


class Swap:
    """The replacements for one link's inputs.

    Unless ``allowed`` is None, only those sources' LTO objects are used, and ``lacking`` holds the
    ones for which none was found. ``lto_objects`` are the LTO objects that were taken, and
    ``objects`` are the ordinary objects that they replace. Every other object is passed through
    ``readable``, so that the link's compiler can read it. If ``stock`` is given, it replaces each
    object that has direct calls.

    ``write`` puts the replacement files under ``folder``, and ``originals`` maps each of them to
    the file that it replaces.
    """

    def __init__(
        self,
        link: Call,
        lto_objects: LtoObjects | None,
        folder: str,
        allowed: list[str] | None,
        readable: Callable[[bytes], bytes] = bytes,
        stock: StockObjects | None = None,
    ) -> None:
        self._stock = stock
        self._link, self._folder, self._readable = link, folder, readable
        self._allowed, self.lacking = None if allowed is None else set(allowed), set(allowed or ())
        self.replaced: dict[Argument, str] = {}
        self.lto_objects: list[LtoObject] = []
        self.objects: list[bytes] = []
        self.originals: dict[str, str] = {}
        self._contents: dict[str, dict[int | None, bytes]] = {}
        self._inputs: list[_Object] = []
        self._paths: dict[Argument, str] = {}
        if lto_objects or stock:
            named = (each for each in link.command.arguments if each.name in ("", "-l"))
            self._paths = {a: path for a in named if (path := inputs.input_file(link, a))}
            for path in dict.fromkeys(self._paths.values()):
                self._read(path, lto_objects)
            self._choose()

    def add(self, sources: dict[Argument, str], lto_objects: dict[str, LtoObject]) -> None:
        """Add the objects of the sources that the link compiles itself.

        ``sources`` gives each ordinary object's path, and ``lto_objects`` is keyed by those paths.
        """
        for path in sources.values():
            widening = self._link.command.instruction_sets()
            self._note(path, None, files.content(path), lto_objects.get(path), widening)
        self._paths |= sources
        self._choose()
        self.replaced |= {source: sources[source] for source in sources.keys() - self.replaced}

    def write(self) -> None:
        for path, contents in self._contents.items():
            os.mkdir(os.path.dirname(path))
            if None in contents:
                with open(path, "wb") as file:
                    file.write(contents[None])
            else:
                members = {at: content for at, content in contents.items() if at is not None}
                archive.rewrite(self.originals[path], members, path)

    def _read(self, path: str, lto_objects: LtoObjects | None) -> None:
        start, stock = inputs.first_bytes(path), self._stock
        objects: list[tuple[int | None, str, bytes]] = []
        if elf.is_object(start) or start.startswith(bitcode.MAGIC):
            objects = [(None, path, files.content(path))]
        elif start.startswith((archive.MAGIC, archive.THIN_MAGIC)):
            with suppress(ValueError):
                objects = [(number, *each) for number, each in enumerate(archive.members(path))]
        for number, name, content in objects:
            is_file, found, widening = number is None, None, frozenset[str]()
            if lto_objects:
                widening = instruction_sets.of_object(lto_objects.home, name, content)
                found = lto_objects.find(content, path) if is_file else lto_objects.find(content)
            again = stock and (stock.for_file(path) if is_file else stock.for_member(name, content))
            self._note(path, number, again or content, None if again else found, widening)
            self._inputs[-1].is_converted |= bool(again)

    def _note(
        self,
        path: str,
        member: int | None,
        content: bytes,
        lto_object: LtoObject | None,
        widening: frozenset[str],
    ) -> None:
        self._inputs.append(noted := _Object(self._readable(content), b"", widening))
        noted.path, noted.member, noted.found = path, member, lto_object
        noted.is_converted = noted.ordinary != content
        if lto_object:
            self.lacking.difference_update(lto_object.sources)
            is_allowed = self._allowed is None or not self._allowed.isdisjoint(lto_object.sources)
            if is_allowed and fidelity.can_stand_in(self._link, noted.ordinary, lto_object.content):
                noted.lto_object, noted.unwinds = lto_object.content, lto_object.unwinds
                if noted.lto_object.startswith(bitcode.MAGIC):
                    noted.profile_kind = os.path.splitext(lto_object.profile)[1]

    def _choose(self) -> None:
        taken = selection.for_lto(self._inputs)
        self.lto_objects = [each.found for each in taken if each.found]
        self.objects = [each.ordinary for each in taken]
        changed = {each: each.ordinary for each in self._inputs if each.is_converted}
        changed |= {each: each.lto_object for each in taken}
        places: dict[str, str] = {}
        self._contents, self.originals = {}, {}
        for each in filter(changed.__contains__, self._inputs):
            # A replacement keeps the file's name, because --exclude-libs matches on it.
            place = os.path.join(self._folder, str(len(places)), os.path.basename(each.path))
            place = places.setdefault(each.path, place)
            self._contents.setdefault(place, {})[each.member] = changed[each]
            self.originals[place] = each.path
        self.replaced = {a: places[path] for a, path in self._paths.items() if path in places}
