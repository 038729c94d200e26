"""Sources that a unit compiles by including them, as in a unity build.

The text is only scanned, so an ``#include`` counts even where a condition turns it off.
"""

from __future__ import annotations

import os

from smartcc.toolchain import digests, files, options
from smartcc.toolchain.command import Command

_CLOSING = {'"': '"', "<": ">"}
_SMALL = 256 << 10  # bytes; a generated file is a list of names
_GENERATED_FOLDER, _GENERATED_NAME = "Unity", "-unity"  # CMake's, and Meson's
_COMMENTS = ("//", "/*", "*")


class Generated:
    """A unity file that the build has written. Its ``members`` are absolute paths, in order.

    ``other_text`` is a digest of whatever else it holds, or empty.
    """

    def __init__(self, members: list[str], other_text: str) -> None:
        self.members, self.other_text = members, other_text


def generated(path: str, command: Command, folder: str) -> Generated | None:
    """Read a unity file that the build generated, or return None if the source is not one.

    CMake's and Meson's files are recognised, and so is any file in the working ``folder`` that only
    lists sources outside it.
    """
    if not os.path.isfile(path) or os.path.getsize(path) > _SMALL:
        return None
    place, name = os.path.split(path)
    is_known = os.path.basename(place) == _GENERATED_FOLDER and "/CMakeFiles/" in place
    is_known = is_known or (_GENERATED_NAME in name and place.endswith(".p"))
    if not (is_known or path.startswith(folder + "/")):
        return None
    members, rest = [], []
    for line in filter(None, map(str.strip, _text(path).splitlines())):
        if (named := _included_name(line)).endswith(options.SOURCE_SUFFIXES):
            members.append(_find(named, place, command, folder))
        elif not line.startswith(_COMMENTS):
            if not (is_known or line.startswith("#")):
                return None
            rest.append(line)
    if not (members and all(members)):
        return None
    outside = [each for each in members if not each.startswith(folder + "/")]
    if not (outside or is_known):
        return None
    first = (outside or members)[0]  # the build may have generated some of them too
    members.remove(first)
    return Generated([first, *members], digests.of_words(tuple(rest))[:8] if rest else "")


def origin(path: str, command: Command, folder: str) -> str:
    """Return the file that tells a source's project: itself, or a unity file's first member."""
    found = generated(path, command, folder)
    return found.members[0] if found else path


def included_files(path: str, command: Command, folder: str) -> list[str]:
    """Return the source and all that it includes at any depth, except the system's headers."""
    forced = (each for each in command.arguments if each.name.startswith(options.FORCED_HEADERS))
    found = dict.fromkeys([path, *(_find(each.value, folder, command, folder) for each in forced)])
    macros = [each.value for each in command.arguments if each.name == "-D"]
    has_computed_name = False
    waiting = list(filter(os.path.isfile, found))
    while waiting:
        place = os.path.dirname(file := waiting.pop())
        lines = [line for line in map(str.strip, _text(file).splitlines()) if line[:1] == "#"]
        macros += (line for line in lines if line[1:].lstrip().startswith("define"))
        names = [_included_name(line) for line in lines if line[1:].lstrip().startswith("include")]
        has_computed_name = has_computed_name or "" in names
        if has_computed_name:  # as in `#include IMPLEMENTATION`: any macro may give the name
            quoted = (name for macro in macros for name in macro.split('"')[1::2])
            names += (name for name in quoted if name.endswith(options.SOURCE_SUFFIXES))
        for name in filter(None, names):
            if (included := _find(name, place, command, folder)) and included not in found:
                found[included] = None
                waiting.append(included)
    return list(filter(None, found))


def _text(path: str) -> str:
    try:
        return os.fsdecode(files.content(path)).removeprefix("\ufeff")
    except OSError:  # the compiler will say so
        return ""


def _included_name(line: str) -> str:
    """Return the file that an ``#include`` line spells out, or "" for any other line."""
    directive = line[1:].lstrip()
    if line[:1] != "#" or not directive.startswith("include"):
        return ""
    operand = directive.removeprefix("include").removeprefix("_next").lstrip()
    return operand[1:].partition(_CLOSING[operand[0]])[0] if operand[:1] in _CLOSING else ""


def _find(name: str, beside: str, command: Command, folder: str) -> str:
    """Find a file ``beside`` its includer or on the command's search path, or return ""."""
    searched = (each.value for each in command.arguments if each.name in options.SEARCH_PATHS)
    for place in (beside, *searched):
        if os.path.isfile(path := os.path.join(folder, place, name)):
            plain = os.path.normpath(path)  # which is another file if `..` follows a link
            is_same = os.path.isfile(plain) and os.path.samefile(plain, path)
            return plain if is_same else os.path.realpath(path)
    return ""
