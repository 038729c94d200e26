"""apply, and what status says of the file on disk, with each kind of build."""

import os
import shlex

import pytest
import results
from hypothesis import given
from hypothesis import strategies as st
from sandbox import need

from smartcc.driver import build_tool
from smartcc.rebuild.applying import marking

HOT = {"work.c": "level=3 unroll=on"}
WORK = "int work(int n) { int s = 0; while (n--) s = s * 3 + n; return s; }\n"
MAIN = "int work(int), cold(void);\nint main(int c, char **v) { return work(c) + cold(); }\n"
OBJECTS = "CFLAGS = -O2\napp: main.o work.o cold.o\n\t$(CC) -o $@ $^\nclean:\n\trm -f *.o\n"
ARCHIVE = """CFLAGS = -O2
app: main.o libw.a
\t$(CC) -o $@ main.o -L. -lw
libw.a: work.o cold.o
\tar %s $@ $^
"""
MAKEFILES = {
    "objects": OBJECTS,
    "intermediates": OBJECTS + ".INTERMEDIATE: main.o work.o cold.o\n",
    "archive": ARCHIVE % "rcs",
    "thin_archive": ARCHIVE % "rcsT",
    "archived_intermediates": ARCHIVE % "rcs" + ".INTERMEDIATE: work.o cold.o\n",
    "one_command": "app: main.c work.c cold.c\n\t$(CC) -O2 -o $@ $^\n",
}
CMAKE = """cmake_minimum_required(VERSION 3.13)
project(p C)
add_library(w SHARED work.c cold.c)
add_executable(app main.c)
target_link_libraries(app w)
"""
MESON = """project('p', 'c', default_options: ['optimization=2'])
executable('app', 'main.c', link_with: static_library('w', 'work.c', 'cold.c'))
"""
CONFIGURE = """AC_INIT([p], [1])
AM_INIT_AUTOMAKE([foreign no-dependencies])
LT_INIT
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""
AUTOMAKE = """lib_LTLIBRARIES = libw.la
libw_la_SOURCES = work.c cold.c
bin_PROGRAMS = app
app_SOURCES = main.c
app_LDADD = libw.la
"""


@pytest.fixture
def project(box):
    box.predict()
    for name, text in (("work", WORK), ("main", MAIN), ("cold", "int cold(void) { return 0; }\n")):
        box.write(f"{name}.c", text)
    return box


def is_applied(box):
    (program,) = box.json("smartcc status --json")["programs"]
    return program["applied"]


def apply_and_build(box):
    """The command that apply gave, and the sources that it compiled."""
    assert not is_applied(box)
    files = box.files()
    dates = {path: path.stat().st_mtime_ns for path in box.folder.glob("*.c")}
    (row,) = box.json("smartcc apply --json")["programs"]
    assert box.files() == files
    assert dates == {path: path.stat().st_mtime_ns for path in dates}
    assert not is_applied(box)
    calls = len(box.log())
    box.run(["sh", "-c", row["command"]])
    assert is_applied(box)
    assert box.json("smartcc apply --json")["programs"][0]["marked"] == []
    sources = {os.path.basename(line["source"]) for line in box.log()[calls:] if line["source"]}
    return row["command"].replace("SMARTCC_CC=gcc SMARTCC_CXX=g++ ", ""), sources


@pytest.mark.parametrize("kind", MAKEFILES)
def test_plain_make_rebuilds_what_the_result_changes(project, kind):
    project.write("Makefile", MAKEFILES[kind])
    project.run("make -sBj2 app", CC="smartcc")
    results.store(project, "app", HOT, names_outputs=kind not in ("archive", "one_command"))
    command, sources = apply_and_build(project)
    assert command == "CC=smartcc make -s -j2 app"
    needed = {"intermediates": {"main.c", "cold.c"}, "archived_intermediates": {"cold.c"}}
    assert sources == {"work.c", *needed.get(kind, ())}


def test_a_build_that_passes_smartcc_by_is_not_applied(project):
    project.write("Makefile", "CC = gcc\n" + OBJECTS)
    project.run(["sh", "-c", "make -C work clean app CC=smartcc"], cwd="..")
    results.store(project, "app", HOT)
    for _ in range(2):
        project.run("make -B", CC="smartcc")
        command, sources = apply_and_build(project)
        assert (command, sources) == (f"make -C {project.folder} app CC=smartcc", {"work.c"})
    assert project.json("smartcc status --json")["programs"][0]["compiler"].startswith("gcc ")


def test_apply_names_the_objects_that_the_last_build_passed_over(project):
    project.write("Makefile", "app: main.o\n\t$(CC) -o $@ main.o work.o cold.o\n")
    project.run("make CC=smartcc CFLAGS=-O2 work.o cold.o app")
    results.store(project, "app", HOT)
    assert "from clean" not in project.run("smartcc apply").stdout
    project.run("make CC=smartcc CFLAGS=-O2")
    assert "without making work.o again; if" in project.run("smartcc apply").stdout


def test_a_new_object_must_reach_its_archive_and_the_link(project):
    project.write("Makefile", MAKEFILES["archive"])
    project.run("make CC=smartcc")
    results.store(project, "app", HOT)
    for command, left in (
        ("smartcc -O2 -c work.c", ["app", "libw.a"]),
        ("smartcc -o app main.o libw.a", ["app", "libw.a"]),
        ("ar rcs libw.a work.o", ["app"]),
    ):
        project.run(command)
        (row,) = project.json("smartcc apply --json app")["programs"]
        assert row["marked"] == [str(project.folder / name) for name in left]
    assert "compile and link it" in marking.rebuild_hint(project.home, str(project.folder / "app"))
    assert "not a tuned program" in project.refusal("smartcc apply main.o")
    assert project.json("smartcc apply --json", cwd=project.bin) == {"programs": []}


def test_a_predicted_unit_that_the_result_pins_is_rebuilt(project):
    project.predict("level=3")
    project.write("Makefile", OBJECTS)
    project.run("make CC=smartcc")
    results.store(project, "app", {})
    assert apply_and_build(project)[1] == {"work.c"}


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_rebuilds_a_shared_library(project, generator):
    need("cmake", "ninja")
    project.write("CMakeLists.txt", CMAKE)
    flags = ["-DCMAKE_C_FLAGS=-O2", "-DCMAKE_C_COMPILER_FORCED=1"]
    project.run(["cmake", "-B", "out", "-G", generator, *flags], CC="smartcc")
    project.run("cmake --build out --clean-first")
    results.store(project, "out/app", HOT)
    assert apply_and_build(project) == (f"cmake --build {project.folder}/out", {"work.c"})


def test_meson_rebuilds_a_static_library(project):
    need("meson", "ninja")
    project.write("meson.build", MESON)
    project.run("meson setup out", CC="smartcc")
    project.run("meson compile -C out")
    results.store(project, "out/app", HOT)
    command, sources = apply_and_build(project)
    assert command.endswith(f"meson compile -C {project.folder}/out")
    assert sources == {"work.c"}


def test_libtool_rebuilds_through_its_stand_ins(project):
    need("autoreconf", "libtoolize")
    project.write("configure.ac", CONFIGURE)
    project.write("Makefile.am", AUTOMAKE)
    project.run(["sh", "-ec", "autoreconf -i; ./configure --disable-static CC=gcc"])
    project.run("make CC=smartcc")
    results.store(project, ".libs/app", HOT)
    assert apply_and_build(project) == ("make CC=smartcc", {"work.c"})
    assert "already" in project.run("smartcc apply ./app").stdout


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("-B -j 4 install", "-j 4"),
        ("--always-make distclean all install-strip PREFIX=/install", "all PREFIX=/install"),
        ("-f install -kC src installer", "-f install -k installer"),
        ("--directory=src -Csrc lib/install", ""),
        ("--target install --config Release", "--config Release"),
        ("--target clean app", "--target app"),
    ],
)
def test_the_command_neither_forces_nor_cleans_nor_installs(given, kept):
    assert build_tool._plain(given.split(), "-C", "--directory") == kept.split()


@given(st.text(st.characters(exclude_characters="\0")))
def test_a_shell_reads_a_quoted_word_back(word):
    assert shlex.split(build_tool.quoted(word)) == [word]
