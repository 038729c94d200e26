"""smartcc lock, and a teammate's build from it."""

import os
import re
import shutil
from contextlib import closing

import pytest
import results
import slow_program
from hypothesis import given
from hypothesis import strategies as st
from sandbox import LOOP, need
from slow_program import origins

from smartcc.commands.recorded import Recorded
from smartcc.driver.lock import lock_file, writing
from smartcc.driver.lock.lookup import Lock
from smartcc.driver.lock.update import Update
from smartcc.store.file_store import Memo
from smartcc.store.settings.lookup import Settings

# Only with its counts does a compiler know which static function is hot, and which is called.
STATIC = """
#include "helper.h"
static unsigned (*volatile step)(unsigned) = often;
static __attribute__((noinline)) unsigned mix(unsigned value) {
    for (int i = 0; i < 1000; i++) value = value == 77 ? seldom(value) / 3 : step(value);
    return value;
}
unsigned work(unsigned seed);
unsigned outer(unsigned seed) { return work(seed) + mix(seed); }
"""
HELPER = """
static unsigned often(unsigned value) { return value * 5 + 1; }
static unsigned seldom(unsigned value) { return value * value; }
"""
CMAKE = """
cmake_minimum_required(VERSION 3.13)
project(p C)
add_compile_options(-ffile-prefix-map=${CMAKE_SOURCE_DIR}=. -ffile-prefix-map=${CMAKE_BINARY_DIR}=.)
add_link_options(-ffile-prefix-map=${CMAKE_BINARY_DIR}=.)
include_directories(include)
add_library(work work.c)
add_executable(app main.c)
target_link_libraries(app work)
"""
OWN_MEMSET = """
void *memset(void *to, int c, unsigned long n) { while (n) ((char *)to)[--n] = c; return to; }
"""
ENTRY = """format = 1
[[unit]]
source = "a.c"
compiler = "%s"
options = ["-O2"]
recipe = "level=3 unroll=on"
"""


def write_project(box):
    slow_program.write(box)
    box.write("work.c", slow_program.WORK % "" + STATIC)
    box.write("include/helper.h", HELPER)
    box.write("main.c", slow_program.MAIN.replace("work(", "outer("))


def as_teammate(box, place):
    """Another checkout, with an empty KD."""
    copy = shutil.copytree(
        box.folder, box.base / place, ignore=shutil.ignore_patterns("*.o", "app")
    )
    return {"cwd": copy, "SMARTCC_HOME": str(box.base / "theirs"), "SMARTCC_MODE": "frozen"}


def test_make_gives_a_teammate_the_same_bytes_under_pgo_and_lto(each_box):
    box = each_box
    write_project(box)
    make = "make -B CC=smartcc CPPFLAGS=-Iinclude"
    box.run(make)
    assert box.json("smartcc tune --json --trials 1 --output ../best -- ./app")["adopted"]
    box.run("smartcc lock")
    text = (box.folder / "smartcc.lock").read_text()
    assert "pgo=on" in text
    assert "lto=on" in text
    assert str(box.base) not in text
    box.run(make)
    assert slow_program.same_code(box, "app", "../best")
    teammate = as_teammate(box, "deeper/checkout")
    assert box.run(make, **teammate).stderr == ""
    assert [line["reason"] or line["origin"] for line in box.log()[-3:-1]] == ["lock"] * 2
    assert (teammate["cwd"] / "app").read_bytes() == box.files()["app"]
    assert not (box.base / "theirs/kd.sqlite3").exists()
    assert box.json("smartcc lock --check --json", **teammate)["changed"] == []


def test_cmake_gives_a_teammate_the_same_bytes_from_other_absolute_paths(family_box):
    need("cmake")
    box = family_box
    write_project(box)
    box.write("CMakeLists.txt", CMAKE)

    def build(folder, **options):
        configure = ["cmake", "-B", box.base / folder, "-DCMAKE_BUILD_TYPE=RelWithDebInfo"]
        box.run([*configure, "-DCMAKE_C_COMPILER_WORKS=1"], CC="smartcc", **options)
        assert (
            box.run(["cmake", "--build", box.base / folder, "--clean-first"], **options).stderr
            == ""
        )
        return (box.base / folder / "app").read_bytes()

    build("ours")
    assert box.json("smartcc tune --json --trials 1 --output ../best -- ../ours/app")["adopted"]
    box.run("smartcc lock")
    ours = build("ours")
    assert slow_program.same_code(box, "../ours/app", "../best")
    assert build("their/build", **as_teammate(box, "a/longer/path")) == ours
    assert "lock" in [line["origin"] for line in box.log()[-3:]]


