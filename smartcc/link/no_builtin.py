"""Which library functions a link's objects were compiled to call as they are written."""

from __future__ import annotations

import os

from smartcc.link import archive, inputs
from smartcc.store.file_store import Memo
from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.toolchain import options
from smartcc.toolchain.unit import Call

EVERY_FUNCTION = ""
_FOR_ONE = "-fno-builtin-"
_KEY = ("objects without built-ins",)


def of_words(words: list[str]) -> set[str]:
    """Return the functions that a command's options name, or EVERY_FUNCTION among them."""
    named = {word.removeprefix(_FOR_ONE) for word in words if word.startswith(_FOR_ONE)}
    return named | {EVERY_FUNCTION for word in words if word in options.NO_BUILTINS}


def note(home: Home, output: str) -> None:
    """Remember an object with such options, because an archive does not keep its path."""
    memo = Memo(home)
    memo.put(_KEY, True)
    if output not in (known := memo.get(key := (*_KEY, os.path.basename(output))) or []):
        memo.put(key, [*filter(os.path.exists, known), output])


def of_link(home: Home, link: Call) -> set[str]:
    """Return ``of_words`` for the link, and for each of its objects that smartcc compiled."""
    memo, journal = Memo(home), Journal(home)
    named = (each for each in link.command.arguments if each.name in ("", "-l"))
    paths = list(filter(None, (inputs.input_file(link, each) for each in named)))
    for path in [each for each in paths if each.endswith(".a")] if memo.get(_KEY) else ():
        for name in _member_names(path):
            paths += memo.get((*_KEY, os.path.basename(name))) or ()
    entries = map(journal.find, paths)
    return of_words(link.command.words).union(*(of_words(each.words) for each in entries if each))


def _member_names(path: str) -> list[str]:
    try:
        return [name for name, _ in archive.members(path)]
    except (OSError, ValueError):
        return []
