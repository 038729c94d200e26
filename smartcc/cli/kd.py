"""``smartcc kd``."""

from __future__ import annotations

import argparse
import os
from contextlib import closing

from smartcc.cli import output
from smartcc.errors import SmartccError
from smartcc.kd import database, decisions, programs, searches, starter
from smartcc.kd.home import Home
from smartcc.kd.programs import Program
from smartcc.toolchain.compiler import CLANG, GCC


def _tally(found: list[Program]) -> dict[str, int]:
    return {"programs": len(found), "measurements": sum(len(p.measurements) for p in found)}


def _describe(tally: dict[str, int]) -> str:
    return ", ".join(output.count(number, name[:-1]) for name, number in tally.items())


def run(arguments: argparse.Namespace) -> int:
    home = Home.find(dict(os.environ))
    if (arguments.action == "forget") != bool(arguments.program):
        arguments.usage_error("use `kd info`, or `kd forget PROGRAM`")
    return _forget(arguments, home) if arguments.program else _info(arguments, home)


def _forget(arguments: argparse.Namespace, home: Home) -> int:
    from smartcc.tuning import adoption, learning

    program = os.path.realpath(arguments.program)
    with closing(database.connect(home)) as connection:
        was_tuned = program in (row[0] for row in decisions.tunings(connection))
        was_searched, families = (
            searches.forget(connection, program),
            programs.forget(connection, program),
        )
        if not (was_tuned or was_searched or families):
            raise SmartccError(f"the KD knows no program {program}; see `smartcc status`.")
        adoption.withdraw(connection, home, program)
        for family in families:
            learning.retrain(connection, family)
    output.result(arguments, {"forgotten": program}, [f"Forgot {program}."])
    return 0


def _info(arguments: argparse.Namespace, home: Home) -> int:
    with closing(database.connect(home)) as connection:
        user = {family: _tally(programs.load(connection, family)) for family in (GCC, CLANG)}
        tuned = len(decisions.tunings(connection))
    shipped = {family: _tally(programs.read_texts(starter.FOLDER, family)) for family in user}
    vetted = {family: starter.vetted(family) for family in user}
    size = os.path.getsize(home.database)
    lines = [f"KD: {home.database} (format {database.FORMAT}, {size // 1024:,} KiB)"]
    for family in user:
        recipes = output.count(len(vetted[family]), "vetted recipe")
        lines.append(f"{family}, starter: {_describe(shipped[family])}, {recipes}")
        lines.append(f"{family}, yours: {_describe(user[family])}")
    lines.append(output.count(tuned, "tuned program"))
    data = {"path": home.database, "format": database.FORMAT, "bytes": size, "tuned": tuned}
    output.result(arguments, data | {"starter": shipped, "user": user, "vetted": vetted}, lines)
    return 0
