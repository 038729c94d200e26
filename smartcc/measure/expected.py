"""One expected output of the stock build, without the parts that vary between its runs."""

from __future__ import annotations

import re
from operator import eq

from smartcc.measure import rounding

_MOST_TEXT_BYTES = 4 << 20
_WORD = re.compile(rb"\w+(?:[.,:]\d+)*\w*|\S")
_UNIT = rb"(?:[num]?s|\xc2\xb5s|m?secs?|[a-z]*seconds?|min|[a-z]*/s(?:ec)?|fps|cycles|ticks)"
_TIME = re.compile(rb"\d[\d.,]*(?:e[-+]?\d+)? ?" + _UNIT + rb"\b|\d+:\d\d(:\d\d|\.\d+)+", re.I)
# In ``left_out``, this stands for the lines that only some runs print.
PASSING_LINES = b"the lines that are not always there"
_OF_TIME = re.compile(rb"time|timing|elapsed|took|duration|speed|throughput|/s\b|real|wall", re.I)
_PASSED_TEST = re.compile(rb" *\d+/\d+ .* (Passed|OK) ")  # as ctest and Meson print it
_NUMBER, _A_TIME = re.compile(rb"\d[\d.,]*"), b"TIME"


class Expected:
    """An output of the stock build, against which other runs are compared.

    Words that vary between stock's runs are ignored, and so is a whole line whose number of words
    varies. If the number of lines varies, only the lines that every run printed are required. Lines
    that come in any order are sorted.

    A coarse time can be the same in each of stock's runs, and yet differ in a faster build's. So
    times are ignored in lines that mention time or report a passed test, and in all lines once
    anything varies. In ``messages`` (standard error), times are always ignored, and so is every
    number in a line that mentions time.
    """

    def __init__(self, content: bytes, may_round: bool, messages: bool) -> None:
        self._content, self._may_round, self._messages = content, may_round, messages
        self.varies = self._is_sorted = self._is_loose = False
        self._masks: dict[int, set[int] | None] = {}  # a line's words that vary; None for all
        self._is_text = _is_text(content)

    def learn(self, content: bytes) -> bool:
        """Learn from another run of stock.

        Returns False if the outputs differ and are not text, unless they are ``messages``.
        """
        if self.matches(content):
            return True
        if not (self._is_text and _is_text(content)):
            self._content = b"" if self._messages else self._content
            self._is_text = self._is_loose = self._messages
            return self._messages
        self.varies = True
        ours, theirs = self._lines(self._content), self._lines(content)
        is_reordered = ours != theirs and sorted(ours) == sorted(theirs)
        if is_reordered and not (self._masks or self._is_sorted):
            self._is_sorted = True
        elif self._is_loose or len(ours) != len(theirs):
            kept = set(theirs)
            self._content = b"\n".join(b" ".join(line) for line in ours if line in kept)
            self._masks, self._is_loose = {}, True
        else:
            for at, (one, other) in enumerate(zip(ours, theirs, strict=True)):
                if one != other and (mask := self._masks.setdefault(at, set())) is not None:
                    mask.update(n for n, same in enumerate(map(eq, one, other)) if not same)
                    self._masks[at] = mask if len(one) == len(other) else None
        return True

    def matches(self, content: bytes) -> bool:
        if self._agree(self._content, content):
            return True
        may_differ = self.varies or self._messages or self.left_out
        if not (may_differ and self._is_text and _is_text(content)):
            return False
        ours, theirs = self._lines(self._content), self._lines(content)
        if self._is_loose:
            return set(ours) <= set(theirs)
        return len(ours) == len(theirs) and all(
            self._agree(self._masked(at, one), self._masked(at, other))
            for at, (one, other) in enumerate(zip(ours, theirs, strict=True))
            if one != other
        )

    @property
    def left_out(self) -> list[bytes]:
        """The lines of which something is not compared, with a mark in its place."""
        if not self._is_text or not (self.varies or _OF_TIME.search(self._content)):
            return []
        masked = [x for at, x in enumerate(self._compared()) if at in self._masks or _A_TIME in x]
        return [PASSING_LINES, *masked] if self._is_loose else masked

    @property
    def is_empty(self) -> bool:
        return not self._content.strip()

    @property
    def has_results(self) -> bool:
        """Whether binary data or a number is compared.

        Once something is left out, matching words alone say little about the results.
        """
        return not self._is_text or any(map(_NUMBER.search, self._compared()))

    def _compared(self) -> list[bytes]:
        return [self._masked(at, line) for at, line in enumerate(self._lines(self._content))]

    def _agree(self, first: bytes, second: bytes) -> bool:
        return rounding.agree(first, second) if self._may_round else first == second

    def _masked(self, at: int, line: tuple[bytes, ...]) -> bytes:
        if (mask := self._masks.get(at, set())) is None:
            return b"..."
        return b" ".join(b"..." if n in mask else word for n, word in enumerate(line))

    def _lines(self, content: bytes) -> list[tuple[bytes, ...]]:
        lines = [tuple(_WORD.findall(self._without_times(line))) for line in content.splitlines()]
        return sorted(lines) if self._is_sorted else lines

    def _without_times(self, line: bytes) -> bytes:
        speaks_of_time = _OF_TIME.search(line)
        if speaks_of_time or self.varies or self._messages or _PASSED_TEST.match(line):
            line = _TIME.sub(b" " + _A_TIME + b" ", line)
        return _NUMBER.sub(_A_TIME, line) if speaks_of_time and self._messages else line


def _is_text(content: bytes) -> bool:
    return len(content) <= _MOST_TEXT_BYTES and b"\0" not in content
