"""A project's links with counters in all the code that its users get."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure.clock import Deadline
from smartcc.rebuild import counting
from smartcc.rebuild.objects import Object
from smartcc.rebuild.project import Link
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.pgo import gcda, profile
from smartcc.toolchain.unit import Unit
from smartcc.tune.blending import Counts
from smartcc.tune.building import LinkBuilder
from smartcc.tune.layout import source_of

# Processes are told apart by their command lines, into so many groups. That needs no help from a
# suite's runner, and thousands of processes leave no more files than these few.
GROUPS = 32


@dataclass(frozen=True)
class Counters:
    """A build with counters.

    Its ``files`` write their counts into ``folder``. A link without a file has an entry in
    ``faults``.
    """

    folder: Path
    files: dict[Link, Path]
    faults: dict[Link, str]
    objects: dict[Unit, Object]
    sources: dict[str, str]
    functions: dict[str, dict[str, int]]

    @classmethod
    def build(
        cls,
        builder: LinkBuilder,
        links: Sequence[Link],
        units: Collection[Unit],
        folder: Path,
        macros: Sequence[str],
        deadline: Deadline,
        for_programs: Sequence[str] = (),
    ) -> Counters:
        call, replay = links[0].call, builder.builder.replay
        tools = replay.tools_of(call)
        if call.compiler.family == CLANG and not tools.llvm_tool(call.compiler, profile.MERGE_TOOL):
            raise SmartccError(
                f"a profile needs the {profile.MERGE_TOOL} of {call.compiler.label}; "
                "`smartcc doctor` says how to install it."
            )
        folder.mkdir(exist_ok=True)
        macros = [*profile.runtime_macros(str(folder)), *macros]
        runtime = counting.runtime(call, macros, replay, deadline)
        built = builder.with_counters(links, units, runtime, deadline, for_programs)
        if not built.objects:
            link, fault = next(iter(built.faults.items()), (links[0], "has no unit to count"))
            raise SmartccError(
                f"with counters, {os.path.relpath(link.path)} {fault}; make sure that it builds."
            )
        sources = {unit.digest(): source_of(unit) for unit in built.objects}
        functions = {unit.digest(): gcda.function_ids(o.notes) for unit, o in built.objects.items()}
        return cls(folder, built.files, built.faults, built.objects, sources, functions)

    def take(self, kind: str, place: Path) -> list[Counts]:
        """Move the counts so far to a new folder. Each group of processes has its own."""
        self.folder.rename(place)
        self.folder.mkdir()
        return [
            Counts(kind, each, self.sources, self.functions) for each in sorted(place.iterdir())
        ]
