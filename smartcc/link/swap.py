"""A link's inputs with twins in the place of the objects that they can stand in for."""

from __future__ import annotations

import os

from smartcc.link import archive, bitcode, fidelity, inputs, instruction_sets, selection
from smartcc.link.twins import Twin, Twins
from smartcc.toolchain import elf, files
from smartcc.toolchain.command import Argument
from smartcc.toolchain.unit import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class _Object(selection.Input):
    """The object at ``path``, or the ``member`` with this number of the archive there.

    It ``is_converted`` if the link's compiler cannot read the file as it is.
    """

    path: str
    member: int | None
    is_converted: bool
    found: Twin | None


class Swap:
    """Only those of the ``allowed`` sources, if any are named. ``lacking`` are those without one.

    The ``twins`` that are taken go under ``folder``, once ``write`` is called. ``objects`` are the
    ordinary ones that give way, and ``originals`` the file of each stand-in. Any object that
    stays is first made ``readable`` for the link's compiler.
    """

    def __init__(
        self,
        link: Call,
        twins: Twins | None,
        folder: str,
        allowed: list[str] | None,
        readable: Callable[[bytes], bytes] = bytes,
    ) -> None:
        self._link, self._folder, self._readable = link, folder, readable
        self._allowed, self.lacking = None if allowed is None else set(allowed), set(allowed or ())
        self.replaced: dict[Argument, str] = {}
        self.twins: list[Twin] = []
        self.objects: list[bytes] = []
        self.originals: dict[str, str] = {}
        self._contents: dict[str, dict[int | None, bytes]] = {}
        self._inputs: list[_Object] = []
        self._paths: dict[Argument, str] = {}
        if twins:
            named = (each for each in link.command.arguments if each.name in ("", "-l"))
            self._paths = {a: path for a in named if (path := inputs.input_file(link, a))}
            for path in dict.fromkeys(self._paths.values()):
                self._read(path, twins)
            self._choose()

    def add(self, sources: dict[Argument, str], twins: dict[str, Twin]) -> None:
        """Take the link's own sources, by the paths of their ordinary objects, as ``twins`` go."""
        for path in sources.values():
            widening = self._link.command.instruction_sets()
            self._note(path, None, files.content(path), twins.get(path), widening)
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

    def _read(self, path: str, twins: Twins) -> None:
        start, home = inputs.first_bytes(path), twins.home
        if elf.is_object(start) or start.startswith(bitcode.MAGIC):
            content = files.content(path)
            widening = instruction_sets.of_object(home, path, content)
            self._note(path, None, content, twins.find(content, path), widening)
        elif start.startswith((archive.MAGIC, archive.THIN_MAGIC)):
            try:
                members = archive.members(path)
            except ValueError:
                return
            for number, (name, content) in enumerate(members):
                widening = instruction_sets.of_object(home, name, content)
                self._note(path, number, content, twins.find(content), widening)

    def _note(
        self,
        path: str,
        member: int | None,
        content: bytes,
        twin: Twin | None,
        widening: frozenset[str],
    ) -> None:
        self._inputs.append(noted := _Object(self._readable(content), b"", widening))
        noted.path, noted.member, noted.found = path, member, twin
        noted.is_converted = noted.ordinary != content
        if twin:
            self.lacking.difference_update(twin.sources)
            is_allowed = self._allowed is None or not self._allowed.isdisjoint(twin.sources)
            if is_allowed and fidelity.can_stand_in(self._link, noted.ordinary, twin.content):
                noted.twin, noted.unwinds = twin.content, twin.unwinds

    def _choose(self) -> None:
        taken = selection.for_lto(self._inputs)
        self.twins = [each.found for each in taken if each.found]
        self.objects = [each.ordinary for each in taken]
        changed = {each: each.ordinary for each in self._inputs if each.is_converted}
        changed |= {each: each.twin for each in taken}
        places: dict[str, str] = {}
        self._contents, self.originals = {}, {}
        for each in filter(changed.__contains__, self._inputs):
            # A stand-in keeps the file's name, which --exclude-libs goes by.
            place = os.path.join(self._folder, str(len(places)), os.path.basename(each.path))
            place = places.setdefault(each.path, place)
            self._contents.setdefault(place, {})[each.member] = changed[each]
            self.originals[place] = each.path
        self.replaced = {a: places[path] for a, path in self._paths.items() if path in places}
