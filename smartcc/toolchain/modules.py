"""Telling whether a C++20 unit uses modules, since CMake gives their options to every unit."""

from __future__ import annotations

import os
import re

from smartcc.toolchain import files

_DECLARATION = re.compile(rb"(?m)^(?:\xef\xbb\xbf|.*\*/)?[ \t]*(?:export\s+)?(?:module|import)\b")


def are_used(folder: str, sources: list[str], mappers: list[str]) -> bool:
    """Whether a source declares or imports a module, or a module mapper names one.

    A mapper that cannot be read counts too: a program or a socket may turn any #include into an
    import.
    """
    try:
        named = (
            line
            for each in mappers
            for line in files.content(os.path.join(folder, each)).splitlines()
        )
        if any(line.strip() and not line.startswith(b"$root ") for line in named):
            return True
        return any(
            _DECLARATION.search(files.content(os.path.join(folder, each))) for each in sources
        )
    except OSError:
        return True
