"""The prediction model of each compiler family, as plain tables in JSON."""

from __future__ import annotations

import os

from smartcc.store.home import shared
from smartcc.toolchain import digests

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sqlite3 import Connection
    from typing import Any


def file_name(family: str) -> str:
    return f"{family}.model.json"


def starter_path(family: str) -> str:
    return shared("starter", file_name(family))


def _starter_digest(family: str) -> str:
    return digests.of_files("", [starter_path(family)])


def load(connection: Connection, family: str) -> dict[str, Any] | None:
    """Return the user's model if it builds on this release's starter KD, or else the starter's."""
    import json

    query = "SELECT content FROM models WHERE family = ? AND starter = ?"
    if row := connection.execute(query, (family, _starter_digest(family))).fetchone():
        return dict(json.loads(row[0]))
    return load_starter(family)


def digest(connection: Connection, family: str) -> str:
    """Return a digest of the user's model, or "" if there is none."""
    query = "SELECT starter, content FROM models WHERE family = ?"
    row = connection.execute(query, (family,)).fetchone()
    return digests.of_words(tuple(row)) if row else ""


def load_starter(family: str) -> dict[str, Any] | None:
    import json

    if not os.path.exists(starter_path(family)):
        return None
    with open(starter_path(family), encoding="utf-8") as file:
        return dict(json.load(file))


def store(connection: Connection, family: str, content: str) -> None:
    with connection:
        connection.execute(
            "INSERT OR REPLACE INTO models VALUES (?, ?, ?)",
            (family, _starter_digest(family), content),
        )
