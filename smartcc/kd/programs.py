"""Programs with their features and measurements, in the user's KD and as text files."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.kd.shelf import write_whole

TEXT_FORMAT = 1
_IDENTITY = ("name", "family", "version", "cpu", "level")


@dataclass(frozen=True)
class Measurement:
    """One recipe on one program. A sample is stock's seconds, then the recipe's."""

    recipe: str
    outcome: str
    method: str
    samples: list[tuple[float, float]]


@dataclass(frozen=True)
class Program:
    """A program as one compiler built it, at stock's ``level``, on one kind of processor."""

    name: str
    family: str
    version: str
    cpu: str
    level: str
    features: dict[str, Any]
    measurements: list[Measurement] = field(default_factory=list)

    @property
    def identity(self) -> tuple[str, ...]:
        return tuple(getattr(self, column) for column in _IDENTITY)


def store(connection: sqlite3.Connection, program: Program) -> None:
    """Add a program's measurements. Those of code with other features are out of date, and go."""
    features = json.dumps(program.features, sort_keys=True)
    same = " AND ".join(f"{column} = ?" for column in _IDENTITY)
    values = (*program.identity, features)
    with connection:
        connection.execute(f"DELETE FROM programs WHERE {same} AND features != ?", values)
        connection.execute("INSERT OR IGNORE INTO programs VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
        (number,) = connection.execute(
            f"SELECT id FROM programs WHERE {same}", program.identity
        ).fetchone()
        connection.executemany(
            "INSERT OR REPLACE INTO measurements VALUES (?, ?, ?, ?, ?)",
            [
                (number, each.recipe, each.outcome, each.method, json.dumps(each.samples))
                for each in program.measurements
            ],
        )


def load(connection: sqlite3.Connection, family: str) -> list[Program]:
    columns = ", ".join(_IDENTITY)
    query = f"SELECT id, {columns}, features FROM programs WHERE family = ? ORDER BY {columns}"
    found = []
    for number, name, _, version, cpu, level, features in connection.execute(query, (family,)):
        rows = connection.execute(
            "SELECT recipe, outcome, method, samples FROM measurements WHERE program = ?", (number,)
        )
        measured = [_measurement(r, outcome, how, json.loads(s)) for r, outcome, how, s in rows]
        found.append(Program(name, family, version, cpu, level, json.loads(features), measured))
    return found


def forget(connection: sqlite3.Connection, name: str) -> set[str]:
    """Drop a program's measurements, and return the compiler families that had any."""
    with connection:
        rows = connection.execute("SELECT family FROM programs WHERE name = ?", (name,)).fetchall()
        connection.execute("DELETE FROM programs WHERE name = ?", (name,))
    return {family for (family,) in rows}


def text_path(folder: Path, family: str, name: str) -> Path:
    return folder / family / f"{name}.jsonl"


def write_text(folder: Path, program: Program) -> None:
    """One line for the program, then one for each measurement, so that the file diffs well."""
    head = {"format": TEXT_FORMAT, **asdict(program)}
    lines = [json.dumps(row) + "\n" for row in head.pop("measurements")]
    path = text_path(folder, program.family, program.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(str(path), "".join([json.dumps(head) + "\n", *lines]).encode())


def read_texts(folder: Path, family: str) -> list[Program]:
    found = []
    for path in sorted((folder / family).glob("*.jsonl")):
        head, *rows = map(json.loads, path.read_text(encoding="utf-8-sig").splitlines())
        if head.pop("format") > TEXT_FORMAT:
            raise SmartccError(f"{path} was written by a newer smartcc; upgrade smartcc.")
        found.append(Program(**head, measurements=[_measurement(**row) for row in rows]))
    return found


def _measurement(recipe: str, outcome: str, method: str, samples: list[list[float]]) -> Measurement:
    return Measurement(recipe, outcome, method, [(stock, new) for stock, new in samples])
