"""The KD's SQLite file: its schema, its migrations and how it is opened."""

from __future__ import annotations

import os
import sqlite3

from smartcc.errors import SmartccError
from smartcc.kd import mounts
from smartcc.kd.file_store import is_unicode
from smartcc.kd.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

FORMAT = 2
_DAMAGED = ".damaged-"
DRIVER_WAIT = 0.5
TUNER_WAIT = 30.0

_SCHEMA = f"""
PRAGMA user_version = {FORMAT};
CREATE TABLE programs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    family TEXT NOT NULL,
    version TEXT NOT NULL,
    cpu TEXT NOT NULL,
    level TEXT NOT NULL,            -- stock's -O level
    features TEXT NOT NULL,         -- JSON
    UNIQUE (name, family, version, cpu, level)
);
CREATE TABLE measurements (
    program INTEGER NOT NULL REFERENCES programs ON DELETE CASCADE,
    recipe TEXT NOT NULL,
    outcome TEXT NOT NULL,
    method TEXT NOT NULL,
    samples TEXT NOT NULL,          -- JSON: pairs of stock's seconds and the recipe's
    PRIMARY KEY (program, recipe)
);
CREATE TABLE models (
    family TEXT PRIMARY KEY,
    starter TEXT NOT NULL,          -- digest of the starter model that this one replaces
    content TEXT NOT NULL           -- JSON
);
CREATE TABLE tunings (
    program TEXT PRIMARY KEY,
    speedup REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    method TEXT NOT NULL,
    objective TEXT NOT NULL,
    finished REAL NOT NULL,         -- seconds since 1970
    compiler TEXT NOT NULL DEFAULT '',  -- its label, if known
    outputs TEXT NOT NULL DEFAULT '[]'  -- JSON: the paths of the program's links and archives
);
CREATE TABLE decisions (
    unit TEXT NOT NULL,             -- digest of the unit's key
    cpu TEXT NOT NULL,
    compiler TEXT NOT NULL,         -- its file, and that file's inode, size and time
    compiler_stamp TEXT NOT NULL,
    program TEXT NOT NULL,
    source TEXT NOT NULL,
    folder TEXT NOT NULL,
    recipe TEXT NOT NULL,           -- empty: pinned to stock
    matters INTEGER NOT NULL,       -- whether the program's result depends on this unit
    after_edit TEXT NOT NULL,       -- the recipe for code that it was not checked on
    profile TEXT NOT NULL,          -- relative to the state folder, or empty
    inputs BLOB NOT NULL,           -- the paths that the compile read, with NUL between them
    content TEXT NOT NULL,          -- digest of those files when the recipe was checked
    output TEXT NOT NULL DEFAULT '',    -- its object, or the link that compiles it; if known
    PRIMARY KEY (unit, cpu)
);
CREATE INDEX decisions_by_program ON decisions (program);
CREATE TABLE searches (
    program TEXT NOT NULL,
    basis TEXT NOT NULL,            -- digest of the code, the workload and the objective
    recipe TEXT NOT NULL,
    cost REAL NOT NULL,             -- minus the log of its speed-up; infinite if it was rejected
    PRIMARY KEY (program, recipe)
);
"""
# The statements that lead from each older format to the next.
MIGRATIONS: dict[int, tuple[str, ...]] = {
    1: (
        "ALTER TABLE decisions ADD COLUMN output TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE tunings ADD COLUMN compiler TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE tunings ADD COLUMN outputs TEXT NOT NULL DEFAULT '[]'",
        """UPDATE tunings SET compiler = (
            SELECT CASE count(DISTINCT family || version)
                WHEN 1 THEN family || ' ' || version ELSE '' END
            FROM programs WHERE name = tunings.program
        )""",
    ),
}


