"""A link's inputs with twins in the place of the objects that they can stand in for."""

from __future__ import annotations

import os

from smartcc.linking import archive, bitcode, fidelity, inputs
from smartcc.linking.twins import Twin, Twins
from smartcc.toolchain import elf, files
from smartcc.toolchain.command import Argument
from smartcc.toolchain.unit import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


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
        self._contents: dict[str, bytes | dict[int, bytes]] = {}
        stand_ins: dict[str, str | None] = {}
        for argument in link.command.arguments:
            if (
                twins
                and argument.name in ("", "-l")
                and (path := inputs.input_file(link, argument))
            ):
                if path not in stand_ins:
                    stand_ins[path] = self._stand_in(path, twins)
                if found := stand_ins[path]:
                    self.replaced[argument] = found

    def add(self, source: Argument, path: str, ordinary: bytes, twin: Twin | None) -> None:
        """A source of the link's own, whose ordinary object is at ``path``."""
        content = self._other_content(ordinary, twin)
        self.replaced[source] = self._place(path, content) if content else path

    def write(self) -> None:
        for path, content in self._contents.items():
            os.mkdir(os.path.dirname(path))
            if isinstance(content, dict):
                archive.rewrite(self.originals[path], content, path)
            else:
                with open(path, "wb") as file:
                    file.write(content)

    def _stand_in(self, path: str, twins: Twins) -> str | None:
        start = inputs.first_bytes(path)
        if elf.is_object(start) or start.startswith(bitcode.MAGIC):
            ordinary = files.content(path)
            content = self._other_content(ordinary, twins.find(ordinary, path))
            return self._place(path, content) if content else None
        if not start.startswith((archive.MAGIC, archive.THIN_MAGIC)):
            return None
        try:
            members = archive.members(path)
        except ValueError:
            return None
        contents = {
            number: content
            for number, (_, ordinary) in enumerate(members)
            if (content := self._other_content(ordinary, twins.find(ordinary)))
        }
        return self._place(path, contents) if contents else None

    def _other_content(self, ordinary: bytes, twin: Twin | None) -> bytes | None:
        readable = self._readable(ordinary)
        if twin and self._takes(readable, twin):
            return twin.content
        return readable if readable != ordinary else None

    def _takes(self, ordinary: bytes, twin: Twin) -> bool:
        self.lacking.difference_update(twin.sources)
        is_allowed = self._allowed is None or not self._allowed.isdisjoint(twin.sources)
        if not (is_allowed and fidelity.can_stand_in(self._link, ordinary, twin.content)):
            return False
        self.objects.append(ordinary)
        self.twins.append(twin)
        return True

    def _place(self, original: str, content: bytes | dict[int, bytes]) -> str:
        """A stand-in keeps the file's name, which --exclude-libs goes by."""
        path = os.path.join(self._folder, str(len(self._contents)), os.path.basename(original))
        self._contents[path], self.originals[path] = content, original
        return path
