"""Compiling a unit with some of its functions left unoptimised, which is quick."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from smartcc.measure.clock import Deadline
from smartcc.rebuild.replay import Replay
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

_DECLARATION = b"extern __typeof__(%b) %b __attribute__((__optimize__(0)));\n"
_FIRST_CLANG_WITH_A_LIST = 18


def is_possible(unit: Unit) -> bool:
    """gcc is told by a declaration, which a mangled name is not enough for."""
    if unit.compiler.family == GCC:
        return not unit.is_cxx
    return int(unit.compiler.major) >= _FIRST_CLANG_WITH_A_LIST


def leave(
    names: Collection[str], treatment: Treatment, path: Path, replay: Replay, deadline: Deadline
) -> None:
    """Change the treatment so. It may then read a new file at ``path``. May raise Rejected."""
    unit = treatment.unit
    if unit.compiler.family != GCC:
        path.write_text("".join(f"{n},optnone\n{n},noinline\n" for n in sorted(names)))
        treatment.added = [*treatment.added, "-mllvm", f"-forceattrs-csv-path={path}"]
        return
    words = [*unit.option_words(), "-w", "-g0", "-E", *unit.source_words(), "-o", str(path)]
    replay.run(unit.call, [treatment.around(words)], deadline)
    with path.open("ab") as file:
        for name in map(os.fsencode, sorted(names)):
            file.write(_DECLARATION % (name, name))
    treatment.preprocessed = str(path)
