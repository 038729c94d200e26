"""One compiler's tuning serves another, through a lock, an export, recognition and plain flags."""

import re
import shutil

import pytest
from sandbox import CLANGS, GCC, ROOT, Sandbox, Toolchain, installed, need
from test_current_toolchains import TOOLCHAINS

WORK = """#include "work.h"

unsigned rare(unsigned s) { return s ^ 5; }
unsigned usual(unsigned s) { return s * 3 + 1; }

__attribute__((noinline)) unsigned work(unsigned rounds, step *steps)
{
    unsigned s = 1;
    for (unsigned i = 0; i < rounds; i++) {
        step next = steps[i % 100 == 0];
        s = next(s);
        if (s == 77)
            s = rare(i);
    }
    return s;
}
"""
HEADER = """typedef unsigned (*step)(unsigned);
unsigned rare(unsigned), usual(unsigned), work(unsigned, step *);
"""
MAIN = """#include <stdio.h>
#include "work.h"
int main(int argc, char **argv) {
    step steps[] = {argc > 1 ? rare : usual, rare};
    printf("%u\\n", work(3000000, steps));
    return 0;
}
"""
MAKEFILE = (
    "CFLAGS = -O2\napp: main.o work.o\n\t$(CC) $^ -Wl,-Map=app.map -o $@\ncheck: app\n\t./app\n"
)
CMAKE = """cmake_minimum_required(VERSION 3.21)
project(app C)
set(CMAKE_C_FLAGS_RELEASE -O2)
add_executable(app main.c work.c)
target_link_options(app PRIVATE -Wl,-Map=${CMAKE_SOURCE_DIR}/app.map)
include(smartcc-flags.cmake)
"""
SOURCES = {"work.c": WORK, "work.h": HEADER, "main.c": MAIN, "Makefile": MAKEFILE}
MAKE, COUNTS = "make -B CC=smartcc", "smartcc.profiles/line-counts.txt"
OLD_CLANG, CLANG = CLANGS
NEW_GCC, NEW_CLANG = TOOLCHAINS
CROSS = Toolchain("gcc", "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++", None)


def write(box):
    for name, text in SOURCES.items():
        box.write(name, text)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """Returns the sandbox in which a compiler has tuned and locked the project."""
    boxes = {}

    def with_compiler(toolchain):
        if toolchain not in boxes:
            box = Sandbox(tmp_path_factory.mktemp("tuned"), installed(toolchain))
            write(box)
            for command in MAKE, "smartcc tune --jobs 1 --trials 1", "smartcc lock":
                box.run(command)
            boxes[toolchain] = box
        return boxes[toolchain]

    return with_compiler


def checkout(source, place, toolchain, mode="strict"):
    need(toolchain.c)
    box = Sandbox(place, toolchain)
    left_out = shutil.ignore_patterns("*.o", "app", "app.map")
    shutil.copytree(source.folder, box.folder, ignore=left_out, dirs_exist_ok=True)
    box.environment["SMARTCC_MODE"] = mode
    return box


def is_guided(box):
    """Only counts put code among the hot, or with clang the cold once all its calls are inlined."""
    section = r"(?m)^ \.text\.(hot\S*|unlikely\.)\s+0x\w+\s+0x[1-9a-f]"
    return bool(re.search(section, read(box, "app.map")))


def read(box, name):
    return (box.folder / name).read_text()


def kind(box, source="work.c"):
    return box.json(f"smartcc explain --json {source}")["profile"]


@pytest.mark.parametrize("toolchain", [GCC, *CLANGS], ids=lambda each: each.c)
def test_either_compiler_writes_the_same_counts_as_plain_text(tuned, toolchain):
    box = tuned(toolchain)
    text = read(box, COUNTS)
    assert str(box.base) not in text
    assert re.findall(r"(?m)^file (.*)", text)[-1] == "work.c"
    rows = re.search(r"function work\n((?:  .*\n)+)", text)[1].splitlines()
    counts = {int(row.split()[0]): row.split()[2:] for row in rows}
    assert counts[5][1:] == ["usual:100%"]
    assert (counts[0][0], counts[5][0]) == ("4", "12000000")  # a test's run has a weight of four
    assert all(len(count.rstrip("0")) <= 2 for count, *_ in counts.values())
    assert "format = 6" not in read(box, "smartcc.lock")  # earlier releases can read it


