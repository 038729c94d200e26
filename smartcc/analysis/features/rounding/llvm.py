"""Follow values through LLVM's textual IR, and read the flags that loosen arithmetic."""

from __future__ import annotations

from smartcc.analysis.features import risks
from smartcc.analysis.features.llvm.reader import Names, read_body, split_call, split_instruction
from smartcc.analysis.features.rounding.arithmetic import Arithmetic
from smartcc.analysis.features.rounding.flow import LITERAL, UNKNOWN
from smartcc.analysis.features.text import closing, split_operands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_FAST_MATH = frozenset(("fast", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"))
_WITH_FLAGS = ("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp", "call")
# A pragma that asks for vectors lets the vectoriser reorder sums.
_VECTOR_PRAGMAS = ('"llvm.loop.vectorize.enable", i1 true', '"llvm.loop.vectorize.width"')
_CHOICES = ("select", "insertelement", "shufflevector", "insertvalue", "extractvalue")
_IGNORED = ("br", "alloca", "unreachable", "landingpad", "resume", "atomicrmw", "cmpxchg", "fence")
_POWERS_OF_TWO = frozenset(f"{sign * 2.0**power:e}" for power in range(-6, 7) for sign in (1, -1))


def read(lines: Iterable[str], flow: Arithmetic) -> None:
    kept = list(lines)
    fuses: set[bool] = set()
    triple = ""
    for line in kept:
        if line.startswith("target triple"):
            triple = line.split('"')[1]
        elif line.startswith("attributes #") and '"target-features"' in line:
            fuses.add("+fma" in line or "+avx512f" in line)
        elif line.startswith("!"):
            if any(pragma in line for pragma in _VECTOR_PRAGMAS) and "i32 1}" not in line:
                flow.found.add(risks.LOOSE)
        elif line.startswith("  %"):
            opcode, _, rest = line.partition(" = ")[2].removeprefix("tail ").partition(" ")
            if opcode in _WITH_FLAGS and rest.partition(" ")[0] in _FAST_MATH:
                flow.found.add(risks.LOOSE)
    contracts = any(line.startswith("declare") and "@llvm.fmuladd." in line for line in kept)
    # Inlining fuses what it moves into a function that has FMA. Other targets than x86-64 split
    # `fmuladd` in vectorised sums, or compute in the x87's wider registers.
    is_x86_64 = triple.startswith("x86_64")
    if (contracts and (len(fuses) > 1 or not is_x86_64)) or triple[:4] in ("i386", "i586", "i686"):
        flow.found.add(risks.LOOSE)
    if flow.calls_inexact or (contracts and risks.LOOSE not in flow.found):
        _Reader(flow, fuses=True in fuses).read(kept)


class _Reader:
    def __init__(self, flow: Arithmetic, fuses: bool) -> None:
        self.flow, self.fuses, self.names, self.function = flow, fuses, Names(), ""

    def read(self, lines: list[str]) -> None:
        stream = iter(lines)
        for line in stream:
            if line.startswith("define "):
                name, _, rest = self.names.mask(line).partition("@")[2].partition("(")
                self.function = self.names.symbol(name)
                parameters = split_operands(rest[: closing("(" + rest) - 1])
                self.flow.define(self.function, list(map(self._value, parameters)))
                for instruction in read_body(stream, self.names):
                    self._instruction(instruction)
            elif line.startswith("@"):
                self._variable(self.names.mask(line))

    def _variable(self, line: str) -> None:
        """Note a variable's initial value. LLVM cannot use it if other units may write to it."""
        name, _, definition = line.partition(" = ")
        head = definition.partition(" global ")[0].split()[:1]
        is_own = (
            head in (["internal"], ["private"]) and " zeroinitializer, " not in definition[-40:]
        )
        if is_own or " constant " in f" {definition}":
            self.flow.store(self._value(name), LITERAL)
            for other in self.names.mentioned(definition):
                self.flow.store(self._value(name), "@" + other)

    def _value(self, operand: str) -> str:
        if "@" in operand:
            return "@" + next(iter(self.names.mentioned(operand)), "")
        word = operand.rpartition(" ")[2]
        if word.startswith("%"):
            return f"{self.function} {word}"
        return UNKNOWN if word in ("null", "undef", "poison", "void", "...") else LITERAL

    def _instruction(self, line: str) -> None:
        name, opcode, text = split_instruction(line)
        flow, value = self.flow, self._value(name) if name else f"{self.function} {line}"
        if not text or opcode in _IGNORED or text.startswith(("volatile ", "atomic ")):
            return
        if opcode in ("call", "invoke"):
            self._call(value, text.partition(" to label ")[0])
            return
        if opcode == "phi":
            arms = (part.rpartition(", %")[0] for part in text.split("[ ")[1:])
            flow.copy(value, *map(self._value, arms))
            return
        is_cast = " to " in text and opcode not in ("load", "store", "getelementptr", "icmp")
        operands = [text.rpartition(" to ")[0]] if is_cast else split_operands(text)
        sources = [*map(self._value, operands)]
        self._operation(opcode, value, operands, sources)

    def _operation(self, opcode: str, value: str, operands: list[str], sources: list[str]) -> None:
        flow, (first, second, *_) = self.flow, [*sources, UNKNOWN]
        if opcode == "load":
            flow.load(value, second)
        elif opcode == "store":
            flow.store(second, first)
        elif opcode == "getelementptr":
            flow.copy(value, second)
        elif opcode == "ret":
            flow.copy(f"{self.function} returns", first)
        elif opcode == "switch":
            flow.depend(first, LITERAL)
        elif opcode in _CHOICES:
            chosen = {"select": sources[1:], "extractvalue": [first]}.get(opcode, [first, second])
            flow.copy(value, *chosen)
        elif opcode in ("icmp", "fcmp"):
            flow.depend(value, LITERAL)
            # Values that test equal may replace each other, except zero, which has two signs.
            if (
                operands[0].partition(" ")[0][-2:] in ("eq", "ne")
                and operands[-1] != "0.000000e+00"
            ):
                flow.depend(first, second)
                flow.depend(second, first)
        elif opcode == "sub" and LITERAL not in sources:
            flow.depend(value, LITERAL)  # as in (n + 1) - n
        else:
            flow.compute(value, *sources)
            if opcode in ("bitcast", "ptrtoint", "inttoptr", "freeze"):
                flow.copy(value, first)

    def _call(self, value: str, text: str) -> None:
        _, target, argument_text = split_call(text)
        callee = next(iter(self.names.mentioned(target)), None)
        arguments = split_operands(argument_text)
        sources = list(map(self._value, arguments))
        factors = (each.rpartition(" ")[2] for each in arguments[:2])
        if callee and callee.startswith("llvm.fmuladd.") and _POWERS_OF_TWO.isdisjoint(factors):
            # With all three known it is folded as fused, and with two as unfused.
            folded = [sources, sources[:2]] if self.fuses else [sources]
            self.flow.inexact += [("fmuladd", each) for each in folded]
        if target != '""':
            self.flow.call(value, callee, sources)
