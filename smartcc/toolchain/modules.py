"""Whether a C++20 unit has anything to do with modules. CMake gives their options to every one."""

from __future__ import annotations

import os
import re

_DECLARATION = re.compile(rb"(?m)^(?:\xef\xbb\xbf|.*\*/)?[ \t]*(?:export\s+)?(?:module|import)\b")


def are_used(folder: str, sources: list[str], mappers: list[str]) -> bool:
    """A mapper that is a program or a socket may turn any #include into an import."""
    try:
        named = (line for each in mappers for line in _content(folder, each).splitlines())
        if any(line.strip() and not line.startswith(b"$root ") for line in named):
            return True
        return any(_DECLARATION.search(_content(folder, each)) for each in sources)
    except OSError:
        return True


def _content(folder: str, path: str) -> bytes:
    with open(os.path.join(folder, path), "rb") as file:
        return file.read()