@pytest.mark.parametrize(
    ("locker", "builder"),
    [(GCC, CLANG), (GCC, NEW_GCC), (GCC, NEW_CLANG), (CLANG, GCC), (CLANG, OLD_CLANG)],
    ids=["gcc-clang", "gcc-newest gcc", "gcc-newest clang", "clang-gcc", "clang-oldest clang"],
)
def test_another_compiler_builds_from_the_lock(tuned, tmp_path, locker, builder):
    box = checkout(tuned(locker), tmp_path, builder)
    box.run(MAKE, SMARTCC_MODE="off")
    expected, sections = box.run("./app").stdout, box.run("readelf -SW app work.o").stdout
    assert not is_guided(box)
    assert box.run(MAKE).stderr == ""
    assert [line["origin"] for line in box.log()[-3:]] == ["lock"] * 3
    assert "-flto" in " ".join(box.log()[-1]["commands"][-1])
    assert is_guided(box)
    assert box.run("./app").stdout == expected
    assert box.run("readelf -SW app work.o").stdout.count(".debug") == sections.count(".debug")
    if builder.family == "clang":  # the usual target is inlined behind a comparison
        assert "<usual>" in box.run("objdump -d --disassemble=work app").stdout
    assert kind(box) == "portable"
    assert "portable profile" in box.run("smartcc explain work.c").stdout
    assert "portable profile" in box.run("smartcc status").stdout
    box.run("smartcc lock --check")
    before = box.files()
    box.run("smartcc lock")
    assert box.files() == before


def test_strict_lets_another_compiler_keep_a_unit_out_of_lto(tuned, tmp_path):
    box = checkout(tuned(GCC), tmp_path, OLD_CLANG)
    box.write("work.c", WORK + "__thread int own;\nint *place(void) { return &own; }\n")
    box.run(MAKE)
    assert box.json("smartcc explain --json work.c")["recipe"] == {"level": "3", "pgo": "portable"}


def test_the_tuned_compiler_keeps_its_own_profile(tuned, tmp_path):
    box = checkout(tuned(GCC), tmp_path, GCC)
    box.run(MAKE)
    assert kind(box) == "own"
    assert "portable" not in box.run("smartcc status").stdout


def test_strict_asks_more_than_the_portable_part_of_the_tuned_compilers_objects(tuned, tmp_path):
    box = checkout(tuned(GCC), tmp_path, GCC)
    box.run("make CC=smartcc main.o work.o")
    box.write("smartcc.lock", read(box, "smartcc.lock").replace("pgo=on", "pgo=on unroll=on"))
    linked = box.run("smartcc main.o work.o -o app", check=False)
    assert "main.o was compiled without the recipe" in linked.stderr


def test_a_cross_build_gets_the_profile_and_passes_its_test(tuned, tmp_path):
    need("qemu-aarch64")
    box = checkout(source := tuned(GCC), tmp_path, CROSS)
    box.run(MAKE)
    assert is_guided(box)
    assert kind(box) == "portable"
    ran = box.run("qemu-aarch64 -L /usr/aarch64-linux-gnu ./app")
    assert ran.stdout == source.run("./app").stdout


def test_a_function_is_found_after_it_moved_and_dropped_after_it_was_rewritten(tuned, tmp_path):
    box = checkout(tuned(GCC), tmp_path, CLANG, mode="frozen")
    moved = WORK.replace(
        "    unsigned s = 1;\n", "    /* a */\n\n\tunsigned s=1;\n    s += !rounds;\n"
    )
    box.write("work.c", "\n" * 40 + moved.replace(";\n", "; // 'c\r\n/* more\r\n to say */\r\n"))
    box.run(MAKE, SMARTCC_MODE="strict")
    assert "<usual>" in box.run("objdump -d --disassemble=work app").stdout
    box.write("work.c", re.sub(r"\bi\b", "k", WORK).replace("next", "then"))
    assert "work has changed too much" in box.run(MAKE, check=False, SMARTCC_MODE="strict").stderr
    box.run(MAKE)
    assert box.last() == "lock"
    assert "work has changed too much" in box.run("smartcc explain work.c").stdout
    assert "<usual>" not in box.run("objdump -d --disassemble=work app").stdout


def test_tuning_again_after_a_small_edit_changes_few_rows(tuned, tmp_path):
    box = checkout(tuned(GCC), tmp_path, GCC, mode=None)
    before = read(box, COUNTS).splitlines()
    box.write("main.c", "/* a comment */\n\n" + MAIN.replace("3000000", "3200000"))
    box.write("work.c", "\n\n" + WORK)
    for command in MAKE, "smartcc tune --jobs 1 --trials 1", "smartcc lock":
        box.run(command)
    assert len(set(read(box, COUNTS).splitlines()) - set(before)) == 1  # the edited line


def test_a_link_is_found_under_another_pythons_name(tuned, tmp_path):
    box = checkout(tuned(GCC), tmp_path, GCC)
    name = "ext.cpython-%d-x86_64-linux-gnu.so"
    box.write("smartcc.lock", read(box, "smartcc.lock").replace('"app"', f'"{name % 311}"'))
    box.run("smartcc -O2 -c main.c work.c")
    box.run(f"smartcc main.o work.o -o {name % 313}")
    assert box.last() == "lock"
    box.run(f"smartcc main.o work.o -o other-{name % 313}")
    assert box.last() != "lock"


