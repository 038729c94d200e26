"""The words that a link hands to the linker itself, and the options among them."""

from __future__ import annotations

import os

from smartcc.toolchain import options, response
from smartcc.toolchain.command import Argument
from smartcc.toolchain.unit import Call

_MOST_NESTED = 256
_PASSED_AS_THEY_ARE = ("-T", "-Tbss", "-Tdata", "-Ttext", "-e", "--entry", "--entry=", "-z", "-r")


class OptionNames:
    """Linker options, each after one dash or two. GNU ld takes any start that is unambiguous.

    In the table, ``dep|endency-file`` may be cut anywhere after the bar.
    """

    def __init__(self, table: str) -> None:
        self._full: dict[str, str] = {}
        for entry in table.split():
            start, _, rest = entry.partition("|")
            self._full |= {start + rest[:length]: start + rest for length in range(len(rest) + 1)}

    def of(self, word: str) -> str | None:
        """The full name of this word's option, if it is one of these."""
        return self._full.get(word.partition("=")[0].lstrip("-")) if word[:1] == "-" else None

    def values(self, words: list[str]) -> list[tuple[str, str]]:
        """Each use of one of these, with what follows its ``=`` or else with the next word."""
        return [
            (name, word.partition("=")[2] if "=" in word else "".join(words[at + 1 : at + 2]))
            for at, word in enumerate(words)
            if (name := self.of(word))
        ]


def of_link(link: Call) -> list[str] | None:
    """All the words in order; None if a response file among them cannot be read."""
    words: list[str] = []
    for argument in link.command.having(options.LINKER):
        words += argument.words if argument.name in _PASSED_AS_THEY_ARE else passed_on(argument)
    return expanded(words, link.folder)


def linker_name(link: Call) -> str:
    """The name that the link gives its linker; empty for the usual one."""
    given = (each for each in link.command.arguments if each.name in ("-fuse-ld=", "--ld-path="))
    return os.path.basename(["", *(each.value for each in given)][-1])


def passed_on(argument: Argument) -> list[str]:
    """The words of a ``-Wl,`` or one of its like."""
    if argument.name == "-Wl,":
        return argument.value.split(",")
    return [argument.value] * (argument.name in ("-Xlinker", "--for-linker", "--for-linker="))


def expanded(words: list[str], folder: str) -> list[str] | None:
    """With each ``@file`` read as a program that runs in ``folder`` would read it."""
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
