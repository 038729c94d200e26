"""Results go to standard output, and progress to standard error."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from smartcc.errors import SmartccError


def result(arguments: argparse.Namespace, data: object, lines: Iterable[str]) -> None:
    print(json.dumps(data, indent=2) if arguments.json else "\n".join(lines))


def check_writable(path: str) -> None:
    """Fail if ``path`` cannot be written. Call this before long work whose result would be lost."""
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise SmartccError(f"cannot write {path}; name a file in a writable folder.")


def write_page(path: str, html: str) -> None:
    with open(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(html)


def say(text: str) -> None:
    try:
        print(f"smartcc: {text}", file=sys.stderr, flush=True)
    except OSError:  # finish the work even if its progress cannot be shown
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Yield the lines of a table, with the first column aligned left and the others right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *cells in rows:
        yield "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def speedup(value: float, low: float, high: float) -> str:
    from smartcc.measure.statistics import Estimate

    return str(Estimate(value, low, high))
