"""Copies of a project's files, and its commands with paths that lead to them."""

from __future__ import annotations

import contextlib
import copy
import math
import os
import re
from collections import deque
from collections.abc import Collection
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure.tree import MAX_ENTRIES
from smartcc.toolchain import mirroring, paths
from smartcc.toolchain.command import Argument, Command
from smartcc.toolchain.unit import Call, Unit

PATH_WORD = r"""[^\s'"<>|;&,:=()]+"""  # in a shell command or a linker option
_PATH_IN_TEXT = re.compile(r"(?<![\w./}$~-])/" + PATH_WORD)
# Hidden files are version control and secrets far more often than they are inputs.
_NO_INPUTS = re.compile(r"\.|.*\.(o|a|lo|gch|pch)$")


def is_copied(path: str) -> bool:
    """Files of the system's packages are not copied, but used in place."""
    return not paths.is_of_the_system(path)


class Mirror:
    def __init__(self, root: Path, limit: float = math.inf) -> None:
        self.root, self._limit, self._bytes = str(root), limit, 0

    def add(self, path: str) -> None:
        """Copy a file that the work needs, if it exists. An earlier copy stays as it is."""
        if not (is_copied(path) and os.path.isfile(path)):
            return
        if not os.path.exists(self.root + os.path.realpath(path)):
            if not self._has_room_for(path):
                raise SmartccError(
                    f"a copy of {path} would pass the limit of {self._limit / 1e6:.0f} MB."
                )
            self._bytes += os.path.getsize(path)
        mirroring.copy(self.root, path, renews=False)

    def add_folder(self, path: str) -> None:
        mirroring.copy(self.root, path, renews=False)

    def add_tree(self, folder: str, ignored: Collection[str]) -> None:
        """Copy what a workload may read under a folder, nearest first, as far as there is room."""
        pending, seen, entries = deque([folder]), set(ignored), 0
        while pending and entries < MAX_ENTRIES:
            if (real := os.path.realpath(folder := pending.popleft())) in seen:
                continue
            seen.add(real)
            self.add_folder(folder)
            with contextlib.suppress(OSError):  # unreadable, or removed meanwhile
                for entry in sorted(os.scandir(folder), key=lambda each: each.name):
                    entries += 1
                    if _NO_INPUTS.match(entry.name):
                        continue
                    if entry.is_dir():
                        pending.append(entry.path)
                    elif entry.is_file() and self._has_room_for(entry.path):
                        self.add(entry.path)

    def moved(self, path: str) -> str:
        """Where the copy of an absolute path is; any other path stays as it is."""
        has_copy = path.startswith("/") and path != "/" and os.path.exists(self.root + path)
        return self.root + path if has_copy and is_copied(path) else path

    def moved_within(self, text: str) -> str:
        if (whole := self.moved(text)) != text:
            return whole
        return _PATH_IN_TEXT.sub(lambda found: self.moved(found[0]), text)

    def moved_words(self, command: Command) -> list[str]:
        """Return the command's words with paths that lead to the copies.

        A ``-ffile-prefix-map`` option is added to hide the root. It comes first, so that the user's
        own maps win.
        """
        moved = (word for each in command.arguments for word in self._moved_argument(each))
        return [f"-ffile-prefix-map={self.root}=", *moved]

    def moved_unit(self, unit: Unit) -> Unit:
        call, compiler = unit.call, copy.copy(unit.compiler)
        if "/" in compiler.path:
            compiler.path = os.path.join(call.folder, compiler.path)
        command = Command(self.moved_words(call.command))
        variables = {
            n: v if n == "PATH" else self.moved_within(v) for n, v in call.variables.items()
        }
        source = command.arguments[call.command.arguments.index(unit.source) + 1]
        moved = Unit(Call(compiler, command, self.moved(call.folder), variables), source)
        moved.original = unit.original
        return moved

    def _moved_argument(self, argument: Argument) -> list[str]:
        if argument.name in ("-D", "-Wp,-D") or not argument.value:
            return [self.moved_within(w) if w[:2] == "-f" else w for w in argument.words]
        *before, last = argument.words
        return [*before, last.removesuffix(argument.value) + self.moved_within(argument.value)]

    def _has_room_for(self, path: str) -> bool:
        return self._bytes + os.path.getsize(path) <= self._limit
