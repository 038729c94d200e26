"""Speed-up against time, as SVG."""

from __future__ import annotations

from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib.figure

from contest.report import TITLES
from contest.results import Table, speedups

_COLOURS = {"tuned": "C0", "random": "C2", "opentuner": "C1"}
_STEPS = 240


def draw(tables: dict[str, Table], path: Path) -> bool:
    """A panel for each table that has a search's history. Tells whether there was any."""
    tables = {heading: table for heading, table in tables.items() if _histories(table)}
    if not tables:
        return False
    figure = matplotlib.figure.Figure(figsize=(6 * len(tables), 4.5), layout="constrained")
    panels = figure.subplots(1, len(tables), sharey=True, squeeze=False)[0]
    for axes, (heading, table) in zip(panels, tables.items(), strict=True):
        _panel(axes, heading, table)
    panels[0].set_ylabel("speed-up over stock, geometric mean")
    figure.supxlabel(
        "Lines: each search's own unconfirmed leader.\nMarks: measured on the other input.",
        fontsize="small",
    )
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "smartcc"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    return True


def _histories(table: Table) -> dict[str, dict[str, list[list[float]]]]:
    """By search, then by program, for the programs that all of the searches have."""
    found = {
        name: {
            program: result.search["history"]
            for program, result in table.get(name, {}).items()
            if result.estimate and "history" in result.search
        }
        for name in _COLOURS
    }
    found = {name: histories for name, histories in found.items() if histories}
    shared = [
        each for each in next(iter(found.values()), {}) if all(each in h for h in found.values())
    ]
    return {name: {each: found[name][each] for each in shared} for name in found if shared}


def _leader(history: list[list[float]], moment: float) -> float:
    return next((speedup for seconds, speedup in reversed(history) if seconds <= moment), 1.0)


def _panel(axes: Any, heading: str, table: Table) -> None:
    searches = _histories(table)
    first = next(iter(searches))
    programs = list(searches[first])
    budget = table[first][programs[0]].budget
    moments = [budget * step / _STEPS for step in range(_STEPS + 1)]

    def measured(contender: str) -> float | None:
        column = speedups(table, contender)
        complete = all(program in column for program in programs)
        return geometric_mean(column[program] for program in programs) if complete else None

    for name, histories in searches.items():
        curve = [
            geometric_mean(_leader(h, moment) for h in histories.values()) for moment in moments
        ]
        axes.step(moments, curve, where="post", color=_COLOURS[name], label=TITLES[name])
        axes.plot(budget, measured(name), "o", color=_COLOURS[name])
    if quick := measured("quick"):
        axes.plot(budget / 10, quick, "D", color=_COLOURS["tuned"], label=TITLES["quick"])
    if pgo := measured("pgo"):
        axes.axhline(pgo, color="grey", linestyle="--", label=TITLES["pgo"])
    count = f"{len(programs)} program{'s' * (len(programs) != 1)}"
    axes.set(title=f"{heading}\n{count}", xlabel="seconds")
    axes.grid(alpha=0.3)
    axes.legend()
