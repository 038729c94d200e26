"""Results as Markdown tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from benchmarks.results import Figure, Result, by_conditions


def markdown(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    yield ""
    for number, row in enumerate(rows):
        yield f"| {' | '.join(row)} |"
        if number == 0:
            yield "|---" * len(row) + "|"


def lines(results: Sequence[Result], only_totals: bool = False) -> Iterator[str]:
    for conditions, group in by_conditions(results).items():
        yield f"\n## {conditions}"
        for title in dict.fromkeys(title for result in group for title in result.figures):
            rows = {each.name: each.figures[title] for each in group if title in each.figures}
            columns = list(dict.fromkeys(column for row in rows.values() for column in row))
            body = [[name, *(cell(row.get(c, "")) for c in columns)] for name, row in rows.items()]
            totals = [_total([row[c] for row in rows.values() if c in row]) for c in columns]
            foot = [["all", *totals]] if any(totals) and (only_totals or body[1:]) else []
            yield from markdown([[title, *columns], *([] if only_totals else body), *foot])


def cell(figure: Figure) -> str:
    if isinstance(figure, dict):
        return "{ratio:.3f} ({low:.3f} to {high:.3f})".format(**figure)
    if isinstance(figure, bool):
        return "yes" if figure else "no"
    return (
        figure.replace("|", r"\|").replace("\n", " ") if isinstance(figure, str) else f"{figure:g}"
    )


def _total(column: list[Figure]) -> str:
    """The geometric mean of ratios, or how many answers are yes."""
    if ratios := [each["ratio"] for each in column if isinstance(each, dict)]:
        return f"{geometric_mean(ratios):.3f} (mean of {len(ratios)})"
    answers = [each for each in column if isinstance(each, bool)]
    return f"{sum(answers)} of {len(answers)}" if answers else ""
