"""A program as its units and the links that join them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from smartcc.linking import side_files
from smartcc.toolchain import steps
from smartcc.toolchain.command import Argument
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Call, Unit


@dataclass(frozen=True)
class Archive:
    """A copy of a static library, and the units that smartcc compiled, by member number."""

    path: Path
    units: dict[int, Unit]


@dataclass(frozen=True, eq=False)
class Link:
    """``parts`` are the inputs that can be built again; the rest are used as found.

    ``path`` is where the link writes, and ``found_at`` where its file is used from.
    """

    path: str
    found_at: str
    call: Call
    parts: dict[Argument, Unit | Archive]

    @cached_property
    def units(self) -> list[Unit]:
        found: list[Unit] = []
        for part in self.parts.values():
            found += [part] if isinstance(part, Unit) else part.units.values()
        return list(dict.fromkeys(found))

    @property
    def is_library(self) -> bool:
        return any(word in ("-shared", "--shared") for word in self.call.command.words)

    def step(
        self, replaced: dict[Argument, str], output: Path, scratch: Path, choices: Recipe = STOCK
    ) -> list[str]:
        """The link, made to write only ``output``, and its side files into ``scratch``."""
        step = steps.link_step(self.call, replaced, str(output), choices)
        return side_files.redirected(step, self.call.folder, str(scratch))


@dataclass(frozen=True)
class Project:
    """The file to tune, then the shared libraries of its own that it needs.

    It is not ``whole`` if smartcc compiled some unit of it that it may not change. If it is a
    snapshot, its files are under ``root``.
    """

    links: list[Link]
    whole: bool = True
    root: str = ""

    @property
    def path(self) -> str:
        return self.links[0].path

    @cached_property
    def units(self) -> list[Unit]:
        return list(dict.fromkeys(unit for link in self.links for unit in link.units))

    @property
    def calls(self) -> list[Call]:
        calls = [unit.call for unit in self.units] + [link.call for link in self.links]
        return list(dict.fromkeys(calls))

    @classmethod
    def of_one_command(cls, call: Call) -> Project:
        """The program that one command compiles and links."""
        path = call.resolve(call.command.outputs()[0])
        return cls([Link(path, path, call, {unit.source: unit for unit in call.units()})])


def output_of(unit: Unit) -> str:
    """The file that the user's own command makes of a unit."""
    call, source = unit.original.call, unit.original.source
    command = call.command
    return call.resolve(command.outputs()[0] if command.links else command.object_of(source))
