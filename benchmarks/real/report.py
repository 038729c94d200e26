"""The cells as Markdown tables, apart for each processor."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from contest.report import interval, markdown

from real.catalogue import PROJECTS
from real.cells import Cell

Columns = dict[str, Callable[[Cell], str]]


def lines(cells: Sequence[Cell]) -> Iterator[str]:
    order = list(PROJECTS)
    for processor in dict.fromkeys(cell.processor for cell in cells):
        here = [cell for cell in cells if cell.processor == processor]
        here.sort(key=lambda cell: (order.index(cell.project), cell.compiler))
        main = [cell for cell in here if not (PROJECTS[cell.project].budget or cell.options)]
        unseen = [cell for cell in here if cell.unseen and not cell.options]
        scored = [cell for cell in here if PROJECTS[cell.project].scored and not cell.options]
        yield f"\n## {processor}\n"
        yield from dict.fromkeys(f"- {each.compiler}: {each.compiler_version}" for each in here)
        samples = " or ".join(dict.fromkeys(str(cell.samples) for cell in here))
        yield f"\nSpeed-ups are from {samples} paired samples, with 95% intervals."
        yield from _table("On another input than tuning's", _SPEED | _PLAIN, main)
        yield from _table("What tuning took", _COST, main)
        yield from _table("In a mode that tuning never ran", _UNSEEN, unseen)
        yield from _table("By another score than time", _SPEED, scored)
        for options in dict.fromkeys(cell.options for cell in here if cell.options):
            freer = [cell for cell in here if cell.options == options]
            yield from _table(f"With `{options}`", _SPEED | _PLAIN | _CHOSEN, freer)
        yield from _summary([cell for cell in main if cell.timing])
        for cell in here:
            if cell.failure:
                yield f"\n{cell.project}, {cell.compiler}: {cell.failure}"


def _table(title: str, columns: Columns, cells: Sequence[Cell]) -> Iterator[str]:
    rows = [
        [cell.project, cell.compiler, *(column(cell) for column in columns.values())]
        for cell in cells
        if cell.tune
    ]
    if rows:
        yield f"\n{title}:"
        yield from markdown([["project", "compiler", *columns], *rows])


def _summary(cells: Sequence[Cell]) -> Iterator[str]:
    if not cells:
        return
    gaining = [cell for cell in cells if cell.timing["hand_over_stock"]["low"] > 1]
    confirmed = sum(
        cell.tune["adopted"] and cell.timing["tuned_over_stock"]["low"] > 1 for cell in gaining
    )
    lowest = min(cell.timing["tuned_over_hand"]["speedup"] for cell in cells)
    yield (
        f"\nThe hand-made build gains in {len(gaining)} of {len(cells)} cases, and smartcc has a "
        f"confirmed gain in {confirmed} of those. Its lowest speed-up over it is {lowest:.3f}."
    )


def _claim(cell: Cell) -> str:
    if not cell.tune["adopted"]:
        return "nothing adopted"
    low, high = cell.tune["interval"]
    return interval({"speedup": cell.tune["speedup"], "low": low, "high": high})


def _milestone(tune: dict[str, Any], name: str, unit: float = 1.0) -> str:
    seconds = (tune.get("milestones") or {}).get(name)
    return "" if seconds is None else f"{seconds / unit:.1f}"


_SPEED: Columns = {
    "tuned over stock": lambda cell: interval(cell.timing.get("tuned_over_stock")),
    "hand-made over stock": lambda cell: interval(cell.timing.get("hand_over_stock")),
    "tuned over hand-made": lambda cell: interval(cell.timing.get("tuned_over_hand")),
    "as tune reported": _claim,
}
_PLAIN: Columns = {"-O3 over stock": lambda cell: interval(cell.o3_over_stock)}
_CHOSEN: Columns = {
    "built by": lambda cell: cell.tune["compiler"],
    "allocator": lambda cell: cell.tune["link"].get("malloc", ""),
}
_COST: Columns = {
    "budget, s": lambda cell: f"{cell.budget:g}" if cell.budget else "default",
    "tune, s": lambda cell: f"{cell.tune['seconds']:.0f}",
    "trials": lambda cell: str(cell.tune["trials"]),
    "trials per 2 minutes": lambda cell: f"{cell.tune['trials'] * 120 / cell.tune['seconds']:.1f}",
    "clean build, s": lambda cell: f"{cell.seconds['clean']:.1f}",
    "first trial done, s": lambda cell: _milestone(cell.tune, "first_trial_finished"),
    "over the clean build": lambda cell: _milestone(
        cell.tune, "first_trial_finished", cell.seconds["clean"]
    ),
    "second tune starts a trial, s": lambda cell: _milestone(
        cell.second_tune, "first_trial_started"
    ),
    "advice": lambda cell: ", ".join(
        f"`{each['option']}` {each['speedup']:.2f}" for each in cell.tune["advice"]
    ),
    "peak MB": lambda cell: f"{cell.tune['peak_memory'] / 1e6:.0f}",
}
_UNSEEN: Columns = {
    "tuned on; timed on": lambda cell: PROJECTS[cell.project].modes,
    "functions run": lambda cell: (
        "" if cell.tune["coverage"] is None else f"{cell.tune['coverage']:.0%}"
    ),
    "tuned over stock": lambda cell: interval(cell.unseen.get("tuned_over_stock")),
    "hand-made over stock": lambda cell: interval(cell.unseen.get("hand_over_stock")),
}
