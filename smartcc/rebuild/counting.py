"""A build with counters, and reading what each of its units counted."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import preload
from smartcc.rebuild.builder import Builder, Extras
from smartcc.rebuild.links import LinkExtras
from smartcc.rebuild.objects import Object, Variant
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.shared import Shared
from smartcc.toolchain import elf
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import gcda, profile, untaken
from smartcc.toolchain.unit import Call, Unit

QUICK_COUNTERS = Variant("quick counters", profile.quick_recording_flags, counts=True)
_COUNTERS = Variant("counters", profile.recording_flags, counts=True)
_BRANCH_COUNTERS = Variant(
    "branch counters",
    lambda unit, notes: [*profile.recording_flags(unit, notes), "-fno-profile-values", "-fno-vpt"],
    counts=True,
)
_IFUNC = 10  # a symbol's type
_Files = dict[str, bytes]
_Tally = tuple[int, int, int, int]  # functions run, functions, branches taken in those, branches
_Row = tuple[int, _Tally, dict[str, int]]  # the number of a unit's profile, its tally, its weights
Counted = tuple[list[_Files], list[_Row], _Tally]  # the profiles, the units, and the whole


@dataclass(frozen=True)
class Profile:
    """What an instrumented run counted.

    ``own`` has this program's profile for each unit that ran, and ``paths`` has the profiles merged
    with other programs' counts. A unit is ``partly_run`` if one of its functions or branches never
    ran.

    ``coverage`` is the share of the counted units' functions that ran, and ``branches`` the share
    of their branches that were taken. ``functions`` has two numbers for each unit: its functions
    that ran, and all its functions. With gcc, ``weights`` has the sum of each function's counts,
    without those that smartcc adds.
    """

    own: dict[Unit, str]
    paths: dict[Unit, str]
    partly_run: frozenset[Unit]
    coverage: float
    branches: float
    functions: dict[Unit, tuple[int, int]]
    weights: dict[Unit, dict[str, int]]

    @classmethod
    def of(
        cls,
        counted: Counted,
        units: Sequence[Unit],
        shared: Shared,
        replay: Replay,
        deadline: Deadline,
    ) -> Profile:
        """Store the counts as a profile. ``units`` must be in the order in which they were read."""
        stored, rows, (ran, functions, taken, branches) = counted
        name = profile.FILE_NAMES[units[0].compiler.family]
        paths = [replay.keep_profile(files) / name for files in stored]
        tallies = dict(zip(units, rows, strict=True))
        running = {unit: row for unit, row in tallies.items() if row[1][0]}
        own = {unit: str(paths[number]) for unit, (number, _, _) in running.items()}
        return cls(
            own,
            shared.merged(own, replay, deadline) if own else {},
            frozenset(u for u, (_, tally, _) in running.items() if tally[::2] != tally[1::2]),
            ran / functions,
            taken / branches if branches else 1.0,
            {unit: tally[:2] for unit, (_, tally, _) in tallies.items()},
            {unit: weights for unit, (_, _, weights) in running.items()},
        )

    def coverage_of(self, units: Collection[Unit]) -> float:
        pairs = [self.functions[unit] for unit in units if unit in self.functions]
        return sum(ran for ran, _ in pairs) / max(sum(count for _, count in pairs), 1)


def runtime(call: Call, macros: list[str], replay: Replay, deadline: Deadline) -> LinkExtras:
    """Return what an instrumented link needs. The ``macros`` are for share/runtime/counters.c."""
    built = preload.object_file("counters", call, macros, replay, deadline)
    return LinkExtras(["-fprofile-generate", profile.WRAPPING, built])


def build(
    builder: Builder, plan: Plan, units: Sequence[Unit], link: LinkExtras, deadline: Deadline
) -> tuple[Path, dict[Unit, Object]]:
    """Build with counters in these units, and return the build and those units' objects.

    Raises Rejected if it does not build.
    """
    try:
        return _build(builder, plan, dict.fromkeys(units, QUICK_COUNTERS), link, deadline)
    except Rejected:  # inline assembly may need the full register allocator, or inlining
        return _build(builder, plan, dict.fromkeys(units, _COUNTERS), link, deadline)


def _build(
    builder: Builder,
    plan: Plan,
    variants: dict[Unit, Variant],
    link: LinkExtras,
    deadline: Deadline,
) -> tuple[Path, dict[Unit, Object]]:
    def compiled() -> dict[Unit, Object]:
        orders = builder.orders(plan, Extras({}, variants, link))
        objects = builder.compile({unit: orders[unit] for unit in variants}, deadline)
        return {unit: objects[unit] for unit in variants}

    variants |= dict.fromkeys(_run_by_resolvers(compiled()), _BRANCH_COUNTERS)
    return builder.build(plan, deadline, Extras({}, variants, link)), compiled()


def _run_by_resolvers(objects: Mapping[Unit, Object]) -> list[Unit]:
    """Return gcc's units that have an ifunc, and those that its resolver may call.

    The loader runs a resolver before it sets up thread-local storage, which gcc's value counters
    use.
    """
    symbols = {u: elf.symbols(o.content) for u, o in objects.items() if u.compiler.family == GCC}
    found = [unit for unit, own in symbols.items() if any(s.kind == _IFUNC for s in own)]
    functions = ((s, unit) for unit in symbols for s in symbols[unit] if s.kind == elf.FUNC)
    homes = {s.name: unit for s, unit in functions if s.binding and s.section != elf.UNDEFINED}
    for unit in found:
        needed = (homes.get(s.name) for s in symbols[unit] if s.section == elf.UNDEFINED)
        found += [each for each in dict.fromkeys(needed) if each and each not in found]
    return found


def read(
    objects: Mapping[Unit, Object], folder: Path, replay: Replay, deadline: Deadline
) -> Counted:
    """Read the counts that a run of the build with these objects has left in the folder."""
    if next(iter(objects)).compiler.family == GCC:
        return _read_gcc(objects, folder)
    return _read_clang(objects, folder, replay, deadline)


def _read_clang(
    objects: Mapping[Unit, Object], folder: Path, replay: Replay, deadline: Deadline
) -> Counted:
    """Read clang's counts.

    One profile serves all units, and identifies a static function by its file's name.
    """
    call = next(iter(objects)).call
    if not (raw := sorted(map(str, folder.glob("*.profraw")))):
        return [], [], (0, 0, 0, 0)
    tool = replay.tools_of(call).llvm_tool(call.compiler, profile.MERGE_TOOL)
    whole, sparse = folder / "whole", folder / profile.FILE_NAMES[call.compiler.family]
    replay.run(call, profile.merge_commands(tool, raw, str(whole), str(sparse)), deadline)
    known, ran = (
        profile.branches(replay.run(call, [profile.show_command(tool, str(p))], deadline).output)
        for p in (whole, sparse)
    )

    def tally(names: Collection[tuple[str, str]]) -> _Tally:
        own = [ran[name] for name in names if name in ran]
        return len(own), len(names), sum(each[0] for each in own), sum(each[1] for each in own)

    statics: dict[str, set[tuple[str, str]]] = {}
    for each in known:
        statics.setdefault(each[0], set()).add(each)
    rows: list[_Row] = []
    for unit, made in objects.items():
        symbols = elf.symbols(made.content)
        defined = (s for s in symbols if s.kind == elf.FUNC and s.section != elf.UNDEFINED)
        own = {("", each.name) for each in defined} & known.keys()
        own |= statics.get(os.path.basename(unit.path), set())
        rows.append((0, tally(own), {}))
    return [{sparse.name: sparse.read_bytes()}], rows, tally(known)


def _read_gcc(objects: Mapping[Unit, Object], folder: Path) -> Counted:
    stored: list[_Files] = []
    rows = []
    for unit, made in objects.items():
        path = Path(profile.counts_path(unit, str(folder)))
        counts = path.read_bytes() if path.exists() else b""
        ids = gcda.function_ids(made.notes)
        ran, functions = gcda.coverage(counts) if counts else (0, len(ids))
        by_id = {number: n for (number, _), n in gcda.weights(counts).items()}
        weights = {name: by_id.get(number, 0) for name, number in ids.items() if ran}
        rows.append((len(stored), (ran, functions, *untaken.branches(counts, made.notes)), weights))
        if ran:
            raised = gcda.without_large_values(untaken.with_counts(counts, made.notes))
            stored.append({path.name: raised, profile.FUNCTIONS: made.functions})
    ran, functions, taken, branches = (sum(row[1][at] for row in rows) for at in range(4))
    return stored, rows, (ran, functions, taken, branches)
