"""What earlier searches of a program tried, so that the next goes on from there."""

from __future__ import annotations

from sqlite3 import Connection


def add(connection: Connection, program: str, basis: str, recipe: str, cost: float) -> None:
    with connection:
        connection.execute(
            "INSERT OR REPLACE INTO searches VALUES (?, ?, ?, ?)", (program, basis, recipe, cost)
        )


def resume(connection: Connection, program: str, basis: str) -> dict[str, float]:
    """Return each tried recipe's cost, lowest first, and drop those measured on another basis."""
    with connection:
        connection.execute(
            "DELETE FROM searches WHERE program = ? AND basis != ?", (program, basis)
        )
    query = "SELECT recipe, cost FROM searches WHERE program = ? ORDER BY cost, recipe"
    return dict(connection.execute(query, (program,)).fetchall())


def programs(connection: Connection) -> list[str]:
    return [program for (program,) in connection.execute("SELECT DISTINCT program FROM searches")]


def forget(connection: Connection, program: str) -> bool:
    with connection:
        return connection.execute("DELETE FROM searches WHERE program = ?", (program,)).rowcount > 0
