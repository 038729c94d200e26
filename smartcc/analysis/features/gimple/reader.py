"""Read gcc's raw SSA dump into the control-flow model, in the terms of LLVM's instructions."""

from __future__ import annotations

from smartcc.analysis.features import model
from smartcc.analysis.features.gimple.symbols import function_name, read_symbols, symbol
from smartcc.analysis.features.gimple.types import (
    BOOL,
    COMPOUND,
    FLOAT,
    INT,
    POINTER,
    VECTOR,
    Types,
)
from smartcc.analysis.features.model import Comparison, Function, FunctionBuilder, UnitFacts
from smartcc.analysis.features.text import integer, split_operands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

# Operations whose kind of instruction depends on their operands.
_COPY, _READ, _PART, _ARITHMETIC = "copy", "read", "part", "arithmetic"
_CONVERT, _COMPARE, _ADDRESS_OF, _BUILD = "convert", "compare", "address of", "build"
_CODES = {
    code + suffix: kind
    for kind, suffix, codes in (
        (_COPY, "", "ssa_name paren_expr integer_cst real_cst complex_cst vector_cst"),
        (_READ, "_decl", "var parm result const"),
        (_READ, "", "mem_ref target_mem_ref component_ref array_ref array_range_ref string_cst"),
        (_PART, "", "realpart_expr imagpart_expr bit_field_ref view_convert_expr"),
        (_ARITHMETIC, "_expr", "plus minus mult negate abs absu min max conj rdiv pointer_diff"),
        (_ARITHMETIC, "_div_expr", "trunc exact floor ceil round"),
        (_ARITHMETIC, "_mod_expr", "trunc floor ceil round"),
        (_CONVERT, "_expr", "nop convert float fix_trunc"),
        (_COMPARE, "_expr", "eq ne lt le gt ge"),
        (_ADDRESS_OF, "", "addr_expr"),
        (_BUILD, "", "constructor"),
        (model.BITWISE_BINOP, "_expr", "bit_and bit_ior bit_xor bit_not"),
        (model.BITWISE_BINOP, "_expr", "lshift rshift lrotate rrotate"),
        (model.VECTOR, "_expr", "vec_perm vec_cond vec_duplicate bit_insert"),
        (model.AGGREGATE, "", "complex_expr"),
        (model.ADDRESS, "", "pointer_plus_expr"),
    )
    for code in codes.split()
}
_TERMINATORS = {
    "gimple_switch": model.SWITCH,
    "gimple_goto": model.INDIRECT_BRANCH,
    "gimple_return": model.OTHER_TERMINATOR,
    "gimple_resx": model.OTHER_TERMINATOR,
    "gimple_eh_dispatch": model.OTHER_TERMINATOR,
}
_UNCOUNTED = ("gimple_label", "gimple_debug", "gimple_nop", "gimple_predict")
_PSEUDO = (
    *("__builtin_expect", "__builtin_unreachable", "__builtin_assume_aligned"),
    *(".BUILTIN_EXPECT", ".ASAN_MARK", ".DEFERRED_INIT", ".ANNOTATE", ".ASSUME", ".FALLTHROUGH"),
)


def read(lines: Iterable[str], unit: UnitFacts) -> Iterator[Function]:
    """Yield each function as it ends, then note in `unit` what the symbol table says."""
    types = Types()
    computed_with: set[str] = set()
    stream = iter(lines)
    for line in stream:
        if line.startswith(";; Function "):
            name, head = function_name(line), read_head(stream)
            attributes = (each for each in head if each.startswith("__attribute__"))
            if any("used" in each.replace("unused", "") for each in attributes):
                unit.address_taken.add(name)
            types.start_function(head[-1])
            yield _FunctionReader(name, unit, types, computed_with).read(stream)
        elif line.startswith("Symbol table:"):
            read_symbols(stream, unit)
            break
    if any(types.resolve(typedef) & FLOAT for typedef in computed_with):
        unit.uses_floats = True


