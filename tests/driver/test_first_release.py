"""A result and a lock file in the first release's formats still build with their recipes."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from sandbox import ROOT

from smartcc.store import decisions
from smartcc.store.file_store import FileStore, stamp
from smartcc.toolchain import digests

STORED = ROOT / "tests/stored/1"
MAKEFILE = "CFLAGS = -O2\napp: main.o work.o\n\t$(CC) -o $@ $^\n"


@pytest.fixture
def project(box):
    box.write("Makefile", MAKEFILE)
    box.write("main.c", "int work(int);\nint main(int c, char **v) { return work(c); }\n")
    box.write("work.c", '#include "rounds.h"\nint work(int n) { return n - ROUNDS; }\n')
    box.write("rounds.h", "#define ROUNDS 1\n")
    return box


def assert_built(box, pin, origin):
    box.run("./app")
    cold, hot, link = box.log()[-3:]
    assert (cold["reason"], hot["origin"], link["origin"]) == (pin, origin, origin)
    assert "-O3" in hot["commands"][0]
    assert any(word.startswith("-fprofile-use") for word in hot["commands"][0])
    assert any(word.startswith("-flto") for word in link["commands"][-1])


def test_a_tuned_result_is_migrated_applied_and_built(project):
    """The stored rows are pointed at this project, with keys made as that release made them."""
    box, folder = project, str(project.folder)
    shutil.copytree(STORED / "state", box.home.folder)
    gcc = os.path.realpath(shutil.which("gcc"))
    identity, app = f"{gcc} c {stamp(gcc)}", f"{folder}/app"
    journal = FileStore(box.home, "journal-1")
    box.run("make CC=gcc")
    with closing(sqlite3.connect(box.home.database)) as connection, connection:
        connection.execute("UPDATE tunings SET program = ?", (app,))
        for inputs in (["main.c"], ["work.c", "rounds.h"]):
            unit = digests.of_words((identity, folder, *[""] * 5, "-O2", inputs[0]))
            connection.execute(
                "UPDATE decisions SET (unit, cpu, compiler, compiler_stamp, program, source, "
                "folder, inputs, content) = (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE source = ?",
                (
                    *(unit, decisions.this_cpu(), gcc, stamp(gcc), app, f"{folder}/{inputs[0]}"),
                    *(folder, "\0".join(inputs).encode(), digests.of_files(folder, inputs)),
                    f"/srv/example/app/{inputs[0]}",
                ),
            )
    for name, words in (("main.o", "-O2 -c main.c"), ("work.o", "-O2 -c work.c")):
        fields = {"output": f"{folder}/{name}", "compiler": gcc, "words": words.split()}
        journal.put((fields["output"],), fields | {"folder": folder, "variables": {}, "code": ""})
    link = {"output": app, "program": app, "compiler": identity, "recipe": "level=3 lto=on"}
    FileStore(box.home, "links-1").put((app,), link)
    (row,) = box.json("smartcc apply --json")["programs"]
    assert row["marked"] == [f"{folder}/{name}" for name in ("app", "main.o", "work.o")]
    box.run("make CC=smartcc")
    assert_built(box, "pinned", "tuned")
    (program,) = box.json("smartcc status --json")["programs"]
    assert (program["applied"], program["stale"]) == (True, False)


def test_a_lock_builds_and_is_up_to_date(project):
    box = project
    text = (STORED / "smartcc.lock").read_text()
    text = text.replace("12.2.0", box.run("gcc -dumpfullversion").stdout.strip())
    content = digests.of_files(str(box.folder), ["rounds.h", "work.c"])
    box.write("smartcc.lock", text.replace("67fd7fa0a84641ef09ce711c905ee809", content))
    shutil.copytree(STORED / "state/profiles", box.folder / "smartcc.profiles")
    box.run("make CC=smartcc", SMARTCC_MODE="frozen")
    assert_built(box, "locked_stock", "lock")
    box.run("smartcc lock --check")
