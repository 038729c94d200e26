"""Plots as inline SVG, in colours that follow the page from light to dark."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib
import networkx
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

_INK, _BLUE, _ORANGE = "#010203", "#3987e5", "#e07b28"  # the first becomes the page's text colour
_STYLE = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor"), _INK),
    **dict.fromkeys(("xtick.color", "ytick.color", "grid.color"), _INK),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "text.parse_math"), False),
    **{"svg.fonttype": "none", "svg.hashsalt": "smartcc", "font.size": 9, "grid.alpha": 0.12},
    "figure.constrained_layout.use": True,
}
_TIMES = FuncFormatter(lambda value, _: f"{value:.3g}\N{MULTIPLICATION SIGN}")
_WIDTH, _ROW, _LONGEST_LABEL = 8.0, 0.24, 28


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type, unused-ignore]
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        yield


def _svg(figure: Figure) -> Markup:
    figure.savefig(text := io.StringIO(), format="svg", transparent=True, metadata={"Date": None})
    svg = text.getvalue()
    body = svg[svg.index("<svg") : svg.index("<metadata>")] + svg.partition("</metadata>")[2]
    return Markup(body.replace(_INK, "currentColor"))


def _short(name: str) -> str:
    name = os.path.basename(name).encode(errors="replace").decode()
    return name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"


@_styled()
def progress(history: Sequence[Sequence[float]], seconds: float, confirmed: float | None) -> Markup:
    axes = (figure := Figure((_WIDTH, 2.4))).add_subplot()
    times, speedups = zip((0, 1.0), *history, strict=True)
    steps = [*times, seconds], [*speedups, speedups[-1]]
    axes.step(*steps, where="post", color=_BLUE, label="the leader, unconfirmed")
    if confirmed:
        axes.plot(seconds, confirmed, "o", color=_ORANGE, label="confirmed")
    axes.set(xlabel="seconds", ylabel="speed-up")
    axes.yaxis.set_major_formatter(_TIMES)
    axes.grid()
    axes.legend(frameon=False, loc="lower right")
    return _svg(figure)


@_styled()
def violins(speedups: Mapping[str, Sequence[float]]) -> Markup:
    """Draw a violin plot of each name's speed-ups, with a mark at the best one."""
    names = sorted(speedups, key=lambda name: max(speedups[name]))
    axes = (figure := Figure((_WIDTH, 0.7 + _ROW * len(names)))).add_subplot()
    places, values = range(len(names)), [speedups[name] for name in names]
    bodies = axes.violinplot(
        values, places, orientation="horizontal", widths=0.9, showextrema=False, points=40
    )
    for body in bodies["bodies"]:  # type: ignore[attr-defined]
        body.set(facecolor=_BLUE, alpha=0.6)
    axes.plot(list(map(max, values)), places, ".", color=_ORANGE)
    axes.axvline(1, color=_INK, linewidth=0.6)
    axes.set_yticks(places, list(map(_short, names)))
    axes.set(xlabel="speed-up", xscale="log", ylim=(-0.7, len(names) - 0.3))
    low, high = axes.get_xlim()
    ticks = (0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.5, 2, 3, 5, 10)
    wide = high / low > 3
    axes.set_xticks([t for t in ticks if low <= t <= high and not (wide and t in (0.8, 0.9, 1.1))])
    axes.xaxis.set(major_formatter=_TIMES, minor_locator=NullLocator())
    axes.grid(axis="x")
    return _svg(figure)


@_styled()
def scatter(points: Sequence[tuple[str, float, float, bool]]) -> Markup:
    """Draw points, each given as its name, x, y, and whether to highlight it.

    A highlighted point is always labelled, and any other only if there is room.
    """
    width, height = (np.ptp([point[axis] for point in points]) or 1.0 for axis in (1, 2))
    gap, letter, line = width / 70, width / 70, height / 36
    axes = (figure := Figure((_WIDTH, 5.5))).add_subplot()
    taken = [(x, x, y) for _, x, y, _ in points]
    for name, x, y, stands_out in sorted(points, key=lambda point: not point[3]):
        axes.plot(x, y, "o", color=_ORANGE if stands_out else _BLUE, markersize=5)
        length = letter * len(label := _short(name))
        for side, start in (("left", x + gap), ("right", x - gap - length)):
            end = start + length
            if stands_out or not any(
                a < end and start < b and abs(y - level) < line for a, b, level in taken
            ):
                taken.append((start, end, y))
                anchor = start if side == "left" else end
                axes.text(anchor, y, label, ha=side, va="center", fontsize=8)
                break
    axes.margins(0.14, 0.04)
    axes.autoscale_view()
    axes.set_axis_off()
    return _svg(figure)


@_styled()
def network(parents: Mapping[str, Sequence[str]]) -> Markup:
    """Draw a Bayesian network on a ring. A parent that is not itself a choice is a factor."""
    graph = networkx.DiGraph([(parent, name) for name in parents for parent in parents[name]])
    order = [*sorted(graph.nodes - parents.keys()), *(name for name in parents if name in graph)]
    places = networkx.circular_layout(order)
    axes = (figure := Figure((_WIDTH, 4.6))).add_subplot()
    for name, (x, y) in places.items():
        axes.plot(x, y, "o", color=_BLUE if name in parents else _ORANGE, markersize=9)
        side = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        axes.text(1.07 * x, 1.11 * y, name, ha=side, va="center")
    arrow = {"arrowstyle": "-|>", "color": _INK, "alpha": 0.5, "shrinkA": 6, "shrinkB": 6}
    for parent, name in graph.edges:
        axes.annotate("", places[name], places[parent], arrowprops=arrow).set_in_layout(False)
    axes.set(xlim=(-1.6, 1.6), ylim=(-1.2, 1.2))
    axes.set_axis_off()
    return _svg(figure)
