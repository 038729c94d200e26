"""What ``tune`` and ``build`` say of where the time goes, and of what the user could allow."""

from __future__ import annotations

from collections.abc import Iterator

from smartcc.toolchain import knobs
from smartcc.tune import time_shares
from smartcc.tune.recommending import Recommendation
from smartcc.tune.report import Report

# For each word that `recommended` stands for: where it saves time, and what it changes.
_RECOMMENDED = {
    knobs.MALLOC: (
        "the heap",
        "Your programs would take blocks of up to 1 KB from mimalloc, and only those gain. They "
        "may use more memory.",
    ),
    knobs.ALLOWS_DIRECT_CALLS: (
        "the stubs for calls through the PLT",
        "Your shared libraries would call their own functions directly, so a program or a "
        "preloaded library could no longer override those.",
    ),
}


def shares(report: Report) -> Iterator[str]:
    if found := report.time_in:
        parts = (f"{found[part]:.0%} in {name}" for part, name in time_shares.PART_NAMES.items())
        yield f"Where stock's time goes: {', '.join(parts)}."


def advice(report: Report) -> Iterator[str]:
    for each in report.advice:
        yield _gain(each)
        if each.word in _RECOMMENDED:
            yield f"  {_RECOMMENDED[each.word][1]}"
    if any(each.word in _RECOMMENDED for each in report.advice):
        others = report.job.options.allow - knobs.implied_by([knobs.RECOMMENDED])
        words = ",".join([knobs.RECOMMENDED, *sorted(others)])
        yield f"To allow the allocator and direct calls: smartcc config --project allow {words}"


def _gain(advice: Recommendation) -> str:
    option = f"`--allow {advice.word}`"
    if advice.measured:
        return f"{option} would add {advice.measured}, as measured."
    if advice.share is None:
        return f"{option} may gain, but the runs gave too few times or samples to say how much."
    return (
        f"{option} would add up to {advice.speedup:.2f}x. That was not measured, but "
        f"estimated from the {advice.share:.0%} of the time that goes to "
        f"{_RECOMMENDED[advice.word][0]}."
    )
