"""Units that include other sources: the ``stock`` setting, and the lock."""

import shutil

import pytest
import results
from sandbox import LOOP, need
from small_project import STEP

from smartcc.driver.lock import lock_file

MAIN = """
unsigned stride(unsigned), twice(unsigned);
int main(void) {
    volatile unsigned total = 0;
    for (unsigned i = 0; i < 600; i++) total += stride(i) + twice(i);
    return total < 600;
}
"""
CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(p C)
set(CMAKE_UNITY_BUILD ON)
add_library(core STATIC core/step.c core/twice.c)
add_executable(app main.c)
target_link_libraries(app core)
install(TARGETS app)
enable_testing()
add_test(NAME run COMMAND app)
"""
MESON = """
project('p', 'c', default_options: ['buildtype=release', 'unity=on'])
core = static_library('core', 'core/step.c', 'core/twice.c')
test('run', executable('app', 'main.c', link_with: core, install: true))
"""
CONFIGURING = {
    "cmake": "cmake -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER_WORKS=1 -B",
    "meson": "meson setup",
}


def built(box, tool, folder, **options):
    """What the library's unit, the program's and the link got."""
    if not (box.folder / options.get("cwd", ".") / folder).exists():
        box.run(f"{CONFIGURING[tool]} {folder}", CC="smartcc", **options)
    box.run(f"ninja -C {folder} -t clean", **options)
    box.log_file.write_text("")
    box.run(f"ninja -j1 -C {folder}", **options)
    *units, link = box.log()
    units.sort(key=lambda line: "core" not in line["source"])
    return [line["reason"] or line["origin"] for line in (*units, link)]


def test_a_generated_unity_file_goes_by_its_members(family_box):
    box, tool = family_box, "cmake" if family_box.cc.family == "gcc" else "meson"
    need(tool, "ninja")
    box.predict()
    box.write("core/step.c", STEP)
    box.write("core/twice.c", "unsigned twice(unsigned i) { return i % 5 ? 2 * i : 0; }\n")
    box.write("main.c", MAIN)
    box.write(*{"cmake": ("CMakeLists.txt", CMAKE), "meson": ("meson.build", MESON)}[tool])
    built(box, tool, "../outside")
    box.run("smartcc tune --trials 1", cwd="../outside")
    assert "tuned program here" in box.run("smartcc status").stdout
    assert box.run("smartcc lock").stderr == ""
    assert "outside" not in str(lock_file.read(str(box.folder / "smartcc.lock"))["unit"])

    checkout = shutil.copytree(box.folder, box.base / "deeper/checkout")
    theirs = {"cwd": checkout, "SMARTCC_HOME": str(box.base / "theirs"), "SMARTCC_MODE": "frozen"}
    assert built(box, tool, "out", **theirs) == ["lock"] * 3
    assert all("-fprofile-use" in str(line["commands"]) for line in box.log()[:2])
    assert "-flto" in str(box.log()[-1]["commands"])
    box.run("smartcc lock --check", **theirs)

    box.write("smartcc.toml", 'stock = ["twice.c"]\n')
    assert built(box, tool, "../outside")[:2] == ["excluded", "lock"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('#include "lib/hot.c"', ""),
        ("\ufeff # include<hot.c> // found by -I\r\n", "-Ilib"),
        ('#include "all.h"', ""),
        ('#define PART "lib/hot.c"\n#include PART', ""),
        ("#include PART", "-DPART='\"lib/hot.c\"'"),
        ("", "-include lib/hot.c"),
    ],
)
def test_a_listed_source_keeps_the_unit_that_includes_it_stock(box, text, options):
    box.predict("level=3")
    box.write("lib/hot.c", LOOP)
    box.write("all.h", '#pragma once\n#include "all.h"\n#include "lib/hot.c"\n')
    box.write("all.c", text)
    for listed, got in (("lib/**", "excluded"), ("*.h", "predicted")):
        box.write("smartcc.toml", f'stock = ["{listed}"]\n')
        box.run(f"smartcc -O2 {options} -c all.c")
        assert box.last() == got


def test_a_new_include_is_noticed(family_box):
    box = family_box
    box.predict("level=3")
    box.write("smartcc.toml", 'stock = ["step.c"]\n')
    box.write("step.c", STEP)
    box.write("a.c", f'#include "a.h"\n{LOOP}')
    for header, got in (("int a;\n", "predicted"), ('#include "step.c"\n', "excluded")):
        box.write("a.h", header)
        box.run("smartcc -O2 a.c -o app")
        assert box.last() == got


def test_an_older_lock_applies_by_the_files_path_until_it_is_written_again(box):
    def got(folder):
        box.write(f"{folder}/all.c", '#include "../a.c"\n')
        box.run("smartcc -O2 all.c -o app", cwd=folder, SMARTCC_MODE="frozen")
        return box.last()

    box.write("a.c", LOOP)
    version = box.run("gcc -dumpfullversion").stdout.strip()
    entry = f'source = "build/all.c"\ncompiler = "gcc {version}"\noptions = ["-O2"]\n'
    box.write("smartcc.lock", f'format = 2\n[[unit]]\n{entry}recipe = "level=3 unroll=on"\n')
    assert got("build") == "lock"
    box.run("smartcc lock")
    (unit,) = lock_file.read(str(box.folder / "smartcc.lock"))["unit"]
    assert (unit["source"], unit["recipe"]) == ("a.c", "level=3 unroll=on")
    assert got("out") == "lock"


def test_other_members_count_as_an_edit(box):
    def recipe():
        return box.json("smartcc explain --json -- -O2 all.c -o app", cwd="build")["recipe"]

    box.write("a.c", LOOP)
    box.write("step.c", STEP)
    box.write("build/all.c", '#include "../a.c"\n')
    box.run("smartcc -O2 all.c -o app", cwd="build")
    results.store(box, "build/app", {"all.c": "level=3 tracer=on"})
    box.run("smartcc lock")
    box.run("smartcc kd forget build/app")
    assert recipe() == {"level": "3", "tracer": "on"}
    for more in ('#include "../step.c"\n', "#define MORE\n"):
        box.write("build/all.c", f'#include "../a.c"\n{more}')
        assert recipe() == {"level": "3"}
