"""Whether a project that is tuned in the background needs a new profile."""

from __future__ import annotations

import os
from contextlib import closing

from smartcc.rebuild.applying import ageing, outdated
from smartcc.store import database, decisions, plans, recordings
from smartcc.store.home import Home
from smartcc.toolchain import digests
from smartcc.tune.layout import Layout


def basis(layout: Layout, home: Home, with_sources: bool) -> str:
    """Return a digest of the project's units and recordings, and optionally of its sources."""
    taken = (each for each in recordings.of_project(home, layout.folder) if each.has_counts(home))
    facts = [*sorted(unit.digest() for unit in layout.units), *(each.name for each in taken)]
    if with_sources:
        facts.append(digests.of_files("", sorted({unit.path for unit in layout.units})))
    return digests.of_words((decisions.this_cpu(), *facts))


def has_aged(paths: list[str], home: Home) -> bool:
    """Whether one of these outputs has lost its result, or too much of its profile."""
    with closing(database.connect(home)) as connection:
        here = (pair for pair in plans.results(connection) if pair[0].cpu == decisions.this_cpu())
        found = {result.program: (plan, result) for plan, result in [*here][::-1]}
    for path in filter(os.path.exists, paths):
        if path not in found or outdated.missing_profiles(home, *found[path]):
            return True
        plan, result = found[path]
        if plan.is_stale(result, home) and ageing.needs_renewing(
            ageing.share_of(home, plan, result)
        ):
            return True
    return False
