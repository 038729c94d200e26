"""Made-up words that repeat as those of a language do."""

from __future__ import annotations

import random
from itertools import accumulate

_SYLLABLES = "ka lo min tur es va ro pli an shu de or gra net ix bu sel tho qui em".split()


class Words:
    def __init__(self, draw: random.Random, count: int = 5000) -> None:
        self._draw = draw
        self.all = ["".join(draw.choices(_SYLLABLES, k=draw.randint(1, 4))) for _ in range(count)]
        self._zipf = list(accumulate(1 / rank for rank in range(1, count + 1)))

    def take(self, count: int = 1, separator: str = " ") -> str:
        return separator.join(self._draw.choices(self.all, cum_weights=self._zipf, k=count))
