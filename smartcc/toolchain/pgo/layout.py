"""The counters that gcc expects of a unit's functions, and making stored counts fit them.

Code with the same control flow can have other divisions, copies or indirect calls. gcc does not
check how many of those a profile describes, so it reads past the end of their counters.
"""

from __future__ import annotations

import re
from collections import defaultdict

from smartcc.toolchain import elf
from smartcc.toolchain.pgo import gcda

# A layout maps each function's name to its id, the checksum of its control flow, and its number of
# sites of each kind.
Layout = dict[str, tuple[int, int, dict[int, int]]]
# The counters that a program keeps for one site, such as a division, by the tag of their kind.
WIDTHS = {
    gcda.INTERVALS: 4,
    gcda.POWERS_OF_TWO: 2,
    gcda.VALUES: 3,
    gcda.INDIRECT_CALLS: 3,
    gcda.AVERAGES: 2,
    gcda.ALIGNMENTS: 1,
}
_ARRAY = r"__gcov(\d+)\.([\w.$]+)"  # the number of the kind, and the function
_BYTES_OF_A_COUNTER = 8


def of_object(notes: bytes, content: bytes) -> Layout:
    """Return the layout of an object with counters, given the notes that were written with it."""
    arrays = ((re.fullmatch(_ARRAY, each.name), each.size) for each in elf.symbols(content))
    sizes = [(m[1], m[2], size // _BYTES_OF_A_COUNTER) for m, size in arrays if m]
    return _layout(notes, sizes)


def of_dump(notes: bytes, dump: str) -> Layout:
    """Return the layout from gcc's dump of the code, which costs a third as much as an object."""
    uses = re.findall(rf"{_ARRAY}\[(\d+)\]", dump)
    return _layout(notes, [(kind, name, int(index) + 1) for kind, name, index in uses])


def _layout(notes: bytes, least_sizes: list[tuple[str, str, int]]) -> Layout:
    sites: dict[str, dict[int, int]] = defaultdict(dict)
    for kind, name, size in least_sizes:
        if width := WIDTHS.get(tag := gcda.ARCS + int(kind) * gcda.TAG_STEP):
            sites[name][tag] = max(sites[name].get(tag, 0), (size + width - 1) // width)
    checksums = gcda.checksums(notes)
    return {
        name: (number, checksums[name], sites[name.removeprefix("*")])
        for name, number in gcda.function_ids(notes).items()
    }


def fitted(counts: bytes, layout: Layout, spare_sites: int = 0) -> bytes:
    """Return the counts fitted to the layout, without functions whose control flow has changed.

    Where the number of sites of one kind has changed, only that kind loses its counts. The kinds
    that gcc does not check get ``spare_sites``, for a compile that smartcc does not see.
    """
    expected = {(number, checksum): sites for number, checksum, sites in layout.values()}
    kept = []
    for head, counters in gcda.functions(counts):
        if (sites := expected.get((head[2], head[4]))) is None:
            continue
        for tag, width in WIDTHS.items():
            given, wanted = counters.pop(tag, []), sites.get(tag, 0)
            if tag in gcda.COMMON_VALUES:
                fits = len([*gcda.sites(given)]) == wanted
                values = (given if fits else [0, 0] * wanted) + [0, 0] * spare_sites
            else:
                values = given if len(given) == wanted * width else [0] * (wanted * width)
            if values:
                counters[tag] = values
        kept.append((head, counters))
    return gcda.assembled(counts, gcda.summary(counts), kept)
