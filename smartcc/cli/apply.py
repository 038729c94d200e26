"""``smartcc apply``."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from smartcc.cli import output
from smartcc.commands.recorded import Recorded
from smartcc.errors import SmartccError
from smartcc.link.postponing import LastLink
from smartcc.rebuild.applying import marking, outdated, places
from smartcc.store import database, plans
from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.store.plans import Result, StoredPlan
from smartcc.store.settings.keys import LOCK_FILE
from smartcc.store.settings.lookup import nearest

_Results = list[tuple[StoredPlan, Result]]


def run(arguments: argparse.Namespace) -> int:
    home = Home.find(dict(os.environ))
    with closing(database.connect(home)) as connection:
        results = plans.results(connection)
    if arguments.program:
        chosen = _named(results, arguments.program)
    else:
        chosen = [each for each in results if places.is_under(os.getcwd(), *each)]
    # Check every program before backdating any file, because programs may share files.
    found: dict[str, list[tuple[StoredPlan, Result, list[str]]]] = {}
    for plan, result in chosen:
        found.setdefault(result.program, []).append(
            (plan, result, outdated.files(home, plan, result))
        )
    rows, lines = [], list[str]()
    for program, each in found.items():
        plan, result, files = min(each, key=lambda one: _distance(home, *one))
        applied = not (files or outdated.missing_profiles(home, plan, result))
        command = marking.build_command(home, program) or None
        rows.append(
            row := {"program": program, "applied": applied, "marked": [], "command": command}
        )
        lines += _mark(home, plan, result, row, files)
    marked = [row["program"] for row in rows if row["marked"] and row["command"]]
    marked = marked or [row["program"] for row in rows if row["marked"]]
    if hints := dict.fromkeys(marking.rebuild_hint(home, str(each)) for each in marked):
        lines += ["Now run:", *(f"  {hint}" for hint in hints)]
    output.result(arguments, {"programs": rows}, lines or ["No program under here is tuned."])
    return 0


def _named(results: _Results, name: str) -> _Results:
    """Return the named program's results. With libtool, the name is that of its wrapper script."""
    path = Path(name).resolve()
    meant = (str(path), str(path.parent / marking.LIBTOOL_FOLDER / path.name))
    if found := [(plan, result) for plan, result in results if result.program in meant]:
        return found
    raise SmartccError(f"{name} is not a tuned program; see `smartcc status`.")


def _distance(home: Home, plan: StoredPlan, result: Result, files: list[str]) -> tuple[bool, ...]:
    """Return a sort key that prefers a result for this processor and the last build's compiler."""
    units, entry = [unit for unit, _ in plan.units_of(result)], Journal(home).find(result.program)
    with closing(Recorded(home)) as recorded:
        call = entry and recorded.call(entry)
    is_other = not call or all(unit.compiler != call.compiler.file for unit in units)
    return not all(unit.still_applies(home) for unit in units), is_other, bool(files)


def _mark(
    home: Home, plan: StoredPlan, result: Result, row: dict[str, Any], files: list[str]
) -> Iterator[str]:
    program, finished = result.program, result.finished
    units, name = [unit for unit, _ in plan.units_of(result)], os.path.relpath(program)
    if missing := outdated.missing_profiles(home, plan, result):
        yield f"{name} has lost its profile {missing[0]}; tune it again."
    elif not files:
        yield f"{name} is already built with its result."
    elif not all(each.still_applies(home) for each in units):
        yield f"{name} was tuned with another compiler or processor; tune it again."
    else:
        bypassed = marking.bypassing(home, program, files, finished)
        for path in files:
            LastLink(home, path).forget()
        row["marked"] = marking.backdate(files, [each.source for each in units])
        yield f"{name}: {output.count(len(row['marked']), 'file')} marked out of date."
        if bypassed:
            yield f"But {marking.explain_bypassing(bypassed[0])}; {marking.CURE_FOR_BYPASSING}."
        elif missed := marking.passed_over(home, program, row["marked"], finished):
            more = f" and {output.count(len(missed) - 1, 'other file')}" if missed[1:] else ""
            yield (
                f"The last build linked it without making {os.path.relpath(missed[0])}{more} "
                "again; if this one does too, build from clean."
            )
        places = {(os.path.dirname(each.source), each.folder) for each in units}
        for lock in sorted({nearest(LOCK_FILE, *place) for place in places}):
            if lock and os.path.getmtime(lock) < finished:
                yield f"But {lock} comes before the result, so run `smartcc lock` there first."
