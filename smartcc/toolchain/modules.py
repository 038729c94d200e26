"""Whether a C++20 unit has anything to do with modules. CMake gives their options to every one."""

from __future__ import annotations

import os
import re

from smartcc.toolchain import files

_DECLARATION = re.compile(rb"(?m)^(?:\xef\xbb\xbf|.*\*/)?[ \t]*(?:export\s+)?(?:module|import)\b")


def are_used(folder: str, sources: list[str], mappers: list[str]) -> bool:
    """A mapper that is a program or a socket may turn any #include into an import."""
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
