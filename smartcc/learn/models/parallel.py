"""Independent fits on several cores."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Fitted = TypeVar("Fitted")


def run(fits: Sequence[Callable[[], Fitted]], jobs: int) -> list[Fitted]:
    """Their results, in order. No worker is left afterwards, as it could disturb a timing."""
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
    """Those started here import nothing of the user's, and say nothing when Ctrl-C ends them."""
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
