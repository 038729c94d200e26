"""What the loops of x86-64 machine code are made of, read from objdump's listing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator

DISASSEMBLE = ["objdump", "--disassemble", "--reloc", "--no-show-raw-insn"]
# The fast forms of a loop. The first two have neither a branch nor a call.
VECTOR_LOOP, SELECTING_LOOP = "vector loop", "loop with a conditional move"
MEMSET = "memset"
_FUNCTION = re.compile(r"(?m)^[0-9a-f]+ <(.+)>:$")
# The address, the mnemonic, the operands, and the symbol of a relocation if there is one.
_INSTRUCTION = re.compile(
    r"(?m)^ *([0-9a-f]+):\t(?:(?:notrack|bnd|repz?|cs|ds|data16) )*(\S+) *(.*)"
    r"(?:\n\t+ *[0-9a-f]+: R_\w+\t([^\s+-]+))?"
)
_SELECTS = re.compile(r"cmov|set|sbb|adc|v?(min|max)s[sd]")
_WHOLE_VECTOR_MOVES = re.compile(r"v?(movdq[au]|mov[au]p[sd])")
_PACKED_ARITHMETIC = re.compile(r"v?(p(add|sub|mul|madd|min|max|cmp|sad)|(add|sub|mul|div)p[sd])")
_ENDS = ("jmp", "ret", "ud2")
Instruction = tuple[str, str, str, str]


class CodeSummary:
    """A function's innermost ``loops``, and how many have each of the fast ``forms``.

    ``branches`` counts the conditional jumps that stay inside a loop either way, and ``jumps``
    counts all. The ``callees`` are named without a suffix.
    """

    def __init__(self) -> None:
        self.forms: Counter[str] = Counter()
        self.callees: set[str] = set()
        self.loops = self.branches = self.jumps = 0

    def add(self, code: list[Instruction]) -> None:
        """Add one part or clone of the function to the summary."""
        for _, mnemonic, operands, symbol in code:
            if mnemonic.startswith(("call", "jmp")):
                self.callees.add(plain_name(symbol or operands.partition("<")[2].rstrip(">")))
        if MEMSET in self.callees:
            self.forms[MEMSET] = 1
        following = _successors(code)
        self.jumps += sum(len(each) > 1 for each in following)
        for loop in _innermost_loops(following):
            branches = sum(len(loop.intersection(following[at])) > 1 for at in loop)
            self.loops += 1
            self.branches += branches
            if not branches and (form := _form([code[at] for at in loop])):
                self.forms[form] += 1


def plain_name(symbol: str) -> str:
    """The function that a symbol such as ``f.cold`` or ``f.constprop.0`` comes from."""
    return symbol.partition(".")[0].partition("+")[0]


def functions(listing: str) -> dict[str, CodeSummary]:
    found: dict[str, CodeSummary] = {}
    _, *parts = _FUNCTION.split(listing)
    for symbol, text in zip(parts[::2], parts[1::2], strict=True):
        found.setdefault(plain_name(symbol), CodeSummary()).add(_INSTRUCTION.findall(text))
    return found


def inlined_into(listing: str, names: Collection[str]) -> set[str]:
    """Return the functions whose code the named functions contain.

    The listing must have been made with ``--line-numbers --inlines``.
    """
    _, *parts = _FUNCTION.split(listing)
    texts = (t for s, t in zip(parts[::2], parts[1::2], strict=True) if plain_name(s) in names)
    rows = re.findall(r"(?m)^(\S.*)\(\):$|^inlined by .* \((\S+)\)$", "".join(texts))
    return {plain_name(innermost or outer).partition("<")[0] for innermost, outer in rows}


def _form(loop: list[Instruction]) -> str:
    mnemonics = [mnemonic for _, mnemonic, _, _ in loop]
    if any(each.startswith("call") for each in mnemonics):
        return ""
    # With a profile, gcc may choose vectors of a few bytes, so only whole ones count.
    for _, mnemonic, operands, _ in loop:
        walks_memory = "(" in operands and not re.search(r"\(%r(ip|sp)\)", operands)
        if walks_memory and (
            _WHOLE_VECTOR_MOVES.match(mnemonic) or _PACKED_ARITHMETIC.match(mnemonic)
        ):
            return VECTOR_LOOP
    is_selecting = any(_SELECTS.match(m) or _PACKED_ARITHMETIC.match(m) for m in mnemonics)
    return SELECTING_LOOP if is_selecting else ""


def _successors(code: list[Instruction]) -> list[list[int]]:
    """Return the successors of each instruction. A jump through a table is given none."""
    places = {address: at for at, (address, *_) in enumerate(code)}
    found = []
    for at, (_, mnemonic, operands, symbol) in enumerate(code):
        following = [] if mnemonic.startswith(_ENDS) or at + 1 == len(code) else [at + 1]
        if mnemonic[0] == "j" and not symbol and (target := operands.partition(" ")[0]) in places:
            following.append(places[target])
        found.append(following)
    return found


def _innermost_loops(following: list[list[int]]) -> Iterator[set[int]]:
    """Yield the instructions of each innermost loop, found as cycles in the control flow.

    A profile scatters a loop's blocks, so a backward jump alone does not show a loop.
    """
    preceding: list[list[int]] = [[] for _ in following]
    for at, targets in enumerate(following):
        for target in targets:
            preceding[target].append(at)
    waiting = _cycles(set(range(len(following))), following, preceding)
    while waiting:
        loop = waiting.pop()
        entries = (at for at in loop if not loop.issuperset(preceding[at]))
        if inner := _cycles(loop - {min(entries, default=min(loop))}, following, preceding):
            waiting += inner
        else:
            yield loop


def _cycles(
    nodes: set[int], following: list[list[int]], preceding: list[list[int]]
) -> list[set[int]]:
    """The strongly connected components of more than one node, by Kosaraju's algorithm."""
    finished, unseen = [], set(nodes)
    stack = [(-1, iter(sorted(nodes)))]
    while stack:
        if (node := next((each for each in stack[-1][1] if each in unseen), None)) is None:
            finished.append(stack.pop()[0])
        else:
            unseen.remove(node)
            stack.append((node, iter(following[node])))
    found, unseen = [], set(nodes)
    for root in reversed(finished):
        if root in unseen:
            unseen.remove(root)
            component = [root]
            for member in component:
                more = unseen.intersection(preceding[member])
                unseen -= more
                component += more
            if len(component) > 1:
                found.append(set(component))
    return found
