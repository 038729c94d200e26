"""Follow values through gcc's raw SSA dump, and read the attributes that loosen arithmetic."""

from __future__ import annotations

from smartcc.analysis.features import risks
from smartcc.analysis.features.gimple.reader import mask_strings, read_head
from smartcc.analysis.features.gimple.symbols import function_name, symbol
from smartcc.analysis.features.gimple.types import COMPOUND, FLOAT, Types
from smartcc.analysis.features.rounding.arithmetic import Arithmetic
from smartcc.analysis.features.rounding.flow import LITERAL, UNKNOWN
from smartcc.analysis.features.text import closing, split_operands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

# Pragmas show as these attributes too.
_LOOSE = (
    *("fast", "unsafe-math", "associative-math", "reciprocal-math", "finite-math"),
    *("no-signed-zeros", "cx-limited", "cx-fortran", "387", "fpmath=both", "recip"),
)
_FUSING = ("fma", "avx512", "avx10", "xop", "arch=", "cpu=")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge", "unlt", "unle", "ungt", "unge", "unordered")
_CHOICES = ("min_expr", "max_expr", "cond_expr", "vec_cond_expr", "vec_perm_expr", "complex_expr")
_PARTS = ("REALPART_EXPR <", "IMAGPART_EXPR <", "BIT_FIELD_REF <")
_ENDS_OF_A_NAME = str.maketrans(dict.fromkeys("[]-,>)(", " "))
_STRINGS = "strings"


def read(lines: Iterable[str], flow: Arithmetic) -> None:
    kept = list(lines)
    has_complex = _has_complex(kept)
    if not (flow.unit.uses_floats or flow.calls_inexact or has_complex):
        return
    for line in kept:
        if line.startswith("__attribute__"):
            _read_attributes(line, flow)
    may_fuse = flow.may_fuse or risks.FMA_TARGET in flow.found
    subtracts = may_fuse and any("<minus_expr" in line or "<negate_expr" in line for line in kept)
    if flow.calls_inexact or has_complex or subtracts:
        _Reader(flow, has_complex).read(kept)


def _has_complex(lines: list[str]) -> bool:
    """Whether the dump has complex arithmetic.

    Behind a typedef only the operations show it, and checks for overflow use the same ones.
    """
    marked = "".join(x for x in lines if "complex" in x or "part_expr" in x or "_OVERFLOW" in x)
    if any(f"complex {real}" in marked for real in ("double", "float", "long double", "_Float")):
        return True
    signs = ("<complex_expr", "<realpart_expr", "<imagpart_expr", "__complex__ (")
    return any(sign in marked for sign in signs) and "_OVERFLOW" not in marked


def _read_attributes(line: str, flow: Arithmetic) -> None:
    for name in ("target (", "target_clones (", "optimize ("):
        for rest in line.split(name)[1:]:
            for word in rest.partition(")")[0].replace('"', " ").replace(",", " ").split():
                if word.lstrip("-f").startswith("no-") and "signed-zeros" not in word:
                    continue
                if any(part in word for part in _LOOSE):
                    flow.found.add(risks.LOOSE)
                elif any(part in word for part in _FUSING):
                    flow.found.add(risks.FMA_TARGET)


def _base(reference: str) -> str:
    """Return the variable or pointer through which a reference reaches memory."""
    text = reference.lstrip("&*(<")
    while text.startswith((*_PARTS, "VIEW_CONVERT_EXPR<", "MEM[", "MEM <")):
        if text.startswith(_PARTS):
            text = text.partition("<")[2]
        elif text.startswith("VIEW"):
            text = text.partition(">(")[2]
        else:
            text = text.partition("MEM[" if text.startswith("MEM[") else "> [")[2]
            text = text[closing(text) + 1 :] if text.startswith("(") else text
        text = text.lstrip("&*(<")
    name = text.translate(_ENDS_OF_A_NAME).partition(" ")[0]
    if text.startswith("(D)", len(name)):
        return name + "(D)"
    first, *fields = name.split(".")  # gcc's own names have dots too, as in D.1234
    return ".".join((first, *(each for each in fields[:1] if each[:1].isdigit() or not first)))


