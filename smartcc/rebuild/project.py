"""A program as its units and the links that join them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from smartcc.toolchain import options, second_compilers
from smartcc.toolchain.command import Argument
from smartcc.toolchain.unit import Call, Unit

_NAMING_PARTS = (options.SOURCE, options.INPUT, options.LINKER)


@dataclass(frozen=True)
class Archive:
    """A copy of a static library, and the units that smartcc compiled, by member number."""

    path: Path
    units: dict[int, Unit]


@dataclass(frozen=True, eq=False)
class Link:
    """One link command of a project.

    ``parts`` are the inputs that can be built again; the rest are used as found.

    ``path`` is where the link writes, and ``found_at`` where its file is used from.
    """

    path: str
    found_at: str
    call: Call
    parts: dict[Argument, Unit | Archive]
    host: Link | None = None  # for a second compiler's link, the user's original link

    @cached_property
    def units(self) -> list[Unit]:
        found: list[Unit] = []
        for part in self.parts.values():
            found += [part] if isinstance(part, Unit) else part.units.values()
        return list(dict.fromkeys(found))

    @property
    def is_library(self) -> bool:
        return self.call.command.makes_library


@dataclass(frozen=True)
class Project:
    """The link of the file to tune, followed by those of its own shared libraries.

    ``whole`` is false if smartcc compiled some unit of it that it may not change. A snapshot's
    files are under ``root``. If the commands were translated for a second compiler, ``hosts`` maps
    each unit to the user's original one.
    """

    links: list[Link]
    whole: bool = True
    root: str = ""
    hosts: Mapping[Unit, Unit] = field(default_factory=dict)

    @property
    def second_compiler(self) -> str:
        return self.links[0].call.compiler.label if self.hosts else ""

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

    def for_second_compiler(self, translate: Callable[[Call], Call]) -> Project:
        calls = {call: translate(call) for call in self.calls}
        units = {unit: second_compilers.unit_for(calls[unit.call], unit) for unit in self.units}

        def moved(part: Unit | Archive) -> Unit | Archive:
            if isinstance(part, Unit):
                return units[part]
            return Archive(part.path, {at: units[unit] for at, unit in part.units.items()})

        def link_for(link: Link) -> Link:
            ours, theirs = (c.command.having(*_NAMING_PARTS) for c in (link.call, calls[link.call]))
            pairs = zip(ours, theirs, strict=True)
            parts = {new: moved(link.parts[old]) for old, new in pairs if old in link.parts}
            return Link(link.path, link.found_at, calls[link.call], parts, link)

        hosts = {new: old for old, new in units.items()}
        return Project(list(map(link_for, self.links)), self.whole, self.root, hosts)

    @classmethod
    def of_one_command(cls, call: Call) -> Project:
        """The program that one command compiles and links."""
        path = call.resolve(call.command.outputs()[0])
        return cls([Link(path, path, call, {unit.source: unit for unit in call.units()})])
