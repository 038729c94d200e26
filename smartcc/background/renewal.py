"""Whether a project that is tuned in the background needs a new profile, and what it has."""

from __future__ import annotations

import os
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from smartcc.applying import ageing, outdated
from smartcc.kd import database, decisions, plans, recordings
from smartcc.kd.home import Home
from smartcc.toolchain import digests
from smartcc.whole.layout import Layout

_BUILDERS = ("make", "gmake", "ninja", "samu", "cc1", "lto1", "clang", "ld", "collect2", "smartc")
_LONGEST_BUILD = 3600.0


def wait_for_the_build(folders: list[str]) -> None:
    """The link that woke the worker is seldom the last of its build."""
    until = time.monotonic() + _LONGEST_BUILD
    while time.monotonic() < until and any(_builds_in(p, folders) for p in psutil.process_iter()):
        time.sleep(0.2)


def _builds_in(process: psutil.Process, folders: list[str]) -> bool:
    with suppress(psutil.Error):
        is_builder = process.name().startswith(_BUILDERS)
        return is_builder and any(Path(process.cwd()).is_relative_to(each) for each in folders)
    return False


def basis(layout: Layout, home: Home, with_sources: bool) -> str:
    """Changes with the project's units and its recordings, and perhaps with each edit."""
    taken = (each for each in recordings.of_project(home, layout.folder) if each.has_counts(home))
    facts = [*sorted(unit.digest() for unit in layout.units), *(each.name for each in taken)]
    facts += [digests.of_files("", sorted({unit.path for unit in layout.units}))] * with_sources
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
