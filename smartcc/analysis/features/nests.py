"""Recognising dense loop nests and their kinds, which a function's feature counts do not show."""

from __future__ import annotations

from smartcc.analysis.features.graph import Graph
from smartcc.analysis.features.model import Function
from smartcc.analysis.features.text import integer, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MOST_OF_THE_WORK, _MOST_BRANCHES, _FEWEST_TRIPS, _MOST_INSTRUCTIONS = 0.7, 2, 16, 5000
_TYPES = ("%struct.", "%class.", "%union.", "%?")
_Access = tuple[str, frozenset[int]]  # an array, and the loops whose counters are in its subscripts


def inner_loops(function: Function, graph: Graph) -> list[int]:
    """Return the headers of the nests' innermost loops that call nothing and hardly branch."""

    def is_plain(header: int, members: list[int]) -> bool:
        blocks = [function.blocks[each] for each in (header, *members)]
        return (
            graph.loops.keys().isdisjoint(members)
            and not any(block.calls for block in blocks)
            and sum(len(block.targets) - 1 for block in blocks) <= _MOST_BRANCHES
        )

    return [h for h, members in graph.loops.items() if graph.depth[h] > 1 and is_plain(h, members)]


def is_dense(function: Function, graph: Graph, frequencies: list[float]) -> bool:
    inner = set(inner_loops(function, graph))
    work = [each * block.size for each, block in zip(frequencies, function.blocks, strict=True)]
    inside = sum(each for number, each in enumerate(work) if graph.header[number] in inner)
    return inside > _MOST_OF_THE_WORK * sum(work)


def is_contraction(lines: Iterable[str], name: str) -> bool:
    """Whether the deepest nests of this function in LLVM's IR are like a matrix product.

    Such a nest reads each element many times, and reads nothing that it writes except its running
    sums. So it gains from tiling, where a stencil or a substitution loses.
    """
    from smartcc.analysis.features.llvm import reader

    function, body = reader.find(lines, name)
    graph = Graph([block.targets + block.handlers for block in function.blocks] or [[]])
    if (depth := max(graph.depth)) < 3 or len(body) > _MOST_INSTRUCTIONS:
        return False
    deepest = [header for header in graph.loops if graph.depth[header] == depth]
    nest = _Nest(graph, body)
    return set(deepest) <= set(inner_loops(function, graph)) and all(map(nest.contracts, deepest))


class _Nest:
    def __init__(self, graph: Graph, body: list[str]) -> None:
        self._graph = graph
        self._outer = {inner: h for h, members in graph.loops.items() for inner in members}
        self._values: dict[str, _Access | None] = {}
        self._accesses: list[tuple[int, bool, _Access | None]] = []  # block, whether it stores
        self._short: set[int] = set()
        block = -1 if body[0].endswith(":") else 0
        for line in body:
            block += line.endswith(":")
            self._read(block, line.partition(", align")[0].partition(", !")[0])

    def contracts(self, header: int) -> bool:
        loops = self._around(header)[:3]
        inside = [each for each in self._accesses if loops[-1] in self._around(each[0])]
        if self._short.intersection(loops) or not all(access for _, _, access in inside):
            return False
        known = [(block, stores, access) for block, stores, access in inside if access]
        written = {access for _, stores, access in known if stores}
        used = {access for block, _, access in known if self._graph.header[block] == header}
        counters = [indices.intersection(loops) for _, indices in used]
        arrays = {array for array, _ in written}
        return (
            set().union(*counters) == set(loops)
            and all(len(each) < len(loops) for each in counters)
            and all(each in written for each in used if each[0] in arrays)
        )

    def _around(self, block: int) -> list[int]:
        """Return the loops that contain the block, innermost first."""
        found = [self._graph.header[block]]
        while found[-1] in self._outer:
            found.append(self._outer[found[-1]])
        return found

    def _read(self, block: int, line: str) -> None:
        """Note one instruction's memory access, and the loop counters that its value depends on.

        A value that is loaded from a varying address is None, as it cannot be an affine subscript.
        """
        value, _, rest = line.partition(" = ") if line[:1] == "%" else ("", "", line)
        opcode, last = rest.partition(" ")[0], rest.rpartition(" ")[2]
        names = (word for word in words(rest) if word.startswith(("%", "@")))
        operands = [self._value(each) for each in names if not each.startswith(_TYPES)]
        known = [each for each in operands if each]
        is_header = block in self._graph.loops
        if opcode in ("load", "store"):
            self._accesses.append((block, opcode == "store", address := self._value(last)))
            is_fixed = address and not address[1]
            self._values[value] = (value, frozenset()) if is_fixed else None
        elif opcode == "phi" and is_header:
            self._values[value] = value, frozenset([block])
        elif value:
            counters = frozenset[int]().union(*(each[1] for each in known))
            array = known[0][0] if known and opcode in ("getelementptr", "bitcast") else value
            self._values[value] = (array, counters) if len(known) == len(operands) else None
        if opcode == "icmp" and is_header and 0 < (integer(last) or 0) < _FEWEST_TRIPS:
            self._short.add(block)

    def _value(self, name: str) -> _Access | None:
        return self._values.get(name, (name, frozenset()))
