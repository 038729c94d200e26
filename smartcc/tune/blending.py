"""One profile from the counts of many runs, weighted by how much each says of real use."""

from __future__ import annotations

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.suites.suite import BENCHMARK, TESTS, USE
from smartcc.rebuild.objects import Object
from smartcc.rebuild.replay import Replay
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import gcda, gcda_sum, profile
from smartcc.toolchain.unit import Call, Unit
from smartcc.tune.layout import source_of

RECORDING = "recording"
SHARES = {TESTS: 1, BENCHMARK: 3, RECORDING: 16, USE: 16}
_EXPONENT = 0.5
# So that rounding matters little, and gcc's 61 bits hold the counts when they are magnified.
_LEAST_WEIGHT, _MOST_COUNTS = 4, 1e14


@dataclass(frozen=True)
class Counts:
    """What some processes left in a folder. ``sources`` and ``functions`` are as in a recording."""

    kind: str
    folder: Path
    sources: Mapping[str, str]
    functions: Mapping[str, Mapping[str, int]]


@dataclass
class Part:
    """The counts of one group of processes.

    ``work`` is their sum, and ``functions`` has each function's part of it. With gcc, ``files`` has
    the counts files of each source, each with its functions' ids.
    """

    kind: str
    work: int = 0
    functions: Counter[str] = field(default_factory=Counter)
    merged: str = ""  # with clang, the path of the merged profile
    files: dict[str, list[tuple[bytes, Mapping[str, int]]]] = field(default_factory=dict)


def parts_of(runs: Sequence[Counts], call: Call, replay: Replay, deadline: Deadline) -> list[Part]:
    """A part for each folder in which anything was counted."""
    is_gcc = call.compiler.family == GCC
    parts = (_of_gcc(each) if is_gcc else _of_clang(each, call, replay, deadline) for each in runs)
    return [part for part in parts if part.work]


def weights(parts: Sequence[Part]) -> list[int]:
    """A factor for each part's counts.

    Among those of one kind, a part's share grows with the square root of its work. So no long test
    drowns the others, and a run that only prints an error does not pass for the usual case.
    """
    totals: dict[str, float] = defaultdict(float)
    for part in parts:
        totals[part.kind] += part.work**_EXPONENT
    shares = [SHARES[part.kind] * part.work**_EXPONENT / totals[part.kind] for part in parts]
    factors = [share / part.work for share, part in zip(shares, parts, strict=True)]
    scale = min(_LEAST_WEIGHT / min(factors), _MOST_COUNTS / sum(shares))
    return [math.ceil(scale * each) for each in factors]


def overlap(first: Part, second: Part) -> float:
    """How alike two parts spread their work over the functions: from 0, not at all, to 1."""
    shares = (
        min(count / first.work, second.functions[name] / second.work)
        for name, count in first.functions.items()
    )
    return sum(shares)


def blend(
    parts: Sequence[Part], objects: Mapping[Unit, Object], replay: Replay, deadline: Deadline
) -> Path:
    """Write the weighted counts to a new folder, as one run of these objects would leave them.

    A function's counts go to each compile of its source in which it has the same control flow.
    """
    folder, call = replay.new_folder(), next(iter(objects)).call
    weighted = list(zip(parts, weights(parts), strict=True))
    if call.compiler.family != GCC:
        factors, total = {part.merged: weight for part, weight in weighted}, folder / "all.profraw"
        replay.run(call, [profile.sum_command(_tool(call, replay), factors, str(total))], deadline)
        return folder
    for unit, made in objects.items():
        ids = gcda.function_ids(made.notes)
        if own := list(_of_source(source_of(unit), ids, weighted)):
            (path := Path(profile.counts_path(unit, str(folder)))).parent.mkdir(exist_ok=True)
            path.write_bytes(gcda_sum.weighted(own, made.content, made.notes))
    return folder


def _of_source(
    source: str, ids: Mapping[str, int], weighted: Sequence[tuple[Part, int]]
) -> Iterator[tuple[bytes, int]]:
    for part, weight in weighted:
        for counts, theirs in part.files.get(source, ()):
            yield counts if theirs == ids else gcda.relocated(counts, theirs, ids), weight


def _of_gcc(run: Counts) -> Part:
    part = Part(run.kind)
    for path in sorted(run.folder.rglob(profile.FILE_NAMES[GCC])):
        counts, digest = path.read_bytes(), path.parent.name
        is_whole = digest in run.sources and gcda.is_whole(counts)
        by_id = {number: n for (number, _), n in gcda.weights(counts).items()} if is_whole else {}
        if work := sum(by_id.values()):
            ids = run.functions[digest]
            part.files.setdefault(run.sources[digest], []).append((counts, ids))
            part.functions.update({name: by_id.get(number, 0) for name, number in ids.items()})
            part.work += work
    return part


def _of_clang(run: Counts, call: Call, replay: Replay, deadline: Deadline) -> Part:
    part, tool = Part(run.kind, merged=str(replay.new_path())), _tool(call, replay)
    if raw := sorted(map(str, run.folder.rglob("*.profraw"))):
        with contextlib.suppress(Rejected):  # a kill has cut all of them short
            replay.run(
                call, [[tool, "merge", "--failure-mode=all", "-o", part.merged, *raw]], deadline
            )
            shown = replay.run(call, [profile.show_command(tool, part.merged)], deadline).output
            part.functions.update(profile.weights(shown))
            part.work = part.functions.total()
    return part


def _tool(call: Call, replay: Replay) -> str:
    return replay.tools_of(call).llvm_tool(call.compiler, profile.MERGE_TOOL)
