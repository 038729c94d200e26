"""The one word that says how a build's speed compares with stock's."""

from __future__ import annotations

from smartcc.measure.statistics import LEAST_GAIN, Estimate

FASTER, NO_GAIN, SLOWER, NOT_MEASURED = "faster", "no_gain", "slower", "not_measured"


def of(estimate: Estimate | None) -> str:
    """Return the verdict on a speed-up over stock.

    A gain or a loss counts only if the whole interval lies more than 1% from stock. An interval
    that shows neither, and is too wide for a figure, says nothing.
    """
    if estimate is None:
        return NOT_MEASURED
    if estimate.low > LEAST_GAIN:
        return FASTER
    if estimate.high < 1 / LEAST_GAIN:
        return SLOWER
    return NO_GAIN if estimate.is_precise else NOT_MEASURED


def sentence(verdict: str, subject: str) -> str:
    """Say the verdict on a ``subject`` such as "the tuned build"."""
    clause = {
        FASTER: f"{subject} is faster than stock",
        NO_GAIN: f"{subject} shows no gain over stock",
        SLOWER: f"{subject} is slower than stock",
        NOT_MEASURED: f"it is not known whether {subject} is faster than stock",
    }[verdict]
    return f"Verdict: {clause}."
