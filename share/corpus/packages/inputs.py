"""Seeded input files for the fetched programs: ``inputs.py KIND SIZE FILE...``.

Each file gets another seed, and about ``SIZE`` kilobytes.
"""

from __future__ import annotations

import json
import math
import struct
import sys
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from random import Random

_SYLLABLES = "ta re mi on the in sol ka ber lu st an o ve qui dor e ing pa ch".split()
_FOREIGN = "é ü ñ Å ß ǅ ﬁ Ω ж Я 語 한 글 ệ ① e\u0301 o\u0323\u0302".split()


class Words:
    """A vocabulary with Zipf's frequencies."""

    def __init__(self, random: Random, syllables: list[str] = _SYLLABLES) -> None:
        self._random = random
        self._all = ["".join(random.choices(syllables, k=1 + n % 4)) for n in range(3000)]
        self._weights = list(accumulate(1 / rank for rank in range(1, 3001)))

    def __call__(self, most: int = 1) -> str:
        count = self._random.randint(1, most)
        return " ".join(self._random.choices(self._all, cum_weights=self._weights, k=count))


def text(random: Random, syllables: list[str] = _SYLLABLES) -> Iterator[str]:
    words = Words(random, syllables)
    while True:
        yield words(18).capitalize() + random.choice([". ", ", ", ".\n", f" {random.random():.3} "])


def unicode(random: Random) -> Iterator[str]:
    return text(random, _SYLLABLES + _FOREIGN)


def _record(random: Random, words: Words, depth: int) -> dict[str, object]:
    return {
        "id": random.randrange(10**6),
        "title": words(9) + random.choice(["", "", ' "so"', "\n", " é"]),
        "open": random.choice([True, False, None]),
        "tags": words(5).split(),
        "parts": [_record(random, words, depth - 1) for _ in range(random.randint(0, depth))],
    }


def records(random: Random) -> Iterator[str]:
    words = Words(random)
    while True:
        yield json.dumps(_record(random, words, 3), indent=random.choice([None, 1])) + ",\n"


def yaml(random: Random) -> Iterator[str]:
    words = Words(random)
    while True:
        yield (
            f"- name: {words(4)}  # {words(3)}\n  size: {random.randrange(9999)}\n"
            f'  tags: [{words(6).replace(" ", ", ")}]\n  said: "{words(9)}\\t"\n'
            f"  owner:\n    {words()}: '{words(3)}'\n  note: |\n    {words(12)}\n    {words(12)}\n"
        )


def xml(random: Random) -> Iterator[str]:
    words = Words(random)

    def element(depth: int) -> str:
        tag = random.choice(["item", "note", "part", "section"])
        inside = "".join(element(depth - 1) for _ in range(random.randint(0, depth)))
        extra = random.choice(["", "", " &amp; ", " &#233;", f"<!-- {words(4)} -->"])
        attributes = f'id="{random.randrange(1000)}" kind="{words()}"'
        return f"<{tag} {attributes}>{words(10)}{extra}{inside}</{tag}>\n"

    while True:
        yield element(4)


def markdown(random: Random) -> Iterator[str]:
    words = Words(random)
    spans = ["{}", "{}", "{}", "*{}*", "**{}**", "`{}`", "[{}](page.html)", "{} &amp;", "<b>{}</b>"]
    blocks = ["{}\n{}", "{}\n{}", "## {}\n{}", "- {}\n- {}", "> {}\n> 1. {}", "```\n{}\n{}\n```"]

    def line() -> str:
        return " ".join(each.format(words(5)) for each in random.choices(spans, k=4))

    while True:
        yield random.choice(blocks).format(line(), line()) + "\n\n"


def speech(random: Random) -> Iterator[bytes]:
    """Voiced and hissed sounds, as 16-bit samples."""
    while True:
        pitch, hiss = random.uniform(0.07, 0.25), random.choice([60, 60, 2500])
        overtones = [(pitch * n, random.uniform(0, 5000) / n) for n in (1, 2, 3, 5, 8)]
        period = [sum(size * math.sin(step * t) for step, size in overtones) for t in range(200)]
        samples = [int(each + random.uniform(-hiss, hiss)) for each in period * 4]
        yield struct.pack(f"<{len(samples)}h", *samples)


def picture(random: Random) -> Iterator[bytes]:
    """Rows of 512 grey pixels, with gradients, edges and grain."""
    row = [128] * 512
    while True:
        start, shade = random.randrange(512), random.randrange(256)
        for x in range(start, min(start + random.randrange(90), 512)):
            row[x] = (shade + x // 4) % 256
        yield bytes(
            each ^ (grain & 3) for each, grain in zip(row, random.randbytes(512), strict=True)
        )


_KINDS: dict[str, Callable[[Random], Iterator[str] | Iterator[bytes]]] = {
    each.__name__: each for each in (text, unicode, records, yaml, xml, markdown, speech, picture)
}
_AROUND = {"records": (b"[", b"null]\n"), "xml": (b"<all>\n", b"</all>\n")}


def main(kind: str, kilobytes: str, *names: str) -> None:
    before, after = _AROUND.get(kind, (b"", b""))
    for seed, name in enumerate(names):
        content, parts = bytearray(before), _KINDS[kind](Random(seed))
        while len(content) < int(kilobytes) << 10:
            part = next(parts)
            content += part.encode() if isinstance(part, str) else part
        Path(name).write_bytes(content + after)


if __name__ == "__main__":
    main(*sys.argv[1:])
