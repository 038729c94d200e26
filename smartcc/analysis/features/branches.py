"""Branch probabilities from Ball and Larus's heuristics, combined as Wu and Larus (1994) do."""

from __future__ import annotations

from smartcc.analysis.features.graph import Graph, post_dominators
from smartcc.analysis.features.model import Comparison, Function
from smartcc.analysis.features.text import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# How often each heuristic's prediction comes true.
LOOP_BRANCH = 0.88
POINTER = 0.60
OPCODE = 0.84
GUARD = 0.62
LOOP_EXIT = 0.80
LOOP_HEADER = 0.75
CALL = 0.78
STORE = 0.55
RETURN = 0.72

EXPECT = 0.90  # __builtin_expect, as gcc rates it
COLD = 1e-6  # an exception, or a path that can only end in a call that never returns

# The best outcome of the paths from a block. An endless loop counts as returning.
_NEVER_RETURNS, _LOOPS_FIRST, _RETURNS = range(3)


def combine(a: float, b: float) -> float:
    """Dempster and Shafer's rule for two pieces of evidence on one two-way choice."""
    return a * b / (a * b + (1.0 - a) * (1.0 - b))


def probabilities(function: Function, graph: Graph) -> list[dict[int, float]]:
    """Return, for each block, the probability of going to each of its successors."""
    predictor = None
    result: list[dict[int, float]] = []
    for number, block in enumerate(function.blocks):
        if len(block.targets) > 1 and graph.rank[number] >= 0:
            predictor = predictor or _Predictor(function, graph)
            weights = predictor.weights(number)
        else:
            weights = dict.fromkeys(block.targets, 1.0)
        weights.update(dict.fromkeys(block.handlers, COLD))
        total = sum(weights.values())
        result.append({target: weight / total for target, weight in weights.items()})
    return result


def _comparison_evidence(comparison: Comparison) -> Iterator[float]:
    relation = comparison.relation
    if comparison.of_pointers:
        if relation in ("eq", "ne"):
            yield POINTER if relation == "ne" else 1.0 - POINTER
    elif comparison.constant == 0 or (comparison.constant is not None and relation in ("eq", "ne")):
        yield 1.0 - OPCODE if relation in ("eq", "lt", "le") else OPCODE


class _Predictor:
    def __init__(self, function: Function, graph: Graph) -> None:
        self.blocks, self.graph = function.blocks, graph
        self.used: dict[int, frozenset[str]] = {}
        outcomes = self._outcomes(exits_normally=function.name == "main")
        self.likely: list[list[int]] = []
        for block in self.blocks:
            best = max((outcomes[target] for target in block.targets), default=_NEVER_RETURNS)
            self.likely.append([target for target in block.targets if outcomes[target] == best])
        self.loop_tests = self._loop_tests()
        self.post_dominator = post_dominators(graph, self.likely)

    def _outcomes(self, exits_normally: bool) -> list[int]:
        """Return, for each block, the best outcome of the paths that start there.

        A loop before `abort` only reports an error, but in main a loop before `exit` is the work.
        """
        blocks = self.blocks
        sources: list[list[int]] = [[] for _ in blocks]
        for number, block in enumerate(blocks):
            for target in block.targets:
                sources[target].append(number)

        def reaching(goals: list[int]) -> set[int]:
            found = set(goals)
            while goals:
                for source in sources[goals.pop()]:
                    if source not in found:
                        found.add(source)
                        goals.append(source)
            return found

        ends = reaching([n for n, block in enumerate(blocks) if not block.targets])
        returning = reaching(
            [n for n, block in enumerate(blocks) if block.returns or n not in ends]
        )
        loops = reaching(list(self.graph.loops))
        looping = _RETURNS if exits_normally else _LOOPS_FIRST
        return [
            _RETURNS if n in returning else looping if n in loops else _NEVER_RETURNS
            for n in range(len(blocks))
        ]

    def _loop_tests(self) -> dict[int, int]:
        """Pick each loop's own test: its first exit that is not cold, or else its first exit.

        Before optimisation the test of a `for` or `while` is at the top, and has no back edge.
        """
        tests: dict[int, int] = {}
        for wanted in (2, 1):
            for number in self.graph.order:
                if len(self.likely[number]) == wanted and self._staying(number) is not None:
                    tests.setdefault(self.graph.header[number], number)
        return tests

    def _staying(self, number: int) -> int | None:
        """Return the target that stays in the loop, if the only other one leaves it."""
        targets = self.blocks[number].targets
        if len(targets) != 2 or not self.graph.depth[number]:
            return None
        staying = [target for target in targets if not self.graph.leaves_loop(number, target)]
        return staying[0] if len(staying) == 1 else None

    def weights(self, number: int) -> dict[int, float]:
        targets, likely = self.blocks[number].targets, self.likely[number]
        staying = self._staying(number)
        if staying is not None and (
            self.loop_tests.get(self.graph.header[number]) == number
            or (len(likely) == 2 and self.graph.is_back_edge(number, staying))
        ):
            return {t: LOOP_BRANCH if t == staying else 1.0 - LOOP_BRANCH for t in targets}
        if len(targets) > 2 or len(likely) < 2:
            return dict.fromkeys(targets, COLD) | dict.fromkeys(likely, 1.0)
        probability = 0.5
        for evidence in self._evidence(number, staying):
            probability = combine(probability, evidence)
        return {targets[0]: probability, targets[1]: 1.0 - probability}

    def _evidence(self, number: int, staying: int | None) -> Iterator[float]:
        """Yield the probability of the first target, by each heuristic that applies."""
        block = self.blocks[number]
        first, second = block.targets
        if block.comparison:
            if block.comparison.expected is not None:
                yield EXPECT if block.comparison.expected else 1.0 - EXPECT
                return
            yield from _comparison_evidence(block.comparison)
        if staying is not None:
            yield LOOP_EXIT if staying == first else 1.0 - LOOP_EXIT
        rates = (GUARD, LOOP_HEADER, 1.0 - CALL, 1.0 - STORE, 1.0 - RETURN)
        traits = zip(rates, self._traits(number, first), self._traits(number, second), strict=True)
        for rate, of_first, of_second in traits:
            if of_first != of_second:
                yield rate if of_first else 1.0 - rate

    def _traits(self, number: int, target: int) -> tuple[bool, bool, bool, bool, bool]:
        """Return whether the target uses a compared value, starts a loop, calls, stores, returns.

        The first four are false for a block that runs whichever way the branch goes. Both compilers
        merge a function's returns, so a jump to the return counts as one.
        """
        block, graph = self.blocks[target], self.graph
        following = block.targets[0] if len(block.targets) == 1 else target
        returns = block.returns or self.blocks[following].returns
        if self.post_dominator[number] == target or graph.is_back_edge(number, target):
            return False, False, False, False, returns
        loops = graph.enters_loop(number, target) or graph.enters_loop(target, following)
        return self._guards(number, target), loops, block.calls, block.stores, returns

    def _guards(self, number: int, target: int) -> bool:
        comparison = self.blocks[number].comparison
        if not comparison or not comparison.operands:
            return False
        if target not in self.used:
            self.used[target] = frozenset(words(" ".join(self.blocks[target].text)))
        return not self.used[target].isdisjoint(comparison.operands)
