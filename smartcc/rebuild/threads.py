"""Work on several threads, none of which outlives the call."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from smartcc.measure.clock import Deadline

Item = TypeVar("Item")
Value = TypeVar("Value")


def each(
    work: Callable[[Item, Deadline], Value], items: Iterable[Item], count: int, deadline: Deadline
) -> list[Value]:
    """Apply ``work`` to each item on ``count`` threads, and return the results in order.

    The first failure ends the remaining work, and is raised.
    """
    with ThreadPoolExecutor(count) as pool, deadline.for_threads() as inner:
        futures = [pool.submit(work, item, inner) for item in items]
        try:
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    return [future.result() for future in futures]


def both(
    first: Callable[[Deadline], Item], second: Callable[[Deadline], Value], deadline: Deadline
) -> tuple[Item, Value]:
    works: list[Callable[[Deadline], Any]] = [first, second]
    one, other = each(lambda work, until: work(until), works, 2, deadline)
    return one, other
