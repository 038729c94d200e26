"""The list of files that a compile read, from a depfile in make's syntax."""

from __future__ import annotations

import os

_TARGET = "unit"


def request(path: str) -> list[str]:
    return ["-MD", "-MF", path, "-MT", _TARGET]


def read(path: str) -> list[str]:
    """Paths as the compiler spelled them. Preprocessed sources leave no depfile."""
    if not os.path.exists(path):
        return []
    with open(path, "rb") as file:
        text = os.fsdecode(file.read()).removeprefix(f"{_TARGET}:")
    text = text.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$")
    words = text.replace("\n", " ").split(" ")
    return list(dict.fromkeys(word.replace("\0", " ") for word in words if word))
