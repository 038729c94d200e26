"""Read LLVM's textual IR, with typed or opaque pointers, into the control-flow model."""

from __future__ import annotations

from smartcc.analysis.features import model
from smartcc.analysis.features.llvm.slots import without_slots
from smartcc.analysis.features.model import Comparison, Function, FunctionBuilder, UnitFacts
from smartcc.analysis.features.text import integer, last_group, split_operands, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_KINDS = {
    opcode: kind
    for kind, opcodes in (
        (model.INT_BINOP, "add sub mul udiv sdiv urem srem"),
        (model.FLOAT_BINOP, "fadd fsub fmul fdiv frem fneg"),
        (model.BITWISE_BINOP, "shl lshr ashr and or xor"),
        (model.VECTOR, "extractelement insertelement shufflevector"),
        (model.AGGREGATE, "extractvalue insertvalue"),
        (model.INT_CONVERSION, "trunc zext sext ptrtoint inttoptr fptoui fptosi"),
        (model.FLOAT_CONVERSION, "fptrunc fpext uitofp sitofp"),
        (model.LOAD, "load"),
        (model.STORE, "store"),
        (model.ADDRESS, "getelementptr"),
        (model.OTHER_MEMORY, "alloca fence cmpxchg atomicrmw"),
        (model.CALL, "call invoke callbr"),
        (model.SWITCH, "switch"),
        (model.INDIRECT_BRANCH, "indirectbr"),
        (model.JUMP, "br"),
        (model.OTHER_TERMINATOR, "ret resume unreachable catchswitch catchret cleanupret"),
        (model.PHI, "phi"),
    )
    for opcode in opcodes.split()
}
_BINOPS = (model.INT_BINOP, model.FLOAT_BINOP, model.BITWISE_BINOP)
_TERMINATORS = (model.JUMP, model.SWITCH, model.INDIRECT_BRANCH, model.OTHER_TERMINATOR)
_LINKAGE = {
    "internal": model.LOCAL,
    "private": model.LOCAL,
    "linkonce": model.SHARED,
    "linkonce_odr": model.SHARED,
    "available_externally": model.INLINE_ONLY,
}
_FLOATS = frozenset(("half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128"))
_PSEUDO = (
    *("llvm.dbg.", "llvm.lifetime.", "llvm.invariant.", "llvm.assume", "llvm.expect."),
    *("llvm.experimental.noalias.", "llvm.var.annotation", "llvm.ptr.annotation"),
    *("llvm.pseudoprobe", "llvm.sideeffect", "llvm.donothing", "llvm.fake.use"),
)
_CONTINUATIONS = ("    ", "  ]")


def read(lines: Iterable[str], unit: UnitFacts) -> Iterator[Function]:
    """Yield each function as it ends, and note in `unit` what lies outside functions."""
    names = Names()
    stream = iter(lines)
    for line in stream:
        if line.startswith("define "):
            name = names.defined_by(line)
            unit.linkage[name] = _linkage(line.partition("@")[0])
            yield _FunctionReader(name, unit, names).read(without_slots(read_body(stream, names)))
        elif line.startswith("@"):
            _read_global(names.mask(line), unit, names)


def find(lines: Iterable[str], wanted: str) -> tuple[Function, list[str]]:
    """Return one function and its instructions. If it is not in the IR, it has no blocks."""
    names, stream = Names(), iter(lines)
    for line in stream:
        if line.startswith("define ") and names.defined_by(line) == wanted:
            body = without_slots(read_body(stream, names))
            return _FunctionReader(wanted, UnitFacts(), names).read(body), body
    return Function(wanted), []


