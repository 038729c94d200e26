"""Compiles objects that have direct calls again as stock, for a library that cannot have them.

Such an object may have inlined an exported function, and its compile could not know of the link.
"""

from __future__ import annotations

import os
from functools import cached_property

from smartcc.commands.tools import Tools
from smartcc.link import archive, inputs
from smartcc.store.file_store import write_whole
from smartcc.store.journal import Entry, Journal
from smartcc.toolchain import depfile, digests, files, knobs, options
from smartcc.toolchain.command import Command
from smartcc.toolchain.unit import Call, Unit

_CLOCK_TICK = 0.02  # a file's time comes from a coarser clock than the journal's


class StockObjects:
    """Stock's objects for the inputs of one link.

    ``lacking`` names the sources whose objects keep direct calls, as they cannot be compiled again.
    """

    def __init__(self, link: Call, tools: Tools) -> None:
        self._link, self._scratch = link, tools.scratch
        self._journal = Journal(tools.memo.home)
        self._made: dict[str, bytes | None] = {}
        self.lacking: list[str] = []

    @cached_property
    def are_needed(self) -> bool:
        """Whether any object that the link names, or that is in its archives, has direct calls."""
        named = (each for each in self._link.command.arguments if each.name in ("", "-l"))
        for path in filter(None, (inputs.input_file(self._link, each) for each in named)):
            if inputs.first_bytes(path).startswith((archive.MAGIC, archive.THIN_MAGIC)):
                try:
                    if any(self._maker_of_member(*each) for each in archive.members(path)):
                        return True
                except ValueError:
                    continue
            elif self._maker_of_file(path):
                return True
        return False

    def for_file(self, path: str) -> bytes | None:
        """Return stock's object, or None if the file has no direct calls or must keep them."""
        return self._again(self._maker_of_file(path))

    def for_member(self, name: str, content: bytes) -> bytes | None:
        return self._again(self._maker_of_member(name, content))

    def of_unit(self, unit: Unit, compiler: str, started: float) -> bytes | None:
        """Compile the unit as stock. Return None if what it reads has changed since ``started``."""
        call, made = unit.call, self._scratch.path("stock.o")
        listing = self._scratch.path("stock.d")
        unset = (f"--unset={name}" for name in options.REPLAY_VARIABLES)
        variables = options.replay_variables(call.variables, call.folder)
        place = ["env", f"--chdir={call.folder}", *unset, *map("=".join, variables.items())]
        words = [*unit.option_words(), *unit.source_words(), "-w", *depfile.request(listing)]
        write_whole(listing, b"")
        if not self._scratch.run([*place, compiler, *words, "-c", "-o", made]).status:
            read = (os.path.join(call.folder, each) for each in (unit.path, *depfile.read(listing)))
            times = map(os.path.getmtime, filter(os.path.exists, read))
            if not any(started + _CLOCK_TICK < each <= os.path.getmtime(made) for each in times):
                return files.content(made)
        self.lacking.append(unit.source.value)
        return None

    def _again(self, entry: Entry | None) -> bytes | None:
        if not entry:
            return None
        if entry.output not in self._made:
            call = Call(self._link.compiler, Command(entry.words), entry.folder, entry.variables)
            unit = next(each for each in call.units() if each.path in entry.treated)
            self._made[entry.output] = self.of_unit(unit, entry.compiler, entry.started)
        return self._made[entry.output]

    def _maker_of_file(self, path: str) -> Entry | None:
        entry = self._journal.find(path)
        return entry if entry and _has_direct_calls(entry) and entry.made_the_file() else None

    def _maker_of_member(self, name: str, content: bytes) -> Entry | None:
        """Only the end of the name is compared, because libtool may add a prefix."""
        alike = [each for each in self._entries if name.endswith(os.path.basename(each.output))]
        if not alike:
            return None
        write_whole(copy := self._scratch.path("member.o"), content)
        code = digests.of_code(copy)
        return next((each for each in alike if each.code == code), None)

    @cached_property
    def _entries(self) -> list[Entry]:
        return list(filter(_has_direct_calls, self._journal.entries()))


def _has_direct_calls(entry: Entry) -> bool:
    recipes = (each["recipe"] for each in entry.treated.values())
    has_them = any(f"{knobs.DIRECT_CALLS}=" in each for each in recipes)
    return has_them and not Command(entry.words).links
