"""A link's inputs with twins in the place of the objects that they can stand in for."""

from __future__ import annotations

import os

from smartcc.linking import archive, constructors, fidelity, inputs, linker_options
from smartcc.linking.twins import Twin, Twins
from smartcc.toolchain import elf, knobs, steps
from smartcc.toolchain.command import Argument
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Call

_KEEPING_THE_PLACE = ("", "bfd", "ld", "ld.bfd")  # other linkers put all of LTO's code last
_FOR_THE_STARTER = ("--target", "-target", "--sysroot", "-B")


class Swap:
    """The stand-ins go under ``folder``, once ``write`` is called.

    ``objects`` are the ordinary ones that give way, and ``originals`` the file of each stand-in.
    ``profiles`` are the twins'.
    """

    def __init__(self, link: Call, twins: Twins | None, folder: str) -> None:
        self._link, self._folder = link, folder
        self.replaced: dict[Argument, str] = {}
        self.objects: list[bytes] = []
        self.originals: dict[str, str] = {}
        self.profiles: list[str] = []
        self._contents: dict[str, bytes | dict[int, bytes]] = {}
        self._words: dict[str, None] = {}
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
        is_taken = twin and self._takes(ordinary, twin)
        self.replaced[source] = self._place(path, twin.content) if twin and is_taken else path

    def write(self) -> None:
        for path, content in self._contents.items():
            os.mkdir(os.path.dirname(path))
            if isinstance(content, dict):
                archive.rewrite(self.originals[path], content, path)
            else:
                with open(path, "wb") as file:
                    file.write(content)
        write_starter(self._folder)

    def steps(self, output: str, recipe: Recipe) -> list[list[str]]:
        """The last one links. Its warnings are for ``fidelity``, and not for the user."""
        link = self._link
        compiler, *words = steps.link_step(link, self.replaced, output, recipe)
        more = list(self._words)
        if knobs.CS_PGO in recipe.settings:
            more += profile.context_flags(next(filter(os.path.isfile, self.profiles), ""))
        return lto_steps(link, [compiler, *more, *words, "-Wno-error"], self.objects, self._folder)

    def _stand_in(self, path: str, twins: Twins) -> str | None:
        start = inputs.first_bytes(path)
        if elf.is_object(start):
            with open(path, "rb") as file:
                twin = twins.find(ordinary := file.read(), path)
            return self._place(path, twin.content) if twin and self._takes(ordinary, twin) else None
        if not start.startswith((archive.MAGIC, archive.THIN_MAGIC)):
            return None
        try:
            members = archive.members(path)
        except ValueError:
            return None
        contents = {
            number: twin.content
            for number, (_, ordinary) in enumerate(members)
            if (twin := twins.find(ordinary)) and self._takes(ordinary, twin)
        }
        return self._place(path, contents) if contents else None

    def _takes(self, ordinary: bytes, twin: Twin) -> bool:
        if not fidelity.can_stand_in(self._link, ordinary, twin.content):
            return False
        self.objects.append(ordinary)
        self.profiles.append(twin.profile)
        self._words |= dict.fromkeys(twin.words)
        return True

    def _place(self, original: str, content: bytes | dict[int, bytes]) -> str:
        """A stand-in keeps the file's name, which --exclude-libs goes by."""
        path = os.path.join(self._folder, str(len(self._contents)), os.path.basename(original))
        self._contents[path], self.originals[path] = content, original
        return path


def lto_steps(link: Call, step: list[str], objects: list[bytes], folder: str) -> list[list[str]]:
    """The commands of a link in which twins stand in for these objects. The last one links.

    Another unit's constructor may print, and count on a swapped unit's to start the streams first.
    """
    compiler, *words = *step, *fidelity.reporting_flags(link)
    is_moved = linker_options.linker_name(link) not in _KEEPING_THE_PLACE
    if not (is_moved and any(constructors.STREAMS_START.encode() in each for each in objects)):
        return [[compiler, *words]]
    given = (each for each in link.command.arguments if each.name.startswith(_FOR_THE_STARTER))
    source, starter = (os.path.join(folder, f"streams.{end}") for end in "co")
    flags = [*(word for each in given for word in each.words), "-O2", "-fPIC", "-fcf-protection"]
    return [
        [compiler, *flags, "-w", "-c", "-x", "c", source, "-o", starter],
        [compiler, starter, *words],
    ]


def write_starter(folder: str) -> None:
    with open(os.path.join(folder, "streams.c"), "w") as text:
        text.write(constructors.STREAMS_STARTER)