class Names:
    """Replaces quoted names by plain words, so that no later step has to mind quotes."""

    def __init__(self) -> None:
        self._words: dict[str, str] = {}
        self._quoted: dict[str, str] = {}

    def mask(self, line: str) -> str:
        if '"' not in line:
            return line
        parts = line.split('"')
        for i in range(1, len(parts), 2):
            parts[i] = self._word(parts[i]) if parts[i - 1].endswith(("%", "@")) else '""'
        return "".join(parts)

    def _word(self, quoted: str) -> str:
        word = self._words.get(quoted)
        if word is None:
            word = self._words[quoted] = f"?{len(self._words)}"
            self._quoted[word] = quoted
        return word

    def symbol(self, word: str) -> str:
        """Return the linker's name for a masked global name."""
        if word not in self._quoted:
            return word
        first, *escaped = self._quoted[word].replace("\\\\", "\\5C").split("\\")
        name = bytearray(first.encode(errors="replace"))
        for part in escaped:
            try:
                name += bytes.fromhex(part[:2]) + part[2:].encode(errors="replace")
            except ValueError:
                return self._quoted[word]
        return name.decode(errors="replace").removeprefix("\x01")

    def defined_by(self, line: str) -> str:
        return self.symbol(self.mask(line).partition("@")[2].partition("(")[0])

    def mentioned(self, text: str) -> list[str]:
        """Return the globals that masked text refers to. A label's address is not one."""
        mentions = text.replace("blockaddress(@", "(").split("@")[1:]
        return [self.symbol(part.partition(" ")[0].rstrip(",)]}>\r\n")) for part in mentions]


def _linkage(head: str) -> str:
    return next((_LINKAGE[word] for word in head.split() if word in _LINKAGE), model.EXPORTED)


def _read_global(line: str, unit: UnitFacts, names: Names) -> None:
    word, _, definition = line[1:].partition(" = ")
    mentioned = names.mentioned(definition)
    if mentioned and " alias " in " " + definition:
        name = names.symbol(word)
        unit.aliases[name] = mentioned[0]
        unit.linkage[name] = _linkage(definition)
    else:
        unit.address_taken.update(mentioned)
        if " ifunc " in " " + definition:
            unit.defined.add(names.symbol(word))


def read_body(stream: Iterator[str], names: Names) -> list[str]:
    """Collect a function's instructions, one line each, and its labels, which end in a colon."""
    body: list[str] = []
    continued: dict[int, list[str]] = {}
    for line in stream:
        if line.startswith(_CONTINUATIONS):
            if body and "label " in line:
                continued.setdefault(len(body) - 1, []).append(names.mask(line).strip())
        elif line.startswith("  "):
            body.append(names.mask(line).strip())
        elif line.startswith("}"):
            break
        elif ":" in line and not line.startswith(";"):
            body.append(names.mask("%" + line).partition(":")[0] + ":")
    for index, more in continued.items():
        body[index] = " ".join((body[index], *more))
    return body


def _labels(text: str) -> list[str]:
    return [part.partition(" ")[0].rstrip(",]") for part in text.split("label ")[1:]]


def split_instruction(line: str) -> tuple[str, str, str]:
    """Return an instruction's value (if any), opcode, and operands without metadata."""
    value, _, rest = line.partition(" = ") if line.startswith("%") else ("", "", line)
    opcode, _, operands = rest.partition(", !")[0].partition(" ")
    if opcode.endswith("tail"):
        opcode, _, operands = operands.partition(" ")
    return value, opcode, operands


def split_call(text: str) -> tuple[str, str, str]:
    """Return a call's return type after its attributes, its callee, and its arguments."""
    text = text.partition(' [ ""(')[0]
    opening = last_group(text)
    head, arguments = text[:opening], text[opening + 1 : text.rfind(")")]
    if head.endswith(")"):  # a cast of the callee, with typed pointers
        cast = last_group(head)
        result, callee = head[:cast].rstrip().rpartition(" ")[0], head[cast:]
    else:
        result, _, callee = head.rpartition(" ")
    if result.endswith(")") and "addrspace" not in result:  # a variadic callee's signature
        result = result[: last_group(result)].rstrip()
    return result, callee, arguments


def _is_pointer(operand: str) -> bool:
    return operand.startswith("ptr ") or ("* " in operand and "ptrtoint" not in operand)


def _result_trait(result: str) -> str | None:
    last = result.rpartition(" ")[2]
    if last == "ptr" or last.endswith(("*", ")")):
        return model.RETURNS_POINTER
    if last in _FLOATS:
        return model.RETURNS_FLOAT
    return model.RETURNS_INT if last[:1] == "i" and last[1:].isdigit() else None


