"""Keeping the values of macros, which may be secrets, out of a lock file."""

from __future__ import annotations

from smartcc.toolchain import digests

# Each is followed by NAME=VALUE, in the same word or in the next.
_DEFINING = ("-D", "--define-macro", "--defsym", "-defsym")
_LISTS = ("-Wp,", "-Wa,")
_PASSING_ON = ("-Xclang", "-Xpreprocessor", "-Xassembler", "-Xclangas")
_START, _END, _DIGITS = "{digest ", "}", 8


def without_values(words: list[str]) -> list[str]:
    """Replace each macro's value by a short digest. Values that are digests are left alone."""
    hidden, follows_option = [], False
    for word in words:
        pieces = word.split(",") if word.startswith(_LISTS) else [word]
        for at, piece in enumerate(pieces):
            if piece in _PASSING_ON or f"{piece}," in _LISTS:
                continue
            if follows_option or piece.startswith(_DEFINING):
                pieces[at] = _without_value(piece)
            follows_option = piece in _DEFINING
        hidden.append(",".join(pieces))
    return hidden


def has_digest(words: list[str]) -> bool:
    return any(f"={_START}" in word for word in words)


def _without_value(definition: str) -> str:
    option = next((f"{each}=" for each in _DEFINING if definition.startswith(f"{each}=")), "")
    name, _, value = definition.removeprefix(option).partition("=")
    if not value or _is_digest(value):
        return definition
    return f"{option}{name}={_START}{digests.of_words((name, value))[:_DIGITS]}{_END}"


def _is_digest(value: str) -> bool:
    digits = value[len(_START) : -len(_END)]
    is_hex = len(digits) == _DIGITS and not digits.strip("0123456789abcdef")
    return is_hex and value == f"{_START}{digits}{_END}"
