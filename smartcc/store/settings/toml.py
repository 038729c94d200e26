"""Parsing TOML files as people save them, with errors that they can understand."""

from __future__ import annotations

import re
import tomllib
from typing import Any

MAX_DEPTH = 16
# This matches a string or a comment. A string may lack its closing quote, so that no part of the
# text is scanned twice.
_TEXT_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?|#[^\n]*+|'
    r"'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?",
    re.DOTALL,
)


def parse(path: str, content: bytes, most_bytes: int) -> dict[str, Any]:
    """Parse a file's content, or raise a ValueError that names the file and any known line."""
    if len(content) > most_bytes:
        size = f"{most_bytes >> 20} MiB" if most_bytes >> 20 else f"{most_bytes >> 10} KiB"
        raise ValueError(f"{path}: the file is larger than {size}")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path}: the file is not UTF-8; save it as that") from None
    _check_depth(path, text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(_syntax_fault(path, text, str(error))) from None
    except ValueError:
        raise ValueError(f"{path}: a number has too many digits") from None


def _check_depth(path: str, text: str) -> None:
    """Raise ValueError for keys or brackets that nest too deeply.

    tomllib's time and memory grow with the square of a key's parts, and it recurses.
    """
    bare = _TEXT_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    line, dots, depth = 1, 0, 0
    for mark in re.findall(r"[][{}.,=\n]", bare):
        line += mark == "\n"
        dots = dots + 1 if mark == "." else 0
        depth += (mark in "[{") - (mark in "]}")
        if dots >= MAX_DEPTH:
            raise ValueError(f"{path}:{line}: a dotted key has more than {MAX_DEPTH} parts")
        if depth > MAX_DEPTH:
            raise ValueError(f"{path}:{line}: the file nests too deeply")


def _syntax_fault(path: str, text: str, message: str) -> str:
    cause, _, place = message.partition(" (at ")
    lines = text.split("\n")
    number = int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines)
    if lines[number - 1].startswith(("<<<<<<<", "=======", ">>>>>>>")):
        cause = "a merge conflict is unresolved"
    elif cause == "Invalid value":
        cause = 'a value is not valid; text needs plain double quotes, as in key = "text"'
    return f"{path}:{number}: {cause}"
