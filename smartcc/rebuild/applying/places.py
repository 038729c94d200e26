"""Which results belong to a folder."""

from __future__ import annotations

import os

from smartcc.store.decisions import Decision
from smartcc.store.plans import Result, StoredPlan
from smartcc.toolchain import options, paths


def is_under(folder: str, plan: StoredPlan, result: Result) -> bool:
    """Whether a result's program, objects or sources lie under this folder.

    The sources count because the build folder may be elsewhere, or behind a symbolic link.
    """
    units = plan.units_of(result)
    named = (path for unit, use in units for path in (use.output, *_sources(unit)) if path)
    names = (paths.name_in(folder, each) for each in (result.program, *named))
    return not all(map(paths.is_outside, names))


def _sources(unit: Decision) -> list[str]:
    """Return a unit's source and the sources that it includes.

    The included ones matter for a unity file, which itself lies in the build folder.
    """
    read = os.fsdecode(unit.inputs).split("\0")
    included = (each for each in read if each.endswith(options.SOURCE_SUFFIXES))
    return [unit.source, *(os.path.join(unit.folder, each) for each in included)]
