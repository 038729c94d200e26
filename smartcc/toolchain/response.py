"""``@file`` arguments, read by the compiler's quoting rules, which are not the shell's."""

from __future__ import annotations

import os

from smartcc.toolchain.command import is_stream

MAX_DEPTH = 16
MAX_BYTES = 16 << 20
_ESCAPED_IN_QUOTES = {'"': '"\\$`', "'": ""}


def split(text: str) -> list[str] | None:
    """Split as libiberty does; None for a backslash that compilers read in different ways.

    For clang and older gcc it escapes any character, inside quotes too. Newer gcc follows POSIX.
    """
    if not any(special in text for special in "\\'\"") and text.isascii():
        return [word.decode() for word in text.encode().split()]
    words: list[str] = []
    word: list[str] | None = None
    quote = ""
    characters = iter(text)
    for character in characters:
        if not quote and character in " \t\n\r\f\v":
            if word is not None:
                words.append("".join(word))
            word = None
            continue
        if word is None:
            word = []
        if character == "\\":
            escaped = next(characters, "\n")
            if escaped == "\n" or escaped not in _ESCAPED_IN_QUOTES.get(quote, escaped):
                return None
            word.append(escaped)
        elif character == quote:
            quote = ""
        elif not quote and character in "'\"":
            quote = character
        else:
            word.append(character)
    if word is not None:
        words.append("".join(word))
    return words


def expand(words: list[str]) -> list[str] | None:
    """Replace each ``@file`` by its words; None where only the compiler can say what it means."""
    expanded: list[str] = []
    pending = [(word, 0) for word in reversed(words)]
    allowance = MAX_BYTES
    while pending:
        word, depth = pending.pop()
        if not word.startswith("@"):
            expanded.append(word)
            continue
        # A pipe would be used up, so only a regular file is opened.
        if depth == MAX_DEPTH or is_stream(word[1:]):
            return None
        try:
            with open(word[1:], "rb") as file:
                content = file.read(allowance + 1)
        except (OSError, ValueError):
            return None
        allowance -= max(len(content), 4096)
        if allowance < 0 or b"\0" in content or (inner := split(os.fsdecode(content))) is None:
            return None
        pending += [(each, depth + 1) for each in reversed(inner)]
    return expanded
