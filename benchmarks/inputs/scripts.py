"""For fribidi: paragraphs from right to left, with Latin words, numbers and brackets in them."""

from __future__ import annotations

import random
from string import ascii_lowercase

from benchmarks.inputs.order import Order
from benchmarks.inputs.prose import Words

_PARAGRAPHS = 12_000
_FIRST_LETTERS = {"hebrew": 0x5D0, "arabic": 0x621}


def generate(order: Order) -> None:
    draw = random.Random(order.seed)
    words = Words(draw)
    for name, first in _FIRST_LETTERS.items():
        letters = {ord(each): first + number for number, each in enumerate(ascii_lowercase)}

        def phrase(letters: dict[int, int] = letters) -> str:
            own = words.take(draw.randint(2, 12)).translate(letters)
            other = draw.choice((words.take(2), f"({words.take()})", str(draw.randrange(3000)), ""))
            return f"{own} {other}{draw.choice(',.')}"

        lines = (" ".join(phrase() for _ in range(draw.randint(1, 7))) for _ in range(_PARAGRAPHS))
        (order.folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
