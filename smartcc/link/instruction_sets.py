"""Which objects were compiled for a wider instruction set than the compiler's default."""

from __future__ import annotations

import os

from smartcc.store.file_store import Memo
from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.toolchain import files
from smartcc.toolchain.command import Command


def note(home: Home, output: str) -> None:
    """Remember such an object by its file name, because an archive does not keep its path."""
    memo, key = Memo(home), _key(output)
    if output not in (known := memo.get(key) or []):
        memo.put(key, [*filter(os.path.exists, known), output])


def of_object(home: Home, name: str, content: bytes) -> frozenset[str]:
    """Return the options that widened an object's instruction set.

    If the recorded object has been deleted, its content cannot be compared, so the name is enough.
    """
    for path in Memo(home).get(_key(name)) or ():
        entry = Journal(home).find(path)
        if entry and (not os.path.exists(path) or files.content(path) == content):
            return Command(entry.words).instruction_sets()
    return frozenset()


def _key(path: str) -> tuple[str, ...]:
    return "objects with instruction sets", os.path.basename(path)
