"""The ways in which a unit's floating-point results can depend on how it is optimised.

Some operations round differently in the compiler than at run time: most of libm, gcc's complex
products and quotients, and LLVM's `fmuladd`. They are safe where each level folds them, or none.
"""

from __future__ import annotations

from itertools import product

from smartcc.features.flow import LITERAL, Flow
from smartcc.features.risks import CONSTANT, FOLDABLE, INEXACT, LOOSE, ROUNDING_MODE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from smartcc.features.model import Unit


def _of_each_type(names: str) -> frozenset[str]:
    suffixes = ("", "f", "l", "q", "f32", "f64", "f128", "f32x", "f64x")
    return frozenset(name + suffix for name in names.split() for suffix in suffixes)


_POWERS = _of_each_type("pow powi cpow")  # one constant is enough to turn these into other code
INEXACT_MATHS = _POWERS | _of_each_type(
    """
    cbrt hypot exp exp2 exp10 pow10 expm1 log log2 log10 log1p erf erfc tgamma lgamma gamma
    sin cos sincos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh j0 j1 jn y0 y1 yn
    sinpi cospi tanpi asinpi acospi atanpi atan2pi cabs carg cexp cexpi clog clog10 csqrt
    csin ccos ctan casin cacos catan csinh ccosh ctanh casinh cacosh catanh
    """
)
EXACT_MATHS = _of_each_type(
    """
    sqrt fabs fma fmod fmin fmax fdim floor ceil round roundeven trunc rint nearbyint lround llround
    lrint llrint copysign ldexp scalbn scalbln logb ilogb frexp modf remainder remquo drem
    nextafter nexttoward significand creal cimag conj cproj
    """
)
_FOLDED = EXACT_MATHS | INEXACT_MATHS | {"abs", "labs", "llabs", "ffs", "toupper", "tolower"}
_ENVIRONMENT = ("fesetround", "fesetenv", "fetestexcept", "feenableexcept")


def risks(
    family: str, lines: Iterable[str], unit: Unit, may_fuse: bool = True
) -> tuple[list[str], dict[str, list[str]]]:
    """Read a dump once more, given what `summary.summarise` found in it.

    Returns the unit's risks, and each inexact operation's: CONSTANT, FOLDABLE or else INEXACT.
    Unless the options or a function's own target `may_fuse`, no product difference is looked for.
    """
    names = {plain_name(name) for name in unit.callees | unit.address_taken}
    calls_inexact = not INEXACT_MATHS.isdisjoint(names)
    if family == "clang" and not (unit.uses_floats or calls_inexact):
        return [], {}
    if unit.uses_floats and not names.isdisjoint(_ENVIRONMENT):  # folding ignores these
        return [LOOSE], {ROUNDING_MODE: [FOLDABLE]}
    if family == "gcc":
        from smartcc.features.rounding_gimple import read
    else:
        from smartcc.features.rounding_llvm import read
    arithmetic = Arithmetic(unit, calls_inexact, may_fuse)
    read(lines, arithmetic)
    return arithmetic.risks()


def plain_name(callee: str) -> str:
    if callee.startswith("llvm."):
        return callee.split(".")[1]
    name = callee.removeprefix("__builtin_").strip("_").partition(".")[0]
    return name.removesuffix("_finite").removesuffix("_chk").removesuffix("_r")


class Arithmetic(Flow):
    """The flow of a unit's values through its calls, and into operations that fold inexactly."""

    def __init__(self, unit: Unit, calls_inexact: bool, may_fuse: bool) -> None:
        super().__init__()
        self.unit, self.calls_inexact, self.may_fuse = unit, calls_inexact, may_fuse
        self.found: set[str] = set()
        # Each operation, with the operands that must be known for it to be folded.
        self.inexact: list[tuple[str, list[str]]] = []
        self._by_pointer = [
            name for name in unit.address_taken if plain_name(name) in INEXACT_MATHS
        ]

    def define(self, name: str, parameters: list[str]) -> None:
        """The function's result goes by the name `{name} returns`."""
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
        if name in _POWERS:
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
        return sorted(self.found), {name: sorted(kinds) for name, kinds in operations.items()}
