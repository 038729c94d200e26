"""The control-flow model that both readers fill and everything else consumes."""

from __future__ import annotations

# What an instruction does. Each one is of exactly one of these kinds.
INT_BINOP = 0
FLOAT_BINOP = 1
BITWISE_BINOP = 2
VECTOR_ELEMENT = 3
AGGREGATE = 4
INT_CONVERSION = 5
FLOAT_CONVERSION = 6
LOAD = 7
STORE = 8
ADDRESS = 9
OTHER_MEMORY = 10
CALL = 11
SWITCH = 12
INDIRECT_BRANCH = 13
CONDITIONAL_BRANCH = 14
JUMP = 15
OTHER_TERMINATOR = 16
PHI = 17
OTHER = 18
# Traits, which an instruction may have besides its kind.
ASSIGNS = 19
ON_VECTORS = 20
POINTER_ARGUMENT = 21
MANY_ARGUMENTS = 22
RETURNS_INT = 23
RETURNS_FLOAT = 24
RETURNS_POINTER = 25
TALLY_SIZE = 26

# Who can call a function.
EXPORTED = "exported"  # any unit
SHARED = "shared"  # this unit; others that need the inline function or template have a copy
LOCAL = "local"  # this unit
BORROWED = "borrowed"  # the body is here only to be inlined, and is compiled elsewhere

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

    __slots__ = ("constant", "expected", "of_pointers", "operands", "relation")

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
        """Take in the value that `__builtin_expect` gave for the left side, if it gave one."""
        if value is not None and self.constant is not None and self.relation in ("eq", "ne"):
            self.expected = (value == self.constant) == (self.relation == "eq")
        return self

    def negated(self) -> Comparison:
        expected = None if self.expected is None else not self.expected
        relation = _OPPOSITE.get(self.relation, self.relation)
        return Comparison(relation, self.operands, self.of_pointers, self.constant, expected)


class Block:
    """A basic block. Targets are distinct block numbers; of two, the first is taken on true."""

    __slots__ = (
        "callees",
        "calls",
        "comparison",
        "handlers",
        "phis",
        "returns",
        "size",
        "stores",
        "targets",
        "text",
    )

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

    __slots__ = ("blocks", "name", "tally")

    def __init__(self, name: str) -> None:
        self.name = name
        self.blocks: list[Block] = []
        self.tally = [0] * TALLY_SIZE

    def add(self, block: Block, kind: int, assigns: bool = False, count: int = 1) -> None:
        block.size += count
        self.tally[kind] += count
        if assigns:
            self.tally[ASSIGNS] += count

    def add_call(
        self, block: Block, callee: str | None, assigns: bool, arguments: int, any_pointer: bool
    ) -> None:
        self.add(block, CALL, assigns)
        self.tally[POINTER_ARGUMENT] += any_pointer
        self.tally[MANY_ARGUMENTS] += arguments > _FEW_ARGUMENTS
        block.calls = True
        if callee:
            block.callees.append(callee)

    def connect(self, labels: dict[str, int], edges: list[tuple[list[str], list[str]]]) -> None:
        """Turn each block's target and handler labels into distinct block numbers."""
        for block, (targets, handlers) in zip(self.blocks, edges, strict=True):
            if targets or handlers:
                normal = dict.fromkeys([labels[label] for label in targets if label in labels])
                abnormal = dict.fromkeys([labels[label] for label in handlers if label in labels])
                block.targets = list(normal)
                block.handlers = [number for number in abnormal if number not in normal]


class Unit:
    """Facts about the whole unit, complete only when the reader has reached the end."""

    __slots__ = (
        "address_taken",
        "aliases",
        "built_in",
        "callees",
        "defined",
        "has_assembly",
        "linkage",
        "uses_floats",
    )

    def __init__(self) -> None:
        self.linkage: dict[str, str] = {}
        self.aliases: dict[str, str] = {}
        self.address_taken: set[str] = set()
        self.defined: set[str] = set()
        self.callees: set[str] = set()
        self.built_in: set[str] = set()  # those that gcc was also given as __builtin_NAME
        self.uses_floats = self.has_assembly = False


def is_maths(callee: str) -> bool:
    """Whether a call is floating-point arithmetic that a compiler may expand in place."""
    return callee.removeprefix("__builtin_") in _MATHS
