"""Optional steps, which are skipped on a timeout."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import ParamSpec, TypeVar

from smartcc.measure.clock import OutOfTime

P = ParamSpec("P")
T = TypeVar("T")


def each_in_time(results: Iterable[T]) -> Iterator[T]:
    """Yield the results until one of them runs out of time."""
    try:
        yield from results
    except OutOfTime:
        return


def in_time(work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T | None:
    """Call ``work`` and return its result, or None if it runs out of time."""
    return next(each_in_time(work(*arguments, **options) for _ in range(1)), None)
