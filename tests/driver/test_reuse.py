"""What a build takes from an earlier one or from ``tune``, and what it must not."""

import shutil

import small_project
from sandbox import LOOP

PRODUCTS = ("libsum.so", "tool", "sum.o", "step.o")


def watched(box):
    """Returns what gives the real compiler's commands with a recipe since it was last asked."""
    calls = box.base / "calls"
    script = box.script("watched-cc", f'echo "$*" >> {calls}; exec {box.cc.c} "$@"')
    box.environment["SMARTCC_CC"] = str(script)

    def with_recipe():
        lines = calls.read_text().splitlines()
        calls.write_text("")
        return [line for line in lines if "-O3" in line or "-flto" in line]

    return with_recipe


def tuned(box):
    small_project.with_make(box)
    box.run("smartcc tune --trials 1")
    box.run("smartcc apply")


def link_of(box, name):
    return [each for each in box.log() if name in each["commands"][0]][-1]


def test_the_same_compile_again_runs_only_the_users_command(family_box):
    box, with_recipe = family_box, watched(family_box)
    box.predict("level=3")
    box.write("a.c", LOOP)
    box.run("smartcc -O2 -MD -c a.c")
    first = box.files()
    assert with_recipe()
    for name in ("a.o", "a.d"):
        (box.folder / name).unlink()
    box.run("smartcc -O2 -MD -c a.c")
    assert (box.last(), box.files(), with_recipe()) == ("predicted", first, [])


def test_a_change_that_no_listed_file_shows_is_compiled(family_box):
    box = family_box
    box.predict("level=3")
    box.write("late/n.h", "#define N 1\n")
    box.write("a.c", '#include "n.h"\n' + LOOP.replace("sum = 0", "sum = N"))

    def printed():
        box.run("smartcc -O2 -Iearly -Ilate -c a.c")
        assert box.last() == "predicted"
        box.run("smartcc a.o -o a")
        return int(box.run("./a").stdout)

    before = printed()
    box.write("early/n.h", "#define N 3\n")
    assert printed() == before + 2


def test_the_build_after_apply_takes_what_tune_made(family_box):
    box, with_recipe = family_box, watched(family_box)
    tuned(box)
    with_recipe()
    box.run("make CC=smartcc")
    assert (with_recipe(), link_of(box, "-shared")["origin"]) == ([], "tuned")
    taken = {name: box.files()[name] for name in PRODUCTS}
    shutil.rmtree(box.home.path("cache"))
    box.run("make -B CC=smartcc")
    assert with_recipe()
    assert {name: box.files()[name] for name in PRODUCTS} == taken


def test_lto_waits_after_an_edit_only_if_asked(family_box):
    box = family_box
    tuned(box)
    box.run("make CC=smartcc")
    box.run("smartcc -shared -Wl,-soname,installed.so -o libsum.so sum.o step.o other.o")
    assert box.last() == "tuned"
    box.write("step.c", small_project.STEP.replace(": 2", ": 7"))
    box.run("make CC=smartcc")
    assert link_of(box, "-shared")["origin"] == "tuned"
    after_edit = box.files()["libsum.so"]
    assert any("-flto" in word for word in link_of(box, "-shared")["commands"][-1])
    box.run("make -B CC=smartcc")
    assert box.files()["libsum.so"] == after_edit

    box.run("smartcc config --project lto_after_edit wait")
    box.write("step.c", small_project.STEP.replace(": 2", ": 5"))
    box.run("make CC=smartcc")
    assert link_of(box, "-shared")["reason"] == "lto_due"
    assert box.run("./tool 600").stdout == "1200\n"
    programs = box.json("smartcc status --json")["programs"]
    assert [each["lto_due"] for each in programs if "libsum" in each["program"]] == [True]
    small_project.applied(box)
    assert link_of(box, "-shared")["origin"] == "tuned"
    after_apply = box.files()["libsum.so"]

    box.write("step.c", small_project.STEP)
    box.run("make CC=smartcc")
    box.write("step.c", small_project.STEP.replace(": 2", ": 5"))
    shutil.rmtree(box.home.path("cache"))
    box.run("make -B CC=smartcc")
    assert box.files()["libsum.so"] == after_apply


def test_a_unit_that_stayed_stock_is_looked_at_again_when_anything_changes(box):
    def got():
        box.run("smartcc -O2 -c a.c")
        return box.last()

    box.predict()
    box.write("a.c", '#include "a.h"\n')
    box.write("a.h", LOOP)
    assert got() == got() == "no_gain_expected"
    box.predict("level=3")
    assert got() == "predicted"
    box.write("a.h", "int a;\n")
    assert got() == got() == "no_gain_expected"
    box.write("a.h", LOOP)
    assert got() == "predicted"
