"""Working out a unit's guards, from its analysis and from stock's object."""

from __future__ import annotations

from smartcc.analysis import hiding, opaque
from smartcc.analysis.definitions import Symbols
from smartcc.analysis.features import risks, rounding
from smartcc.analysis.guard_set import (
    GCC_DIRECT_CALLS,
    GCC_SMALL_FRAMES,
    MOST_INLINED_BYTES,
    Guards,
    exports_used,
)
from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.toolchain import elf, folding, lto_options, machine_code
from smartcc.toolchain.compiler import CLANG, GCC, Compiler
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

NO_CALLOC = {GCC: "-fno-builtin-malloc", CLANG: "-fno-builtin-calloc"}
_FIRST_CLANG_THAT_LIMITS_FRAMES = 16
_FOLDS = "has floating-point operations that the compiler might evaluate, and round otherwise"
_FORTIFIED = "has a fortified call, which inlining could make abort"


class Inspection:
    def __init__(self, unit: Unit, features: dict[str, Any], analyst: Analyst) -> None:
        self._unit, self._features, self._analyst = unit, features, analyst
        self._stock = b""

    def guards(self, replaced: set[str]) -> Guards:
        """Work out the guards, given the functions that another output defines or wraps."""
        unit, guards = self._unit, Guards()
        guards.flags = small_frames(unit.compiler, lambda: [self._stock_object()])
        guards.flags += self._no_calloc()
        guards.for_overrides = self._overridable()
        if unit.may_be_interposed() and self._may_be_replaced(replaced):
            guards.for_direct_calls = guards.for_overrides
        elif unit.compiler.family == GCC and unit.may_be_interposed():
            guards.for_direct_calls = [GCC_DIRECT_CALLS]
        if names := self._features["defines_of_libc"]:
            guards.no_recipe = f"defines {names[0]}, which the optimiser itself may call"
        elif self._features["reads_stream"]:
            guards.no_recipe = "includes a pipe"
        else:
            self._keep_rounding(guards)
            self._keep_opaque(guards, self._keep_fortified_checks(guards))
            if not unit.command.asks_for_lto and elf.is_object(self._stock_object()):
                guards.symbols = vars(Symbols.of(self._stock_object()))
        if option := lto_options.lost(unit, self._kept_by_gcc):
            guards.no_lto = f"has {option}, which a link with LTO would not honour"
        return guards

    def _keep_fortified_checks(self, guards: Guards) -> set[str]:
        """Hide the buffers whose size stock does not know. Return the functions to keep opaque."""
        if not (fortified := self._features["fortified"]):
            return set()
        try:
            guards.insertions, functions = hiding.buffers(self._unit, fortified, self._analyst)
        except AnalysisFailed:
            guards.no_recipe = _FORTIFIED
            return set()
        if guards.insertions and not self._unit.may_be_rewritten():
            guards.no_recipe = _FORTIFIED
        return functions - {"main"}

    def _keep_opaque(self, guards: Guards, fortified: set[str]) -> None:
        """Make the risky functions opaque. If one cannot be, keep the whole unit out of LTO."""
        unit, near = self._unit, self._features["near_boundaries"]
        found = opaque.outermost(self._features["boundaries"], near, self._stock_object())
        why = {name: risks.BOUNDARIES[risk] for name, risk in found.items()}
        if not (why := dict.fromkeys(fortified, _FORTIFIED) | why):
            return
        if unit.compiler.family != GCC:
            guards.opacity_flags = opaque.flags_for_clang(unit.compiler, why)
        elif unit.may_be_rewritten():
            guards.opacity_insertions = opaque.insertions_for_gcc(unit, why, self._analyst)
        if not (guards.opacity_flags or guards.opacity_insertions):
            guards.no_lto = why[min(why)]

    def _stock_object(self) -> bytes:
        self._stock = self._stock or self._analyst.machine_code(self._unit, [])
        return self._stock

    def _may_be_replaced(self, replaced: set[str]) -> bool:
        symbols = (each for each in elf.symbols(self._stock_object()) if each.kind == elf.FUNC)
        return any(each.name in replaced or machine_code.is_hook(each) for each in symbols)

    def _kept_by_gcc(self) -> list[str]:
        tools, compiler = self._analyst.tools, self._unit.compiler

        def ask() -> list[str]:
            answers = (tools.scratch.run([compiler.path, each]) for each in lto_options.QUERY)
            return lto_options.listed(b"".join(a.stdout for a in answers).decode(errors="replace"))

        return tools.memo.recall(("kept with LTO", compiler.identity), ask)

    def _no_calloc(self) -> list[str]:
        """Return flags that keep ``malloc`` and ``memset`` from being merged into ``calloc``.

        A program's own allocator may lack ``calloc``. With clang every unit gets the flag, because
        clang inlines a function only into one that has all of its ``-fno-builtin`` options.
        """
        calls_malloc = self._features["calls_malloc"]
        if calls_malloc and "calloc" in machine_code.imported(self._stock_object()):
            return []
        family = self._unit.compiler.family
        return [NO_CALLOC[family]] if calls_malloc or family != GCC else []

    def _overridable(self) -> list[str]:
        """Return flags that keep clang from inlining library functions that may be overridden.

        gcc never inlines those, and needs no flags.
        """
        if self._unit.compiler.family == GCC or not self._unit.may_be_interposed():
            return []
        return _never_inlined(exports_used(self._stock_object()))

    def _keep_rounding(self, guards: Guards) -> None:
        """Add the guards that keep stock's floating-point rounding.

        Without LTO, only the operations that the unit's own constants reach need a guard.
        """
        unit, operations = self._unit, dict(self._features["inexact"])
        if unit.has_fast_math():
            return
        if unit.forbids_fusing() or unit.fuses_at_run_time():
            operations.pop(folding.MULTIPLY_ADD, None)
        if "-frounding-math" in unit.command.words:
            operations.pop(risks.ROUNDING_MODE, None)
        local = {name: kinds for name, kinds in operations.items() if risks.FOLDABLE in kinds}
        reachable = {name: kinds for name, kinds in operations.items() if kinds != [risks.CONSTANT]}
        # Calling sin and cos separately, in place of one sincos, costs more than LTO gains.
        merges = [folding.may_merge_calls(unit, each) for each in (reachable, local)]
        is_costly = merges == [True, False] and not unit.command.asks_for_lto
        flags = None if is_costly else self._forbidding(reachable)
        if flags is None and (flags := self._hiding_operands(guards, reachable)) is None:
            guards.no_lto = _FOLDS
            is_open = local != reachable and not unit.command.asks_for_lto
            flags = self._forbidding(local) if is_open else None
        guards.float_flags, guards.needs_fast_math = flags or [], _FOLDS if flags is None else ""

    def _hiding_operands(
        self, guards: Guards, operations: dict[str, list[str]]
    ) -> list[str] | None:
        """Guard each call of libm by itself. Return the flags for the other operations."""
        calls = {
            name: kinds
            for name, kinds in operations.items()
            if rounding.plain_name(name) in rounding.INEXACT_MATHS
        }
        if not calls or self._features["points_to_maths"] or not self._unit.may_be_rewritten():
            return None
        flags = self._forbidding({name: operations[name] for name in operations.keys() - calls})
        if flags is not None:
            stock = self._stock_object()
            guards.float_insertions = hiding.numbers(self._unit, calls, stock, self._analyst)
        return flags if guards.float_insertions else None

    def _forbidding(self, operations: dict[str, list[str]]) -> list[str] | None:
        """Return flags that forbid evaluating the operations, or None if stock's results change."""
        flags = folding.forbidding_flags(self._unit, operations)
        if not flags:
            return flags
        if folding.may_merge_calls(self._unit, operations) and not folding.may_split_calls():
            return None
        # gcc works out a call with a literal before its dump, so only its object shows that.
        is_plain = self._unit.compiler.family != GCC and not any(f[:2] == "-D" for f in flags)
        if is_plain and all(kinds == [risks.INEXACT] for kinds in operations.values()):
            return flags
        try:
            forbidden = self._analyst.machine_code(self._unit, flags)
        except AnalysisFailed:  # such as a call in a constant expression
            return None
        return flags if folding.evaluated_none(self._stock_object(), forbidden, flags) else None


def small_frames(compiler: Compiler, stock_objects: Callable[[], list[bytes]]) -> list[str]:
    """Return flags that keep inlining from adding a large buffer to a caller's frame."""
    if compiler.family == GCC:
        return [*GCC_SMALL_FRAMES]
    if int(compiler.major) >= _FIRST_CLANG_THAT_LIMITS_FRAMES:
        return [f"-finline-max-stacksize={MOST_INLINED_BYTES}"]
    functions = (row for each in stock_objects() for row in machine_code.functions(each).items())
    return _never_inlined(
        {name for name, code in functions if machine_code.has_large_frame(code)} - {"main"}
    )


def _never_inlined(names: set[str]) -> list[str]:
    plain = sorted(name for name in names if name.replace(".", "_").isidentifier())
    return [word for name in plain for word in ("-mllvm", f"-force-attribute={name}:noinline")]
