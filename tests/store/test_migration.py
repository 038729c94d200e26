"""A KD of an older format, opened by many at once, beside a writer, and under kills."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from sandbox import ROOT

from smartcc.errors import SmartccError
from smartcc.store import database, migrations
from smartcc.store.home import Home

# Opens the KD as a release one format ahead would, and is killed before its nth statement.
OPEN = """
import os, sqlite3, sys
from smartcc.store import database, migrations
from smartcc.store.home import Home

statements = (
    "ALTER TABLE searches ADD COLUMN runs INTEGER NOT NULL DEFAULT 0",
    "PRAGMA cache_size = 1",
    "CREATE TABLE ballast AS SELECT zeroblob(200000)",
    "UPDATE searches SET runs = runs + 1",
)
migrations.STEPS[database.FORMAT] = lambda kd, home: [*map(kd.execute, statements)]
database.FORMAT += 1
left, connect = int(sys.argv[2]), sqlite3.connect

def count(statement):
    global left
    if (left := left - 1) == 0:
        os.kill(os.getpid(), 9)

def traced(*arguments, **options):
    (connection := connect(*arguments, **options)).set_trace_callback(count)
    return connection

sqlite3.connect = traced
connection = database.connect(Home(sys.argv[1]), float(sys.argv[3]))
print(*connection.execute("SELECT runs FROM searches").fetchone())
"""


def old_home(folder, journal_mode="wal"):
    home = Home(str(shutil.copytree(ROOT / "tests/stored/1/state", folder)))
    with closing(sqlite3.connect(home.database)) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal_mode}")
    return home


def start(home, kill_at=0, wait=database.TUNER_WAIT):
    argv = [sys.executable, "-c", OPEN, home.folder, str(kill_at), str(wait)]
    return subprocess.Popen(argv, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def dump(home):
    with closing(sqlite3.connect(home.database)) as connection:
        return [*connection.iterdump(), *connection.execute("PRAGMA user_version")]


@pytest.mark.parametrize("journal_mode", ["wal", "delete"])
def test_a_kill_before_any_statement_leaves_the_old_kd_or_the_new(tmp_path, journal_mode):
    home, spared = (old_home(tmp_path / name, journal_mode) for name in ("killed", "spared"))
    old = dump(home)
    assert start(spared).communicate()[0] == "1\n"
    new, kills = dump(spared), 0
    while (found := dump(home)) == old:
        with start(home, kills := kills + 1) as process:
            assert process.wait() == -signal.SIGKILL
    assert found == new
    assert kills > 8
    assert not database.files_set_aside(home)


def test_of_many_that_open_an_old_kd_at_once_one_migrates_it(tmp_path):
    home = old_home(tmp_path / "state")
    assert [each.communicate()[0] for each in [start(home) for _ in range(12)]] == ["1\n"] * 12


@pytest.mark.parametrize("journal_mode", ["wal", "delete"])
def test_a_compile_reads_an_old_kd_that_a_writer_holds(tmp_path, journal_mode):
    home = old_home(tmp_path / "state", journal_mode)
    old = dump(home)
    with closing(sqlite3.connect(home.database)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert start(home, wait=0.01).communicate()[0] == "1\n"
    assert dump(home) == old


def test_a_migration_that_fails_is_no_damage(tmp_path, monkeypatch):
    home = old_home(tmp_path / "state")
    old = dump(home)
    monkeypatch.setitem(migrations.STEPS, database.FORMAT, lambda kd, home: kd.execute("DROP it"))
    monkeypatch.setattr(database, "FORMAT", database.FORMAT + 1)
    with pytest.raises(SmartccError, match="cannot open the KD"):
        database.connect(home)
    assert (dump(home), database.files_set_aside(home)) == (old, [])


def test_a_migrated_kd_has_the_tables_of_a_new_one(tmp_path):
    def columns(home):
        query = "SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
        with closing(database.connect(home)) as connection:
            return set(connection.execute(query))

    assert columns(old_home(tmp_path / "old")) == columns(Home(str(tmp_path / "new")))
