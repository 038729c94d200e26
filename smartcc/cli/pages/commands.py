"""Hides values that may be secrets in a user's shell command, so that a page can show it."""

from __future__ import annotations

import re

_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+""", re.DOTALL)
_MAY_SPAN_WORDS = re.compile(r"[(`]|\$\{")
_HIDDEN = "=\N{HORIZONTAL ELLIPSIS}"


def without_values(command: str) -> str:
    """Remove what follows the first ``=`` in each word, such as a variable's or a macro's value.

    If the end of a value is unclear, remove the rest of the command too.
    """
    if "=" in command and _WORD.sub("", command).strip():  # a quote is not closed
        return command.partition("=")[0] + _HIDDEN
    shown, done = "", 0
    for word in _WORD.finditer(command):
        name, sign, value = word[0].partition("=")
        if sign:
            shown += command[done : word.start()] + re.sub("['\"]", "", name) + _HIDDEN
            done = word.end()
            if _MAY_SPAN_WORDS.search(value):
                return shown
    return shown + command[done:]
