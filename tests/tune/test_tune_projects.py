"""smartcc tune on the shapes that real projects have."""

import sys
import sysconfig

import slow_program
from sandbox import need
from slow_program import TUNE, origins, same_code

EXTENSION = """
#include <Python.h>
unsigned work(unsigned seed);
static PyObject *call(PyObject *self, PyObject *none) { return PyLong_FromLong(work(5)); }
static PyMethodDef methods[] = {{"call", call, METH_NOARGS}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ext", NULL, 0, methods};
PyMODINIT_FUNC PyInit_ext(void) { return PyModule_Create(&module); }
"""


def test_units_are_found_through_archives_after_stripping_and_moving(box):
    slow_program.write(box)
    box.write("other/work.c", "int other(int n) { int s = 0; while (n--) s += n * s; return s; }")
    box.write("plain.c", "int plain;")
    script = """
        smartcc -O2 -c main.c work.c && smartcc -O2 -c other/work.c -o other/work.o
        gcc -c plain.c && ar qcs libwork.a other/work.o plain.o work.o
        smartcc main.o -L. -lwork -o linked && strip linked && mv linked app
    """
    box.run(["sh", "-ec", script])
    report = box.json(f"{TUNE} -- ./app")
    assert report["adopted"]
    assert list(report["recipes"]) == list(report["hot_units"]) == [str(box.folder / "work.c")]
    box.run("smartcc -O2 -c other/work.c -o other/work.o")
    assert box.last() == "pinned"


def test_a_copied_program_with_a_thin_archive_and_a_library_beside_it(box):
    slow_program.write(box)
    box.write("side.c", "int side;")
    script = """
        smartcc -O2 -c main.c work.c && ar qcsT thin.a work.o && gcc -shared side.c -o libside.so
        smartcc main.o thin.a -Wl,--no-as-needed -L. -lside '-Wl,-rpath,$ORIGIN' -o linked
        cp linked app
    """
    box.run(["sh", "-ec", script])
    assert box.json(f"{TUNE} -- ./app")["adopted"]


def test_a_cmake_project_with_a_static_library(box):
    need("cmake")
    slow_program.write(box)
    box.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_library(work work.c)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app work)\n",
    )
    box.run("cmake -B out -DCMAKE_BUILD_TYPE=RelWithDebInfo", CC="smartcc")
    box.run("cmake --build out")
    assert box.json(f"{TUNE} -- out/app")["adopted"]
    box.run("cmake --build out --clean-first")
    assert [line["origin"] for line in box.log() if line["source"]][-2:] == ["tuned", "stock"]


def test_a_shared_library_is_tuned_through_its_program(family_box):
    box = family_box
    slow_program.write(box)
    script = """
        smartcc -O2 -fPIC -c work.c && mkdir -p lib
        smartcc -shared work.o -Wl,-soname,libwork.so.1 -o lib/libwork.so.1.0
        ln -sf libwork.so.1.0 lib/libwork.so.1 && ln -sf libwork.so.1 lib/libwork.so
        smartcc -O2 main.c -Llib -lwork '-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib' -o app
    """
    box.run(["sh", "-ec", script])
    before = box.files()
    report = box.json("smartcc tune --json --trials 1 -- ./app", GCOV_PREFIX=str(box.folder))
    assert box.files() == before
    assert list(report["hot_units"]) == [str(box.folder / "work.c")]
    assert report["recipes"][str(box.folder / "work.c")]["pgo"] == "on"
    box.run(["sh", "-ec", script])
    assert box.files()["lib/libwork.so.1.0"] != before["lib/libwork.so.1.0"]
    assert box.run("./app").stdout == "./app 35\n"


def test_a_python_extension_is_tuned_as_a_target(box):
    slow_program.write(box)
    box.write("ext.c", EXTENSION)
    box.write("helper.py", "from ext import call\n")
    box.write("b.py", "import helper\nprint([helper.call() for _ in range(4)])\n")
    headers = sysconfig.get_path("include")
    script = (
        f"smartcc -O2 -fPIC -I{headers} -c ext.c work.c; smartcc -shared ext.o work.o -o ext.so"
    )
    box.run(["sh", "-ec", script])
    before = box.files()
    assert "--target" in box.refusal("smartcc tune -- ./ext.so")
    assert "never loads" in box.refusal(f"smartcc tune --target ext.so -- {sys.executable} -V")
    report = box.json(f"{TUNE} --target ext.so --output ../best.so -- {sys.executable} b.py")
    assert box.files() == before
    assert list(report["recipes"]) == [str(box.folder / "work.c")]
    box.run(["sh", "-ec", script])
    assert same_code(box, "ext.so", "../best.so")


def test_a_program_that_a_script_starts_is_tuned_as_a_target(box):
    slow_program.build(box, "if (seed != 8) seed++;")
    box.write("run.sh", '#!/bin/sh\ncd / && echo $1 | "$OLDPWD/app"\n').chmod(0o755)
    assert "--target" in box.refusal("smartcc tune -- ./run.sh 8")
    assert box.json(f"{TUNE} --target app -- ./run.sh 7")["rejected"] == 3
    assert box.json(f"{TUNE} --target app --run './run.sh 8'")["adopted"]


def test_a_cold_unit_is_not_compiled_for_each_trial(box):
    slow_program.build(box)
    wrapper = box.bin / "marking-cc"
    wrapper.write_text(wrapper.read_text().replace("\n", f'\necho "$*" >> {box.base}/calls\n', 1))
    box.run("smartcc tune --trials 6 --without pgo -- ./app")
    compiles = [line for line in (box.base / "calls").read_text().splitlines() if " -c " in line]
    assert sum("main.c" in line for line in compiles) <= 2
    assert sum("work.c" in line for line in compiles) >= 5


def test_tuning_a_second_program_leaves_the_first_as_it_was_confirmed(box):
    slow_program.build(box)
    box.run("smartcc tune --trials 1 --output ../best -- ./app")
    box.run("make -B CC=smartcc")
    box.run("smartcc -o other main.o work.o")
    second = box.run(f"{TUNE} -- ./other")
    assert f"kd forget {box.folder / 'app'}" in second.stderr
    assert origins(box)[-1] == "tuned"
    assert same_code(box, "app", "../best")
    box.run("smartcc kd forget app")
    assert "knows no program" in box.refusal("smartcc kd forget app")
    assert origins(box)[-1] == "tuned"
    box.run("smartcc kd forget other")
    assert "tuned" not in origins(box)
    assert box.last() == "link"
