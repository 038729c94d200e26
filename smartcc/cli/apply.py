"""``smartcc apply``."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from smartcc.applying import marking, outdated
from smartcc.cli import output
from smartcc.errors import SmartccError
from smartcc.kd import database, decisions
from smartcc.kd.home import Home
from smartcc.settings.keys import LOCK_FILE
from smartcc.settings.lookup import nearest
from smartcc.toolchain import paths


def run(arguments: argparse.Namespace) -> int:
    home = Home.find(dict(os.environ))
    with closing(database.connect(home)) as connection:
        chosen = _named(connection, arguments.program) if arguments.program else _here(connection)
        # All are judged before any file is dated, as programs may share files.
        found = {program: outdated.files(connection, home, program) for program in chosen}
        rows, lines = [], list[str]()
        for program, files in found.items():
            command = marking.build_command(home, program) or None
            row = {"program": program, "applied": not files, "marked": [], "command": command}
            lines += _mark(connection, home, row, files)
            rows.append(row)
    output.result(arguments, {"programs": rows}, lines or ["No program under here is tuned."])
    return 0


def _named(connection: Connection, name: str) -> list[str]:
    """With libtool, the name is that of a script which starts the program."""
    path = Path(name).resolve()
    meant = (str(path), str(path.parent / marking.LIBTOOL_FOLDER / path.name))
    if found := [program for program, *_ in decisions.tunings(connection) if program in meant]:
        return found
    raise SmartccError(f"{name} is not a tuned program; see `smartcc status`.")


def _here(connection: Connection) -> list[str]:
    """A program's sources count too, as its build folder may be elsewhere or behind a link."""

    def is_here(program: str) -> bool:
        units = decisions.of_program(connection, program)
        files = (program, *(path for each in units for path in (each.source, each.output) if path))
        return not all(paths.is_outside(paths.name_in(os.getcwd(), each)) for each in files)

    return [program for program, *_ in decisions.tunings(connection) if is_here(program)]


def _mark(
    connection: Connection, home: Home, row: dict[str, Any], files: list[str]
) -> Iterator[str]:
    program = row["program"]
    units, name = decisions.of_program(connection, program), os.path.relpath(program)
    if not files:
        yield f"{name} is already built with its result."
    elif not all(each.still_applies(home) for each in units):
        yield f"{name} was tuned with another compiler or processor; tune it again."
    else:
        row["marked"] = marking.backdate(files, [each.source for each in units])
        yield f"{name}: {output.count(len(row['marked']), 'file')} marked out of date. Now run:"
        yield f"  {marking.rebuild_hint(home, program)}"
        finished = decisions.build_of(connection, program)[2]
        if missed := marking.passed_over(home, program, row["marked"], finished):
            more = f" and {output.count(len(missed) - 1, 'other file')}" * (len(missed) > 1)
            yield (
                f"The last build linked it without making {os.path.relpath(missed[0])}{more} "
                "again; if this one does too, build from clean."
            )
        places = {(os.path.dirname(each.source), each.folder) for each in units}
        for lock in sorted({nearest(LOCK_FILE, *place) for place in places}):
            if lock and os.path.getmtime(lock) < finished:
                yield f"But {lock} comes before the result, so run `smartcc lock` there first."
