"""Where a project's processes spend their time: own code, heap, other libraries or kernel."""

from __future__ import annotations

import bisect
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from smartcc.analysis.features.library import NEW_AND_DELETE
from smartcc.link import fast_paths
from smartcc.measure.perf_events import PERIOD, Sampled
from smartcc.rebuild.trials import symbols
from smartcc.toolchain import elf

OWN, HEAP, LIBRARIES, KERNEL = "own", "heap", "libraries", "kernel"
PART_NAMES = {
    OWN: "its own code",
    HEAP: "the heap",
    LIBRARIES: "other libraries",
    KERNEL: "the kernel",
}
# These are parts of the above: the time in shared libraries' stubs for calls through the PLT, and
# the time in the C library that may belong to a function with a fast path.
STUBS, REPLACEABLE = "stubs", "replaceable"
SAMPLES = "samples"  # their number, which counts the periods in the kernel too
ALL = ""
# For each of the project's files, and for ALL, the seconds of the processes that loaded it.
Times = dict[str, dict[str, float]]

_FEWEST_SAMPLES = 10
_SLOWDOWN_BY_COUNTERS = 1.7  # of a program's own code; docs/results.md has the measurements
_C_LIBRARY, _SYSTEM = ("libc.so", "libc-2."), ("/usr/bin/", "/usr/sbin/", "/usr/lib", "/lib")
_ALLOCATORS = ("libmimalloc", "libjemalloc", "libtcmalloc")
_HEAP_FUNCTIONS = (
    *("malloc", "calloc", "realloc", "memalign", "posix_memalign", "aligned_alloc", "cfree"),
    *("valloc", "pvalloc", "mallopt", "mallinfo", "__default_morecore", "_int_", *NEW_AND_DELETE),
)


class OwnFiles:
    """The project's files, by their names. A test may run a copy of one from anywhere."""

    def __init__(self, files: Mapping[str, Path], has_counters: bool) -> None:
        """``files`` maps each path that a file has in the project to the build that is sampled."""
        self._paths, self._has_counters = set(files), has_counters
        self._stubs = {os.path.basename(path): _stubs_of(file) for path, file in files.items()}

    def name_of(self, path: str) -> str:
        """Return the name of the project's file at this path, or "" if it is none of them."""
        name = os.path.basename(path)
        name = name if name in self._stubs else name.removeprefix("lt-")
        is_own = name in self._stubs and (path in self._paths or not path.startswith(_SYSTEM))
        return name if is_own else ""

    def times(self, found: Mapping[frozenset[str], Sampled]) -> Times:
        times: list[Times] = []
        for names, sampled in found.items():
            seconds = defaultdict[str, float](float)
            seconds[KERNEL] = max(sampled.seconds - sampled.places.total() * PERIOD, 0)
            seconds[SAMPLES] = sampled.places.total() + round(seconds[KERNEL] / PERIOD)
            for (path, offset), number in sampled.places.items():
                spent = number * PERIOD
                if name := self.name_of(path):
                    seconds[OWN] += spent / self._slowdown
                    seconds[STUBS] += spent if any(offset in s for s in self._stubs[name]) else 0
                else:
                    for part in _parts_of(path, offset):
                        seconds[part] += spent
            times.append(dict.fromkeys((ALL, *names), seconds))
        return added(times)

    @property
    def _slowdown(self) -> float:
        return _SLOWDOWN_BY_COUNTERS if self._has_counters else 1.0


def added(all_times: Iterable[Times]) -> Times:
    total: Times = {}
    for times in all_times:
        for name, seconds in times.items():
            had = total.get(name, {})
            total[name] = had | {part: had.get(part, 0) + each for part, each in seconds.items()}
    return total


def share(times: Times, part: str, name: str = ALL, fewest: int = _FEWEST_SAMPLES) -> float | None:
    """Return a part's share of the time, or None if there are not the ``fewest`` samples."""
    seconds = defaultdict(float, times.get(name, {}))
    if seconds[SAMPLES] < fewest:
        return None
    return seconds[part] / sum(seconds[each] for each in PART_NAMES)


def as_json(times: Times, parts: Iterable[str] = PART_NAMES) -> dict[str, float] | None:
    shares = {part: round(each, 3) for part in parts if (each := share(times, part)) is not None}
    return shares or None


def as_features(times: Times) -> dict[str, float] | None:
    return as_json(times, (*PART_NAMES, STUBS, REPLACEABLE))


def _parts_of(path: str, offset: int) -> tuple[str, ...]:
    """Return the parts to which a place outside the project's files belongs.

    A stripped library names only what it exports. A compiler puts a file's static functions before
    their callers, so the heap's are recognised by the exported function that follows them.
    """
    name = os.path.basename(path)
    if name.startswith(_ALLOCATORS):
        return (HEAP,)
    if not name.startswith((*_C_LIBRARY, "libstdc++.so", "libc++")):
        return (LIBRARIES,)
    functions = _functions_of(path)
    at = bisect.bisect_right(functions, offset, key=lambda each: each[0].stop)
    extent, names = functions[at] if at < len(functions) else (range(0), set())
    if any(each.startswith(_HEAP_FUNCTIONS) for each in names):
        return (HEAP,)
    is_other = offset in extent and names.isdisjoint(fast_paths.FUNCTIONS)
    return (
        (LIBRARIES, REPLACEABLE) if name.startswith(_C_LIBRARY) and not is_other else (LIBRARIES,)
    )


@cache
def _functions_of(path: str) -> list[tuple[range, set[str]]]:
    """Return the extent and the names of each function that a library exports, in order."""
    content, names = _content(Path(path)), defaultdict(set)
    exported = (symbol for symbol, _ in elf.dynamic_symbols(content))
    for offset, function in symbols.functions(content, exported):
        names[range(offset, offset + function.size)].add(function.name)
    return sorted(names.items(), key=lambda each: each[0].stop)


def _stubs_of(file: Path) -> list[range]:
    sections = elf.sections(_content(file))
    if any(each.name == ".interp" for each in sections):  # a program's calls cannot be made direct
        return []
    return [range(s.offset, s.offset + s.size) for s in sections if s.name.startswith(".plt")]


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
