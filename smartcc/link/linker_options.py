"""The words that a link hands to the linker itself, and the options among them."""

from __future__ import annotations

import os

from smartcc.toolchain import options, response
from smartcc.toolchain.command import Argument
from smartcc.toolchain.unit import Call

_MOST_NESTED = 256
_PASSED_AS_THEY_ARE = ("-T", "-Tbss", "-Tdata", "-Ttext", "-e", "--entry", "--entry=", "-z", "-r")


class OptionNames:
    """A set of linker options, each of which may be written with one dash or two.

    GNU ld accepts any unambiguous prefix of a name. In the table, ``dep|endency-file`` may be
    shortened to any point after the bar.
    """

    def __init__(self, table: str) -> None:
        self._full: dict[str, str] = {}
        for entry in table.split():
            start, _, rest = entry.partition("|")
            self._full |= {start + rest[:length]: start + rest for length in range(len(rest) + 1)}

    def of(self, word: str) -> str | None:
        """Return the full name of this word's option, or None if it is not in the set."""
        return self._full.get(word.partition("=")[0].lstrip("-")) if word[:1] == "-" else None

    def values(self, words: list[str]) -> list[tuple[str, str]]:
        """Return each use of these options and its value: what follows ``=``, or the next word."""
        return [
            (name, word.partition("=")[2] if "=" in word else "".join(words[at + 1 : at + 2]))
            for at, word in enumerate(words)
            if (name := self.of(word))
        ]


def of_link(link: Call) -> list[str] | None:
    """Return the linker's words in order, or None if a response file cannot be read."""
    words: list[str] = []
    for argument in link.command.having(options.LINKER):
        words += argument.words if argument.name in _PASSED_AS_THEY_ARE else passed_on(argument)
    return expanded(words, link.folder)


def linker_name(link: Call) -> str:
    """Return the name of the linker that the link asks for, or "" for the default one."""
    given = (each for each in link.command.arguments if each.name in ("-fuse-ld=", "--ld-path="))
    return os.path.basename(["", *(each.value for each in given)][-1])


def passed_on(argument: Argument) -> list[str]:
    """Return the words that a ``-Wl,``, ``-Xlinker`` or ``--for-linker`` gives the linker."""
    if argument.name == "-Wl,":
        return argument.value.split(",")
    if argument.name in ("-Xlinker", "--for-linker", "--for-linker="):
        return [argument.value]
    return []


def expanded(words: list[str], folder: str) -> list[str] | None:
    """Expand each ``@file`` as a program running in ``folder`` would. Return None on failure."""
    for _ in range(response.MAX_DEPTH):
        if not any(word.startswith("@") for word in words):
            return words
        parts = [_read(os.path.join(folder, w[1:])) if w[:1] == "@" else [w] for w in words]
        if None in parts:
            return None
        words = [word for part in parts for word in part or ()]
        if sum(word.startswith("@") for word in words) > _MOST_NESTED:
            break
    return None


def _read(path: str) -> list[str] | None:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    with open(path, "rb") as file:
        content = file.read(response.MAX_BYTES + 1)
    is_text = len(content) <= response.MAX_BYTES and b"\0" not in content
    return response.split(os.fsdecode(content)) if is_text else None
