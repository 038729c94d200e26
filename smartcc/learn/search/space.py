"""The points of a search, and the random operators that make new ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

_MAJOR_WEIGHT = 3
_SEQUENCE_SHARE = 0.25  # the share of draws and mutations that change the order of passes


@dataclass(frozen=True)
class Point:
    """Choices by name, sorted, and a sequence of passes. A choice left out keeps its default."""

    settings: tuple[tuple[str, str], ...]
    sequence: tuple[str, ...] = ()


@dataclass(frozen=True)
class Space:
    """The points that a search may try.

    ``major`` choices are drawn more often, and ``required`` ones are never left out. A point that
    makes one of the ``unordered`` choices has no sequence.

    ``anchor`` stands for the compiler's own pipeline, and a sequence holds it once or twice. A
    sequence of only the anchor is stored as empty. With no anchor, a sequence is the whole
    pipeline.
    """

    choices: Mapping[str, Sequence[str]]
    major: frozenset[str] = frozenset()
    required: frozenset[str] = frozenset()
    passes: Sequence[str] = ()
    anchor: str = "default"
    max_length: int = 61
    unordered: frozenset[str] = frozenset()

    def point(self, settings: Mapping[str, str], sequence: Sequence[str] = ()) -> Point:
        """Return the point of this space that is nearest to these settings and this sequence."""
        kept = {name: self.choices[name][-1] for name in self.required}
        kept |= {name: v for name, v in settings.items() if v in self.choices.get(name, ())}
        passes: list[str] = []
        for name in sequence if self._orders(kept) else ():
            if name in self.passes or (name == self.anchor and passes.count(name) < 2):
                passes.append(name)
        del passes[self.max_length :]
        if self.anchor and self.anchor not in passes:
            passes = [self.anchor, *passes[: self.max_length - 1]]
        return Point(tuple(sorted(kept.items())), () if passes == [self.anchor] else tuple(passes))

    def draw(self, random: Random) -> Point:
        settings = {
            name: random.choice(values)
            for name, values in self.choices.items()
            if name in self.required or random.random() < (0.5 if name in self.major else 0.15)
        }
        sequence = [self.anchor]
        if self.passes and random.random() < _SEQUENCE_SHARE:
            sequence += random.choices(self.passes, k=random.randint(1, 8))
            random.shuffle(sequence)
        return self.point(settings, sequence)

    def cross(self, first: Point, second: Point, random: Random) -> Point:
        """Each choice comes from either parent; the sequence is one's head and the other's tail."""
        parents = dict(first.settings), dict(second.settings)
        settings = {
            name: parent[name]
            for name in sorted(parents[0].keys() | parents[1].keys())
            if name in (parent := random.choice(parents))
        }
        head = first.sequence[: (len(first.sequence) + 1) // 2]
        return self.point(settings, head + second.sequence[len(second.sequence) // 2 :])

    def mutate(self, point: Point, random: Random) -> Point:
        settings, names = dict(point.settings), list(self.choices)
        if self._orders(settings) and random.random() < _SEQUENCE_SHARE:
            return self.reorder(point, random)
        weights = [_MAJOR_WEIGHT if name in self.major else 1 for name in names]
        for name in random.choices(names, weights, k=random.choice((1, 2, 2, 3))):
            others = [v for v in (*self.choices[name], "") if v != settings.get(name, "")]
            settings[name] = random.choice(others)
        return self.point(settings, point.sequence)

    def _orders(self, settings: Mapping[str, str]) -> bool:
        return bool(self.passes) and self.unordered.isdisjoint(settings)

    def reorder(self, point: Point, random: Random) -> Point:
        """Apply one of the hybrid paper's mutations: substitute, swap, remove or insert a pass."""
        sequence = list(point.sequence or [self.anchor])
        here, there = random.randrange(len(sequence)), random.randrange(len(sequence))
        new = random.choice([*self.passes, *self.anchor.split()])
        match random.randrange(4) if len(sequence) > 1 else None:
            case 0:
                sequence[here] = new
            case 1:
                sequence[here], sequence[there] = sequence[there], sequence[here]
            case 2:
                del sequence[here]
            case _:
                sequence.insert(random.randint(0, len(sequence)), new)
        return self.point(dict(point.settings), sequence)
