"""Giving gcc's profile a few counts for each branch that the workload never took.

gcc optimises for size whatever has a count of zero. The counts that are added run along whole
cycles of the flow graph, so each block still has as many going in as coming out.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from smartcc.toolchain.pgo import gcda, profile
from smartcc.toolchain.pgo.notes import Arc, functions

# An arc's flags: it has no counter; it stands for a call that never returns; it falls through.
_ON_TREE, _FAKE, _FALLS_THROUGH = 1, 2, 4
_ENTRY, _EXIT = 0, 1
_VISITS, _TRIPS = 64, 32  # for each untaken branch in each run; and for each loop that never ran
_BRIEF = 100  # times in each run, for a function's busiest branch
_MOST_TRIPS = _VISITS * _TRIPS**2


def flow_graphs(notes: bytes) -> dict[int, list[Arc]]:
    """Return each function's arcs in the order of its counters, by its id."""
    return {each.id: each.arcs for each in functions(notes)}


def block_counts(arcs: list[Arc], counters: list[int]) -> list[int]:
    """Return how often each block ran, or [] if none did or the counts do not fit the graph."""
    graph = _Graph.of(arcs, counters)
    return graph.block_counts() if graph else []


def with_counts(counts: bytes, notes: bytes) -> bytes:
    graphs, is_busy = flow_graphs(notes), gcda.busiest_of_program(counts) >= profile.BUSY_COUNT

    def raised(function: int, counters: list[int], runs: int) -> list[int]:
        if not (graph := _Graph.of(graphs.get(function, []), counters)):
            return counters
        # Unless the program is busy, a function that ran only briefly keeps low counts, so that
        # driver/choosing/profiles.py drops it.
        runs = max(runs, 1)
        telling = profile.LEAST_TELLING_COUNT * runs
        if not is_busy and max(least := graph.with_flow(runs, 0)) < telling:
            return least
        return graph.with_flow(_VISITS * runs, _TRIPS, max(counters) <= _BRIEF * runs)

    return gcda.with_arcs(counts, raised)


def branches(counts: bytes, notes: bytes) -> tuple[int, int]:
    """Return how many branches were taken in the functions that ran, and how many they have."""
    graphs, flows = flow_graphs(notes), list[int]()

    def note(function: int, counters: list[int], runs: int) -> list[int]:
        if graph := _Graph.of(graphs.get(function, []), counters):
            flows.extend(graph.flow[number] for number in graph.branches())
        return counters

    gcda.with_arcs(counts, note)
    return sum(each > 0 for each in flows), len(flows)


