"""A program's dynamic features, from a gcc build that reports to share/runtime/tracer.c."""

from __future__ import annotations

import math

from smartcc.errors import SmartccError
from smartcc.kd.home import shared
from smartcc.measure.timing import Rejected
from smartcc.rebuild.builder import Extras
from smartcc.rebuild.replay import BUILD_FAILED
from smartcc.toolchain import profile
from smartcc.trials.loop import Trials

KEY = "dynamic"
_CLASSES = ("0", "8", "64", "512", "4096", "more")
_FOR_EACH_BLOCK = (
    *("loads", "stores", "comparisons", "float_comparisons", "switches"),
    *("surprises_1", "surprises_4", "surprises_12"),
)
_FOR_EACH_ACCESS = (
    *(f"width_{size}" for size in (1, 2, 4, 8)),
    *(f"{kind}_{size}" for kind in ("own_stride", "stride", "reuse") for size in _CLASSES),
)
_WORKING_SETS = ("log_blocks", "log_lines", "log_pages")
NAMES = (*_FOR_EACH_BLOCK, *_FOR_EACH_ACCESS, *_WORKING_SETS)


def features(trials: Trials) -> list[float]:
    """In the order of NAMES."""
    try:
        blocks, *values = _counts(trials)
    except Rejected as rejection:
        raise SmartccError(
            f"the build that gathers dynamic features {rejection}; use cobayn.static."
        ) from None
    counts = dict(zip(NAMES, values, strict=True))
    accesses = counts["loads"] + counts["stores"]
    found = [counts[name] / max(blocks, 1) for name in _FOR_EACH_BLOCK]
    found += (counts[name] / max(accesses, 1) for name in _FOR_EACH_ACCESS)
    found += (math.log1p(counts[name]) for name in _WORKING_SETS)
    return [round(value, 4) for value in found]


def _counts(trials: Trials) -> list[int]:
    builder, folder = trials.builder, trials.builder.replay.new_folder()
    call, tracer, log = builder.leading_unit.call, str(folder / "tracer.o"), folder / "counts"
    source = ["-x", "c", shared("runtime", "tracer.c")]
    builder.replay.run(
        call, [[call.compiler.path, "-O2", "-w", "-fPIC", "-c", *source, "-o", tracer]]
    )
    flags = dict.fromkeys(builder.scope.searched, profile.TRACING_FLAGS)
    traced = builder.build(builder.stock, Extras(compile_flags=flags, link_flags=[tracer]))
    trials.check(traced, {"SMARTCC_TRACE": str(log)})
    if not log.exists():
        raise Rejected(BUILD_FAILED, "left no counts")
    rows = [map(int, line.split()) for line in log.read_text().splitlines()]
    return list(map(sum, zip(*rows, strict=True)))