def test_a_retyped_file_gives_the_same_program_and_a_damaged_one_names_its_line(tuned, tmp_path):
    box = checkout(tuned(GCC), tmp_path, CLANG)
    box.run(MAKE)
    program, clean = box.files()["app"], read(box, COUNTS)
    box.write(COUNTS, "\ufeff" + clean.replace("\n", " \r\n\r\n").replace("function", "FUNCTION\t"))
    box.run(MAKE)
    assert box.files()["app"] == program

    number = clean.splitlines().index("function work") + 2
    box.write(COUNTS, clean.replace("function work\n", "function work\n  1 2\n"))
    assert f"line-counts.txt:{number}: a row must" in box.run(MAKE, check=False).stderr
    assert f"line-counts.txt:{number}: " in box.refusal("smartcc lock --check")
    assert f"line-counts.txt:{number}: " in box.run(MAKE, SMARTCC_MODE="frozen").stderr
    stock = box.files()["app"]
    box.run(MAKE, SMARTCC_MODE="off")
    assert box.files()["app"] == stock


@pytest.mark.parametrize(("locker", "builder"), [(GCC, CLANG), (CLANG, GCC)], ids=["gcc", "clang"])
def test_an_export_serves_another_compiler(tuned, tmp_path, locker, builder):
    tuned(locker).run(["smartcc", "kd", "export", tmp_path / "team.jsonl"])
    write(box := Sandbox(tmp_path, installed(builder)))
    box.run(["smartcc", "kd", "import", tmp_path / "team.jsonl"])
    box.run(MAKE)
    assert box.log()[1]["origin"] == "recognised"
    assert kind(box) == "portable"
    assert is_guided(box)
    assert "portable profile" in box.run("smartcc status").stdout

    box.run("smartcc lock")
    assert "format = 6" in read(box, "smartcc.lock")
    box.run(MAKE, SMARTCC_HOME=str(tmp_path / "empty"), SMARTCC_MODE="strict")
    assert is_guided(box)


def test_the_stored_lock_that_names_the_portable_profile_opens(box):
    shutil.copytree(ROOT / "tests/stored/lock-6", box.folder, dirs_exist_ok=True)
    box.run(MAKE, SMARTCC_MODE="strict")
    assert is_guided(box)


@pytest.mark.parametrize("tool", ["make", "cmake"])
def test_plain_flags_serve_any_compiler_without_smartcc(tuned, tmp_path, tool):
    need(tool)
    box = checkout(source := tuned(GCC), tmp_path, GCC, mode="frozen")
    box.run(MAKE)
    assert "portable profile" in box.run(f"smartcc flags --format {tool}").stdout
    box.write("CMakeLists.txt", CMAKE)
    for compiler in (each.c for each in (CROSS, OLD_CLANG, CLANG, NEW_GCC)):
        need(compiler)
        if tool == "make":
            done = box.run(f"make -B -f Makefile -f smartcc.mk CC={compiler}")
        else:
            done = box.run("cmake --fresh -B . -DCMAKE_BUILD_TYPE=Release", CC=compiler)
            box.run("make -B")
        assert done.stderr == ""
        assert is_guided(box)
        assert compiler == CROSS.c or box.run("./app").stdout == source.run("./app").stdout
    if tool == "cmake":
        box.run("cmake -B . -DCMAKE_C_FLAGS=--coverage")
        assert "-O3" not in box.run("make -B VERBOSE=1").stdout
    for flags in ("-O2 --coverage", "-O2 -fprofile-generate", "-O2 -O0") * (tool == "make"):
        done = box.run(f"make -B -f Makefile -f smartcc.mk work.o CC={NEW_GCC.c} 'CFLAGS={flags}'")
        assert ("-O3" in done.stdout, "building stock" in done.stderr) == (False, True)


def test_plain_flags_leave_a_build_by_two_versions_stock(tuned, tmp_path):
    box = checkout(tuned(GCC), tmp_path, GCC, mode="frozen")
    box.write("Makefile", MAKEFILE.replace("$(CC)", "$(CXX)"))
    box.run(f"{MAKE} CXX=smartc++")
    box.run("smartcc flags --format make")
    for compilers, is_stock in (f"CC={NEW_GCC.c}", True), ("CC=clang-19 CXX=clang++-19", False):
        done = box.run(f"make -B -f Makefile -f smartcc.mk {compilers}")
        assert ("building stock" in done.stderr, is_guided(box)) == (is_stock, not is_stock)