class _Graph:
    """A function's flow graph. An arc from the exit to the entry makes each run a cycle."""

    def __init__(self, arcs: list[Arc], known: dict[int, int]) -> None:
        self._arcs = arcs
        size = 1 + max(max(arc[:2]) for arc in arcs)
        self._out: list[list[int]] = [[] for _ in range(size)]
        self._in: list[list[int]] = [[] for _ in range(size)]
        for number, (source, target, _) in enumerate(arcs):
            self._out[source].append(number)
            self._in[target].append(number)
        # Exceptions stay cold, as they are in stock. After a call, only an exception takes an arc
        # that does not fall through.
        calling = {source for source, _, flags in arcs if flags & _FAKE and source != _ENTRY}
        self._is_abnormal = [
            bool(flags & _FAKE or (source in calling and not flags & _FALLS_THROUGH))
            for source, _, flags in arcs
        ]
        self.flow, self.counted = self._solved(known), list(known)

    @classmethod
    def of(cls, arcs: list[Arc], counters: list[int]) -> _Graph | None:
        """Return the graph, or None if the function never ran or the counts do not fit it."""
        counted = [number for number, arc in enumerate(arcs) if not arc[2] & _ON_TREE]
        if len(counted) != len(counters) or not any(counters):
            return None
        return cls([*arcs, (_EXIT, _ENTRY, _ON_TREE)], dict(zip(counted, counters, strict=True)))

    def block_counts(self) -> list[int]:
        return [max(self._into(block, self.flow), 0) for block in range(len(self._in))]

    def branches(self) -> list[int]:
        usual = self._tree(_ENTRY, self._out, 1)
        ways = ([n for n in self._out[block] if not self._is_abnormal[n]] for block in usual)
        return [number for each in ways if len(each) > 1 for number in each]

    def with_flow(self, visits: int, trips: int, is_brief: bool = False) -> list[int]:
        """Return the counters with flow added to untaken branches and to loops that never ran.

        Each such branch gets ``visits``, and each such loop ``trips``. The added cycles go through
        the busiest block, where they change the odds least. The few trips in a brief function say
        nothing of other inputs, so its loops get more too.
        """
        arcs, added = self._arcs, [0] * len(self._arcs)
        root = max(range(len(self._in)), key=lambda block: self._into(block, self.flow))
        from_root, to_root = self._tree(root, self._out, 1), self._tree(root, self._in, 0)
        if not any(self.flow[n] > 0 and not arcs[n][2] & _FAKE for n in self._in[_EXIT]):
            to_root = self._tree(root, self._in, 0, with_fake=True) | to_root  # it never returned
        for number in reversed(range(len(arcs))):
            source, target, _ = arcs[number]
            is_untaken = not (self._is_abnormal[number] or self.flow[number] > 0 or added[number])
            if is_untaken and source in from_root and target in to_root:
                for each in (
                    number,
                    *self._path(source, from_root, 0),
                    *self._path(target, to_root, 1),
                ):
                    added[each] += visits
        for back in self._back_arcs():
            latch, header, _ = arcs[back]
            ran = max(self._into(header, self.flow), 0)
            if trips and (is_brief or not ran):
                inside = self._tree(header, self._out, 1, goal=latch)
                more = min(trips * (ran + self._into(header, added)), _MOST_TRIPS)
                for each in (back, *self._path(latch, inside, 0)) if latch in inside else ():
                    added[each] += more
        return [self.flow[number] + added[number] for number in self.counted]

    def _into(self, block: int, flow: list[int]) -> int:
        return sum(flow[number] for number in self._in[block])

    def _solved(self, known: dict[int, int]) -> list[int]:
        """Return every arc's count. Those without a counter form a tree, solved leaves first."""
        flow = [known.get(number, 0) for number in range(len(self._arcs))]
        open_ = [
            {n for n in (*a, *b) if n not in known}
            for a, b in zip(self._in, self._out, strict=True)
        ]
        leaves = [block for block, each in enumerate(open_) if len(each) == 1]
        while leaves:
            if len(open_[block := leaves.pop()]) != 1:
                continue
            number = min(open_[block])
            surplus = self._into(block, flow) - sum(flow[n] for n in self._out[block])
            flow[number] = surplus if self._arcs[number][0] == block else -surplus
            for end in self._arcs[number][:2]:
                open_[end].discard(number)
                leaves.append(end)
        return flow

    def _tree(
        self,
        root: int,
        arcs_of: list[list[int]],
        far_end: int,
        with_fake: bool = False,
        goal: int = -1,
    ) -> dict[int, int]:
        """Map each block to the arc by which a search from the root first reaches it."""
        reached, waiting = {root: -1}, deque([root])
        while waiting and goal not in reached:
            for number in arcs_of[waiting.popleft()]:
                arc = self._arcs[number]
                if arc[far_end] not in reached and (with_fake or not self._is_abnormal[number]):
                    reached[arc[far_end]] = number
                    waiting.append(arc[far_end])
        return reached

    def _path(self, block: int, tree: dict[int, int], near_end: int) -> Iterator[int]:
        while (number := tree[block]) >= 0:
            yield number
            block = self._arcs[number][near_end]

    def _back_arcs(self) -> list[int]:
        """Return the loops' back arcs, with those of outer loops first."""
        order, is_open, found = {_ENTRY: 0}, {_ENTRY}, []
        stack = [(_ENTRY, iter(self._out[_ENTRY]))]
        while stack:
            if (number := next(stack[-1][1], None)) is None:
                is_open.remove(stack.pop()[0])
            elif (target := self._arcs[number][1]) in is_open:
                if target != _ENTRY:
                    found.append(number)
            elif target not in order:
                order[target] = len(order)
                is_open.add(target)
                stack.append((target, iter(self._out[target])))
        return sorted(found, key=lambda number: order[self._arcs[number][1]])
