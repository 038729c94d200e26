"""Functions that do their job only while other units cannot see into them."""

from __future__ import annotations

from smartcc.analysis.features import model, risks
from smartcc.analysis.features.gimple.symbols import symbol
from smartcc.analysis.features.text import split_operands, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_OF_THE_THREAD = frozenset(("__errno_location", "__h_errno_location", "pthread_self"))
_OF_THE_CALLER = (
    *("<__builtin_return_address", "<__builtin_frame_address"),
    *("@llvm.returnaddress", "@llvm.frameaddress"),
)
_CXX_FILLS = ("_ZSt4fillI", "_ZSt6fill_nI", "_ZNSt3__14fill", "_ZNSt3__16fill_n")
_FILLS = ("memset", "bzero", "wmemset")
# What may follow a wipe in the function that does it.
_AFTERWARDS = ("free", "_Zdl", "_Zda", "llvm.lifetime", "llvm.dbg", "llvm.objectsize")
_FILL, _CALL, _OTHER_WRITE = range(3)
_Write = tuple[int, str, list[str]]  # its kind, the callee, and the words of the address


def found_in(family: str, lines: Iterable[str], unit: model.UnitFacts) -> dict[str, str]:
    """Map each function that must stay opaque to the name of its risk in ``risks``."""
    bodies, body = dict[str, list[str]](), list[str]()
    found, variables, referring = dict[str, str](), set[str](), list[str]()
    for line in lines:
        if line.startswith((";; Function ", "define ")):
            body = bodies[_name(line)] = [line]
        elif line.startswith(("}", "Symbol table:")):
            body = []
        elif line[:1] == "@" and " thread_local" in line:
            variables.add(line.partition(" = ")[0])
        elif line.startswith("  Referring:"):  # gcc lists the users of a variable, then its flags
            referring = [symbol(word.rpartition("/")[0]) for word in line.split() if "/" in word]
        elif line.startswith("  Varpool flags:") and " tls-" in line:
            found |= dict.fromkeys(bodies.keys() & referring, risks.THREAD_LOCAL)
        elif body:
            body.append(line.strip())
    for name, body in bodies.items():
        calls = [line for line in body if "gimple_call <" in line or "call " in line]
        is_accessor = len(calls) == 1 and _OF_THE_THREAD & {w.lstrip("@") for w in words(calls[0])}
        if any(mark in call for call in calls for mark in _OF_THE_CALLER):
            found[name] = risks.CALLER
        elif (is_accessor and _is_entry(name, unit)) or (
            variables and not variables.isdisjoint(words(" ".join(body)))
        ):
            found[name] = risks.THREAD_LOCAL
    last_write = _last_in_gimple if family == "gcc" else _last_in_llvm
    wipers: dict[str, bool] = {}

    def wipes(name: str, depth: int = 0) -> bool:
        """Whether the function's last action is to fill memory that its caller gave it."""
        if name not in wipers and name in bodies and depth < 8:
            kind, callee, address = last_write(bodies[name]) or (_OTHER_WRITE, "", [])
            fills = kind == _FILL or (kind == _CALL and wipes(callee, depth + 1))
            wipers[name] = fills and not _from_parameters(bodies[name]).isdisjoint(address)
        return wipers.get(name, False)

    return found | {name: risks.WIPE for name in bodies if _is_entry(name, unit) and wipes(name)}


def with_callers(
    found: dict[str, str], unit: model.UnitFacts
) -> dict[str, tuple[str, bool, list[str]]]:
    """Return the functions that were found, and all that call them, directly or not.

    Each name maps to its risk, whether every unit that calls it has its own copy, and its callers.
    """
    callers: dict[str, list[str]] = {}
    for caller, callees in unit.calls.items() if found else ():
        for callee in callees:
            callers.setdefault(unit.aliases.get(callee, callee), []).append(caller)
    reached, waiting = {}, list(found.items())
    while waiting:
        name, risk = waiting.pop()
        if name not in reached:
            is_shared = unit.linkage.get(name) in (model.SHARED, model.INLINE_ONLY)
            reached[name] = risk, is_shared, sorted(callers.get(name, ()))
            waiting += [(caller, risk) for caller in reached[name][2]]
    return reached


def _name(head: str) -> str:
    if head.startswith("define "):
        return head.partition("@")[2].partition("(")[0].strip('"')
    return head.partition(", funcdef_no=")[0].rpartition(" (")[2].removeprefix("*")


