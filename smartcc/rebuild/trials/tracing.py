"""A program's dynamic features, from a gcc build that reports to share/runtime/tracer.c."""

from __future__ import annotations

import math
from collections.abc import Sequence

from smartcc.errors import SmartccError
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import preload
from smartcc.rebuild.builder import Extras
from smartcc.rebuild.links import LinkExtras
from smartcc.rebuild.objects import Variant
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.replay import BUILD_FAILED
from smartcc.rebuild.trials.bench import Bench
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.unit import Unit

KEY = "dynamic"
_TRACING = Variant("tracing", lambda unit, notes: profile.TRACING_FLAGS)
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


def features(bench: Bench, units: Sequence[Unit], deadline: Deadline) -> list[float]:
    """Trace a run, and return the program's features in the order of NAMES."""
    try:
        blocks, *values = _counts(bench, units, deadline)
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


def _counts(bench: Bench, units: Sequence[Unit], deadline: Deadline) -> list[int]:
    builder, log = bench.builder, bench.builder.replay.new_path()
    tracer = preload.object_file("tracer", units[0].call, [], builder.replay, deadline)
    extras = Extras(variants=dict.fromkeys(units, _TRACING), link=LinkExtras([tracer]))
    traced = builder.build(Plan(), deadline, extras)
    bench.meter.turns.run_untimed(traced, deadline, {"SMARTCC_TRACE": str(log)})
    if not log.exists():
        raise Rejected(BUILD_FAILED, "left no counts")
    rows = [map(int, line.split()) for line in log.read_text().splitlines()]
    return list(map(sum, zip(*rows, strict=True)))
