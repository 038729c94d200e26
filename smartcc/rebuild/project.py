"""A program as its units and the links that join them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from smartcc.toolchain import options, steps
from smartcc.toolchain.command import Argument
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Call, Unit

# Linker options that write a file. The last one counts, so a replay adds its own.
_LINKER_OUTPUTS = {"-Map": "-Map", "-dependency-file": "--dependency-file"}


@dataclass(frozen=True)
class Archive:
    """A static library: each member's extracted file, with its unit if smartcc compiled it."""

    members: list[tuple[Path, Unit | None]]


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
            found += [part] if isinstance(part, Unit) else [u for _, u in part.members if u]
        return list(dict.fromkeys(found))

    @property
    def is_library(self) -> bool:
        return any(word in ("-shared", "--shared") for word in self.call.command.words)

    def step(
        self, replaced: dict[Argument, str], output: Path, recipe: Recipe = STOCK
    ) -> list[str]:
        """The link, made to write only beside ``output`` and to find the libraries that it did."""
        origin = str(Path(self.found_at).parent)
        step = [
            word.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)
            for word in steps.link_step(self.call, replaced, str(output), recipe)
        ]
        given = " ".join(each.value for each in self.call.command.having(options.LINKER))
        for mark, option in _LINKER_OUTPUTS.items():
            if mark in given:
                step += ["-Xlinker", f"{option}={output}{mark}"]
        return step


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

    @cached_property
    def archived(self) -> set[Unit]:
        parts = (part for link in self.links for part in link.parts.values())
        return {u for part in parts if isinstance(part, Archive) for _, u in part.members if u}

    @classmethod
    def of_one_command(cls, call: Call) -> Project:
        """The program that one command compiles and links."""
        path = call.resolve(call.command.outputs()[0])
        return cls([Link(path, path, call, {unit.source: unit for unit in call.units()})])
