"""What further choices for the whole program add to a hand-made build with PGO and LTO."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from contest.commands import exit_status, say
from contest.report import interval, markdown
from real import rounds, timing
from real.baselines import Baselines
from real.project import TIMING

from smartcc.toolchain.compiler import CLANG, GCC
from smartcc.toolchain.pgo.profile import IN_CONTEXT

_EXTRAS = {
    GCC: {
        "no PLT": "-fno-plt",
        "functions in source order": "-fno-profile-reorder-functions",
        "cold blocks in place": "-fno-reorder-blocks-and-partition",
    },
    CLANG: {
        "no PLT": "-fno-plt",
        "ThinLTO": "-flto=thin",
        "context-sensitive PGO": IN_CONTEXT,
        "cold blocks apart": "-fsplit-machine-functions",
    },
}


def measure(baselines: Baselines, samples: int) -> dict[str, Any]:
    builds, extras = {timing.STOCK: baselines.hand_made}, _EXTRAS[baselines.compiler.family]
    with baselines.work.scratch() as scratch:
        for number, (name, flags) in enumerate(extras.items()):
            say(f"{baselines.label}: building with {flags}")
            builds[name] = baselines.build_by_hand(Path(scratch, str(number)), flags)
        speedups = timing.compare(baselines.work, builds, baselines.script(TIMING), samples)
    return {"speedups": {name: speedups[f"{name}_over_{timing.STOCK}"] for name in extras}}


def main() -> bool:
    rows = rounds.run(__doc__, "build/bench-extras.jsonl", measure)
    names = list(dict.fromkeys(name for each in _EXTRAS.values() for name in each))
    body = (
        [row["project"], row["compiler"], *(interval(row["speedups"].get(n)) for n in names)]
        for row in rows
    )
    print("\n".join(markdown([["project", "compiler", *names], *body])))
    return True


if __name__ == "__main__":
    sys.exit(exit_status(main))