def test_an_edit_leaves_the_vetted_part_and_makes_the_lock_out_of_date(box):
    slow_program.build(box)
    slow_program.tune_to(box, "level=3 pgo=on tracer=on")
    assert "no /" in box.refusal("smartcc lock --check")
    box.run("smartcc lock")
    teammate = as_teammate(box, "checkout")
    explain = "smartcc explain --json -- -O2 -c work.c"
    assert box.json(explain, **teammate)["recipe"]["tracer"] == "on"
    (teammate["cwd"] / "rounds.h").write_text(f"#define ROUNDS {slow_program.rounds() + 1}\n")
    assert box.json(explain, **teammate)["recipe"] == {"level": "3", "pgo": "on"}
    done = box.run("smartcc lock --check", check=False, **teammate)
    assert (done.returncode, done.stdout) == (1, "work.c\n")
    box.run("smartcc lock", **teammate)
    box.run("smartcc lock --check", **teammate)
    assert box.json(explain, **teammate)["recipe"] == {"level": "3", "pgo": "on"}
    shutil.rmtree(teammate["cwd"] / "smartcc.profiles")
    assert box.json(explain, **teammate)["reason"] == "bad_lock"
    assert "missing" in box.refusal("smartcc lock --check", **teammate)


def test_native_is_spelled_out_and_needs_a_processor_that_has_it(family_box):
    box = family_box
    slow_program.build(box)
    slow_program.tune_to(box, "level=3 native=on tune=native")
    origins(box)
    tuned = box.files()["work.o"]
    box.run("smartcc lock")
    assert origins(box)[-1] == "lock"
    assert "native" not in " ".join(box.log()[-2]["commands"][0][1:])
    assert box.files()["work.o"] == tuned
    lock = box.folder / "smartcc.lock"
    lock.write_text(lock.read_text().replace('has = ["', 'has = ["llvm", "'))
    assert origins(box)[-1] == "other_processor"


@pytest.fixture
def locked(box):
    box.write("a.c", LOOP)
    return ENTRY % f"gcc {box.run('gcc -dumpfullversion').stdout.strip()}"


def test_what_a_lock_does_not_hold_is_stock_only_when_frozen(box, locked):
    box.predict("level=3")
    box.write("smartcc.lock", locked)
    box.write("b.c", LOOP)
    for words, auto, frozen in (
        ("-O2 -Wall -Ix -c a.c", "lock", "lock"),
        ("-O2 -DX -c a.c", "lock", "lock"),
        ("-O2 -c b.c", "predicted", "not_locked"),
    ):
        for mode, wanted in (("auto", auto), ("frozen", frozen), ("off", "off")):
            box.run(f"smartcc {words}", SMARTCC_MODE=mode)
            assert box.last() == wanted
    box.write("smartcc.lock", ENTRY % "gcc 4.6.3")
    box.run("smartcc -O2 -c a.c")
    assert box.last() == "other_compiler"


@pytest.mark.parametrize("place", ["kd", "lock"])
def test_a_stored_recipe_holds_by_one_rule_in_either_place(box, place):
    def got(source):
        explained = box.json(f"smartcc explain --json -- -O2 -c {source}")
        return explained["reason"] or explained["origin"], explained["recipe"]

    origin, pin = ("lock", "locked_stock") if place == "lock" else ("tuned", "pinned")
    box.predict("align_loops=32 level=3")
    box.write("cold.c", '#include "cold.h"\n')
    box.write("cold.h", "int cold;\n")
    box.write("a.c", LOOP)
    box.run("smartcc -O2 a.c cold.c -o app")
    results.store(box, "app", {"a.c": "level=3 tracer=on"})
    if place == "lock":
        box.run("smartcc lock")
        box.run("smartcc kd forget app")
    assert got("cold.c") == (pin, None)
    box.write("cold.h", LOOP)
    assert got("cold.c") == ("predicted", {"level": "3", "align_loops": "32"})
    assert not any(each["stale"] for each in box.json("smartcc status --json")["programs"])
    assert got("a.c") == (origin, {"level": "3", "tracer": "on"})
    box.write("a.c", LOOP + "\n")
    assert got("a.c") == (origin, {"level": "3"})
    box.write("a.c", LOOP + OWN_MEMSET)
    assert got("a.c") == ("defines_libc", None)


def test_a_recipe_that_does_not_wholly_fit_loses_only_that_part(box):
    box.write("a.c", LOOP)
    box.run("smartcc -O2 -fno-unroll-loops a.c -o app")
    results.store(box, "app", {"a.c": "level=3 tracer=on unroll=on"})
    box.run("smartcc -O2 -fno-unroll-loops a.c -o app")
    assert box.json("smartcc explain --json a.c")["recipe"] == {"level": "3", "tracer": "on"}
    assert box.json("smartcc status --json")["programs"][0]["applied"]


def test_an_edit_that_changes_no_recipe_leaves_the_lock_up_to_date_and_guarded(box):
    box.predict("level=3")
    box.write("a.c", LOOP)
    box.run("smartcc -O2 -c a.c")
    box.run("smartcc lock")
    box.write("a.c", LOOP + OWN_MEMSET)
    box.run("smartcc lock --check")
    box.run("smartcc -O2 -c a.c", SMARTCC_MODE="frozen")
    assert box.log()[-1]["origin"] == "stock"


