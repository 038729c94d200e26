"""``smartcc kd``."""

from __future__ import annotations

import argparse
import os
from contextlib import closing

from smartcc.cli import output
from smartcc.kd import database, decisions, programs, starter
from smartcc.kd.home import Home
from smartcc.kd.programs import Program
from smartcc.toolchain.compiler import CLANG, GCC


def _tally(found: list[Program]) -> dict[str, int]:
    return {"programs": len(found), "measurements": sum(len(p.measurements) for p in found)}


def _describe(tally: dict[str, int]) -> str:
    return ", ".join(output.count(number, name[:-1]) for name, number in tally.items())


def run(arguments: argparse.Namespace) -> int:
    home = Home.find(dict(os.environ))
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
