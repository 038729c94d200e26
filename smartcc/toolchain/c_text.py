"""Finding a plain function's definition and its loops in preprocessed C or C++."""

from __future__ import annotations

import re

_NOT_CODE = re.compile(
    r"""^[ \t]*\#.*|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)[LuU8]*'(?:\\.|[^'\\\n])*'""",
    re.MULTILINE,
)
_MARKER = re.compile(r'^# (\d+) (".*").*\n', re.MULTILINE)
_PLAIN_SYMBOL = re.compile(r"_ZL?(\d+)(\w+)")
_HEAD = re.compile(r"\s*((?:\w+\b[\s*]*)+)")
_BRACKETS = {pair[0]: re.compile(f"[{re.escape(pair)}]") for pair in ("()", "{}")}
_LOOP = re.compile(r"\b(for|while|goto)\b\s*")
_HEADER = re.compile(
    r"[\w\s:]*?\b(\w+)\s*=([^;,]+);\s*\1\s*(<=?|>=?|!=)([^;]+);\s*(?:\+\+|--)?\s*\1\b[^;,]*"
)
NAME = re.compile(r"\b[A-Za-z_]\w*")


class Loop:
    """A counted loop, whose ``counter`` runs from ``low`` to ``high`` or back.

    ``start`` and ``end`` are the loop's offsets in the body of its function.
    """

    def __init__(self, counter: str, low: str, high: str, start: int, end: int) -> None:
        self.counter, self.low, self.high, self.start, self.end = counter, low, high, start, end


class Definition:
    """A function's definition, from offset ``start`` to ``end``. Its body opens at ``brace``."""

    def __init__(self, code: str, name: str, start: int, named: int, brace: int) -> None:
        self.name, self.start, self.brace, self.end = name, start, brace, closing(code, brace) + 1
        self.head = code[start:named].replace("*", " * ").split()
        self.parameters = code[named + len(name) : brace].strip()[1:-1]
        self.body = code[brace : self.end]

    def loops(self) -> list[Loop] | None:
        """Return the function's loops in order, or None if any is not a plain counted loop."""
        found = []
        for keyword in _LOOP.finditer(body := self.body):
            if keyword[1] != "for" or body[keyword.end()] != "(":
                return None
            if not (
                parts := _HEADER.fullmatch(body, keyword.end() + 1, closing(body, keyword.end()))
            ):
                return None
            ends = (parts[4], parts[2]) if parts[3][0] == ">" else (parts[2], parts[4])
            found.append(
                Loop(parts[1], *ends, keyword.start(), _statement_end(body, keyword.start()))
            )
        return found


def only_code(text: str) -> str:
    """Return the text with blanks in place of its strings and preprocessor lines."""
    return _NOT_CODE.sub(lambda found: " " * len(found[0]), text)


def definition(code: str, symbol: str) -> Definition | None:
    """Find the definition of the function that has this symbol.

    Return None unless it is the only one of its name, is outside any class and has no attribute.
    """
    plain = _PLAIN_SYMBOL.fullmatch(symbol)
    name = plain[2][: int(plain[1])] if plain else symbol
    found = list(re.finditer(rf"\b{re.escape(name)}\s*(\([^{{}};]*\))\s*\{{", code))
    if len(found) != 1 or closing(found[0][1], 0) != len(found[0][1]) - 1:
        return None
    named = found[0].start()
    head = _HEAD.fullmatch(code, max(code.rfind(each, 0, named) for each in ";{}") + 1, named)
    return Definition(code, name, head.start(1), named, found[0].end() - 1) if head else None


def line_marker(text: str, at: int) -> str:
    """Return a line marker that gives the text after it the file and line of offset ``at``."""
    *_, last = None, *_MARKER.finditer(text, 0, at)
    line = text.count("\n", last.end(), at) + int(last[1]) if last else 0
    return f"\n# {line} {last[2]}\n" if last else "\n"


def closing(code: str, opening: int) -> int:
    """Return the offset of the bracket that closes this one, or the last offset if none does."""
    depth = 0
    for bracket in _BRACKETS[code[opening]].finditer(code, opening):
        depth += 1 if bracket[0] == code[opening] else -1
        if not depth:
            return bracket.start()
    return len(code) - 1


def _statement_end(code: str, at: int) -> int:
    while at < len(code) and code[at] not in ";{":
        at = (closing(code, at) if code[at] == "(" else at) + 1
    return closing(code, at) if code[at : at + 1] == "{" else at
