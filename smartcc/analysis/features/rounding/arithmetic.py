"""The flow of a unit's values through its calls, and into operations that fold inexactly."""

from __future__ import annotations

from itertools import product

from smartcc.analysis.features.model import UnitFacts
from smartcc.analysis.features.risks import CONSTANT, FOLDABLE, INEXACT
from smartcc.analysis.features.rounding import EXACT_MATHS, INEXACT_MATHS, POWERS, plain_name
from smartcc.analysis.features.rounding.flow import LITERAL, Flow

_FOLDED = EXACT_MATHS | INEXACT_MATHS | {"abs", "labs", "llabs", "ffs", "toupper", "tolower"}


class Arithmetic(Flow):
    def __init__(self, unit: UnitFacts, calls_inexact: bool, may_fuse: bool) -> None:
        super().__init__()
        self.unit, self.calls_inexact, self.may_fuse = unit, calls_inexact, may_fuse
        self.found: set[str] = set()
        # Each operation, with the operands that must be known for it to be folded.
        self.inexact: list[tuple[str, list[str]]] = []
        self._by_pointer = [
            name for name in unit.address_taken if plain_name(name) in INEXACT_MATHS
        ]

    def define(self, name: str, parameters: list[str]) -> None:
        """Connect a function's parameters and its result, named `{name} returns`, to its calls."""
        aliases = [alias for alias, target in self.unit.aliases.items() if target == name]
        if not self.unit.address_taken.isdisjoint((name, *aliases)):
            aliases.append(f"any of {len(parameters)}")
        for each in (name, *aliases):
            self.copy(f"{each} returns", f"{name} returns")
            for place, parameter in enumerate(parameters):
                self.copy(parameter, f"{each} takes {place}")

    def call(self, value: str, callee: str | None, arguments: list[str]) -> None:
        name = plain_name(callee or "")
        if callee is None or callee in self.unit.defined or callee in self.unit.aliases:
            target = callee or f"any of {len(arguments)}"
            self.copy(value, f"{target} returns")
            for place, argument in enumerate(arguments):
                self.copy(f"{target} takes {place}", argument)
        if callee is None:
            if self._by_pointer:
                self.depend(pointer := f"{value} callee", LITERAL)
                self.inexact += product(self._by_pointer, ([pointer, each] for each in arguments))
        elif name.startswith(("mem", "str", "stp", "ato")):
            self._on_memory(value, name, arguments)
        elif name == "calloc":
            self.store(value, LITERAL)
        elif name in _FOLDED or callee.startswith(("llvm.", "__builtin_", ".")):
            self._on_numbers(value, callee, name, arguments)

    def _on_numbers(self, value: str, callee: str, name: str, arguments: list[str]) -> None:
        if name.startswith(("sincos", "frexp", "modf", "remquo", "lgamma")):
            count = 1 + name.startswith("remquo")
            for pointer in arguments[count:]:
                self.store(pointer, value)
            arguments = arguments[:count]
        # No option reaches an intrinsic, so its name stays as it is.
        spelled = callee if callee.startswith(("__builtin_", "llvm.")) else name
        spelled = f"__builtin_{callee}" if callee in self.unit.built_in else spelled
        if name in POWERS:
            self.inexact += [(spelled, [argument]) for argument in arguments]
        elif name in INEXACT_MATHS:
            self.inexact.append((spelled, arguments))
        if name in _FOLDED or name == "fmuladd":
            self.compute(value, *arguments)
        elif name.startswith(("expect", "assume_aligned", "launder", "threadlocal")):
            self.copy(value, *arguments[:1])
        else:
            self.depend(value, *arguments)

    def _on_memory(self, value: str, name: str, arguments: list[str]) -> None:
        if name == "memset" or "cpy" in name or name == "memmove":
            if len(arguments) > 1:
                (self.store if name == "memset" else self.move)(arguments[0], arguments[1])
                self.copy(value, arguments[0])
        elif arguments:
            self.load(value, arguments[0])

    def risks(self) -> tuple[list[str], dict[str, list[str]]]:
        known, operations = self.known() if self.inexact else set(), dict[str, set[str]]()
        for name, operands in self.inexact:
            kind = FOLDABLE if known.issuperset(operands) else INEXACT
            kind = CONSTANT if self.fixed.issuperset(operands) else kind
            operations.setdefault(name, set()).add(kind)
            self.found |= {kind, INEXACT} if kind == FOLDABLE else {kind}
        for name in self._by_pointer:  # another unit may call it with a constant
            operations.setdefault(name, {INEXACT})
        return sorted(self.found), {name: sorted(kinds) for name, kinds in operations.items()}
