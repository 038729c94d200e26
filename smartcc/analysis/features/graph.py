"""Depth-first order, loop nesting and post-dominators, in near-linear time without recursion."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence


class Graph:
    """The part of a directed graph that node 0 reaches.

    `order` is the reverse postorder, in which only back edges point backwards. `loops` maps each
    header, inner ones first, to the nodes and inner headers directly in its loop, in that order.
    `header` gives a node's innermost loop, or -1. An edge into the side of a loop makes the graph
    `irreducible`, and is left out of that loop.
    """

    def __init__(self, successors: Sequence[Iterable[int]]) -> None:
        size = len(successors)
        preorder, self.order, first, last = _search(successors)
        self.rank = [-1] * size
        for rank, node in enumerate(self.order):
            self.rank[node] = rank
        self.entries: list[list[int]] = [[] for _ in range(size)]
        self.latches: dict[int, list[int]] = {}
        for node in self.order:
            for successor in successors[node]:
                if self.is_back_edge(node, successor):
                    self.latches.setdefault(successor, []).append(node)
                else:
                    self.entries[successor].append(node)
        self.loops: dict[int, list[int]] = {}
        self.header, self.depth = [-1] * size, [0] * size
        self.irreducible = False
        if self.latches:
            self._find_loops(preorder, first, last)
            self._nest_loops()

    def is_back_edge(self, source: int, target: int) -> bool:
        return self.rank[target] <= self.rank[source]

    def enters_loop(self, source: int, target: int) -> bool:
        return target in self.loops and not self.is_back_edge(source, target)

    def leaves_loop(self, source: int, target: int) -> bool:
        return self.depth[target] - self.enters_loop(source, target) < self.depth[source]

    def _find_loops(self, preorder: list[int], first: list[int], last: list[int]) -> None:
        """Find the loops by Tarjan's method: walk back from the latches, merging inner loops."""
        merged = list(range(len(first)))
        for header in reversed(preorder):
            if header not in self.latches:
                continue
            members = self.loops[header] = []
            work = list(self.latches[header])
            while work:
                node = work.pop()
                while merged[node] != node:
                    merged[node] = merged[merged[node]]
                    node = merged[node]
                if not first[header] <= first[node] <= last[header]:
                    self.irreducible = True
                elif node != header:
                    merged[node] = header
                    members.append(node)
                    work += self.entries[node]
            members.sort(key=self.rank.__getitem__)

    def _nest_loops(self) -> None:
        for header in reversed(self.loops):
            self.header[header] = header
            self.depth[header] += 1
            for node in self.loops[header]:
                self.header[node], self.depth[node] = header, self.depth[header]


def _search(
    successors: Sequence[Iterable[int]],
) -> tuple[list[int], list[int], list[int], list[int]]:
    """Return preorder, reverse postorder, and the span of preorder numbers under each node."""
    first, last = [-1] * len(successors), [-1] * len(successors)
    first[0] = 0
    preorder, postorder = [0], []
    stack = [(0, iter(successors[0]))]
    while stack:
        node, remaining = stack[-1]
        for successor in remaining:
            if first[successor] < 0:
                first[successor] = len(preorder)
                preorder.append(successor)
                stack.append((successor, iter(successors[successor])))
                break
        else:
            stack.pop()
            last[node] = len(preorder) - 1
            postorder.append(node)
    return preorder, postorder[::-1], first, last


def post_dominators(graph: Graph, successors: Sequence[Iterable[int]]) -> list[int]:
    """Return each node's nearest post-dominator within one trip round its loop.

    Back edges and dead ends lead to an exit numbered `len(successors)`. Skew-binary jump
    pointers keep each search for a common ancestor logarithmic.
    """
    end = len(successors)
    parent, jump, depth = [end] * (end + 1), [end] * (end + 1), [0] * (end + 1)

    def meet(a: int, b: int) -> int:
        if depth[a] < depth[b]:
            a, b = b, a
        while depth[a] > depth[b]:
            a = jump[a] if depth[jump[a]] >= depth[b] else parent[a]
        while a != b:
            a, b = (jump[a], jump[b]) if jump[a] != jump[b] else (parent[a], parent[b])
        return a

    for node in reversed(graph.order):
        above = -1
        for successor in successors[node]:
            target = end if graph.is_back_edge(node, successor) else successor
            above = target if above < 0 else meet(above, target)
        parent[node] = above = end if above < 0 else above
        depth[node] = depth[above] + 1
        even = depth[above] - depth[jump[above]] == depth[jump[above]] - depth[jump[jump[above]]]
        jump[node] = jump[jump[above]] if even else above
    return parent[:end]
