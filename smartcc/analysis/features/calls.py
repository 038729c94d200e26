"""How often each function runs, by propagation through the unit's call graph."""

from __future__ import annotations

from smartcc.analysis.features import model
from smartcc.analysis.features.frequency import propagate
from smartcc.analysis.features.graph import Graph


def call_frequencies(
    calls: dict[str, dict[str, float]], unit: model.UnitFacts
) -> tuple[dict[str, float], bool]:
    """Return the frequency of each live function, and whether any of them is recursive.

    `calls` gives, for each defined function, how often one run of it calls each symbol.
    """
    names = sorted(calls)  # the compilers list functions in different orders
    numbers = {name: number for number, name in enumerate(names, 1)}
    _add_aliases(numbers, unit.aliases)
    weights: list[dict[int, float]] = [{} for _ in range(len(names) + 1)]
    called = set()
    for number, name in enumerate(names, 1):
        for callee, frequency in calls[name].items():
            if target := numbers.get(callee):
                weights[number][target] = weights[number].get(target, 0.0) + frequency
                if target != number:
                    called.add(target)

    roots = {number for name, number in numbers.items() if _is_root(name, number in called, unit)}
    # Node 0 only anchors the search. True entry points go first, so that a recursion is headed
    # by the function through which they reach it.
    order = sorted(roots, key=lambda n: (n != numbers.get("main"), n in called, n))
    weights[0] = dict.fromkeys(order, 0.0)
    graph = Graph(weights)
    frequencies = propagate(graph, weights, dict.fromkeys(order, 1.0))
    live = {name: frequencies[n] for n, name in enumerate(names, 1) if graph.rank[n] >= 0}
    return live, bool(graph.loops)


def _add_aliases(numbers: dict[str, int], aliases: dict[str, str]) -> None:
    """Give each alias its function's number. A C++ constructor is mostly called by an alias."""
    other_names: dict[str, list[str]] = {}
    for alias, target in aliases.items():
        other_names.setdefault(target, []).append(alias)
    work = list(numbers)
    while work:
        target = work.pop()
        for alias in other_names.pop(target, ()):
            numbers.setdefault(alias, numbers[target])
            work.append(alias)


def _is_root(name: str, called: bool, unit: model.UnitFacts) -> bool:
    linkage = unit.linkage.get(name, model.EXPORTED)
    if linkage == model.EXPORTED or name in unit.address_taken:
        return True
    return linkage == model.SHARED and not called