class _Reader:
    """Reads GIMPLE into a flow. Unless it `follows` values, it only notes operations on floats."""

    def __init__(self, flow: Arithmetic, has_complex: bool) -> None:
        self.flow, self.types, self.function = flow, Types(), ""
        self.has_complex, self.follows = has_complex, has_complex or flow.calls_inexact
        self.operations: set[tuple[str, int, str]] = set()  # code, type, typedef
        self.products: list[tuple[int, str, list[str]]] = []
        self.in_memory: set[str] = set()

    def read(self, lines: list[str]) -> None:
        flow, stream = self.flow, iter(lines)
        flow.store(_STRINGS, LITERAL)
        for line in stream:
            if line.startswith(";; Function "):
                self.function = function_name(line)
                self._function(stream)
            elif line.startswith("Symbol table:"):
                self._variables(stream)
        for bits, typedef, operands in self.products:
            is_open = self.has_complex and not (bits or self.types.is_known(typedef))
            if is_open or (bits or self.types.resolve(typedef)) & COMPOUND:
                flow.inexact.append((risks.COMPLEX, operands))
                flow.found.add(risks.PRODUCT_DIFFERENCE)
        codes = {
            code
            for code, bits, typedef in self.operations
            if (bits or self.types.resolve(typedef)) & FLOAT
        }
        if "mult_expr" in codes and codes & {"minus_expr", "negate_expr"}:
            flow.found.add(risks.PRODUCT_DIFFERENCE)

    def _variables(self, stream: Iterable[str]) -> None:
        """Note variables' initial values. gcc cannot use one if other units may write to it."""
        name, references, is_public = "", "", False
        for line in stream:
            if line.startswith("  References:"):
                references = line[13:]
            elif line.startswith("  Visibility:"):
                is_public = "public" in line.split()
            elif line.startswith("  Varpool flags:"):
                if "initialized" in line and ("read-only" in line or not is_public):
                    self.flow.store(name, LITERAL)
                    for word in references.split():
                        if "/" in word:
                            self.flow.store(name, "@" + symbol(word.rpartition("/")[0]))
            elif not line.startswith(" "):
                name = "@" + symbol(line.partition(" ")[0].rpartition("/")[0])

    def _function(self, stream: Iterator[str]) -> None:
        listed, in_body = self.types.start_function(read_head(stream)[-1]), False
        for line in stream:
            if line.startswith("}"):
                break
            if line.startswith(";;"):
                in_body = True
            elif in_body:
                self._statement(line.strip())
            else:
                self.types.declare(line)
                if " = " in line:
                    self.flow.store(self._value(line.partition(" = ")[0].split()[-1]), LITERAL)
        names = [f"{self.function} {each.rpartition(' ')[2]}" for each in listed]
        self.flow.define(self.function, [f"{name}(D)" for name in names])
        for name in self.in_memory.intersection(names):  # a structure, or its address is taken
            self.flow.copy(name, f"{name}(D)")
            self.flow.store(name, f"{name}(D)")

    def _value(self, operand: str) -> str:
        if operand in ("NULL", "0B", ""):
            return UNKNOWN
        if operand[0] in "0123456789-+{" or operand.startswith(("__complex__ ", "Inf", "Nan")):
            return LITERAL
        base = _base(operand)
        if base.startswith(('"', ".LC")):
            return _STRINGS
        if base.endswith("(D)"):  # a parameter's first value
            return f"{self.function} {base.rpartition('_')[0] or base[:-3]}(D)"
        if self.types.is_register(base):
            return f"{self.function} {base}"
        if self.types.is_declared(base) or base == "retval":
            self.in_memory.add(f"{self.function} {base}")
            return f"{self.function} {base}"
        return "@" + symbol(base)

    def _statement(self, line: str) -> None:
        if line.startswith("["):
            line = line.partition("] ")[2]
        name, _, text = line.partition(" <")
        if not self.follows and not text.startswith(("mult", "minus", "negate")):
            return
        operands = split_operands(mask_strings(text).rpartition(">")[0])
        if name == "gimple_assign" and len(operands) > 3:
            self._assign(
                operands[0], operands[1], [each for each in operands[2:] if each != "NULL"]
            )
        elif name == "gimple_call" and len(operands) > 1:
            self._call(*operands)
        elif name == "# gimple_phi":
            sources = (each.rpartition("(")[0] for each in operands[1:])
            self.flow.copy(self._value(operands[0]), *map(self._value, sources))
        elif name == "gimple_cond" and len(operands) > 2:
            self._compare(operands[0], operands[1:3])
        elif name == "gimple_switch":
            self.flow.depend(self._value(text.partition(",")[0]), LITERAL)
        elif name == "gimple_return" and operands:
            self.flow.copy(f"{self.function} returns", self._value(operands[0]))

    def _call(self, callee: str, result: str, *arguments: str) -> None:
        is_direct = not self.types.is_register(callee) and not callee.startswith("OBJ_TYPE_REF")
        value = self._value(result)
        if not self.types.is_register(result):
            value, place = f"{self.function} {result} of {callee}", value
            self.flow.copy(place, value)
            self.flow.store(place, value)
        self.flow.call(
            value, symbol(callee) if is_direct else None, list(map(self._value, arguments))
        )

    def _compare(self, code: str, sides: list[str]) -> None:
        """Note that values that test equal may replace each other. Zero may not: it is signed."""
        if code in ("eq_expr", "ne_expr") and len(sides) == 2 and "0.0" not in sides:
            left, right = map(self._value, sides)
            self.flow.depend(left, right)
            self.flow.depend(right, left)

    def _assign(self, code: str, target: str, operands: list[str]) -> None:
        flow, types = self.flow, self.types
        if not operands or "{CLOBBER" in operands[0]:
            return
        value, sources = self._value(target), list(map(self._value, operands))
        is_read = code.endswith(("_decl", "_ref", "part_expr", "view_convert_expr", "string_cst"))
        if code in ("realpart_expr", "imagpart_expr"):
            types.learn(operands[0].partition("<")[2][:-1], COMPOUND)
        elif code.startswith("complex_"):
            types.learn(target, COMPOUND)
        if not types.is_register(target):
            (flow.move if is_read else flow.store)(value, sources[0])
        elif is_read:
            flow.load(value, sources[0])
            flow.depend(value, sources[0])  # it may be a part of a register
        elif code == "constructor":
            flow.copy(value, *map(self._value, split_operands(operands[0].strip("{ }"))))
        elif code in ("pointer_plus_expr", "addr_expr"):
            flow.copy(value, sources[0])
        elif code in _CHOICES:
            flow.copy(value, *sources)
            if flow.fixed.issuperset(sources):
                flow.fixed.add(value)
        elif code == "pointer_diff_expr" or code[:-5] in _COMPARISONS:
            flow.depend(value, LITERAL)
            self._compare(code, operands)
        else:
            flow.compute(value, *sources)
            if code in ("ssa_name", "nop_expr", "convert_expr"):
                flow.copy(value, *sources)
            self._arithmetic(code, target, operands, sources)

    def _arithmetic(self, code: str, target: str, operands: list[str], sources: list[str]) -> None:
        if code in ("mult_expr", "rdiv_expr", "minus_expr", "negate_expr"):
            bits, typedef = self.types.shared_by([target, *operands]), self.types.typedef(target)
            self.operations.add((code, bits, typedef))
            is_whole = not (bits or self.types.resolve(typedef)) & (FLOAT | COMPOUND)
            if code in ("mult_expr", "rdiv_expr"):
                self.products.append((bits, typedef, sources))
            elif code == "minus_expr" and is_whole and LITERAL not in sources:
                self.flow.depend(self._value(target), LITERAL)  # as in (n + 1) - n
