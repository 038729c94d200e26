"""Scanning of operand text for both readers, since importing `re` costs too much here."""

from __future__ import annotations

_PUNCTUATION = str.maketrans(dict.fromkeys(",()[]{}<>*&;-+", " "))


def words(text: str) -> list[str]:
    return text.translate(_PUNCTUATION).split()


def integer(text: str) -> int | None:
    digits = text.removeprefix("-")
    return int(text) if digits.isdecimal() and len(digits) < 40 else None


def split_operands(text: str) -> list[str]:
    """Split at the commas that lie outside all brackets. Strings must already be masked."""
    if ", " not in text:
        return [text] if text else []
    operands: list[str] = []
    pieces = text.split(", ")
    start = depth = 0
    for end, piece in enumerate(pieces, 1):
        if "(" in piece or ")" in piece:
            depth += piece.count("(") - piece.count(")")
        if "<" in piece or ">" in piece:
            depth += piece.count("<") - piece.count(">") + piece.count("->")
        if "{" in piece or "}" in piece:
            depth += piece.count("{") - piece.count("}")
        if depth <= 0 or end == len(pieces):
            operands.append(piece if end == start + 1 else ", ".join(pieces[start:end]))
            start, depth = end, 0
    return operands


def last_group(text: str) -> int:
    """Return where the parenthesis opens that the last one closes, or 0 if none does."""
    position = text.rfind(")")
    depth = 1
    while depth and position > 0:
        opening = text.rfind("(", 0, position)
        if opening < 0:
            return 0
        depth += text.count(")", opening, position) - 1
        position = opening
    return max(position, 0)


def closing(text: str) -> int:
    """Return where the parenthesis closes that the text starts with, or its length if nowhere."""
    depth = 0
    for position, letter in enumerate(text):
        depth += (letter == "(") - (letter == ")")
        if not depth:
            return position
    return len(text)
