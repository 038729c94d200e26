"""The guards of one unit, as they are remembered and applied."""

from __future__ import annotations

from smartcc.analysis.definitions import Symbols
from smartcc.toolchain import elf, knobs, machine_code
from smartcc.toolchain.recipe import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from smartcc.toolchain.insertions import Insertion

# Inlining moves a callee's variables into each frame of a recursion, which any caller may be in.
MOST_INLINED_BYTES = 64
GCC_SMALL_FRAMES = (
    f"--param=large-stack-frame={MOST_INLINED_BYTES}",
    "--param=large-stack-frame-growth=50",
)
# With this option clang would also take a function's address in the library itself.
GCC_DIRECT_CALLS = "-fno-semantic-interposition"
_LOOSENING = (knobs.FAST_MATH, knobs.UNSAFE_MATH)


def exports_used(content: bytes) -> set[str]:
    """Return the functions that an object exports, and that its own code refers to."""
    return {
        each.name
        for each in machine_code.references(content)
        if (each.kind, each.binding, each.visibility) == (elf.FUNC, elf.GLOBAL, elf.DEFAULT)
        and each.section != elf.UNDEFINED
    }


class Guards:
    """The flags and insertions that keep a recipe from changing a unit's behaviour.

    ``flags`` and ``insertions`` keep stack frames, calls and fortified checks as stock makes them.
    ``float_flags`` and ``float_insertions`` keep stock's rounding. ``opacity_flags`` and
    ``opacity_insertions`` keep other units from seeing into some functions. ``for_overrides`` let a
    program replace a library's function, and ``for_direct_calls`` take their place if direct calls
    are allowed.

    ``no_lto``, ``no_recipe`` and ``needs_fast_math`` limit the recipe. Each is empty, or gives the
    reason as words that can follow the unit's name, such as "includes a pipe".
    """

    def __init__(self, **fields: Any) -> None:
        self.flags: list[str] = []
        self.float_flags: list[str] = []
        self.opacity_flags: list[str] = []
        self.for_overrides: list[str] = []
        self.for_direct_calls: list[str] = []
        self.insertions: list[Insertion] = []
        self.float_insertions: list[Insertion] = []
        self.opacity_insertions: list[Insertion] = []
        self.no_lto = self.no_recipe = self.needs_fast_math = ""
        self.no_direct_calls = False  # only the tuner, which knows the links, sets this
        self.symbols: dict[str, Any] = {}
        vars(self).update(fields)

    @property
    def stock_symbols(self) -> Symbols | None:
        """The symbols of stock's object, or None if the user's own LTO leaves them to the link."""
        return Symbols(**self.symbols) if self.symbols else None

    def fit(self, recipe: Recipe) -> Recipe:
        """Return the part of the recipe that the guards allow.

        The instruction set always stays, because all of a program's units must agree on it.
        """
        if self.no_recipe or (self.needs_fast_math and not recipe.only(*_LOOSENING)):
            return recipe.only(knobs.NATIVE)
        recipe = recipe.without(knobs.DIRECT_CALLS) if self.no_direct_calls else recipe
        return recipe.without(knobs.LTO) if self.no_lto else recipe

    def flags_for(self, recipe: Recipe, isolates: bool) -> list[str]:
        calls = self.for_direct_calls if recipe.only(knobs.DIRECT_CALLS) else self.for_overrides
        floats = [] if recipe.only(*_LOOSENING) else self.float_flags
        return self.flags + calls + floats + (self.opacity_flags if isolates else [])

    def insertions_for(self, recipe: Recipe, isolates: bool) -> list[Insertion]:
        floats = [] if recipe.only(*_LOOSENING) else self.float_insertions
        return floats + self.insertions + (self.opacity_insertions if isolates else [])
