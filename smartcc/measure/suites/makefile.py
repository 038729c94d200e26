"""Reading a makefile's goals and variables without running make.

Even ``make -n`` runs commands: it remakes included files, and evaluates ``$(shell ...)``. This
reader takes both sides of each conditional, and knows only the functions that spell a path.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

_UNKNOWN = "\0"  # stands for the result of a function that is not evaluated
_MOST_STEPS, _LONGEST_VALUE = 200, 100_000  # for one expansion
_COMMENT = re.compile(r"(?<!\\)#.*")
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([^\s:=+?!]+)\s*(\+|\?|!|:*)=\s*(.*)")
_INCLUDE = re.compile(r"(-|s|)include\s+(.*)")
_INNERMOST = re.compile(r"\$[({]([^$(){}]*)[)}]")
_CONDITIONAL = re.compile(r"(else\s+)?ifn?(eq|def)\b")


class Makefile:
    """A parsed makefile.

    ``goals`` has the targets that have a rule. ``is_whole`` is false if an included file was not
    found.
    """

    def __init__(
        self,
        folder: str,
        files: Sequence[str],
        environment: Mapping[str, str],
        overrides: Mapping[str, str],
        include_folders: Sequence[str] = (),
    ) -> None:
        """The ``overrides`` are the variables on make's command line."""
        self.goals: set[str] = set()
        self.is_whole = True
        self._folders = [folder, *(os.path.join(folder, each) for each in include_folders)]
        self._values, self._overrides = {**environment, "CURDIR": folder}, overrides
        self._seen: set[str] = set()
        for name in files:
            self._read(os.path.join(folder, name))

    def expand(self, text: str) -> str:
        for _ in range(_MOST_STEPS):
            text, count = _INNERMOST.subn(self._value, text, count=_MOST_STEPS)
            if not count or len(text) > _LONGEST_VALUE:
                break
        return text

    def _value(self, reference: re.Match[str]) -> str:
        function, space, argument = reference[1].partition(" ")
        if not space:
            name = reference[1]
            return (
                _UNKNOWN if ":" in name else self._overrides.get(name, self._values.get(name, ""))
            )
        words = argument.split()
        if function in ("wildcard", "abspath", "realpath", "strip", "sort"):
            return argument
        if function == "lastword":
            return "".join(words[-1:])
        if function == "dir":
            return " ".join(f"{os.path.dirname(each) or '.'}/" for each in words)
        return _UNKNOWN

    def _read(self, path: str) -> None:
        if (real := os.path.realpath(path)) in self._seen or not os.path.isfile(path):
            return
        self._seen.add(real)
        self._values["MAKEFILE_LIST"] = os.path.relpath(path, self._folders[0])
        text = os.fsdecode(Path(path).read_bytes()).removeprefix("\ufeff")
        for line in re.sub(r"\\\r?\n", " ", text).split("\n"):
            if not line.startswith("\t"):
                self._take(_COMMENT.sub("", line).strip(), os.path.dirname(path))

    def _take(self, line: str, folder: str) -> None:
        if found := _ASSIGNMENT.fullmatch(line):
            self._assign(*found.groups())
        elif found := _INCLUDE.fullmatch(line):
            for name in self.expand(found[2]).split():
                paths = [] if name.endswith((".d", ".Po", ".Plo")) else self._find(name, folder)
                self.is_whole &= bool(paths or found[1] or _UNKNOWN not in name)
                for path in paths:
                    self._read(path)
        elif ":" in line and not _CONDITIONAL.match(line):
            targets, colon, rest = self.expand(line).partition(":")
            if targets.strip() == ".PHONY":  # which also names goals that a function makes
                self.goals.update(rest.split())
            elif colon and not _ASSIGNMENT.fullmatch(rest.strip()):
                self.goals.update(targets.split())

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self._values.get(name, '')} {value}"
        elif operator == "?":
            value = self._values.get(name, value)
        elif operator:
            value = _UNKNOWN if operator == "!" else self.expand(value)
        self._values[name] = value[:_LONGEST_VALUE]

    def _find(self, name: str, folder: str) -> list[str]:
        """Return the files that an ``include`` names.

        A path with an unknown start is looked for from the including file's folder upwards.
        """
        places = self._folders
        if _UNKNOWN in name:
            name = name.rpartition(_UNKNOWN)[2].lstrip("/")
            places = [folder, *map(str, Path(folder).parents)]
        found = (glob.glob(os.path.join(glob.escape(each), name)) for each in places)
        return next(filter(None, (sorted(filter(os.path.isfile, each)) for each in found)), [])
