"""From a compiler's dump to the features of the unit and of its hottest function."""

from __future__ import annotations

from smartcc.analysis.features import counts, library, model, nests
from smartcc.analysis.features.branches import probabilities
from smartcc.analysis.features.calls import call_frequencies
from smartcc.analysis.features.frequency import propagate
from smartcc.analysis.features.graph import Graph
from smartcc.analysis.features.model import Function, UnitFacts
from smartcc.toolchain.knobs import CALL_KINDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

_MOST_NESTS = 8


class Summary:
    """What the models know of a unit. Feature vectors follow `counts.NAMES`.

    `hot_function` is a linker symbol, or None if the unit defines no function. `heat` estimates the
    instructions executed in it, and `loop_depth` is its deepest nest.

    The rest describe the whole unit. `repeats` tells whether it has any loop or recursion,
    `uses_floats` any floating-point arithmetic, and `has_assembly` any inline assembly. `calls` has
    the number of calls of each of `CALL_KINDS` for each instruction executed, maths
    functions aside, and `calls_out` is their sum without the unit's own functions.
    `dense` maps each function that is a dense loop nest to its depth; see `nests`.
    """

    def __init__(self, family: str, lines: Iterable[str]) -> None:
        """Read the dump that `toolchain.dumps.dump_commands` makes for "gcc" or "clang"."""
        self._family, self.facts = family, (facts := UnitFacts())
        profiles = {function.name: _Profile(function) for function in read(family, lines, facts)}
        facts.defined.update(profiles)
        facts.calls = {name: list(profile.calls) for name, profile in profiles.items()}
        facts.callees.update(*facts.calls.values())
        self.uses_floats, self.has_assembly = facts.uses_floats, facts.has_assembly

        runs, recursive = call_frequencies({n: p.calls for n, p in profiles.items()}, facts)
        own = {n: profiles[n] for n in runs if facts.linkage.get(n) != model.INLINE_ONLY}
        self.functions = {name: profile.features for name, profile in own.items()}
        self.unit = counts.of_unit(self.functions.values())
        self.repeats = recursive or any(profile.loop_depth for profile in own.values())
        self.dense = {name: each.loop_depth for name, each in own.items() if each.is_dense}

        heats = {name: runs[name] * profile.work for name, profile in own.items()}
        self.hot_function = hottest = max(heats, key=heats.__getitem__, default=None)
        self.hot = counts.of_unit(()) if hottest is None else own[hottest].features
        self.heat = 0.0 if hottest is None else heats[hottest]
        self.loop_depth = 0 if hottest is None else own[hottest].loop_depth
        self.calls, work = dict.fromkeys(CALL_KINDS, 0.0), sum(heats.values()) or 1.0
        for name, profile in own.items():
            for callee, frequency in profile.calls.items():
                if not model.is_maths(callee):
                    is_own = callee in profiles or callee in facts.aliases
                    kind = library.kind_of_call(callee, is_own)
                    self.calls[kind] += runs[name] * frequency / work
        self.calls_out = sum(rate for kind, rate in self.calls.items() if kind != "own")

    def with_long_loops(self, lines: Callable[[], Iterable[str]]) -> list[str]:
        """Return the functions that gain from a version for long loops, with the hottest first.

        With gcc that is any dense nest, and with clang one that gains from tiling. If the hottest
        function does not gain, none is returned.
        """
        dense, hottest = self.dense, self.hot_function

        def gains(name: str) -> bool:
            is_deep = self.uses_floats and dense[name] > 2
            return self._family == "gcc" or (is_deep and nests.is_contraction(lines(), name))

        if hottest is None or hottest not in dense or not gains(hottest):
            return []
        others = sorted(dense.keys() - {hottest}, key=lambda name: (-dense[name], name))
        return [hottest, *filter(gains, others[:_MOST_NESTS])]


class _Profile:
    """All that is kept of a function: its features, and the work and calls of one run."""

    __slots__ = ("calls", "features", "is_dense", "loop_depth", "work")

    def __init__(self, function: Function) -> None:
        self.features = counts.of_function(function)
        frequencies, self.loop_depth = block_frequencies(function)
        self.is_dense = self.loop_depth > 1 and nests.is_dense(
            function, _graph(function), frequencies
        )
        self.work = 0.0
        self.calls: dict[str, float] = {}
        for block, frequency in zip(function.blocks, frequencies, strict=True):
            self.work += frequency * block.size
            for callee in block.callees:
                self.calls[callee] = self.calls.get(callee, 0.0) + frequency


def read(family: str, lines: Iterable[str], unit: UnitFacts) -> Iterator[Function]:
    """Yield the dump's functions, importing only the reader for this compiler family."""
    if family == "gcc":
        from smartcc.analysis.features.gimple import reader as gimple

        return gimple.read(lines, unit)
    if family == "clang":
        from smartcc.analysis.features.llvm import reader as llvm

        return llvm.read(lines, unit)
    raise ValueError(f"unknown compiler family {family!r}")


def _graph(function: Function) -> Graph:
    return Graph([block.targets + block.handlers for block in function.blocks])


def block_frequencies(function: Function) -> tuple[list[float], int]:
    """Return how often each block runs in one call, and the depth of the deepest loop."""
    blocks = function.blocks
    if not any(block.targets or block.handlers for block in blocks):
        return [float(number == 0) for number in range(len(blocks))], 0
    graph = _graph(function)
    return propagate(graph, probabilities(function, graph), {0: 1.0}), max(graph.depth)
