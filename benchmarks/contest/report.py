"""The results as Markdown tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from contest.catalogue import PROGRAMS
from contest.results import DUEL, Result, Table, speedups

TITLES = {
    "stock": "stock",
    "O3": "-O3",
    "predicted": "predicted",
    "quick": "tuned, a tenth of the time",
    "tuned": "tuned",
    "pgo": "PGO+LTO",
    "random": "random search",
    "opentuner": "OpenTuner",
    DUEL: "tuned over PGO+LTO",
    "native": "native over -march=native",
}
_OTHER_RIVAL = (DUEL, "native")
_ACTIVITIES = ("building", "running", "smartcc")


def lines(heading: str, table: Table) -> Iterator[str]:
    results = [result for column in table.values() for result in column.values()]
    yield f"\n## {heading}\n"
    yield from dict.fromkeys(
        f"{each.compiler_version}; a budget of {each.budget:g} s, "
        f"seed {each.seed}, {each.samples} pairs, 95% intervals."
        for each in results
    )
    yield from markdown(list(_speedup_rows(table)))
    for each in results:
        if each.failure:
            yield f"\n{each.program}, {TITLES[each.contender]}: {each.failure}."
    costs = list(_cost_rows(table))
    if costs:
        yield "\nWhat `tuned` cost, with each activity's share of the CPU time:"
        yield from markdown([["program", "trials", "seconds", *_ACTIVITIES, "peak MB"], *costs])


def markdown(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    yield ""
    for number, row in enumerate(rows):
        yield f"| {' | '.join(row)} |"
        if number == 0:
            yield "|---" * len(row) + "|"


def interval(estimate: dict[str, float] | None) -> str:
    return "{speedup:.3f} ({low:.3f} to {high:.3f})".format(**estimate) if estimate else ""


def _speedup_rows(table: Table) -> Iterator[list[str]]:
    contenders = [name for name in TITLES if name in table]
    programs = [name for name in PROGRAMS if any(name in column for column in table.values())]
    columns = {name: speedups(table, name) for name in contenders}

    def mean(values: list[float]) -> str:
        part = f" ({len(values)} of {len(programs)})" if len(values) < len(programs) else ""
        return f"{geometric_mean(values):.3f}{part}" if values else ""

    def ratio(name: str, peer: str) -> str:
        ours, theirs = columns[name], columns[peer]
        shared = [] if name in (peer, *_OTHER_RIVAL) else [each for each in ours if each in theirs]
        return mean([ours[program] / theirs[program] for program in shared])

    yield ["program", *(TITLES[name] for name in contenders)]
    for program in programs:
        yield [program, *(_cell(table[name].get(program)) for name in contenders)]
    yield ["geometric mean", *(mean(list(column.values())) for column in columns.values())]
    yield ["minimum", *(f"{min(each.values()):.3f}" if each else "" for each in columns.values())]
    for peer in "O3", "pgo", "opentuner":
        if peer in table:
            yield [f"ratio to {TITLES[peer]}", *(ratio(name, peer) for name in contenders)]
    trials = [
        [each.search.get("trials", 0) for each in table[name].values()] for name in contenders
    ]
    yield ["mean trials", *(f"{sum(each) / len(each):.0f}" if any(each) else "" for each in trials)]


def _cell(result: Result | None) -> str:
    if result is None:
        return ""
    if result.failure:
        return "failed"
    if result.search.get("refused"):
        return "refused; {speedup:.3f} untuned".format(**result.estimate)
    return interval(result.estimate)


def _cost_rows(table: Table) -> Iterator[list[str]]:
    tuned = table.get("tuned", {})
    searches = {name: tuned[name].search for name in PROGRAMS if name in tuned}
    searches = {name: search for name, search in searches.items() if "cpu" in search}
    groups = {name: [search] for name, search in searches.items()}
    if len(searches) > 1:
        groups["all"] = list(searches.values())
    for name, group in groups.items():
        cpu = [sum(search["cpu"][activity] for search in group) for activity in _ACTIVITIES]
        yield [
            name,
            *(f"{sum(search[key] for search in group):.0f}" for key in ("trials", "seconds")),
            *(f"{seconds / sum(cpu):.1%}" for seconds in cpu),
            f"{max(search['peak_memory'] for search in group) / 1e6:.0f}",
        ]
