"""Runs independent model fits on several cores."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Fitted = TypeVar("Fitted")


def run(fits: Sequence[Callable[[], Fitted]], jobs: int) -> list[Fitted]:
    """Run the fits and return their results in order.

    The workers are shut down afterwards, because they could disturb a timing.
    """
    if (jobs := min(jobs, len(fits))) < 2:
        return [fit() for fit in fits]
    from joblib import Parallel, delayed
    from joblib.externals.loky import get_reusable_executor

    with _for_workers():
        results = Parallel(jobs, return_as="generator")(delayed(fit)() for fit in fits)
    fitted = list(results)
    get_reusable_executor(reuse=True).shutdown()  # after a failure, joblib ends them itself
    return fitted


@contextlib.contextmanager
def _for_workers() -> Iterator[None]:
    """Make workers that start in this block import none of the user's code, and ignore Ctrl-C.

    They then print nothing when an interruption ends them.
    """
    sys.warnoptions.append("ignore:resource_tracker")
    path, handler = os.environ.pop("PYTHONPATH", ""), signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with contextlib.chdir("/"):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
        sys.warnoptions.pop()
        if path:
            os.environ["PYTHONPATH"] = path
