"""A second version of a loop nest, which runs only where the loops turn out to be long.

Vectors, unrolling and tiling take time to set up, and so make short loops several times slower.
The function stays as stock compiles it, but starts by calling its copy if its bounds are large.
That test decides only the speed, as both versions have the same source.
"""

from __future__ import annotations

import re

from smartcc.toolchain import c_text
from smartcc.toolchain.c_text import NAME, Definition, Loop
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

FEWEST_TRIPS = 16  # below it, `python -m benchmarks nests` shows losses
_SUFFIX = "_long_loops"
# Polly's own kernel for matrix products is no faster than its tiles, and takes 30 times as long to
# compile where sizes are not constants.
_POLLY = ("-polly", "-polly-vectorizer=stripmine", "-polly-pattern-matching-based-opts=false")
_ONLY_ONCE = re.compile(
    r"\b(static|extern|_Thread_local|__thread|thread_local|asm|__asm(__)?|__func__|__FUNCTION__"
    r"|__PRETTY_FUNCTION__|__builtin_(return|frame)_address|__builtin_FUNCTION|co_\w+|typeid)\b"
)
_OWN_NAME = re.compile(r"\b__(func|FUNCTION|PRETTY_FUNCTION)__\b")
_NOT_PLAIN = frozenset(("constexpr", "consteval", "auto", "friend", "virtual", "_Noreturn"))
_INLINE = frozenset(("inline", "__inline", "__inline__"))
_SCALAR = re.compile(
    r"(\s*\b(const|unsigned|signed|char|short|int|long|float|double|[\w:]+_t)\b)+\s+\w+\s*"
)
_PARAMETER = re.compile(r"[\w\s*&:<>,]*(\([\s*&]+[\w\s]+\))?(\s*\[[\w\s*+-]*\])*\s*")
_BOUND = re.compile(r"([\w\s()*+-]|/\s*[1-9]\d*\b)+")
_HAS_EFFECTS = re.compile(r"\+\+|--|\w\s*\(|(^|[(*+-])\s*\*|\)\s*[\w(]")
_MAX_BOUND_LENGTH = 1000


def rewrite(unit: Unit, text: str, symbols: Iterable[str]) -> tuple[str, list[str]] | None:
    """Return the preprocessed unit with its functions rewritten, and the flags to compile it.

    Return None if the first function cannot be rewritten. Later ones that cannot are skipped.
    """
    code, edits, names = c_text.only_code(text), dict[int, list[tuple[int, str]]](), list[str]()
    for symbol in symbols:
        found = c_text.definition(code, symbol)
        if found and (made := _edits(unit, text, found)):
            edits[found.start] = made
            names.append(found.name + _SUFFIX if len(made) > 1 else symbol)
        elif not names:
            return None
    pieces, done = list[str](), 0
    for at, added in (edit for start in sorted(edits) for edit in edits[start]):
        pieces += text[done:at], added
        done = at
    polly = [*_POLLY, f"-polly-only-func={','.join(names)}"] if unit.compiler.family != GCC else []
    return "".join((*pieces, text[done:])), [word for each in polly for word in ("-mllvm", each)]


