"""Independent fits on several cores."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from typing import TypeVar

Fitted = TypeVar("Fitted")


def run(fits: Sequence[Callable[[], Fitted]], jobs: int) -> list[Fitted]:
    """Their results, in order. No worker is left afterwards, as it could disturb a timing."""
    if (jobs := min(jobs, len(fits))) < 2:
        return [fit() for fit in fits]
    from joblib import Parallel, delayed
    from joblib.externals.loky import get_reusable_executor

    # Like smartcc itself, a worker imports nothing from the user's folder or PYTHONPATH.
    path = os.environ.pop("PYTHONPATH", None)
    try:
        with contextlib.chdir("/"):
            return list(Parallel(jobs)(delayed(fit)() for fit in fits))
    finally:
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)
        if path is not None:
            os.environ["PYTHONPATH"] = path
