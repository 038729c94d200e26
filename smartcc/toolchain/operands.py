"""Hiding an operand of a library call from the optimiser, in preprocessed C or C++.

Inlining shows a compiler values that it did not know in stock. It would then evaluate ``cbrt`` of a
constant and round it otherwise, or let ``_FORTIFY_SOURCE`` compare a buffer with a generous limit.
An operand that has passed through an empty assembly statement stays as unknown as it was.
"""

from __future__ import annotations

import re

from smartcc.toolchain import c_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

Span = tuple[int, int]
Addition = tuple[int, str]

_VALUE, _ONE = "__smartcc_value", "__smartcc_one"
_MARK = re.compile(r"__smartcc_(un)?known_(\d+)")
_BRACKET_OR_COMMA = re.compile(r"[][(){},]")
_TYPE_WORD = (
    r"\b(?:void|char|wchar_t|const|struct|float|double|int|long|unsigned|signed|_Complex)\b"
)
# A declaration's parameter starts with a type, and the libraries' own have reserved names.
_PARAMETER = re.compile(rf"{_TYPE_WORD}|[\w:<>]+\s+\w+$|[\w\s*&<>:()]*(?<!\w)__\w+(\[\w*\])?$")
_POINTER_PARAMETER = re.compile(r"[\w:<>]+\s*[*&]+\s*\w*")
_LITERAL = re.compile(rf"(?:[\s()*/+-]|{_TYPE_WORD}|\.?\d[\w.]*+)*")
_NULL = re.compile(
    r"[\s(]*(0[lL]?|__null|nullptr)[\s)]*"
)  # in C++, these are no pointers by themselves
_OBJECT_SIZE = re.compile(r"__builtin_(?:dynamic_)?object_size\s*\(")


class Operand:
    """One operand of a call to the function ``name``. It lies at ``span`` in the text."""

    def __init__(self, name: str, span: Span, is_cxx: bool) -> None:
        self.name, self.span, self._declaration = name, span, "auto" if is_cxx else "__auto_type"

    def is_known(self) -> str:
        """Return an expression that is true if the compiler knows the operand's value or size."""
        raise NotImplementedError

    def hiding(self) -> list[Addition]:
        raise NotImplementedError

    def probing(self, number: int) -> list[Addition]:
        """Return additions that make the object refer to a symbol that ``read_mark`` decodes."""
        known, unknown = (
            f'__asm__ volatile(".long __smartcc_{answer}_{number}");'
            for answer in ("known", "unknown")
        )
        return self._around(self.span, f"if ({self.is_known()}) {known} else {unknown}")

    def _around(self, span: Span, statement: str) -> list[Addition]:
        opening = f"__extension__({{ {self._declaration} {_VALUE} = ("
        return [(span[0], opening), (span[1], f"); {statement} {_VALUE}; }})")]


class Buffer(Operand):
    """The destination of a fortified call. Its size comes from the expression at ``measured``."""

    measured: Span
    size_function = "__builtin_object_size"

    def is_known(self) -> str:
        return f"{self.size_function}({_VALUE}, 1) + 1"

    def hiding(self) -> list[Addition]:
        return self._around(self.measured, f'__asm__("" : "+r"({_VALUE}));')


class Number(Operand):
    """An operand of a mathematical function."""

    def is_known(self) -> str:
        return f"__builtin_constant_p({_VALUE})"

    def probing(self, number: int) -> list[Addition]:
        """Make the probe compile only for a number, since a class may overload multiplication."""
        opening, (end, closing) = super().probing(number)
        return [opening, (end, closing.replace(";", f"; (void)sizeof({_VALUE} * 1.0L < 1.0L);", 1))]

    def hiding(self) -> list[Addition]:
        """Hide the operand by multiplying it by a variable whose value is 1.

        Unlike assembly, a product still lets gcc merge calls to ``sin`` and ``cos``.
        """
        return [(self.span[0], "("), (self.span[1], f") * {_ONE}")]


def buffers(text: str, places: dict[str, int], is_cxx: bool) -> list[Operand]:
    """Find the calls to these functions. ``places`` tells which argument of each is its buffer."""
    code, found = c_text.only_code(text), list[Operand]()
    is_dynamic = "__builtin_dynamic_object_size" in code
    for name, spans in _calls(code, places):
        span = spans[places[name]] if places[name] < len(spans) else (0, 0)
        is_buffer = not (_POINTER_PARAMETER.fullmatch(code, *span) or _NULL.fullmatch(code, *span))
        if _is_expression(code, span) and is_buffer:
            found.append(buffer := Buffer(name, span, is_cxx))
            # For clang, the headers have macros that repeat the buffer in a later argument.
            size = _OBJECT_SIZE.search(code, span[1], spans[-1][1])
            buffer.measured = _arguments(code, size.end())[0] if size else span
            if is_dynamic:
                buffer.size_function = "__builtin_dynamic_object_size"
    return found


def numbers(text: str, names: Collection[str], is_cxx: bool) -> list[Operand]:
    """Find the operands of these functions, other than literals, which every compile knows."""
    code = c_text.only_code(text)
    return [
        Number(name, span, is_cxx)
        for name, spans in _calls(code, names)
        for span in spans
        if _is_expression(code, span) and not _LITERAL.fullmatch(code, *span)
    ]


def declaring_one(text: str) -> Addition:
    """Return the addition that declares the variable by which hidden numbers are multiplied.

    It is marked as used, so the optimiser cannot assume that it keeps its value of 1.
    """
    code = c_text.only_code(text)
    return len(code) - len(code.lstrip()), f"static int {_ONE} __attribute__((used)) = 1; "


def read_mark(symbol: str) -> tuple[int, bool] | None:
    """Return the number of the operand that a probe's symbol is about, and whether it is known."""
    mark = _MARK.fullmatch(symbol)
    return (int(mark[2]), not mark[1]) if mark else None


def _calls(code: str, names: Collection[str]) -> Iterator[tuple[str, list[Span]]]:
    spelled = rf"(?<![\w.])(?<!->)(?:__builtin_(?:__)?)?({'|'.join(names)})(?:_chk)?\s*\("
    for call in re.finditer(spelled, code) if names else ():
        if spans := _arguments(code, call.end()):
            yield call[1], spans


def _arguments(code: str, start: int) -> list[Span]:
    """Return the spans of a call's arguments from ``start``, or [] if the call never closes."""
    spans, depth = [], 0
    for found in _BRACKET_OR_COMMA.finditer(code, start):
        if not depth and found[0] in ",)":
            # Blanks at the ends may stand for a line marker, in which nothing can be inserted.
            argument = code[start : found.start()]
            first = start + len(argument) - len(argument.lstrip())
            spans.append((first, first + len(argument.strip())))
            if found[0] == ")":
                return spans
            start = found.end()
        depth += (found[0] in "([{") - (found[0] in ")]}")
    return []


def _is_expression(code: str, span: Span) -> bool:
    return span[0] < span[1] and not _PARAMETER.match(code, *span)
