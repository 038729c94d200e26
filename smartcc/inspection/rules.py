"""Working out a unit's guards, from its analysis and from stock's object."""

from __future__ import annotations

from smartcc.features import risks
from smartcc.inspection.analysis import AnalysisFailed, Analyst
from smartcc.toolchain import elf, folding, lto_options, machine_code
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Inlining moves a callee's variables into each frame of a recursion, which any caller may be in.
MOST_INLINED_BYTES, _GCC_FRAME_GROWTH = 64, 50  # the second in percent
_FIRST_CLANG_THAT_LIMITS_FRAMES = 16
_FOLDS = "has floating-point operations that the compiler might evaluate, and round otherwise"


class Inspection:
    def __init__(self, unit: Unit, features: dict[str, Any], analyst: Analyst) -> None:
        self._unit, self._features, self._analyst = unit, features, analyst
        self._stock = b""

    def guards(self, replaced: set[str]) -> dict[str, Any]:
        """The arguments of ``Guards``. Some output defines or wraps the ``replaced`` functions."""
        guards: dict[str, Any] = {"flags": [*self._small_frames(), *self._no_calloc()]}
        guards |= {"float_flags": [], "for_overrides": self._overridable()}
        if self._unit.may_be_interposed() and self._may_be_replaced(replaced):
            guards["for_direct_calls"] = guards["for_overrides"]
        elif self._unit.compiler.family == GCC and self._unit.may_be_interposed():
            # With this option clang would also take a function's address in the library itself.
            guards["for_direct_calls"] = ["-fno-semantic-interposition"]
        if names := self._features["defines_of_libc"]:
            guards["no_recipe"] = f"defines {names[0]}, which the optimiser itself may call"
        elif self._features["reads_stream"]:
            guards["no_recipe"] = "includes a pipe"
        else:
            self._keep_rounding(guards)
        if found := self._features["boundaries"]:
            guards["no_lto"] = risks.BOUNDARIES[found[0]]
        elif option := lto_options.lost(self._unit, self._kept_by_gcc):
            guards["no_lto"] = f"has {option}, which a link with LTO would not honour"
        return guards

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

    def _small_frames(self) -> list[str]:
        compiler = self._unit.compiler
        if compiler.family == GCC:
            limits = (
                f"large-stack-frame={MOST_INLINED_BYTES}",
                f"large-stack-frame-growth={_GCC_FRAME_GROWTH}",
            )
            return [f"--param={each}" for each in limits]
        if int(compiler.major) >= _FIRST_CLANG_THAT_LIMITS_FRAMES:
            return [f"-finline-max-stacksize={MOST_INLINED_BYTES}"]
        functions = machine_code.functions(self._stock_object()).items()
        return _never_inlined(
            {name for name, code in functions if machine_code.has_large_frame(code)} - {"main"}
        )

    def _no_calloc(self) -> list[str]:
        """``malloc`` and ``memset`` become ``calloc``, which a program's own allocator may lack.

        clang inlines a function only into one that has all its bans, so each unit gets the ban.
        """
        calls_malloc = self._features["calls_malloc"]
        if calls_malloc and "calloc" in machine_code.imported(self._stock_object()):
            return []
        if self._unit.compiler.family == GCC:
            return ["-fno-builtin-malloc"] * calls_malloc
        return ["-fno-builtin-calloc"]

    def _overridable(self) -> list[str]:
        """Unlike gcc, clang inlines a library's function although a program may override it."""
        if self._unit.compiler.family == GCC or not self._unit.may_be_interposed():
            return []
        return _never_inlined(
            {
                each.name
                for each in machine_code.references(self._stock_object())
                if (each.kind, each.binding, each.visibility) == (elf.FUNC, elf.GLOBAL, elf.DEFAULT)
                and each.section != elf.UNDEFINED
            }
        )

    def _keep_rounding(self, guards: dict[str, Any]) -> None:
        """Without LTO, only the operations that the unit's own constants reach need a guard."""
        unit, operations = self._unit, dict(self._features["inexact"])
        if unit.has_fast_math():
            return
        if unit.forbids_fusing() or unit.fuses_at_run_time():
            operations.pop(folding.MULTIPLY_ADD, None)
        if "-frounding-math" in unit.command.words:
            operations.pop(risks.ROUNDING_MODE, None)
        local = {name: kinds for name, kinds in operations.items() if risks.FOLDABLE in kinds}
        reachable = {name: kinds for name, kinds in operations.items() if kinds != [risks.CONSTANT]}
        # Two calls in the place of one cost more than LTO gains.
        merges = [folding.may_merge_calls(unit, each) for each in (reachable, local)]
        is_costly = merges == [True, False] and not unit.command.asks_for_lto
        if (flags := None if is_costly else self._forbidding(reachable)) is None:
            guards["no_lto"] = _FOLDS
            is_open = local != reachable and not unit.command.asks_for_lto
            flags = self._forbidding(local) if is_open else None
        guards.update(float_flags=flags or [], needs_fast_math=_FOLDS * (flags is None))

    def _forbidding(self, operations: dict[str, list[str]]) -> list[str] | None:
        """The flags, if they change none of stock's results."""
        flags = folding.forbidding_flags(self._unit, operations)
        if not flags:
            return flags
        if folding.may_merge_calls(self._unit, operations) and not folding.may_split_calls():
            return None
        has_macros = any(flag.startswith("-D") for flag in flags)
        if not has_macros and all(kinds == [risks.INEXACT] for kinds in operations.values()):
            return flags
        try:
            forbidden = self._analyst.machine_code(self._unit, flags)
        except AnalysisFailed:  # such as a call in a constant expression
            return None
        return flags if folding.evaluated_none(self._stock_object(), forbidden, flags) else None


def _never_inlined(names: set[str]) -> list[str]:
    plain = sorted(name for name in names if name.replace(".", "_").isidentifier())
    return [word for name in plain for word in ("-mllvm", f"-force-attribute={name}:noinline")]
