"""Which values of a unit an optimiser might work out at compile time.

Inlining, unrolling and store forwarding all turn values into constants, each level of optimisation
to another extent. The answer covers them all: it ignores the order of statements, and tells memory
apart only by the pointer that it is reached from (Steensgaard's analysis).
"""

from __future__ import annotations

LITERAL, UNKNOWN = "literal", "unknown"


class Flow:
    """A graph of how values flow through a unit.

    Each value has a name that is unique in the unit. A variable's name stands for its address.
    """

    def __init__(self) -> None:
        self.fixed = {LITERAL}  # constant at every level
        self._rules: list[tuple[str, tuple[str, ...]]] = []
        self._moves: list[tuple[str, bool, str, bool]] = []  # to, in memory?, from, in memory?
        self._parents: dict[str, str] = {}
        self._targets: dict[str, str] = {}

    def compute(self, value: str, *operands: str) -> None:
        if self.fixed.issuperset(operands):
            self.fixed.add(value)
        self.depend(value, *operands)

    def depend(self, value: str, *operands: str) -> None:
        """Note that the value may be known if all the operands are."""
        self._rules.append((value, operands))

    def copy(self, value: str, *sources: str) -> None:
        """Note that the value is one of the sources, or points into the same object."""
        for source in sources:
            self.depend(value, source)
            self._unite(value, source)

    def load(self, value: str, address: str) -> None:
        self._moves.append((value, False, address, True))
        self._unite(value, self._target(address))

    def store(self, address: str, value: str) -> None:
        self._moves.append((address, True, value, False))
        self._unite(value, self._target(address))

    def move(self, destination: str, source: str) -> None:
        self._moves.append((destination, True, source, True))
        self._unite(self._target(destination), self._target(source))

    def known(self) -> set[str]:
        rules = self._rules + [
            (self._place(to, stores), (self._place(source, loads),))
            for to, stores, source, loads in self._moves
        ]
        waiting: dict[str, list[tuple[str, tuple[str, ...]]]] = {}
        for rule in rules:
            for operand in rule[1]:
                waiting.setdefault(operand, []).append(rule)
        known, work = {LITERAL}, [LITERAL]
        while work:
            for value, operands in waiting.pop(work.pop(), ()):
                if value not in known and value != UNKNOWN and known.issuperset(operands):
                    known.add(value)
                    work.append(value)
        return known

    def _place(self, name: str, in_memory: bool) -> str:
        return "*" + self._find(name) if in_memory else name

    def _find(self, name: str) -> str:
        root = name
        while root in self._parents:
            root = self._parents[root]
        while name != root:
            self._parents[name], name = root, self._parents[name]
        return root

    def _target(self, address: str) -> str:
        """Return the name of what the pointers that are stored at this address point to."""
        root = self._find(address)
        return self._targets.setdefault(root, "*" + root)

    def _unite(self, first: str, second: str) -> None:
        while (first := self._find(first)) != (second := self._find(second)):
            if first in (LITERAL, UNKNOWN) or second in (LITERAL, UNKNOWN):
                return
            self._parents[first] = second
            if first not in self._targets:
                return
            first = self._targets.pop(first)
            second = self._targets.setdefault(second, first)
