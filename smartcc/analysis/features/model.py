"""The control-flow model that both readers fill and everything else consumes."""

from __future__ import annotations

# These are the kinds of instruction, each named after the feature that counts it. Every instruction
# has exactly one kind.
INT_BINOP, FLOAT_BINOP, BITWISE_BINOP = "integer_binops", "float_binops", "bitwise_binops"
VECTOR, AGGREGATE = "vector_instructions", "aggregate_instructions"
INT_CONVERSION, FLOAT_CONVERSION = "integer_conversions", "float_conversions"
LOAD, STORE, ADDRESS, OTHER_MEMORY = "loads", "stores", "address_computations", "other_memory"
SWITCH, INDIRECT_BRANCH, OTHER_TERMINATOR = "switches", "indirect_branches", "other_terminators"
CONDITIONAL_BRANCH, JUMP = "conditional_branches", "unconditional_branches"
CALL, PHI, OTHER = "calls", "phis", "other_instructions"
# Traits, which an instruction may have besides its kind. A binop on vectors has VECTOR as one.
ASSIGNS = "assignments"
POINTER_ARGUMENT, MANY_ARGUMENTS = "calls_with_pointer_args", "calls_with_over_4_args"
RETURNS_INT = "calls_returning_integer"
RETURNS_FLOAT = "calls_returning_float"
RETURNS_POINTER = "calls_returning_pointer"

# Who can call a function.
EXPORTED = "exported"  # any unit
SHARED = "shared"  # this unit; others that need the inline function or template have a copy
LOCAL = "local"  # this unit
INLINE_ONLY = "inline only"  # the body is here only to be inlined, and is compiled elsewhere

_FEW_ARGUMENTS = 4
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_MATHS = frozenset(
    name + suffix
    for names in (
        ("sqrt", "cbrt", "pow", "hypot", "fma", "fabs", "fmod", "fmin", "fmax", "ldexp"),
        ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "tgamma", "lgamma"),
        ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
        ("floor", "ceil", "round", "trunc", "rint", "cabs", "cexp", "csqrt", "cpow"),
    )
    for name in names
    for suffix in ("", "f", "l")
)


class Comparison:
    """The condition of a two-way branch.

    `relation` is eq, ne, lt, le, gt or ge, `constant` the right side if that is an integer,
    `operands` the values compared, and `expected` the outcome that the programmer announced.
    """

    def __init__(
        self,
        relation: str,
        operands: tuple[str, ...],
        of_pointers: bool = False,
        constant: int | None = None,
        expected: bool | None = None,
    ) -> None:
        self.relation, self.operands = relation, operands
        self.of_pointers, self.constant, self.expected = of_pointers, constant, expected

    def expecting(self, value: int | None) -> Comparison:
        """Set ``expected`` from the value that `__builtin_expect` gave the left side, if any."""
        if value is not None and self.constant is not None and self.relation in ("eq", "ne"):
            self.expected = (value == self.constant) == (self.relation == "eq")
        return self

    def negated(self) -> Comparison:
        expected = None if self.expected is None else not self.expected
        relation = _OPPOSITE.get(self.relation, self.relation)
        return Comparison(relation, self.operands, self.of_pointers, self.constant, expected)


class Block:
    """A basic block. Targets are distinct block numbers; of two, the first is taken on true."""

    def __init__(self) -> None:
        self.size = self.phis = 0
        self.targets: list[int] = []
        self.handlers: list[int] = []  # reached only by an exception or a long jump
        self.comparison: Comparison | None = None
        self.callees: list[str] = []  # one entry for each direct call
        self.calls = self.stores = self.returns = False
        self.text: list[str] = []  # operands, searched only if a heuristic asks who uses a value


class Function:
    """A function's blocks, the entry first, and its tally of instruction kinds and traits."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.blocks: list[Block] = []
        self.tally: dict[str, int] = {}


class UnitFacts:
    """Facts about the whole unit. They are complete only once the reader has reached the end."""

    def __init__(self) -> None:
        self.linkage: dict[str, str] = {}
        self.aliases: dict[str, str] = {}
        self.address_taken: set[str] = set()
        self.defined: set[str] = set()
        self.callees: set[str] = set()
        self.calls: dict[str, list[str]] = {}  # the callees of each function
        self.built_in: set[str] = set()  # those that gcc was also given as __builtin_NAME
        self.uses_floats = self.has_assembly = False


class FunctionBuilder:
    """Fills a function block by block. The current ``block``'s edges are given as labels."""

    def __init__(self, name: str, unit: UnitFacts) -> None:
        self.function, self.unit = Function(name), unit
        self.comparisons: dict[str, Comparison] = {}
        self.expected: dict[str, int | None] = {}  # by `__builtin_expect`
        self._numbers: dict[str, int] = {}
        self._edges: list[tuple[list[str], list[str]]] = []

    def start_block(self, label: str) -> None:
        self.block, self.targets, self.handlers = Block(), list[str](), list[str]()
        self._numbers[label] = len(self._edges)
        self._edges.append((self.targets, self.handlers))
        self.function.blocks.append(self.block)

    def count(self, feature: str, number: int = 1) -> None:
        tally = self.function.tally
        tally[feature] = tally.get(feature, 0) + number

    def add(self, kind: str, assigns: bool = False, number: int = 1) -> None:
        self.block.size += number
        self.count(kind, number)
        if assigns:
            self.count(ASSIGNS, number)

    def add_call(self, callee: str, assigns: bool, arguments: int, any_pointer: bool) -> None:
        """Count a call. ``callee`` is empty for a call through a pointer."""
        self.add(CALL, assigns)
        self.count(POINTER_ARGUMENT, any_pointer)
        self.count(MANY_ARGUMENTS, arguments > _FEW_ARGUMENTS)
        self.block.calls = True
        if callee:
            self.block.callees.append(callee)

    def finish(self) -> Function:
        """Turn each block's labels into distinct block numbers."""
        numbers = self._numbers
        for block, (targets, handlers) in zip(self.function.blocks, self._edges, strict=True):
            if targets or handlers:
                normal = dict.fromkeys([numbers[each] for each in targets if each in numbers])
                abnormal = dict.fromkeys([numbers[each] for each in handlers if each in numbers])
                block.targets = list(normal)
                block.handlers = [number for number in abnormal if number not in normal]
        return self.function


def is_maths(callee: str) -> bool:
    """Whether a call is floating-point arithmetic that a compiler may expand in place."""
    return callee.removeprefix("__builtin_") in _MATHS
