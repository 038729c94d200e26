"""Programs with their features and measurements, in the user's KD and as text files."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.store.file_store import write_whole

TEXT_FORMAT = 1
STATIC_FEATURES = ("hot_function", "hot", "unit", "loop_depth")
# A record may also have these, each a table of rates or shares. Those of release 1 have neither.
CALLS, TIME_SHARES = "calls", "time_shares"
_IDENTITY = ("name", "family", "version", "cpu", "level")


@dataclass(frozen=True)
class Measurement:
    """One recipe on one program. A sample is stock's seconds, then the recipe's."""

    recipe: str
    outcome: str
    method: str
    samples: list[tuple[float, float]]

    @classmethod
    def from_json(
        cls, recipe: str, outcome: str, method: str, samples: list[list[float]]
    ) -> Measurement:
        return cls(recipe, outcome, method, [(stock, new) for stock, new in samples])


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

    def has_code_of(self, features: dict[str, Any]) -> bool:
        return all(self.features[name] == features[name] for name in STATIC_FEATURES)

    def over(self, earlier: Program | None) -> Program:
        """Return this record merged with an earlier one of the same code and compiler.

        An earlier measurement is kept if this record lacks it or has fewer samples of it.
        """
        if not (
            earlier and earlier.identity == self.identity and self.has_code_of(earlier.features)
        ):
            return self
        measured = {each.recipe: each for each in earlier.measurements}
        for each in self.measurements:
            if not 0 < len(each.samples) < len(measured.get(each.recipe, each).samples):
                measured[each.recipe] = each
        return replace(
            self, features=earlier.features | self.features, measurements=[*measured.values()]
        )


def store(connection: sqlite3.Connection, program: Program) -> None:
    """Add a program's measurements. If its features have changed, the old ones are deleted."""
    same = " AND ".join(f"{column} = ?" for column in _IDENTITY)
    with connection:
        connection.execute(
            "INSERT OR IGNORE INTO programs VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (*program.identity, json.dumps(program.features)),
        )
        query = f"SELECT id, features FROM programs WHERE {same}"
        number, text = connection.execute(query, program.identity).fetchone()
        if not program.has_code_of(kept := json.loads(text)):
            connection.execute("DELETE FROM measurements WHERE program = ?", (number,))
            kept = {}
        features = json.dumps(kept | program.features, sort_keys=True)
        connection.execute("UPDATE programs SET features = ? WHERE id = ?", (features, number))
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
        measured = [
            Measurement.from_json(r, outcome, how, json.loads(s)) for r, outcome, how, s in rows
        ]
        found.append(Program(name, family, version, cpu, level, json.loads(features), measured))
    return found


def names_by_age(connection: sqlite3.Connection, family: str) -> list[str]:
    query = "SELECT name FROM programs WHERE family = ? GROUP BY name ORDER BY min(id)"
    return [name for (name,) in connection.execute(query, (family,))]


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
    return [read_text(path) for path in sorted((folder / family).glob("*.jsonl"))]


def read_text(path: Path) -> Program:
    head, *rows = map(json.loads, path.read_text(encoding="utf-8-sig").splitlines())
    if head.pop("format") > TEXT_FORMAT:
        raise SmartccError(f"{path} was written by a newer smartcc; upgrade smartcc.")
    return Program(**head, measurements=[Measurement.from_json(**row) for row in rows])
