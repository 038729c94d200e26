"""Which results belong to a folder."""

from __future__ import annotations

from smartcc.kd.plans import Result, StoredPlan
from smartcc.toolchain import paths


def is_under(folder: str, plan: StoredPlan, result: Result) -> bool:
    """A program's sources count too, as its build folder may be elsewhere or behind a link."""
    named = (path for u, use in plan.units_of(result) for path in (u.source, use.output) if path)
    names = (paths.name_in(folder, each) for each in (result.program, *named))
    return not all(map(paths.is_outside, names))
