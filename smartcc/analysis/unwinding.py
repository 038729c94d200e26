"""Letting an exception pass through C code that LTO has joined with C++.

A C compiler marks each function as one that never throws. The unwinder ignores that mark, but LTO
shows it to the C++ callers, which then drop their handlers.
"""

from __future__ import annotations

from smartcc.analysis.unit_analysis import Analyst
from smartcc.toolchain.unit import Unit

EXCEPTIONS = "-fexceptions"
_CLEANUP = r"[(,:]\s*(__)?cleanup(__)?\s*\("


def flags(unit: Unit, analyst: Analyst) -> list[str]:
    """Return the options that remove the mark, if they change nothing else about the unit.

    A unit that uses the ``cleanup`` attribute gets none. They would make an exception run the
    clean-up function, which it does not in stock.
    """
    if unit.is_cxx or {EXCEPTIONS, "-fno-exceptions"} & set(unit.command.words):
        return []

    def has_cleanup() -> bool:
        import re

        return bool(re.search(_CLEANUP, analyst.preprocessed(unit, [], [])))

    content = analyst.analyse(unit).content
    if analyst.tools.memo.recall(("has a cleanup", *unit.key()), has_cleanup, content):
        return []
    return [EXCEPTIONS, "-U__EXCEPTIONS"]  # headers such as pthread.h go by that macro