def test_a_name_that_is_not_utf_8_is_left_out_with_a_note(box):
    box.predict("level=3")
    for name in ("a.c", latin := os.fsdecode(b"caf\xe9.c")):
        box.write(name, LOOP)
    box.run(["smartcc", "-O2", "-c", "a.c", latin])
    said = box.run(["sh", "-c", "smartcc lock 2>&1 | tr -cd ' -~'"]).stdout
    assert re.search(r"caf.*\.c is left out.* 1 unit,", said)
    box.run(["sh", "-c", "smartcc lock --check 2> /dev/null"])


def test_lock_handles_each_source_of_one_command_once(box):
    box.predict()
    names = [box.write(f"{name}.c", f"int {name};\n").name for name in "abcd"]
    box.run(["smartcc", "-O2", "-c", *names])
    lock = Lock(str(box.folder / "smartcc.lock"), Memo(box.home))
    update = Update(lock, {"unit": [], "link": []}, Settings(box.environment))
    (entry,) = update.commands()
    with closing(Recorded(box.home)) as recorded:
        call = recorded.call(entry)
    alone = list(update.units(call))
    assert [unit.digest() for unit in alone] == [unit.digest() for unit in call.units()]
    assert [len(unit.command.sources) for unit in alone] == [1] * 4


def test_a_lock_as_windows_saves_it_reads_the_same(box, locked):
    (box.folder / "smartcc.lock").write_text(locked, encoding="utf-8-sig", newline="\r\n")
    box.run("smartcc -O2 -c a.c")
    assert "-funroll-loops" in box.log()[-1]["commands"][0]
    box.run("smartcc lock --check")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("recipe", "<<<<<<< HEAD\nrecipe", ":6: a merge conflict"),
        ("format = 1", "format = 7", "newer smartcc"),
        ("format = 1", "format = 1\n#" + "x" * (16 << 20), "larger than 16 MiB"),
        ("unroll=on", "-fplugin=./evil.so", "-fplugin"),
        ("unroll=on", "unroll=on,-wrapper", "not a choice"),
        ('"a.c"', '"../a.c"', "'source'"),
        ("unroll=on", "pgo=on", "'profile' is missing"),
        ('unroll=on"', 'pgo=on"\nprofile = "../../x"', "'profile'"),
        (
            'unroll=on"',
            'tune=native"\nprocessor = {arch="a", tune="b -B.", caches=[], has=[]}',
            "'processor'",
        ),
    ],
    ids=lambda value: re.sub(r"\W", "", value[:12]),
)
def test_a_faulty_lock_is_named_and_kept_and_the_build_goes_on(box, locked, old, new, cause):
    before = box.write("smartcc.lock", locked.replace(old, new)).read_bytes()
    assert cause in box.run("smartcc -O2 -c a.c").stderr
    assert box.log()[-1]["commands"] == [["gcc", "-O2", "-c", "a.c"]]
    assert box.last() == "bad_lock"
    if "format" in old:
        assert cause in box.refusal("smartcc lock")
        assert box.files()["smartcc.lock"] == before


UNIT = {"source": "a.c", "compiler": "gcc 12.2.0", "options": [], "recipe": "level=3"}
ANYTHING = st.recursive(
    st.text() | st.integers(0, 99) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


def read_back(folder, entry):
    (path := folder / "smartcc.lock").write_bytes(writing.text({"unit": [entry]}).encode())
    return lock_file.read(str(path))["unit"]


@given(st.lists(st.text(), max_size=20))
def test_any_options_are_read_back_as_they_were_written(tmp_path_factory, options):
    entry = UNIT | {"options": options}
    assert read_back(tmp_path_factory.mktemp("lock"), entry) == [entry]


@given(st.sampled_from([*UNIT, "profile", "processor", "inputs", "after_edit"]), ANYTHING)
def test_any_value_is_read_as_it_is_or_refused_by_its_place(tmp_path_factory, key, value):
    try:
        found = read_back(tmp_path_factory.mktemp("lock"), UNIT | {key: value})
    except ValueError as error:
        found = str(error)
    assert found == [UNIT | {key: value}] or "smartcc.lock: in unit 1, " in found


def test_lock_writes_through_no_symbolic_link(box):
    slow_program.build(box)
    slow_program.tune_to(box, "level=3 pgo=on")
    (box.folder / "smartcc.profiles").symlink_to(box.bin)
    assert "symbolic link" in box.refusal("smartcc lock")
    assert len(list(box.bin.iterdir())) == 1


def test_a_result_is_found_by_content_in_another_folder(box):
    write_project(box)

    def compile_in(folder):
        words = ["-O2", f"-I{folder}/include", f"{folder}/work.c"]
        box.run(["smartcc", "-c", *words, "-o", "work.o"], cwd=folder)
        return box.last()

    compile_in(box.folder)
    box.run(["sh", "-ec", "smartcc -O2 -c main.c; smartcc main.o work.o -o app"])
    box.run("smartcc tune --trials 1 --without lto -- ./app")
    copy = shutil.copytree(box.folder, box.base / "pip-build-1")
    assert compile_in(box.folder) == compile_in(copy) == "tuned"
    assert slow_program.same_code(box, "work.o", copy / "work.o")
    (copy / "include/helper.h").write_text(HELPER + "\n")
    assert compile_in(copy) != "tuned"
