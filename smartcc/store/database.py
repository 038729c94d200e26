"""The KD's SQLite file: how it is opened, made, and set aside if it is damaged."""

from __future__ import annotations

import os
import sqlite3

from smartcc.errors import SmartccError
from smartcc.store import mounts
from smartcc.store.file_store import is_unicode
from smartcc.store.home import Home
from smartcc.store.schema import FORMAT, TABLES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_DAMAGED = ".damaged-"
DRIVER_WAIT = 0.5
TUNER_WAIT = 30.0


class _Connection(sqlite3.Connection):
    """A connection that can store paths that are not valid UTF-8.

    SQLite's text must be UTF-8, so such a path is stored as a blob. Every blob is read back as
    text.
    """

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
    """Rename a damaged KD and return its new name. If several processes try, only one does it."""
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
    """Whether the KD passes SQLite's integrity check, which reads the whole file."""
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
    """Open the KD, creating or migrating it if need be. Return None if the file is not a KD."""
    if not os.path.exists(home.database):
        _create(home)
    connection: sqlite3.Connection = sqlite3.connect(
        home.database, timeout=wait, factory=_Connection
    )
    try:
        if 0 < _format(connection) < FORMAT:
            connection = _migrated(connection, home, is_hurried=wait <= DRIVER_WAIT)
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


def _migrated(connection: sqlite3.Connection, home: Home, is_hurried: bool) -> sqlite3.Connection:
    """Migrate the KD to the newest format, and return a connection to it.

    If the KD is read-only, or a writer holds it while a compile is waiting, the connection is to a
    migrated, read-only copy in memory.
    """
    from smartcc.store import migrations

    try:
        migrations.database(connection, home, FORMAT)
        migrations.remove_link_files(home)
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
    migrations.database(copy, home, FORMAT)
    copy.execute("PRAGMA query_only = ON")
    return copy


def _create(home: Home) -> None:
    """Create the KD under a temporary name and link it into place, so no one sees it half made."""
    passing = os.path.join(home.make(), f"kd.{os.urandom(6).hex()}.new")
    connection = sqlite3.connect(passing)
    try:
        connection.executescript(f"BEGIN; {TABLES} COMMIT;")
        if mounts.is_local(home.folder):  # WAL needs shared memory
            connection.execute("PRAGMA journal_mode = WAL")
        connection.close()
        os.link(passing, home.database)
    except FileExistsError:
        pass  # another process was first
    finally:
        connection.close()
        os.unlink(passing)
