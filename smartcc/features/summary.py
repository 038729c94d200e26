"""From a compiler's dump to the features of the unit and of its hottest function."""

from __future__ import annotations

from smartcc.features import counts, model, nests
from smartcc.features.branches import probabilities
from smartcc.features.calls import call_frequencies
from smartcc.features.frequency import propagate
from smartcc.features.graph import Graph

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from smartcc.features.model import Function, Unit


class Summary:
    """What the models know of a unit. Feature vectors follow `counts.NAMES`.

    `hot_function` is a linker symbol, or None if the unit defines no function. `heat` estimates
    the instructions executed in it, and `loop_depth` is its deepest nest. `repeats` (any loop or
    recursion), `uses_floats` (any floating-point arithmetic) and `has_assembly` (in any function)
    speak of the whole unit, as does `calls_out`: the calls to code elsewhere for each instruction
    executed, maths functions aside. `dense` has the depth of each function that is a dense loop
    nest; see `nests`.
    """

    __slots__ = (
        "calls_out",
        "dense",
        "facts",
        "functions",
        "has_assembly",
        "heat",
        "hot",
        "hot_function",
        "loop_depth",
        "repeats",
        "unit",
        "uses_floats",
    )

    def __init__(
        self,
        functions: dict[str, tuple[float, ...]],
        hot_function: str | None,
        heat: float,
        loop_depth: int,
        repeats: bool,
        facts: Unit,
        calls_out: float,
        dense: dict[str, int],
    ) -> None:
        self.functions, self.hot_function = functions, hot_function
        self.hot = counts.of_unit(()) if hot_function is None else functions[hot_function]
        self.unit = counts.of_unit(functions.values())
        self.facts, self.dense = facts, dense
        self.heat, self.loop_depth = heat, loop_depth
        self.repeats, self.calls_out = repeats, calls_out
        self.uses_floats, self.has_assembly = facts.uses_floats, facts.has_assembly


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


def summarise(family: str, lines: Iterable[str]) -> Summary:
    """Summarise the dump that `toolchain.dumps.dump_commands` makes for "gcc" or "clang"."""
    unit = model.Unit()
    profiles = {function.name: _Profile(function) for function in read(family, lines, unit)}
    unit.defined.update(profiles)
    unit.callees.update(*(profile.calls for profile in profiles.values()))
    frequencies, recursive = call_frequencies({name: p.calls for name, p in profiles.items()}, unit)
    own = {name: profiles[name] for name in frequencies if unit.linkage.get(name) != model.BORROWED}
    heats = {name: frequencies[name] * profile.work for name, profile in own.items()}
    hottest = max(heats, key=heats.__getitem__, default=None)
    calls_out = sum(
        frequencies[name] * frequency
        for name, profile in own.items()
        for callee, frequency in profile.calls.items()
        if callee not in profiles and callee not in unit.aliases and not model.is_maths(callee)
    )
    return Summary(
        functions={name: profile.features for name, profile in own.items()},
        hot_function=hottest,
        heat=0.0 if hottest is None else heats[hottest],
        loop_depth=0 if hottest is None else own[hottest].loop_depth,
        repeats=recursive or any(profile.loop_depth for profile in own.values()),
        facts=unit,
        dense={name: each.loop_depth for name, each in own.items() if each.is_dense},
        calls_out=calls_out / (sum(heats.values()) or 1.0),
    )


def read(family: str, lines: Iterable[str], unit: Unit) -> Iterator[Function]:
    """Import only the reader that this compile needs."""
    if family == "gcc":
        from smartcc.features import gimple

        return gimple.read(lines, unit)
    if family == "clang":
        from smartcc.features import llvm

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
