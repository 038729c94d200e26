"""The portable profile: counts by function and source line, as text that names no compiler.

Each line is known by its offset from the function's first line, and by an anchor, which is a short
digest of its text. A file is known by its name alone.
"""

from __future__ import annotations

import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

FORMAT = 1
MAX_BYTES = 64 << 20
# AutoFDO and LLVM both keep an offset in 16 bits.
MAX_OFFSET = (1 << 16) - 1
_HEADING = """\
# How often each line ran, written by smartcc for any compiler.
# A row has the line's offset in its function, a digest of its text, and its count.
# After those come the usual targets of a call through a pointer, each with its share.
"""
_HOT_SHARE = 0.99
# A renewed count that is within this factor of the old one keeps the old value.
_SAME = 1.25
# Renewed counts are scaled to the old ones only if the hot ones then stay within these bounds.
_LEAST_HOT, _MOST_COUNT = 10**4, 10**17
_MOST_TARGETS, _STEP = 3, 5  # a target's share is a multiple of this step, in percent
_ROW = re.compile(r"([0-9]{1,5}) ([0-9a-fA-F]{4}) ([0-9]{1,18})")
_TARGET = re.compile(r"([^:]+):(100|[0-9]{1,2})%")
_NUMBER = re.compile(r"[0-9]{1,18}")
_SAFE_IN_NAMES = "$+,@="


