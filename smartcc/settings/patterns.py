"""Patterns as in ``.gitignore``, matched without the backtracking of regular expressions.

A name's tokens match characters, and a path's tokens match names. In both, None is the star.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
Character = tuple[bool, list[tuple[str, str]]]  # whether it is outside these ranges, or inside
Name = list[Character | None]
_ANY_NAME: Name = [None]


class Pattern:
    def __init__(self, text: str) -> None:
        """A ValueError says what is wrong with the text."""
        self.includes = not text.startswith("!")
        body = text.removeprefix("!")
        self._folders_only = body.endswith("/")
        self._names: list[Name | None] = [] if "/" in body.rstrip("/") else [None]
        try:
            if not body:
                raise ValueError("nothing follows the '!'")
            names = filter(None, body.split("/"))
            self._names += [None if name == "**" else list(_tokens(name)) for name in names]
        except ValueError as error:
            raise ValueError(f"'{text[:40]}' is not a pattern, as {error}") from None
        if self._names[-1] is None:
            self._names.append(_ANY_NAME)

    def matches_file(self, path: list[str]) -> bool:
        return not self._folders_only and _matches(self._names, path, _is_name)

    def matches_folder_of(self, path: list[str]) -> bool:
        return _matches([*self._names, None], path[:-1], _is_name)


def parse(lines: list[str]) -> list[Pattern]:
    return [Pattern(line) for line in lines if line.strip("/") and not line.startswith("#")]


def cover(lines: list[str], relative: str) -> bool:
    """The last pattern that matches the file decides, else the last that matches a folder of it."""
    patterns, path = parse(lines)[::-1], relative.split("/")
    for matches in (Pattern.matches_file, Pattern.matches_folder_of):
        for pattern in patterns:
            if matches(pattern, path):
                return pattern.includes
    return False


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


def _is_character(token: Character, character: str) -> bool:
    return token[0] != any(low <= character <= high for low, high in token[1])


def _is_name(tokens: Name, name: str) -> bool:
    return _matches(tokens, name, _is_character)


def _matches(
    tokens: Sequence[T | None], items: Sequence[str], fits: Callable[[T, str], bool]
) -> bool:
    """On a mismatch only the latest star takes one more item: an earlier one could do no better."""
    at = taken = 0
    star = None
    while taken < len(items):
        if at < len(tokens) and tokens[at] is None:
            at += 1
            star = at, taken
        elif at < len(tokens) and (token := tokens[at]) is not None and fits(token, items[taken]):
            at, taken = at + 1, taken + 1
        elif star:
            at, taken = star = star[0], star[1] + 1
        else:
            return False
    return all(token is None for token in tokens[at:])
