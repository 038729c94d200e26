"""The files that a link's arguments name."""

from __future__ import annotations

import os

from smartcc.link import linker_options
from smartcc.toolchain import options, paths
from smartcc.toolchain.command import Argument, Command
from smartcc.toolchain.unit import Call

_STATIC = ("Bstatic", "dn", "non_shared", "static")
_DYNAMIC = ("Bdynamic", "dy", "call_shared")


def input_file(link: Call, argument: Argument) -> str | None:
    return file_of(link.command, link.folder, argument)


def file_of(link: Command, folder: str, argument: Argument) -> str | None:
    """Return the file that an argument gives the linker, if any.

    ``-lname`` is looked up only in the ``-L`` folders.
    """
    if argument.name != "-l":
        return paths.identity(argument.value, folder) if argument.role == options.INPUT else None
    name = argument.value
    suffixes = (".a",) if _wants_archive(link, folder, argument) else (".so", ".a")
    files = [name[1:]] if name.startswith(":") else [f"lib{name}{each}" for each in suffixes]
    places = [each.value for each in link.arguments if each.name == "-L"]
    tried = (os.path.join(folder, place, file) for place in places for file in files)
    return next(map(os.path.realpath, filter(os.path.exists, tried)), None)


def first_bytes(path: str) -> bytes:
    """Return enough of a file to tell its kind. A pipe is not read, as that would consume it."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return b""
    with open(path, "rb", buffering=0) as file:
        return file.read(18)


def _wants_archive(link: Command, folder: str, library: Argument) -> bool:
    states = [not {"-static", "--static", "-static-pie"}.isdisjoint(link.words)]
    for argument in link.having(options.LINKER):
        if argument is library:
            break
        for word in linker_options.expanded(linker_options.passed_on(argument), folder) or ():
            name = word.lstrip("-") if word.startswith("-") else ""
            if name in _STATIC + _DYNAMIC:
                states[-1] = name in _STATIC
            elif name == "push-state":
                states.append(states[-1])
            elif name == "pop-state" and len(states) > 1:
                states.pop()
    return states[-1]