def _is_entry(name: str, unit: model.UnitFacts) -> bool:
    """Whether other units can call a function of which they have no copy."""
    linkage = unit.linkage.get(name, model.EXPORTED)
    is_callback = linkage == model.LOCAL and name in unit.address_taken
    return name != "main" and (linkage == model.EXPORTED or is_callback)


def _call(callee: str, arguments: list[str]) -> _Write | None:
    if callee.startswith(_AFTERWARDS):
        return None
    plain = callee.removeprefix("llvm.").removeprefix("__builtin_").lstrip("_")
    if plain.startswith(_FILLS) or callee.startswith(_CXX_FILLS):
        return _FILL, callee, words(" ".join(arguments[:1]))
    return _CALL, callee, words(" ".join(arguments))


def _last_in_gimple(body: list[str]) -> _Write | None:
    """Return the last write or call in a function's GIMPLE, or None.

    A single store of a constant, such as ``key->length = 0``, does not count.
    """
    for at in range(len(body) - 1, 0, -1):
        statement, _, text = body[at].partition(" <")
        if not statement.endswith(("gimple_call", "gimple_assign")):
            continue
        operands = split_operands(text.rpartition(">")[0]) + [""] * 3
        first, target, rest = operands[0], operands[1], operands[2:]
        if statement.endswith("gimple_call"):
            if write := _call(first.removeprefix("*"), rest):
                return write
        elif target.startswith(("*", "(*", "MEM")) or "->" in target:
            heads = (body[n] for n in range(at, 0, -1) if "loop depth" in body[n])
            is_repeated = "loop depth 0" not in next(heads, "loop depth 0")
            is_element = target.endswith("]") or "->" not in target
            if rest[0] == "{}" or (is_repeated and is_element and _is_one_value(rest[0], body)):
                return _FILL, "", words(target)
            if not first.endswith("_cst") and "CLOBBER" not in rest[0]:
                return _OTHER_WRITE, "", []
    return None


def _last_in_llvm(body: list[str]) -> _Write | None:
    from smartcc.analysis.features.llvm.reader import split_call

    is_repeated = False
    for at in range(len(body) - 1, 0, -1):
        line = body[at].partition(", !")[0]
        is_repeated |= "!llvm.loop" in body[at]
        if line.startswith("store "):
            value, address, *_ = *split_operands(line), ""
            value = value.rpartition(" ")[2]
            if is_repeated and _is_one_value(value, body):
                return _FILL, "", words(address)
            if value.startswith("%") and "@" not in address:  # a global may count the wipes
                return _OTHER_WRITE, "", []
        elif "call " in line or "invoke " in line:
            _, callee, text = split_call(line)
            arguments = split_operands(text)
            if "llvm.memcpy" in callee and "llvm.memset" in body[at - 1]:  # *key = (Key){0}
                callee = "memset"
            if write := _call(callee.lstrip("@"), arguments):
                return write
    return None


def _is_one_value(value: str, body: list[str]) -> bool:
    """Whether the value is a number, or a parameter that has at most been converted."""
    if value.removeprefix("-").isdigit():
        return True
    for line in body:
        if line.startswith(f"{value} = trunc "):
            value = words(line)[4]
        elif line.startswith(f"gimple_assign <nop_expr, {value}, "):
            value = split_operands(line.partition("<")[2][:-1])[2]
    return value.endswith("(D)") or (value[0] == "%" and value in words(body[0]))


def _from_parameters(body: list[str]) -> set[str]:
    """Return the values that are derived from the function's parameters."""
    waiting = [word for word in words(body[0]) if word[0] == "%"]
    users: dict[str, list[str]] = {}
    for line in body[1:]:
        operands: list[str] = []
        if line.startswith("%") and " = alloca " not in line and "call " not in line:
            operands = words(line)
        elif line.startswith(("gimple_assign", "# gimple_phi", "gimple_call")):
            waiting += (name for part in line.split("(D)")[:-1] for name in words(part)[-1:])
            if not line.startswith("gimple_call"):
                operands = words(line.partition("<")[2])[line[0] != "#" :]
        for operand in operands[1:]:
            users.setdefault(operand, []).append(operands[0])
    derived = set(waiting)
    while waiting:
        new = set(users.pop(waiting.pop(), ())) - derived
        derived |= new
        waiting += new
    return derived
