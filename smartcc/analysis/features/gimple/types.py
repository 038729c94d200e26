"""The types of GIMPLE's operands, which its statements leave to the declarations.

A dump names a typedef without defining it, so its meaning is learnt from the statements that
mix it with a known type or a literal.
"""

from __future__ import annotations

from smartcc.analysis.features.text import last_group, split_operands

# A type is a set of these bits. Zero stands for a typedef whose meaning is still unknown.
INT, FLOAT, POINTER, VECTOR, COMPOUND, BOOL = 1, 2, 4, 8, 16, 32

_WORDS = {
    **dict.fromkeys(("float", "double", "__float128", "__float80", "__bf16", "__fp16"), FLOAT),
    **dict.fromkeys(("int", "char", "long", "short", "unsigned", "__int128", "sizetype"), INT),
    **dict.fromkeys(("i", "j", "l", "m", "x", "y", "s", "t", "a", "c", "h"), INT),  # mangled
    **dict.fromkeys(("bool", "_Bool"), INT | BOOL),
    **dict.fromkeys(("struct", "union", "complex"), COMPOUND),
}
_QUALIFIERS = ("const", "volatile", "register", "static", "atomic")


def _classify(spelling: str) -> int:
    if "*" in spelling or "&" in spelling:
        return POINTER
    bits = 0
    for word in spelling.split():
        if word.startswith("vector("):
            bits |= VECTOR
        elif word.startswith(("_Float", "_Decimal")):
            bits |= FLOAT
        else:
            bits |= _WORDS.get(word, 0)
    return bits


def _literal(operand: str) -> int:
    first = operand[:1]
    if first in ('"', "&"):
        return POINTER
    if first.isdigit() or first == "-":
        if operand.endswith("B"):
            return POINTER
        return INT if operand.lstrip("-").isdigit() else FLOAT
    if operand in ("Inf", "Nan", "+Inf"):
        return FLOAT
    if operand.startswith("{ "):
        return VECTOR | _literal(operand[2:].partition(",")[0])
    if operand.startswith("__complex__ ("):
        return COMPOUND | _literal(operand[13:].partition(",")[0])
    return 0


def _guess(typedef: str) -> int:
    """Guess a typedef's type from its name, when no statement has revealed it."""
    if typedef.startswith(("__m128", "__m256", "__m512")):
        return VECTOR | (INT if "i" in typedef else FLOAT)
    lowered = typedef.lower()
    return FLOAT if any(hint in lowered for hint in ("float", "double", "real")) else INT


class Types:
    """The declarations of the current function, and the typedefs met so far in the unit."""

    def __init__(self) -> None:
        self._declared: dict[str, tuple[int, str]] = {}
        self._spellings: dict[str, tuple[int, str]] = {}
        self._typedefs: dict[str, int] = {}

    def start_function(self, signature: str) -> list[str]:
        """Start on a new function, and return the declarations of its parameters."""
        self._declared = {}
        parameters = split_operands(signature[last_group(signature) + 1 : signature.rfind(")")])
        for parameter in parameters:
            self.declare(parameter)
        return parameters

    def declare(self, declaration: str) -> None:
        declaration = declaration.partition(" = ")[0].partition(" [value-expr")[0]
        spelling, _, name = declaration.strip().rstrip(";").rpartition(" ")
        known = self._spellings.get(spelling)
        if known is None:
            typedef = " ".join(word for word in spelling.split() if word not in _QUALIFIERS)
            known = self._spellings[spelling] = (_classify(spelling), typedef)
        self._declared[name.partition("(")[0]] = known

    def _register(self, operand: str) -> tuple[int, str] | None:
        """Return the type of an SSA name, such as `_1`, `n.0_2` or `x_3(D)`; else None."""
        if operand.endswith(")"):
            operand = operand.removesuffix("(ab)").removesuffix("(D)")
        variable, separator, version = operand.rpartition("_")
        if not separator or not version.isdigit():
            return None
        if not variable or "." in variable:
            return self._declared.get(operand) or self._declared.get(variable)
        return self._declared.get(variable)

    def is_register(self, operand: str) -> bool:
        return self._register(operand) is not None

    def is_declared(self, name: str) -> bool:
        return name in self._declared

    def of(self, operand: str) -> int:
        """Return what the operand's own declaration or spelling says."""
        declared = self._register(operand) or self._declared.get(operand)
        return declared[0] if declared else _literal(operand)

    def typedef(self, operand: str) -> str:
        declared = self._register(operand)
        return declared[1] if declared else ""

    def shared_by(self, operands: list[str]) -> int:
        """Return the type that all the operands have, and learn the typedefs among them."""
        types = [self.of(operand) for operand in operands]
        known = next(filter(None, types), 0)
        if known and 0 in types:
            for operand, bits in zip(operands, types, strict=True):
                if not bits:
                    self.learn(operand, known)
        return known

    def learn(self, operand: str, bits: int) -> None:
        """Note what the operand's typedef means.

        The latest evidence wins, since C++ gives names like `value_type` many meanings.
        """
        declared = self._register(operand)
        if declared and not declared[0]:
            self._typedefs[declared[1]] = bits

    def is_known(self, typedef: str) -> bool:
        return typedef in self._typedefs

    def resolve(self, typedef: str) -> int:
        return self._typedefs.get(typedef) or _guess(typedef)
