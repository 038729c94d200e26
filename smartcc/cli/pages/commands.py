"""A user's shell command, as a page for other people may show it."""

from __future__ import annotations

import re

_WORD = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\])+""", re.DOTALL)
_MAY_SPAN_WORDS = re.compile(r"[(`]|\$\{")
_HIDDEN = "=\N{HORIZONTAL ELLIPSIS}"


def without_values(command: str) -> str:
    """Each word loses all that follows its first ``=``: a variable's value, or a macro's.

    Where the end of a value is unclear, the rest of the command goes too.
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
