"""Wu and Larus's propagation of frequencies, for a flow graph and a call graph alike."""

from __future__ import annotations

from smartcc.analysis.features.graph import Graph

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

MAX_CYCLIC = 0.99  # an endless loop or recursion runs 100 times
CEILING = 1e100  # keeps products finite however deep the nesting
_IRREDUCIBLE_SWEEPS = 3


def propagate(
    graph: Graph, weights: Sequence[dict[int, float]], floors: dict[int, float]
) -> list[float]:
    """Return how often each node runs.

    `weights[a][b]` is how often b follows one run of a: a branch probability, or a number of
    calls. A node in `floors` is entered at least that often from outside its own loop.
    """
    cyclic = _cyclic_probabilities(graph, weights)
    frequency = [0.0] * len(weights)
    for _ in range(_IRREDUCIBLE_SWEEPS if graph.irreducible else 1):
        sideways = _sideways_flow(graph, weights, cyclic, frequency)
        for node in graph.order:
            inflow = sideways.get(node, 0.0)
            for source in graph.entries[node]:
                inflow += frequency[source] * weights[source][node]
            frequency[node] = _repeated(max(inflow, floors.get(node, 0.0)), cyclic.get(node, 0.0))
    return frequency


def _repeated(inflow: float, cyclic: float) -> float:
    return min(inflow / (1.0 - min(cyclic, MAX_CYCLIC)), CEILING)


def _cyclic_probabilities(graph: Graph, weights: Sequence[dict[int, float]]) -> dict[int, float]:
    """Return the flow that comes back to each header from one run of it, inner loops first.

    The paper walks an inner loop again for each loop around it. Here a node keeps its frequency
    relative to a header, and path compression rescales that on demand.
    """
    cyclic: dict[int, float] = {}
    base: dict[int, int] = {}
    relative: dict[int, float] = {}

    def flow(sources: list[int], target: int, header: int) -> float:
        total = 0.0
        for source in sources:
            path, root = [], source
            while root in base:
                path.append(root)
                root = base[root]
            scale = 1.0
            for node in reversed(path):
                scale = min(scale * relative[node], CEILING)
                base[node], relative[node] = root, scale
            if root == header:
                total += scale * weights[source][target]
        return total

    for header, members in graph.loops.items():
        for node in members:
            inflow = flow(graph.entries[node], node, header)
            base[node], relative[node] = header, _repeated(inflow, cyclic.get(node, 0.0))
        cyclic[header] = flow(graph.latches[header], header, header)
    return cyclic


def _sideways_flow(
    graph: Graph,
    weights: Sequence[dict[int, float]],
    cyclic: dict[int, float],
    frequency: list[float],
) -> dict[int, float]:
    """Return the flow that reached each header in the last sweep by its loop's side entries."""
    sideways = {}
    for header, probability in cyclic.items():
        back = sum(frequency[latch] * weights[latch][header] for latch in graph.latches[header])
        surplus = back - probability * frequency[header]
        if surplus > back * 1e-9:  # anything smaller is rounding
            sideways[header] = surplus * MAX_CYCLIC / max(probability, MAX_CYCLIC)
    return sideways
