"""Selects which LTO objects, each safe on its own, may be optimised together in one link."""

from __future__ import annotations

from smartcc.analysis import definitions
from smartcc.toolchain import elf, machine_code

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T", bound="Input")

_HANDLERS = ".gcc_except_table"
_READ_ONLY = (".rodata", ".data.rel.ro")
_TYPE_NAME = "_ZTS"


class Input:
    """One object of a link. ``lto_object`` may replace it, and is empty if there is none.

    ``instruction_sets`` are the options that widen its instruction set. ``unwinds`` tells whether
    the LTO object allows for exceptions. With clang, ``profile_kind`` tells whether it has clang's
    own profile or the portable one, and is empty if it has neither.
    """

    def __init__(
        self,
        ordinary: bytes,
        lto_object: bytes = b"",
        instruction_sets: frozenset[str] = frozenset(),
        unwinds: bool = True,
    ) -> None:
        self.ordinary, self.lto_object = ordinary, lto_object
        self.instruction_sets, self.unwinds = instruction_sets, unwinds
        self.profile_kind = ""


def for_lto(inputs: list[T]) -> list[T]:
    """Return the inputs to link as LTO objects. The others are linked as machine code."""
    taken = [each for each in inputs if each.lto_object and _shares_its_data(each)]
    return _keeping_handlers(_keeping_instruction_sets(_with_one_profile_kind(taken), inputs))


def _with_one_profile_kind(taken: list[T]) -> list[T]:
    """clang cannot optimise both kinds of profile together, so the smaller stays machine code."""
    sizes: dict[str, int] = {}
    for each in (each for each in taken if each.profile_kind):
        sizes[each.profile_kind] = sizes.get(each.profile_kind, 0) + len(each.ordinary)
    kept = max(sorted(sizes), key=sizes.__getitem__, default="")
    return [each for each in taken if each.profile_kind in ("", kept)]


def _shares_its_data(candidate: Input) -> bool:
    """Return whether the LTO object gives its shared data the same names as the ordinary one.

    Two compilers can name a template's variable or type differently, which would duplicate it.
    """
    table = elf.sections(candidate.ordinary)
    return all(
        each.name.encode() in candidate.lto_object
        for each in elf.symbols(candidate.ordinary)
        if definitions.is_instance(each) and each.kind != elf.FUNC and each.section < len(table)
        if each.name.startswith(_TYPE_NAME) or not table[each.section].name.startswith(_READ_ONLY)
        if not (each.name.startswith("_ZGV") or definitions.is_standard(each.name))
    )


def _keeping_instruction_sets(taken: list[T], inputs: list[T]) -> list[T]:
    """Drop the LTO objects that could give other code a wider instruction set than in stock.

    An LTO object has a copy of each inline function that it has not inlined yet, and the linker
    keeps the first copy that it sees.
    """
    if not any(each.instruction_sets for each in inputs):
        return taken
    sharing = [each for each in inputs if b"_Z" in (each.lto_object or each.ordinary)]
    mains = [each for each in inputs if "main" in machine_code.defined(each.ordinary)]
    # A program cannot start on a processor that lacks what its `main` needs.
    narrowest = mains[:1] or sharing
    wide = [
        each
        for each in sharing
        if any(each.instruction_sets - other.instruction_sets for other in narrowest)
    ]
    theirs = {name for each in wide for name in definitions.Symbols.of(each.ordinary).functions}

    def has_stocks_calls(candidate: Input) -> bool:
        named = {each.name for each in elf.symbols(candidate.ordinary)}
        return all((name.encode() in candidate.lto_object) == (name in named) for name in theirs)

    return [each for each in taken if each not in wide and has_stocks_calls(each)]


def _keeping_handlers(taken: list[T]) -> list[T]:
    """Keep code that is marked as never throwing out of the same LTO as exception handlers.

    Whichever of the two kinds is smaller stays machine code.
    """
    marked = [each for each in taken if not each.unwinds]
    handling = [
        each
        for each in taken
        if marked and each.unwinds
        if any(section.name.startswith(_HANDLERS) for section in elf.sections(each.ordinary))
    ]
    left_out = min(marked, handling, key=lambda kind: sum(len(each.lto_object) for each in kind))
    return [each for each in taken if each not in left_out]
