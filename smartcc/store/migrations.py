"""Migrations from each older stored format to the next.

A lock file of format 1 needs no migration. It reads as one of format 2 whose links have no folders.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from sqlite3 import Connection
from typing import Any

from smartcc.store import schema
from smartcc.store.file_store import FileStore
from smartcc.store.home import Home
from smartcc.toolchain import files, knobs, machine_code

Fields = dict[str, Any]
_LINK_FILES = "links-1"


def database(connection: Connection, home: Home, newest: int) -> None:
    """Migrate the KD to format ``newest``.

    One transaction holds every step and the new format number, so a kill leaves the old KD whole.
    """
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # The format is read under the lock, since another process may have migrated the KD first.
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        for older in range(found, newest):
            STEPS[older](connection, home)
            connection.execute(f"PRAGMA user_version = {older + 1}")


def remove_link_files(home: Home) -> None:
    """Remove the files in which older formats kept links, once the KD holds their content."""
    shutil.rmtree(home.path(_LINK_FILES), ignore_errors=True)


def _add_compilers(connection: Connection, home: Home) -> None:
    connection.execute("ALTER TABLE tunings ADD COLUMN compiler TEXT NOT NULL DEFAULT ''")
    connection.execute(
        """UPDATE tunings SET compiler = (
            SELECT CASE count(DISTINCT family || version)
                WHEN 1 THEN family || ' ' || version ELSE '' END
            FROM programs WHERE name = tunings.program
        )"""
    )


def _make_plans(connection: Connection, home: Home) -> None:
    from smartcc.store import plans

    def by_program(rows: list[Fields]) -> dict[str, list[Fields]]:
        found: dict[str, list[Fields]] = {}
        for row in rows:
            found.setdefault(row["program"], []).append(row)
        return found

    tunings, units = _take(connection, "tunings"), by_program(_take(connection, "decisions"))
    links = by_program(list(FileStore(home, _LINK_FILES).values()))
    for each in tunings:
        each["speedup"] = each["speedup"], each["low"], each["high"]
        each["outputs"] = json.loads(each.get("outputs", "[]"))
        each |= {
            "decisions": units.get(each["program"], []),
            "links": links.get(each["program"], []),
        }
    for statement in schema.PLAN_TABLES.split(";"):
        connection.execute(statement)
    for each in tunings:
        plans.write(connection, plans.from_json(**plan_of(each, tunings)))


STEPS: dict[int, Callable[[Connection, Home], None]] = {1: _add_compilers, 2: _make_plans}


def _take(connection: Connection, table: str) -> list[Fields]:
    cursor = connection.execute(f"SELECT * FROM {table}")
    rows = [dict(zip((c[0] for c in cursor.description), row, strict=True)) for row in cursor]
    connection.execute(f"DROP TABLE {table}")
    return rows


def plan_of(tuning: Fields, others: list[Fields]) -> Fields:
    """Convert a tuned program of format 1 or 2, from the KD or an export, into a plan.

    Such a program was checked with the LTO objects of its own units. A library was checked with
    those of every program that uses it.
    """
    rows, links = tuning["decisions"], []
    for link in tuning["links"]:
        users = (tuning, *(each for each in others if link["output"] in each.get("outputs", ())))
        with_lto = (row for each in users for row in each["decisions"] if "lto=" in row["recipe"])
        lto_objects = sorted({os.path.realpath(row["source"]) for row in with_lto})
        links.append(
            {name: link[name] for name in link if name != "program"} | {"twins": lto_objects}
        )
    outputs = [*tuning.get("outputs", ()), *(link["output"] for link in links)]
    result = {name: tuning[name] for name in ("program", "speedup", "method", "objective")} | {
        "finished": tuning.get("finished", 0.0),
        "compiler": tuning.get("compiler", ""),
        "outputs": list(dict.fromkeys(outputs)),
        "units": {
            row["unit"]: {
                "output": row.get("output", ""),
                "matters": bool(row["matters"]),
                "content": row["content"],
                "counts": row["profile"],
            }
            for row in rows
        },
    }
    units = [{n: row[n] for n in row if n not in ("program", "matters", "output")} for row in rows]
    cpu = rows[0]["cpu"] if rows else ""
    return {"cpu": cpu, "results": [result], "units": units, "links": links}


def export_line(line: Fields, lines: Iterable[Fields]) -> Fields:
    """Convert an export's line of format 1 or 2, which has a ``tuning`` in place of a ``plan``."""
    if "tuning" not in line:
        return line
    tuning, others = line["tuning"], [each["tuning"] for each in lines if "tuning" in each]
    return {"plan": plan_of(tuning, others) | {"profiles": tuning["profiles"]}}


def journal(home: Home, current: FileStore) -> None:
    """Move the journal's entries of format 1, which only lack fields that have defaults."""
    older = FileStore(home, "journal-1")
    with contextlib.suppress(OSError):  # each is tried again the next time
        for fields in older.values():
            if not current.get(key := (fields["output"],)):
                current.put(key, fields)
        shutil.rmtree(home.path(older.name))


def owners_of_override(name: str, entries: Iterable[Fields]) -> set[str]:
    """Return the owners for an overridden function of format 1, which stored only names.

    They are the outputs with direct calls that may define it, and the folders of their sources.
    """
    owners = set()
    for entry in entries:
        recipes = (entry["link"], *(each["recipe"] for each in entry["treated"].values()))
        if not any(f"{knobs.DIRECT_CALLS}=" in each for each in recipes):
            continue
        output = entry["output"]
        if not os.path.isfile(output) or name in machine_code.defined(files.content(output)):
            owners.add(output)
            owners.update(os.path.dirname(os.path.realpath(each)) for each in entry["treated"])
    return owners


def first_behind_shim(home: Home, facts_key: tuple[str, ...]) -> str:
    """Return the label of the compiler behind a shim that results of format 1 were made with.

    Only the memo of release 0.1.0 has that label.
    """
    return " ".join((FileStore(home, "memo-0.1.0").get(facts_key) or ())[:2])
