"""The searches' speed-up against time, as SVG."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib.figure

from benchmarks.contenders import HAND, TUNED
from benchmarks.experiments.speed import OTHER_INPUT
from benchmarks.results import Result, by_conditions

_COLOURS = {TUNED: "C0", "random": "C2", "opentuner": "C1", "quick": "C3"}
_STEPS = 240


def draw(results: Sequence[Result], path: Path) -> bool:
    """A panel for each group of results that has searches. Tells whether there was any."""
    groups = {name: group for name, group in by_conditions(results).items() if _searches(group)}
    if not groups:
        return False
    figure = matplotlib.figure.Figure(figsize=(6 * len(groups), 4.5), layout="constrained")
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for axes, group in zip(panels, groups.values(), strict=True):
        _panel(axes, group)
    panels[0].set_ylabel("speed-up over stock, geometric mean")
    note = "Lines: each search's own unconfirmed leader.\nMarks: measured on the other input."
    figure.supxlabel(note, fontsize="small")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "smartcc"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    return True


def _searches(group: list[Result]) -> list[str]:
    return [name for name in _COLOURS if all(name in each.reports for each in group)]


def _leader(history: list[list[float]], moment: float) -> float:
    return next((speedup for seconds, speedup in reversed(history) if seconds <= moment), 1.0)


def _measured(group: list[Result], contender: str) -> float | None:
    column = (each.figures[OTHER_INPUT].get(f"{contender} over stock") for each in group)
    ratios = [each["ratio"] for each in column if isinstance(each, dict)]
    return geometric_mean(ratios) if ratios else None


def _panel(axes: Any, group: list[Result]) -> None:
    for name in _searches(group):
        histories = [each.reports[name].get("history", []) for each in group]
        end = max(each.reports[name].get("seconds", 0) for each in group)
        moments = [end * step / _STEPS for step in range(_STEPS + 1)]
        curve = [geometric_mean(_leader(each, at) for each in histories) for at in moments]
        axes.step(moments, curve, where="post", color=_COLOURS[name], label=name)
        axes.plot(end, _measured(group, name), "o", color=_COLOURS[name])
    if by_hand := _measured(group, HAND):
        axes.axhline(by_hand, color="grey", linestyle="--", label=HAND)
    title = f"{group[0].compiler}\n{group[0].processor}; programs: {len(group)}"
    axes.set_title(title, fontsize="medium")
    axes.set_xlabel("seconds")
    axes.grid(alpha=0.3)
    axes.legend()
