"""Patterns as in ``.gitignore``, matched in one pass where a regular expression would backtrack.

The positions in the path that a pattern may have reached are kept as the bits of one integer.
"""

from __future__ import annotations

from collections.abc import Iterator

Character = tuple[bool, list[tuple[str, str]]]  # whether it is outside these ranges, or inside


class Pattern:
    """One pattern. ``names`` are its parts between slashes, each a list of characters.

    None stands for ``**`` in place of a name, and for ``*`` in place of a character.
    """

    def __init__(self, text: str) -> None:
        """Parse the text, or raise a ValueError that says what is wrong with it."""
        self.includes = not text.startswith("!")
        body = text.removeprefix("!")
        self.folders_only = body.endswith("/")
        self.names: list[list[Character | None] | None] = [] if "/" in body.rstrip("/") else [None]
        try:
            if not body.strip("/"):
                raise ValueError("nothing follows the '!'")
            names = filter(None, body.split("/"))
            self.names += [None if name == "**" else list(_tokens(name)) for name in names]
        except ValueError as error:
            raise ValueError(f"'{text[:40]}' is not a pattern, as {error}") from None
        if self.names[-1] is None:
            self.names.append([None])


class _Path:
    def __init__(self, relative: str) -> None:
        self._places: dict[str, int] = {}
        for place, character in enumerate(f"{relative}/"):
            self._places[character] = self._places.get(character, 0) | 1 << place
        self._slashes = self._places.pop("/")
        self._letters = sum(self._places.values())
        self.end = 2 << len(relative)

    def reached_by(self, pattern: Pattern) -> int:
        """Return a bit for each folder that the pattern matches, and ``end`` for the file."""
        reached = 1
        for name in pattern.names:
            if name is None:
                reached = (self._slashes << 1 | 1) & -(reached & -reached)
                continue
            for token in name:
                if token is None:  # the carry runs to the end of the name
                    reached |= ((reached & self._letters) + self._letters) ^ self._letters
                elif reached:
                    reached = (reached & self._fitting(*token)) << 1
            reached = (reached & self._slashes) << 1
        return reached & ~self.end if pattern.folders_only else reached

    def _fitting(self, negated: bool, ranges: list[tuple[str, str]]) -> int:
        found = 0
        for low, high in ranges:
            if low == high:
                found |= self._places.get(low, 0)
            else:
                found |= sum(bits for each, bits in self._places.items() if low <= each <= high)
        return found ^ self._letters if negated else found


def parse(lines: list[str]) -> list[Pattern]:
    return [Pattern(line) for line in lines if line.strip("/") and not line.startswith("#")]


def cover(lines: list[str], relative: str) -> bool:
    """Whether the patterns cover a path.

    The last pattern that matches the file decides, or else the last that matches one of its
    folders.
    """
    path = _Path(relative)
    by_file: list[bool] = []
    by_folder = [False]
    for pattern in parse(lines):
        if reached := path.reached_by(pattern):
            (by_file if reached & path.end else by_folder).append(pattern.includes)
    return (by_file or by_folder)[-1]


def _tokens(name: str) -> Iterator[Character | None]:
    rest = list(reversed(name))
    while rest:
        if rest[-1] not in "*?[":
            yield False, [(literal := _literal(rest), literal)]
        elif (wildcard := rest.pop()) == "[":
            yield _choice(rest)
        else:
            yield None if wildcard == "*" else (True, [])


def _literal(rest: list[str]) -> str:
    if rest == ["\\"]:
        raise ValueError("a name ends in a backslash; write '/' between folders")
    return rest.pop() if (character := rest.pop()) == "\\" else character


def _choice(rest: list[str]) -> Character:
    if negated := rest[-1:] in (["!"], ["^"]):
        rest.pop()
    ranges: list[tuple[str, str]] = []
    while rest:
        if rest[-1] == "]" and ranges:
            rest.pop()
            return negated, ranges
        if rest[-2:] == [":", "["]:
            raise ValueError("named classes are not read; write a range such as [0-9]")
        low = high = _literal(rest)
        if len(rest) > 1 and rest[-1] == "-" and rest[-2] != "]":
            rest.pop()
            if (high := _literal(rest)) < low:
                raise ValueError(f"the range {low}-{high} runs backwards")
        ranges.append((low, high))
    raise ValueError("a '[' is not closed")
