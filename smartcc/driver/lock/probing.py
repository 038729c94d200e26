"""Recognises the probes that ``options.PROBE_MARKS`` misses, so that strict mode never fails one.

These signs are too weak to withhold a recipe, and are read only when a call is about to fail.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from smartcc.commands import ancestry
from smartcc.toolchain.command import is_stream
from smartcc.toolchain.options import SOURCE_SUFFIXES

_PROBE_PATH = re.compile(
    r"""(?ix) /[._]*(conf(ig)?[-_]?te(st|mp)\w* | (z?test|try|probe|dummy|check)[-_.\d]*
        | te?mp([-_.\d]\w*|\w{8})? | flag_?check | detect_compiler_family | (have|has)_\w+)\.[\w+]+$
    | /(\.?conf_check_\w+ | \.sconf_temp | config[-.]te(mp|sts)
        | CMakeFiles/(\d[^/]*|_CMake[^/]*))/"""
)
_CONFIGURE_SCRIPT = re.compile(r"(?i)(.*[-_])?(configure|config|extconf)(\.\w+)?")
_INTERPRETER = re.compile(rf"{'|'.join(ancestry.SHELLS)}|(python|perl|ruby|tclsh|jimsh)[\d.]*")
_BUILD_TOOL = re.compile(r"[gb]?make|ninja(-build)?|samu")
_CMAKE_NOT_CONFIGURING = {"--build", "--install", "--workflow", "-E", "-P"}


def is_probe_source(path: str, folder: str, environment: dict[str, str]) -> bool:
    """Return whether a source that was compiled in ``folder`` has a probe's name or place.

    The place is the temporary folder, or a folder in it that the compile does not run in.
    """
    if is_stream(path) or _PROBE_PATH.search(path):
        return True
    place = os.path.realpath(os.path.dirname(path))
    temporary = os.path.realpath(environment.get("TMPDIR") or "/tmp")
    if place == temporary:
        return folder != place
    return os.path.dirname(place) == temporary and os.path.commonpath([place, folder]) != place


def is_configuring(sources: list[str]) -> bool:
    """Return whether the processes above this one are configuring a build.

    That is CMake, a configure script with no build tool below it, or a makefile's shell command
    that itself writes one of the call's ``sources``, or any source if the call only links.
    """
    is_building = writes_source = False
    for argv in _callers():
        name, words = os.path.basename(argv[0]), argv[1:]
        if name == "cmake" and _CMAKE_NOT_CONFIGURING.isdisjoint(words):
            return True
        if is_building:
            continue
        if _BUILD_TOOL.fullmatch(name):
            if writes_source:
                return True
            is_building = True
        elif _INTERPRETER.fullmatch(name) and words and re.fullmatch("-[a-z]*c", words[0]):
            written = re.findall(r""">\s*["']?([^\s;&|"')]+)""", " ".join(words))
            own = (each for each in written if each in sources or not sources)
            writes_source = writes_source or any(each.endswith(SOURCE_SUFFIXES) for each in own)
        else:
            operands = (word for word in words if not word.startswith("-"))
            script = next(operands, "") if _INTERPRETER.fullmatch(name) else name
            if _CONFIGURE_SCRIPT.fullmatch(os.path.basename(script)):
                return True
    return False


def _callers() -> Iterator[list[str]]:
    """Yield the arguments of each process above this one, as far as /proc shows them."""
    pid = os.getppid()
    try:
        while argv := ancestry.read(pid, "cmdline").split("\0")[:-1]:
            yield argv
            pid = ancestry.parent(pid)
    except OSError:
        return
