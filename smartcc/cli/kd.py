"""``smartcc kd``."""

from __future__ import annotations

import argparse
import os
from contextlib import closing
from sqlite3 import Connection

from smartcc.cli import output
from smartcc.errors import SmartccError
from smartcc.store import database, housekeeping, plans, programs, schema, searches, starter
from smartcc.store.home import Home
from smartcc.store.programs import Program
from smartcc.store.reports import Reports
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain.compiler import CLANG, GCC


def _tally(found: list[Program]) -> dict[str, int]:
    return {"programs": len(found), "measurements": sum(len(p.measurements) for p in found)}


def _describe(tally: dict[str, int]) -> str:
    return ", ".join(output.count(number, name[:-1]) for name, number in tally.items())


def run(arguments: argparse.Namespace) -> int:
    home = Home.find(dict(os.environ))
    actions = {
        "info": _info,
        "export": _export,
        "import": _import,
        "prune": _prune,
        "forget": _forget,
    }
    return actions[arguments.action](arguments, home)


def _export(arguments: argparse.Namespace, home: Home) -> int:
    from smartcc.store import exchange

    output.check_writable(arguments.file)
    with closing(database.connect(home)) as connection:
        written = exchange.write(connection, home, arguments.file)
    tally = {"programs": written["program"], "tunings": written["tuning"]}
    output.result(arguments, tally, [f"Wrote {_describe(tally)} to {arguments.file}."])
    return 0


def _import(arguments: argparse.Namespace, home: Home) -> int:
    from smartcc.store import exchange

    with closing(database.connect(home)) as connection:
        added, families = exchange.merge(connection, home, arguments.file)
        _retrain(connection, families)
    tally = {f"{name}s": added[name] for name in ("program", "measurement", "tuning")}
    output.result(arguments, tally, [f"Added {_describe(tally)}."])
    return 0


def _prune(arguments: argparse.Namespace, home: Home) -> int:
    limit, before = Settings(dict(os.environ)).amount("disk_limit"), housekeeping.size(home.folder)
    with closing(database.connect(home)) as connection:
        gone = housekeeping.prune(connection, home)
    housekeeping.keep_within(home, limit)
    after = housekeeping.size(home.folder)
    lines = [f"Dropped the result for {program}, whose sources are gone." for program in gone]
    lines.append(f"{home.folder} holds {after / 1e6:.1f} MB, from {before / 1e6:.1f} MB.")
    output.result(arguments, {"dropped": gone, "bytes": after}, lines)
    return 0


def _retrain(connection: Connection, families: set[str]) -> None:
    for family in families:
        from smartcc.tune.strategies import learning

        learning.retrain(connection, family)


def _forget(arguments: argparse.Namespace, home: Home) -> int:
    program = os.path.realpath(arguments.program)
    with closing(database.connect(home)) as connection:
        names = (name for each in (GCC, CLANG) for name in programs.names_by_age(connection, each))
        if arguments.program in names and not os.path.exists(program):  # as `train` has named it
            program = arguments.program
        was_tuned = plans.forget(connection, program)
        was_searched, families = (
            searches.forget(connection, program),
            programs.forget(connection, program),
        )
        if not (was_tuned or was_searched or families):
            raise SmartccError(f"the KD knows no program {program}; see `smartcc status`.")
        Reports(home).forget(program)
        _retrain(connection, families)
    output.result(arguments, {"forgotten": program}, [f"Forgot {program}."])
    return 0


def _info(arguments: argparse.Namespace, home: Home) -> int:
    with closing(database.connect(home)) as connection:
        user = {family: _tally(programs.load(connection, family)) for family in (GCC, CLANG)}
        tuned = len(plans.results(connection))
    shipped = {family: _tally(programs.read_texts(starter.FOLDER, family)) for family in user}
    vetted = {family: starter.vetted(family) for family in user}
    size = os.path.getsize(home.database)
    lines = [f"KD: {home.database} (format {schema.FORMAT}, {size // 1024:,} KiB)"]
    for family in user:
        recipes = output.count(len(vetted[family]), "vetted recipe")
        lines.append(f"{family}, starter: {_describe(shipped[family])}, {recipes}")
        lines.append(f"{family}, yours: {_describe(user[family])}")
    lines.append(output.count(tuned, "tuned program"))
    data = {"path": home.database, "format": schema.FORMAT, "bytes": size, "tuned": tuned}
    output.result(arguments, data | {"starter": shipped, "user": user, "vetted": vetted}, lines)
    return 0
