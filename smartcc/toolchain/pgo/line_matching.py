"""Ties counts to a function's text, and finds them again in text that may have been edited."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable

from smartcc.toolchain.pgo.line_counts import (
    MAX_OFFSET,
    CountedFunction,
    CountedLine,
    LineCounts,
    Rows,
    anchor,
)
from smartcc.toolchain.pgo.outlines import SourceFunction, UnitCounts

# A function keeps its counts if it still has this share of its counted lines, and has not grown to
# more than twice its length and a few lines.
_LEAST_KEPT, _MOST_GROWTH, _SPARE_LINES = 0.6, 2, 8
# A literal, which is kept, or a comment.
_TOKEN = re.compile(
    rb"""("(?:\\.|[^"\\\r\n])*"?|'(?:\\.|[^'\\\r\n])*'?)|//[^\r\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL
)
_LOOP = re.compile(rb"\s*(?:for|while)\s*\(")
Samples = dict[str, Rows]  # by symbol
Texts = Callable[[SourceFunction], list[bytes]]


def texts_in(folder: str) -> Texts:
    """Return a function that gives a function's lines, or [] if it has no text."""
    known: dict[str, list[bytes]] = {}

    def texts(function: SourceFunction) -> list[bytes]:
        if function.file not in known:
            known[function.file] = []
            if os.path.isfile(path := os.path.join(folder, function.file)):
                with open(path, "rb") as file:
                    known[function.file] = _without_comments(file.read()).splitlines()
        last = min(function.last, function.first + MAX_OFFSET)
        return known[function.file][max(function.first - 1, 0) : last]

    return texts


def _without_comments(text: bytes) -> bytes:
    return _TOKEN.sub(lambda found: found[1] or re.sub(rb"[^\r\n]", b"", found[0]), text)


def counted(counts: UnitCounts, texts: Texts) -> list[CountedFunction]:
    """Return the functions that ran.

    The instances of a template share their lines, so they become one function.
    """
    found: dict[tuple[str, int], CountedFunction] = {}
    for each in sorted(counts.functions, key=lambda each: (len(each.symbol), each.symbol)):
        name = os.path.basename(each.file)
        if (each.file, each.first) in found or not (digests := [*map(anchor, texts(each))]):
            continue
        rows = {
            offset: CountedLine.of(digest, counts.lines[place], counts.calls.get(place, {}))
            for offset, digest in enumerate(digests)
            if (place := (name, each.first + offset)) in counts.lines
        }
        if 0 in rows and any(row.runs for row in rows.values()):
            found[each.file, each.first] = CountedFunction(name, each.symbol, rows)
    return list(found.values())


def samples(outline: Iterable[SourceFunction], profile: LineCounts, texts: Texts) -> Samples:
    """Return the counts of each function that the profile still fits.

    A function is sought by its file's name and its symbol. As that can differ between compilers and
    between a template's instances, it is also sought by the text of its first line.
    """
    index: dict[tuple[str, str], list[CountedFunction]] = {}
    for stored in profile.functions:
        for key in stored.name, stored.rows[0].anchor:
            index.setdefault((stored.file, key), []).append(stored)
    found: Samples = {}
    for each in outline:
        if not (digests := [*map(anchor, lines := texts(each))]):
            continue
        name, best = os.path.basename(each.file), (0.0, False, 0)
        length = len(digests) - digests.count(anchor(b""))
        for stored in (*index.get((name, each.symbol), ()), *index.get((name, digests[0]), ())):
            counts = _aligned(stored, digests)
            share = len(counts) / len(stored.rows)
            score = share, stored.name == each.symbol, len(counts)
            is_near = length <= _MOST_GROWTH * max(stored.rows) + _SPARE_LINES
            if share >= _LEAST_KEPT and (is_near or _is_unmoved(stored, digests)) and score > best:
                found[each.symbol], best = {0: stored.rows[0]} | counts, score
        for at, row in found.get(each.symbol, {}).items():
            found[each.symbol][at] = row._replace(starts_loop=bool(_LOOP.match(lines[at])))
    return found


def _is_unmoved(stored: CountedFunction, digests: list[str]) -> bool:
    """Whether all counted lines are in place. Lines without counts may follow them."""
    return all(digests[at : at + 1] == [row.anchor] for at, row in stored.rows.items())


def _aligned(stored: CountedFunction, digests: list[str]) -> Rows:
    """Return the counts at the offsets that their lines have now.

    A line whose text is unique shows how far it has moved. Any other line is taken to have moved as
    far as the nearest such line before or after it.
    """
    rows = sorted(stored.rows.items())
    if _is_unmoved(stored, digests):
        return stored.rows
    then, now = Counter(row.anchor for _, row in rows), Counter(digests)
    places = {digest: offset for offset, digest in enumerate(digests)}
    found: Rows = {}
    placed: set[int] = set()
    for ordered, shift in ((rows, 0), (rows[::-1], len(digests) - 1 - rows[-1][0])):
        for offset, row in ordered:
            if then[digest := row.anchor] == now[digest] == 1:
                shift = places[digest] - offset
            is_there = 0 <= offset + shift < len(digests) and digests[offset + shift] == digest
            if is_there and offset not in placed and offset + shift not in found:
                found[offset + shift] = row
                placed.add(offset)
    return found