def _edits(unit: Unit, text: str, function: Definition) -> list[tuple[int, str]] | None:
    """Return the offsets and texts to insert for one function, or None if it is unsuitable."""
    is_gcc, before = unit.compiler.family == GCC, text[: function.start].rstrip()
    has_pragma = before.rpartition("\n")[2].startswith("#pragma")
    if has_pragma or _NOT_PLAIN.intersection(function.head) or not (loops := function.loops()):
        return None
    if (tests := _tests(function, loops, innermost=is_gcc)) is None:
        return None
    loose = ',"no-strict-aliasing"' if unit.command.level == "1" else ""
    unrolled = f'optimize("O3","unroll-loops"{loose})' if is_gcc else ""
    if not tests:
        return [(function.start, f"__attribute__(({unrolled})) " if is_gcc else "")]
    if (arguments := _arguments(unit, function)) is None:
        return None
    head = function.head
    body = function.body if unit.is_cxx else _OWN_NAME.sub("", function.body)
    is_shared = _INLINE.intersection(head) and "static" not in head
    if is_shared or _ONLY_ONCE.search(body) or function.name in ("main", *NAME.findall(body)):
        return None
    result = " ".join(word for word in head if word not in (*_INLINE, "static", "extern"))
    name, marker = function.name + _SUFFIX, c_text.line_marker(text, function.start)
    own = text[function.brace : function.end]
    for use in reversed(list(_OWN_NAME.finditer(function.body))):
        own = f'{own[: use.start()]}"{function.name}"{own[use.end() :]}'
    copy = f"static __attribute__((noinline,{unrolled})) {result} {name}({function.parameters})"
    copy += c_text.line_marker(text, function.brace) + own + marker
    # The copy moves the short loops, and one that then crosses a cache line loses a third.
    as_stock = f'__attribute__((optimize("O{unit.command.level}","align-loops=32"))) '
    call = f"{name}({', '.join(arguments)});"
    call = f"{{ {call} return; }}" if result == "void" else f"return {call}"
    return [
        (function.start, copy + (as_stock if is_gcc else "")),
        (function.brace, f"{{ if (__builtin_expect({' && '.join(tests)}, 0)) {call} "),
        (function.end, "}"),
    ]


def _arguments(unit: Unit, function: Definition) -> list[str] | None:
    """Return the names of the parameters, which the function passes on to its copy.

    Return None if passing one on could have an effect, such as copying an object.
    """
    if function.parameters.strip() in ("", "void"):
        return []
    names = []
    for each in re.split(r",(?![^<]*>)", function.parameters):
        has_effects = "++" in each or "--" in each or "&&" in each or "volatile" in each
        is_object = unit.is_cxx and not (_SCALAR.fullmatch(each) or set(each) & set("*&["))
        words = NAME.findall(each.partition("[")[0])
        if has_effects or is_object or not words or not _PARAMETER.fullmatch(each):
            return None
        names.append(words[-1])
    return names


def _tests(function: Definition, loops: list[Loop], innermost: bool) -> list[str] | None:
    """Return conditions that tell on entry whether the loops are long, or None if none can."""
    tests: dict[str, None] = {}
    for loop, following in zip(loops, [*loops[1:], None], strict=True):
        if innermost and following and following.start < loop.end:
            continue
        trips = _trips(
            function, loop, [each for each in loops if each.start < loop.start < each.end]
        )
        if trips is None:
            return None
        if NAME.search(trips.replace("(long)", "").replace("(unsigned long)", "")):
            tests[f"{trips} >= {FEWEST_TRIPS}"] = None
    return list(tests)


def _trips(function: Definition, loop: Loop, around: list[Loop]) -> str | None:
    """Return an expression for the most trips that the loop makes.

    It is safe to evaluate on entry to the function. If there is no such expression, return None.
    """
    outer = {each.counter: each for each in around}
    in_both = set(NAME.findall(loop.low)) & set(NAME.findall(loop.high))

    def spelled(bound: str, is_high: bool, depth: int = 0) -> str:
        def value(found: re.Match[str]) -> str:
            if counted := outer.get(name := found[0]):
                is_at_end = is_high and name not in in_both
                return spelled(counted.high, True, depth + 1) if is_at_end else "0"
            given = re.findall(rf"\b{name}\s*([-+*/]?=(?!=)|\+\+|--)([^;,]*)", function.body)
            if len(given) > 1 or (given and given[0][0] != "="):
                raise ValueError(name)
            if given:
                return spelled(given[0][1], is_high, depth + 1)
            if re.search(rf"&\s*{name}\b", function.body):
                raise ValueError(name)
            return f"(unsigned long){name}"  # whose arithmetic cannot overflow

        if depth > 4 or not _BOUND.fullmatch(bound) or _HAS_EFFECTS.search(bound):
            raise ValueError(bound)
        if len(result := NAME.sub(value, bound.strip())) > _MAX_BOUND_LENGTH:
            raise ValueError(bound)
        return f"({result})"

    try:
        return f"(long)({spelled(loop.high, True)} - {spelled(loop.low, False)})"
    except ValueError:
        return None