class _FunctionReader(FunctionBuilder):
    def __init__(self, name: str, unit: UnitFacts, names: Names) -> None:
        super().__init__(name, unit)
        self.names = names

    def read(self, body: list[str]) -> Function:
        if not body or not body[0].endswith(":"):
            self.start_block("entry block")
        for line in body:
            if line.endswith(":"):
                self.start_block(line[:-1])
            elif line and not line.startswith((";", "uselistorder")):
                self._instruction(*split_instruction(line))
        return self.finish()

    def _instruction(self, value: str, opcode: str, operands: str) -> None:
        kind = _KINDS.get(opcode, model.OTHER)
        if kind == model.CALL:
            self._call(opcode, value, operands)
            return
        if "@" in operands:
            self.unit.address_taken.update(self.names.mentioned(operands))
        if kind == model.PHI:
            self.block.phis += 1
        else:
            self.block.text.append(operands)
        if kind in _TERMINATORS:
            kind = self._terminator(opcode, kind, operands)
        elif kind == model.STORE:
            self.block.stores = True
        elif kind in _BINOPS:
            self._binop(opcode, kind, value, operands)
        elif opcode in ("icmp", "fcmp"):
            self._compare(opcode, value, operands)
        elif opcode == "bitcast" and operands.endswith("*"):
            return  # opaque pointers need no cast, and the counts should not tell them apart
        elif opcode == "atomicrmw" and ("fadd " in operands or "fsub " in operands):
            self.unit.uses_floats = True
        self.add(kind, bool(value))

    def _terminator(self, opcode: str, kind: str, operands: str) -> str:
        self.targets.extend(_labels(operands))
        self.block.returns = opcode == "ret"
        if opcode == "br" and operands.startswith("i1 "):
            self.block.comparison = self.comparisons.get(operands[3:].partition(",")[0])
            return model.CONDITIONAL_BRANCH
        return kind

    def _binop(self, opcode: str, kind: str, value: str, operands: str) -> None:
        self.count(model.VECTOR, "<" in operands)
        if kind == model.FLOAT_BINOP:
            self.unit.uses_floats = True
        elif opcode == "xor" and operands.endswith(", true"):
            comparison = self.comparisons.get(operands[3:].partition(",")[0])
            if comparison:
                self.comparisons[value] = comparison.negated()

    def _compare(self, opcode: str, value: str, operands: str) -> None:
        predicate, _, operands = operands.removeprefix("samesign ").partition(" ")
        typed_left, _, right = operands.rpartition(", ")
        left = typed_left.rpartition(" ")[2]
        values = tuple(side for side in (left, right) if side.startswith("%"))
        if opcode == "fcmp":
            self.comparisons[value] = Comparison("", values)
        else:
            comparison = Comparison(predicate[-2:], values, _is_pointer(typed_left), integer(right))
            self.comparisons[value] = comparison.expecting(self.expected.get(left))

    def _call(self, opcode: str, value: str, operands: str) -> None:
        if opcode != "call":
            operands, _, destinations = operands.rpartition(" to label ")
            self.targets.extend(_labels("label " + destinations.partition(" unwind ")[0]))
            self.handlers.extend(_labels(destinations.partition(" unwind ")[2]))
        result, target, argument_text = split_call(operands)
        callee = next(iter(self.names.mentioned(target)), "")
        arguments = split_operands(argument_text)
        if callee.startswith("llvm.") and self._intrinsic(callee, value, result, arguments):
            return
        self.block.text.append(operands)
        if "@" in argument_text:
            self.unit.address_taken.update(self.names.mentioned(argument_text))
        if target == '""':  # inline assembly, whose constraints stand where a callee would
            self.unit.has_assembly = True
            self.add(model.OTHER, bool(value))
            return
        any_pointer = any(map(_is_pointer, arguments))
        self.add_call(callee, bool(value), len(arguments), any_pointer)
        if trait := _result_trait(result):
            self.count(trait)
        if model.is_maths(callee):
            self.unit.uses_floats = True

    def _intrinsic(self, callee: str, value: str, result: str, arguments: list[str]) -> bool:
        """Deal with the intrinsics that are not calls at all; return whether this was one."""
        if callee.startswith("llvm.expect.") and len(arguments) > 1:
            self.expected[value] = integer(arguments[1].rpartition(" ")[2])
        if callee.startswith(_PSEUDO):
            return True
        if not _FLOATS.isdisjoint(words(result)):
            self.unit.uses_floats = True
        if not callee.startswith("llvm.fmuladd."):
            return False
        self.add(model.FLOAT_BINOP, True, number=2)
        self.count(model.VECTOR, 2 * ("<" in result))
        self.block.text.extend(arguments)
        return True
