"""A program as its units and the link that joins them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from smartcc.toolchain import options, steps
from smartcc.toolchain.command import Argument
from smartcc.toolchain.unit import Call, Unit

# Linker options that write a file. The last one counts, so a replay adds its own.
_LINKER_OUTPUTS = {"-Map": "-Map", "-dependency-file": "--dependency-file"}


@dataclass(frozen=True)
class Archive:
    """A static library: each member's extracted file, with its unit if smartcc compiled it."""

    members: list[tuple[Path, Unit | None]]


@dataclass(frozen=True)
class Project:
    """``parts`` are the inputs of the link that can be built again; the rest are used as found."""

    path: str
    link: Call
    parts: dict[Argument, Unit | Archive]

    @cached_property
    def units(self) -> list[Unit]:
        found: list[Unit] = []
        for part in self.parts.values():
            found += [part] if isinstance(part, Unit) else [u for _, u in part.members if u]
        return list(dict.fromkeys(found))

    @classmethod
    def of_one_command(cls, call: Call) -> Project:
        """The program that one command compiles and links."""
        parts: dict[Argument, Unit | Archive] = {unit.source: unit for unit in call.units()}
        return cls(call.resolve(call.command.outputs()[0]), call, parts)

    def link_step(self, replaced: dict[Argument, str], output: Path) -> list[str]:
        """The link, made to write only beside ``output`` and to find the libraries that it did."""
        origin = str(Path(self.link.resolve(self.link.command.outputs()[0])).parent)
        step = [
            word.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)
            for word in steps.link_step(self.link, replaced, str(output))
        ]
        given = " ".join(each.value for each in self.link.command.having(options.LINKER))
        for mark, option in _LINKER_OUTPUTS.items():
            if mark in given:
                step += ["-Xlinker", f"{option}={output}{mark}"]
        return step