def read_head(stream: Iterator[str]) -> list[str]:
    """Return a function's attributes and then its signature, reading up to the opening brace."""
    head = [""]
    for line in stream:
        if line.startswith("{"):
            break
        if not line.startswith(("Eh tree:", " ")):
            head.append(line)
    return head


def mask_strings(text: str) -> str:
    return '""'.join(text.replace("\\\\", "").replace('\\"', "").split('"')[::2])


def _address_steps(reference: str) -> int:
    """Count the field selections, subscripts and offsets in a memory reference."""
    steps = 0
    if "MEM" in reference:  # MEM <type> [(type)base + offset], where a type may hold brackets
        steps = " + " in reference
        for end_of_cast in ("*)", "&)", "{ref-all})"):
            reference = reference.rpartition(end_of_cast)[2]
    steps += reference.count("->") + reference.count("[")
    if "." in reference:  # gcc's own names have dots too, as in D.1234 and _vptr.Base
        parts = reference.replace("_vptr.", "_vptr").split(".")
        steps += sum(not part[:1].isdigit() for part in parts[1:])
    return steps


class _FunctionReader(FunctionBuilder):
    def __init__(self, name: str, unit: UnitFacts, types: Types, computed_with: set[str]) -> None:
        super().__init__(name, unit)
        self.types, self.computed_with = types, computed_with
        self.untyped: list[tuple[str, str]] = []  # statements that wait for a typedef's meaning

    def read(self, stream: Iterator[str]) -> Function:
        successors: list[str] | None = None
        for line in stream:
            if line.startswith(";;   basic block "):
                label = line[17:].partition(",")[0]
                self._end_block(successors or [], label)
                self.start_block(label)
                self.gotos: list[str] = []
                self.ended = self.throws = False
                successors = None
            elif line.startswith(";;    succ:"):
                successors = line[11:].split()[:1]
            elif line.startswith(";;"):
                if successors is not None:
                    successors += line[2:].split()[:1]
            elif line.startswith("}"):
                break
            elif self.function.blocks:
                self._statement(line.strip(), stream)
            else:
                self.types.declare(line)
        self._end_block(successors or [], "")
        self._count_untyped()
        return self.finish()

    def _end_block(self, successors: list[str], following: str) -> None:
        """Sort the edges into normal and exceptional, and supply the implicit terminator."""
        if not self.function.blocks:
            return
        targets, handlers = self.targets, self.handlers
        if self.throws and len(successors) == 1:
            handlers += successors
        elif self.ended and not self.throws:
            targets += self.gotos + successors
        else:
            targets += self.gotos or ([following] if following in successors else successors)
            handlers += successors
            if not self.throws:
                self.add(model.JUMP if targets else model.OTHER_TERMINATOR)

    def _count_untyped(self) -> None:
        for kind, typedef in self.untyped:
            bits = self.types.resolve(typedef)
            if kind == model.CALL:
                self._count_result(bits)
            elif kind == model.INT_CONVERSION:
                self.count(model.FLOAT_CONVERSION if bits & FLOAT else kind)
            else:
                self.count(model.FLOAT_BINOP if bits & FLOAT else kind)
                self.count(model.VECTOR, bool(bits & VECTOR))
                self.unit.uses_floats |= bool(bits & FLOAT)
                self.computed_with.add(typedef)

    def _add_untyped(self, kind: str, value: str) -> None:
        self.block.size += 1
        self.count(model.ASSIGNS)
        self.untyped.append((kind, self.types.typedef(value)))

    def _statement(self, line: str, stream: Iterator[str]) -> None:
        if line.startswith("["):  # [LP 1]: has a landing pad; [MNT 1]: must not throw
            self.throws = line.startswith("[LP ")
            line = line.partition("] ")[2]
        name, _, operands = line.partition(" <")
        if '"' in operands:
            operands = mask_strings(operands)
        if name == "gimple_assign":
            self._assign(operands[:-1])
        elif name == "gimple_call":
            self._call(operands[:-1])
        elif name == "goto":
            self.gotos.append(operands[3:].partition(">")[0])
        elif name == "# gimple_phi":
            self.block.phis += 1
            self.add(model.PHI, True)
        elif name == "gimple_cond":
            self._condition(operands[:-1])
        elif name in _TERMINATORS:
            self.add(_TERMINATORS[name])
            self.block.text.append(operands)
            self.block.returns, self.ended = name == "gimple_return", True
        elif name == "gimple_asm":
            self._assembly(stream)
        elif name.startswith("gimple_") and name not in _UNCOUNTED:
            self.add(model.OTHER)

    def _assembly(self, stream: Iterator[str]) -> None:
        """Count an ``asm`` statement, and skip its template, which is printed over many lines.

        A statement that has labels is a branch, and ends its block.
        """
        self.unit.has_assembly = True
        self.add(model.OTHER)
        for line in stream:
            if line.rstrip() == "    >":
                break
        for line in stream:
            if line.rstrip() == "  >":
                break
            self.ended |= line.startswith("    LABEL:")

    def _condition(self, text: str) -> None:
        self.block.text.append(text)
        code, left, right, *_ = [*split_operands(text), "", "", ""]
        if self.types.of(left) & BOOL and right == "0":
            comparison = self.comparisons.get(left)
            self.block.comparison = (
                comparison.negated() if comparison and code == "eq_expr" else comparison
            )
        else:
            self.block.comparison = self._comparison(code, left, right)
            self.add(model.OTHER, True)
        self.add(model.CONDITIONAL_BRANCH)
        self.ended = True

    def _comparison(self, code: str, left: str, right: str) -> Comparison:
        bits = self.types.shared_by([left, right])
        values = tuple(
            side.partition("(")[0] for side in (left, right) if self.types.is_register(side)
        )
        relation = code.removesuffix("_expr")
        comparison = Comparison(relation, values, bits == POINTER, integer(right))
        return comparison.expecting(self.expected.get(left))

    def _assign(self, text: str) -> None:
        if "{CLOBBER" in text:
            return
        operands = text.split(", ")
        if len(operands) != 5:
            operands = [*split_operands(text), "", "", "", ""]
        code, value, first, second = operands[:4]
        kind = _CODES.get(code, model.OTHER)
        self.block.text.append(text)
        if not self.types.is_register(value):
            self._write(kind, value, first)
        elif kind == _COPY:
            self._copy(value, first)
        elif kind == _READ:
            self._access(model.LOAD, first)
        elif kind == _ARITHMETIC:
            self._arithmetic(code, value, first, second)
        elif kind == _CONVERT:
            self._convert(code, value, first)
        elif kind == _ADDRESS_OF:
            self._address(first)
        elif kind == _PART:
            self._part(code, first)
        elif kind == _COMPARE:
            self.comparisons[value] = self._comparison(code, first, second)
            self.add(model.OTHER, True)
        else:
            self.add(model.VECTOR if kind == _BUILD else kind, True)
            if kind == model.BITWISE_BINOP:
                self._bitwise(code, value, first)

    def _address(self, reference: str) -> None:
        self.add(model.ADDRESS, True, _address_steps(reference))

    def _access(self, kind: str, reference: str) -> None:
        self._address(reference)
        self.add(kind, kind == model.LOAD)

    def _write(self, kind: str, destination: str, source: str) -> None:
        """Count a write to memory. Only an aggregate is copied within memory by one statement."""
        self.block.stores = True
        if kind in (_READ, _ADDRESS_OF):
            self._address(source)
        self._access(model.AGGREGATE if kind in (_READ, _BUILD) else model.STORE, destination)

    def _copy(self, value: str, source: str) -> None:
        """Pass on what is known of the source. A copy is not counted, as LLVM has no such thing."""
        self.types.shared_by([value, source])
        if source in self.comparisons:
            self.comparisons[value] = self.comparisons[source]
        if source in self.expected:
            self.expected[value] = self.expected[source]

    def _arithmetic(self, code: str, value: str, first: str, second: str) -> None:
        of_pointers = code == "pointer_diff_expr"
        bits = INT if of_pointers else self.types.shared_by([value, first, second])
        if not bits:
            if code == "rdiv_expr":
                self.types.learn(value, FLOAT)
            self._add_untyped(model.INT_BINOP, value)
            return
        self.add(model.FLOAT_BINOP if bits & FLOAT else model.INT_BINOP, True)
        self.count(model.VECTOR, bool(bits & VECTOR))
        self.unit.uses_floats |= bool(bits & FLOAT)

    def _bitwise(self, code: str, value: str, first: str) -> None:
        self.count(model.VECTOR, bool(self.types.shared_by([value, first]) & VECTOR))
        if code == "bit_not_expr" and first in self.comparisons:
            self.comparisons[value] = self.comparisons[first].negated()

    def _convert(self, code: str, value: str, source: str) -> None:
        """Count a conversion. Those between integers and floats have their own codes."""
        result, given = self.types.of(value), self.types.of(source)
        if source in self.expected:
            self.expected[value] = self.expected[source]
        if code == "float_expr":
            self.types.learn(value, FLOAT)
            self.add(model.FLOAT_CONVERSION, True)
        elif code == "fix_trunc_expr":
            self.types.learn(source, FLOAT)
            self.add(model.INT_CONVERSION, True)
        elif (result | given) & FLOAT:
            self.types.shared_by([value, source])
            self.add(model.FLOAT_CONVERSION, True)
        elif not result | given:
            self._add_untyped(model.INT_CONVERSION, value)
        elif not result & given & POINTER:
            self.add(model.INT_CONVERSION, True)

    def _part(self, code: str, expression: str) -> None:
        """Count taking part of a value, or viewing it as another type. In memory it is a load."""
        if code == "view_convert_expr":
            whole, kind = expression.rpartition(">(")[2][:-1], model.OTHER
        else:
            whole = expression.partition(" <")[2][:-1].partition(", ")[0]
            kind = model.VECTOR if code == "bit_field_ref" else model.AGGREGATE
        if self.types.is_register(whole) or self.types.of(whole) & VECTOR:
            self.add(kind, True)
        else:
            self._access(model.LOAD, whole)

    def _call(self, text: str) -> None:
        operands = [*split_operands(text), "NULL", "NULL"]
        callee, value, arguments = symbol(operands[0]), operands[1], operands[2:-2]
        if callee.startswith(_PSEUDO):
            if callee.startswith("__builtin_expect") and len(arguments) > 1:
                self.expected[value] = integer(arguments[1])
            return
        self.block.text.append(text)
        if callee.startswith(("__atomic_", "__sync_")):
            self.add(model.OTHER_MEMORY, value != "NULL")
            return
        any_pointer = False
        for argument in arguments:
            if argument.startswith("&"):
                self._address(argument)
            any_pointer = any_pointer or self._is_pointer(argument)
        direct = not self.types.is_register(callee) and not callee.startswith("OBJ_TYPE_REF")
        self.add_call(callee if direct else "", value != "NULL", len(arguments), any_pointer)
        self._result(callee, value)

    def _is_pointer(self, argument: str) -> bool:
        """Whether an argument is a pointer.

        A bare name that is not local counts: it is a function, or far more rarely a global
        structure.
        """
        bits = self.types.of(argument)
        if bits or not argument.isidentifier():
            return bits == POINTER
        return not self.types.is_register(argument) and not self.types.is_declared(argument)

    def _result(self, callee: str, value: str) -> None:
        if model.is_maths(callee):
            self.unit.uses_floats = True
        if not self.types.is_register(value):
            return
        bits = self.types.of(value)
        if bits:
            self._count_result(bits)
        else:
            self.untyped.append((model.CALL, self.types.typedef(value)))
        if callee.startswith("__builtin_"):
            self.unit.uses_floats |= bool(
                (bits or self.types.resolve(self.types.typedef(value))) & FLOAT
            )

    def _count_result(self, bits: int) -> None:
        if not bits & (VECTOR | COMPOUND):
            trait = model.RETURNS_FLOAT if bits & FLOAT else model.RETURNS_INT
            self.count(model.RETURNS_POINTER if bits & POINTER else trait)
