"""What a lock's portable profile should hold."""

from __future__ import annotations

import os
from collections.abc import Collection

from smartcc.driver.lock.lock_file import Entry
from smartcc.toolchain import knobs
from smartcc.toolchain.pgo import line_counts
from smartcc.toolchain.pgo.line_counts import LineCounts


def content(had: str, learned: Collection[str], units: list[Entry]) -> bytes:
    """Return the new text, or b"" if the lock needs none. May raise ValueError.

    ``had`` is the path of the lock's profile, if any, and ``learned`` are those of this machine's.
    The old counts stay for each file that the new ones lack, unless the project has lost that file.
    """
    if not ((had or learned) and any(f"{knobs.PGO}=" in each["recipe"] for each in units)):
        return b""
    old = line_counts.read(had) if had else LineCounts([])
    if not (parts := [line_counts.read(path) for path in sorted(learned)]):
        return old.text()
    functions = line_counts.summed(each for part in parts for each in part.functions)
    new = line_counts.renewed(old, LineCounts(functions, min(part.hot for part in parts)))
    named = (path for each in units for path in (each["source"], *each.get("inputs", ())))
    others = set(map(os.path.basename, named)) - {each.file for each in functions}
    kept = (each for each in old.functions if each.file in others)
    return LineCounts([*new.functions, *kept], new.hot).text()