class _Connection(sqlite3.Connection):
    """SQLite's text is UTF-8, so a path that is not goes in as a blob. Blobs come out as text."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.row_factory = lambda _, row: tuple(
            os.fsdecode(each) if isinstance(each, bytes) else each for each in row
        )

    def execute(self, statement: str, row: Any = (), /) -> sqlite3.Cursor:
        return super().execute(statement, _storable(row))

    def executemany(self, statement: str, rows: Iterable[Any], /) -> sqlite3.Cursor:
        return super().executemany(statement, map(_storable, rows))


def _storable(row: Iterable[object]) -> list[object]:
    return [
        os.fsencode(each) if isinstance(each, str) and not is_unicode(each) else each
        for each in row
    ]


def connect(home: Home, wait: float = TUNER_WAIT) -> sqlite3.Connection:
    """Open the KD, in the newest format. A damaged one is set aside, and a missing one created."""
    try:
        if not (connection := _open(home, wait)):
            set_aside(home)
            connection = _open(home, wait)
    except (OSError, sqlite3.OperationalError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SmartccError(
            f"cannot open the KD {home.database} ({cause}); set SMARTCC_HOME to a writable folder."
        ) from error
    if not connection:
        raise SmartccError(f"the KD {home.database} is damaged; move it away to start a new one.")
    return connection


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_NOTADB,
    )


def set_aside(home: Home) -> str:
    """Rename a damaged KD, and return its new name. Of many that try at once, one does it."""
    import fcntl
    import time

    aside = f"{home.database}{_DAMAGED}{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    folder = os.open(home.folder, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.exists(home.database) and not is_whole(home):
            for suffix in ("-wal", "-shm", "-journal", ""):
                if os.path.exists(home.database + suffix):
                    os.rename(home.database + suffix, aside + suffix)
    finally:
        os.close(folder)
    return aside


def files_set_aside(home: Home) -> list[str]:
    names = os.listdir(home.folder) if os.path.isdir(home.folder) else []
    return sorted(home.path(name) for name in names if _DAMAGED in name and name[-1].isdigit())


def is_whole(home: Home) -> bool:
    """This reads all of the file."""
    if not (connection := _open(home, DRIVER_WAIT)):
        return False
    try:
        return bool(connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return False
    finally:
        connection.close()


def _open(home: Home, wait: float) -> sqlite3.Connection | None:
    """None if the file is no KD."""
    if not os.path.exists(home.database):
        _create(home)
    connection: sqlite3.Connection = sqlite3.connect(
        home.database, timeout=wait, factory=_Connection
    )
    try:
        if 0 < _format(connection) < FORMAT:
            connection = _migrated(connection, is_hurried=wait <= DRIVER_WAIT)
        found = _format(connection)
    except sqlite3.DatabaseError as error:
        connection.close()
        if not is_damage(error):
            raise
        return None
    if found == FORMAT:
        connection.execute("PRAGMA foreign_keys = ON")
        return connection
    connection.close()
    if found <= 0:
        return None
    raise SmartccError(
        f"the KD {home.database} has format {found}, from a newer smartcc; upgrade smartcc, "
        "or set SMARTCC_HOME to another folder."
    )


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _migrated(connection: sqlite3.Connection, is_hurried: bool) -> sqlite3.Connection:
    """The KD itself, or a copy to read from if it is read-only or a writer keeps a compile out."""
    try:
        _migrate(connection)
        return connection
    except sqlite3.OperationalError as error:
        cause = error.sqlite_errorcode & 0xFF
        if cause != sqlite3.SQLITE_READONLY and not (cause == sqlite3.SQLITE_BUSY and is_hurried):
            raise
    copy = sqlite3.connect(":memory:", factory=_Connection)
    connection.execute("BEGIN")
    _format(connection)  # takes the read lock, for which a backup would wait without end
    connection.backup(copy)
    connection.close()
    _migrate(copy)
    copy.execute("PRAGMA query_only = ON")
    return copy


def _migrate(connection: sqlite3.Connection) -> None:
    """One transaction holds every step and the new number, so a kill leaves the old KD whole."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for older in range(_format(connection), FORMAT):  # another process may have been first
            for statement in MIGRATIONS[older]:
                connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {older + 1}")


def _create(home: Home) -> None:
    """Build the file aside and link it into place, so that no one sees it half made."""
    passing = os.path.join(home.make(), f"kd.{os.urandom(6).hex()}.new")
    connection = sqlite3.connect(passing)
    try:
        connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        if mounts.is_local(home.folder):  # WAL needs shared memory
            connection.execute("PRAGMA journal_mode = WAL")
        connection.close()
        os.link(passing, home.database)
    except FileExistsError:
        pass  # another process was first
    finally:
        connection.close()
        os.unlink(passing)