class CountedLine(NamedTuple):
    """A line's anchor and count. ``targets`` has symbols, and percentages of that count.

    ``starts_loop`` is not stored, but found from the line's text when the counts are used.
    """

    anchor: str
    runs: int
    targets: tuple[tuple[str, int], ...] = ()
    starts_loop: bool = False

    @classmethod
    def of(cls, anchor: str, runs: int, calls: Mapping[str, int]) -> CountedLine:
        """Return the row of a line that made so many calls of each symbol through a pointer."""
        whole = max(runs, sum(calls.values()), 1)
        shares = ((name, round(100 * calls[name] / whole / _STEP) * _STEP) for name in calls)
        usual = sorted((each for each in shares if each[1]), key=lambda each: (-each[1], each[0]))
        return cls(anchor, runs, tuple(usual[:_MOST_TARGETS]))

    def calls(self) -> Counter[str]:
        return Counter({name: self.runs * percent // 100 for name, percent in self.targets})

    def text(self) -> str:
        targets = (f"{_quoted(name)}:{percent}%" for name, percent in self.targets)
        return " ".join([self.anchor, str(rounded(self.runs)), *targets])


Rows = dict[int, CountedLine]  # by offset


class CountedFunction:
    """One function's counts. Offset 0 is always there, and counts the function's calls."""

    def __init__(self, file: str, name: str, rows: Rows) -> None:
        self.file, self.name, self.rows = file, name, rows

    def is_same_code(self, other: CountedFunction) -> bool:
        common = self.rows.keys() & other.rows.keys()
        return all(self.rows[offset].anchor == other.rows[offset].anchor for offset in common)

    def busiest(self) -> int:
        return max(row.runs for row in self.rows.values())

    def total(self) -> int:
        return sum(row.runs for row in self.rows.values())


class LineCounts:
    """A profile. The lines with a count of at least ``hot`` hold 99% of the program's counts."""

    def __init__(self, functions: Iterable[CountedFunction], hot: int = 0) -> None:
        self.functions = sorted(functions, key=lambda f: (f.file, f.name, sorted(f.rows.items())))
        self.hot = hot or _hot_count(self.functions)

    def text(self) -> bytes:
        lines, file = [f"{_HEADING}format {FORMAT}", f"hot {rounded(self.hot)}"], None
        for each in self.functions:
            if file != (file := each.file):
                lines.append(f"\nfile {_quoted(file)}")
            lines.append(f"function {_quoted(each.name)}")
            lines += (f"  {offset} {row.text()}" for offset, row in sorted(each.rows.items()))
        lines.append("\nend\n")
        return "\n".join(lines).encode()


def anchor(line: bytes) -> str:
    """Return a digest of a line's text that ignores white space and a byte-order mark."""
    text = b"".join(line.removeprefix(b"\xef\xbb\xbf").split())
    return f"{zlib.crc32(text) & 0xFFFF:04x}"


def rounded(count: int) -> int:
    """Round a count to two significant digits."""
    return round(count, 2 - len(str(count)))


def summed(functions: Iterable[CountedFunction]) -> list[CountedFunction]:
    """Add up the counts of each function that several units have, such as one from a header."""
    found: dict[tuple[str, str], list[CountedFunction]] = {}
    for each in functions:
        namesakes = found.setdefault((each.file, each.name), [])
        if not (same := next(filter(each.is_same_code, namesakes), None)):
            namesakes.append(same := CountedFunction(each.file, each.name, {}))
        for offset, row in each.rows.items():
            if other := same.rows.get(offset):
                row = CountedLine.of(row.anchor, row.runs + other.runs, row.calls() + other.calls())
            same.rows[offset] = row
    return [each for namesakes in found.values() for each in namesakes]


def joined(new: LineCounts, old: LineCounts) -> LineCounts:
    """Return the new profile, with the old one's functions that it lacks."""
    known = {(each.file, each.name) for each in new.functions}
    others = (each for each in old.functions if (each.file, each.name) not in known)
    return LineCounts([*new.functions, *others], new.hot)


def renewed(old: LineCounts, new: LineCounts) -> LineCounts:
    """Return the new profile, with the old value wherever a count has changed little.

    Only the ratios of counts matter, so a change in the length of the runs is first taken out.
    """
    before = dict(_by_text(old))
    ratios = sorted(
        before[key] / count
        for key, count in _by_text(new)
        if count >= new.hot and before.get(key, 0)
    )
    scale = ratios[len(ratios) // 2] if ratios else 1.0
    most = max((each.busiest() for each in new.functions), default=0)
    if scale * new.hot < min(new.hot, _LEAST_HOT) or scale * most > _MOST_COUNT:
        scale = 1.0

    def kept(count: int, earlier: int) -> int:
        scaled = max(round(count * scale), min(count, 1))
        return earlier if earlier / _SAME <= scaled <= earlier * _SAME else scaled

    counts = (kept(count, before.get(key, 0)) for key, count in _by_text(new))
    functions = [
        CountedFunction(
            f.file, f.name, {at: f.rows[at]._replace(runs=next(counts)) for at in sorted(f.rows)}
        )
        for f in new.functions
    ]
    return LineCounts(functions, kept(new.hot, old.hot))


def _by_text(profile: LineCounts) -> Iterator[tuple[tuple[str, str, str, int], int]]:
    """Yield each count with a key that stays the same when lines are added or removed."""
    seen: dict[tuple[str, str, str], int] = {}
    for each in profile.functions:
        for _, (digest, count, *_) in sorted(each.rows.items()):
            key = each.file, each.name, digest
            seen[key] = seen.get(key, 0) + 1
            yield (*key, seen[key]), count


def read(path: str) -> LineCounts:
    """Read a profile, or raise a ValueError that names the file and the faulty line."""
    with open(path, "rb") as file:
        return parse(file.read(MAX_BYTES + 1), path)


def parse(content: bytes, path: str) -> LineCounts:
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path}: it is larger than {MAX_BYTES >> 20} MiB")
    reader, number = _Reader(), 1
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace")
    try:
        for number, line in enumerate(lines, 1):  # noqa: B007
            if words := line.partition("#")[0].strip():
                reader.take(words)
        if not reader.has_ended:
            raise ValueError("the file is cut short, as it has no line that says 'end'")
    except ValueError as error:
        raise ValueError(f"{path}:{number}: {error}") from None
    return LineCounts(reader.functions, reader.hot)


class _Reader:
    """Takes a file's lines in turn, and raises ValueError for one that is out of place."""

    def __init__(self) -> None:
        self.functions: list[CountedFunction] = []
        self.hot, self.has_ended = 0, False
        self._has_format, self._file = False, ""
        self._rows: Rows | None = None

    def take(self, line: str) -> None:
        key, *values = line.split()
        key = key.lower()
        if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
            raise ValueError("a merge conflict is unresolved")
        if self.has_ended:
            raise ValueError("there is text after 'end'")
        if not self._has_format:
            if key != "format":
                raise ValueError("it does not give its format")
            if (found := _number(key, values)) > FORMAT:
                raise ValueError(f"it has format {found}, from a newer smartcc")
            self._has_format = True
        elif key == "hot":
            self.hot = _number(key, values)
        elif key in ("file", "function", "end"):
            self._start(key, values)
        elif not (row := _ROW.fullmatch(" ".join([key, *values[:2]]))):
            raise ValueError("a row must have an offset, four hexadecimal digits and a count")
        elif self._rows is None:
            raise ValueError("this row is in no function")
        elif (offset := int(row[1])) > MAX_OFFSET or offset in self._rows:
            raise ValueError(f"the offset {offset} is too large, or is there twice")
        else:
            self._rows[offset] = CountedLine(
                row[2].lower(), int(row[3]), tuple(map(_target, values[2:]))
            )

    def _start(self, key: str, values: list[str]) -> None:
        if self._rows is not None and 0 not in self._rows:
            raise ValueError("the function before this line has no row for offset 0")
        self._rows, self.has_ended = None, key == "end"
        if len(values) != (0 if self.has_ended else 1):
            raise ValueError(f"'{key}' takes {'no' if self.has_ended else 'one'} name")
        if key == "file":
            self._file = _unquoted(values[0])
        elif key == "function":
            if not self._file:
                raise ValueError("this function is in no file")
            self._rows = {}
            self.functions.append(CountedFunction(self._file, _unquoted(values[0]), self._rows))


def _number(key: str, values: list[str]) -> int:
    if len(values) != 1 or not _NUMBER.fullmatch(values[0]):
        raise ValueError(f"'{key}' takes one whole number")
    return int(values[0])


def _target(word: str) -> tuple[str, int]:
    if not (found := _TARGET.fullmatch(word)):
        raise ValueError("a call's target must be a name and a share, as in parse:60%")
    return _unquoted(found[1]), int(found[2])


def _quoted(name: str) -> str:
    return quote(name, _SAFE_IN_NAMES, errors="surrogateescape")


def _unquoted(name: str) -> str:
    if "\0" in (plain := unquote(name, errors="surrogateescape")):
        raise ValueError("a name holds a zero byte")
    return plain


def _hot_count(functions: list[CountedFunction]) -> int:
    counts = sorted((row.runs for each in functions for row in each.rows.values()), reverse=True)
    left = _HOT_SHARE * sum(counts)
    for count in counts:
        if (left := left - count) <= 0:
            return max(count, 1)
    return 1
