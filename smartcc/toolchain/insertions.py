"""Text that smartcc inserts into a preprocessed unit.

An insertion names its place by the source's own file, line and text. So it still holds when other
options, such as an instruction set, change what the headers expand to.
"""

from __future__ import annotations

import os
import re

from smartcc.toolchain import digests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

ENCODING = "latin-1"  # one character for each byte, as compilers count columns in bytes
Line = tuple[str, int, bytes]  # the file's name, the line's number and the digest of its text
Insertion = tuple[Line, int, str]  # with the column, and the text to insert there

_MARKER = re.compile(r'# (\d+) "(.*)"[ \d]*')


def at_offsets(text: str, additions: Iterable[tuple[int, str]]) -> list[Insertion]:
    """Turn additions at offsets of this text into insertions that name a file, line and column."""
    waiting = sorted(additions, key=lambda addition: addition[0])[::-1]
    found = []
    for name, number, start, line in _lines(text):
        while waiting and waiting[-1][0] <= start + len(line):
            offset, added = waiting.pop()
            found.append(((name, number, _digest(line)), offset - start, added))
    return list(dict.fromkeys(found))


def applied(text: str, insertions: list[Insertion]) -> tuple[str, bool]:
    """Return the text with the insertions, and whether it had a place for each of them."""
    wanted: dict[tuple[str, int], list[Insertion]] = {}
    for insertion in insertions:
        wanted.setdefault(insertion[0][:2], []).append(insertion)
    additions, placed = [], set()
    for name, number, start, line in _lines(text) if insertions else ():
        for place, column, added in wanted.get((name, number), ()):
            if place[2] == _digest(line):
                additions.append((start + column, added))
                placed.add(place)
    return inserted(text, additions), all(place in placed for place, _, _ in insertions)


def inserted(text: str, additions: Iterable[tuple[int, str]]) -> str:
    """Return the text with the additions inserted. Those at one offset keep their order."""
    pieces, done = list[str](), 0
    for offset, added in sorted(additions, key=lambda addition: addition[0]):
        pieces += text[done:offset], added
        done = offset
    return "".join((*pieces, text[done:]))


def with_own_line_numbers(text: str) -> str:
    """Return the text without its line markers, so that a compiler reports places in the text.

    All of it counts as a system header, because the real ones need that leniency.
    """
    lines = ["" if _MARKER.fullmatch(line) else line for line in text.split("\n")]
    return "\n".join(['# 1 "unit" 3', *lines])


def _lines(text: str) -> Iterator[tuple[str, int, int, str]]:
    """Yield each line with its file's name, its number there, and its offset in the text."""
    name, number, start = "", 1, 0
    for line in text.split("\n"):
        if line.startswith("# ") and (marker := _MARKER.fullmatch(line)):
            name, number = os.path.basename(marker[2]), int(marker[1])
        else:
            yield name, number, start, line
            number += 1
        start += len(line) + 1


def _digest(line: str) -> bytes:
    return digests.of_bytes(line.encode(ENCODING))
