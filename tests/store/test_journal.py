"""What the journal knows of each output."""

import os
import shutil
import time

from sandbox import LOOP, ROOT

from smartcc.store.home import Home
from smartcc.store.journal import Entry, Journal


def test_an_entry_of_format_1_is_found_until_it_is_replaced(tmp_path):
    journal = Journal(Home(str(shutil.copytree(ROOT / "tests/stored/1/state", tmp_path / "s"))))
    old = journal.find("/srv/example/app/work.o")
    assert ("work.c" in old.words, old.started, old.seconds, old.is_stock) == (True, 0, 0, False)
    journal.record(Entry(old.output, "gcc", ["-c", "new.c"], old.folder, {}, "", seconds=2))
    assert journal.find(old.output).seconds == 2
    assert sorted(each.seconds for each in journal.entries()) == [0, 0, 2]
    journal.forget_gone()
    assert not list(journal.entries())


def test_only_what_the_unchanged_command_made_is_stock(box):
    def is_stock():
        return Journal(box.home).find(str(box.folder / "a.o")).is_stock

    box.write("a.c", LOOP)
    box.predict("level=3")
    box.run("smartcc -O2 -c a.c")
    assert not is_stock()
    box.predict()
    box.run("smartcc -O2 -c a.c")
    assert is_stock()
    box.run("gcc -O3 -c a.c")
    assert not is_stock()
    box.run("smartcc -O2 -c a.c", SMARTCC_MODE="off")
    assert is_stock()
    assert box.log()[-1].keys() == {"origin", "reason", "source", "commands", "error"}


def test_a_file_that_a_command_failed_to_replace_is_not_stock(tmp_path):
    (path := tmp_path / "a.o").touch()
    entry = Entry(str(path), "gcc", [], "/", {}, "", started=time.time() - 60, origin="stock")
    assert entry.is_stock
    os.utime(path, (1, 1))
    assert not entry.is_stock


def test_each_output_of_one_command_has_its_own_recipe_and_share_of_the_time(box):
    box.predict("level=3")
    box.write("a.c", LOOP)
    box.write("b.c", "int b;\n")
    before = time.time()
    box.run("smartcc -O2 -c a.c b.c")
    a, b = (Journal(box.home).find(str(box.folder / name)) for name in ("a.o", "b.o"))
    assert before < a.started == b.started < os.path.getmtime(b.output)
    assert a.seconds > b.seconds > 0
    assert [each["recipe"] for each in a.treated.values()] == ["level=3"]
    assert (a.is_stock, b.is_stock) == (False, True)
