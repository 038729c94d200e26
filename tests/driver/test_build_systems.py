"""Real build systems with smartcc as their compiler."""

import re
import shutil
import sys
from pathlib import Path

import pytest
import slow_program
from sandbox import LOOP, ROOT, need

TOOLCHAIN_FILE = ROOT / "share/cmake/smartcc.cmake"
LIBRARY = "int total(const int *v, int n) { int s = 0; while (n--) s += v[n] * n; return s; }\n"
MAIN = """
#include <cstdio>
extern "C" int total(const int *, int);
int main(int argc, char **) {
    int v[99];
    for (int i = 0; i < 98 + argc; i++) v[i] = i;
    std::printf("%d\\n", total(v, 99));
}
"""
PRINTED = f"{sum(i * i for i in range(99))}\n"
CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(p C CXX)
include(CheckCSourceCompiles)
check_c_source_compiles("int main(void) { return 0; }" WORKS)
add_library(total total.c)
add_executable(app main.cpp)
target_link_libraries(app total)
message(STATUS "compiler=${CMAKE_C_COMPILER_ID} works=${WORKS} mark=${MARK}")
"""
DEBIAN = (
    "-g -O2 -ffile-prefix-map=/build=. -fstack-protector-strong -fstack-clash-protection -Wformat "
    "-Werror=format-security -fcf-protection -Wdate-time -D_FORTIFY_SOURCE=2"
)


def prepare(box):
    box.predict_something()
    box.write("total.c", LIBRARY)
    box.write("main.cpp", MAIN)
    box.write("CMakeLists.txt", CMAKE)
    return box


@pytest.fixture
def each(each_box):
    return prepare(each_box)


@pytest.fixture
def project(box):
    return prepare(box)


def units(box, *names):
    """What the project's own sources got, each time that they were compiled."""
    names = names or ("total.c", "main.cpp")
    lines = [line for line in box.log() if Path(line["source"] or "").name in names]
    return [line["reason"] or line["origin"] for line in lines if line["reason"] != "no_object"]


def test_make_with_debians_hardening_flags(each):
    each.write("Makefile", "app: main.o total.o\n\t$(CXX) $(LDFLAGS) -o $@ $^\n")
    flags = {"CFLAGS": DEBIAN, "CXXFLAGS": DEBIAN, "LDFLAGS": "-Wl,-z,relro -Wl,-z,now"}
    assert each.run("make -j2", CC="smartcc", CXX="smartc++", **flags).stderr == ""
    assert units(each) == ["predicted"] * 2
    assert each.run("./app").stdout == PRINTED
    assert "__stack_chk_fail" in each.run("nm main.o").stdout


def test_makes_jobserver_reaches_a_parallel_lto_link(project):
    project.write("Makefile", "app:\n\t+$(CC) -O2 -flto=jobserver -flto-partition=max l.c total.c")
    project.write("l.c", LOOP)
    assert project.run("make -j2 CC=smartcc").stderr == ""
    assert project.last() == "own_lto"


def test_configure_finds_the_same_answers_and_libtool_builds(project):
    need("autoreconf", "libtoolize")
    project.write(
        "configure.ac",
        """
        AC_INIT([p], [1])
        AM_INIT_AUTOMAKE([foreign])
        AC_PROG_CC
        AC_PROG_CXX
        LT_INIT
        AC_C_BIGENDIAN
        AC_CHECK_FUNCS([strlcpy memmove no_such_function])
        AC_CHECK_HEADERS([unistd.h no_such.h])
        AC_CHECK_SIZEOF([long])
        AC_SEARCH_LIBS([cos], [m])
        AC_CONFIG_HEADERS([config.h])
        AC_CONFIG_FILES([Makefile])
        AC_OUTPUT
        """.replace("\n        ", "\n"),
    )
    project.write(
        "Makefile.am",
        "lib_LTLIBRARIES = libtotal.la\nlibtotal_la_SOURCES = total.c\n"
        "bin_PROGRAMS = app\napp_SOURCES = main.cpp\napp_LDADD = libtotal.la\n",
    )
    project.run("autoreconf -i")
    stock = project.run("./configure CC=gcc CXX=g++").stdout, project.files()["config.h"]
    project.run("rm config.h")
    ours = project.run("./configure CC=smartcc CXX=smartc++").stdout
    answers = ours.replace("smartcc", "gcc").replace("smartc++", "g++")
    assert (answers, project.files()["config.h"]) == stock
    assert {line["origin"] for line in project.log()} == {"stock"}
    project.run("make")
    assert units(project) == ["predicted"] * 3  # libtool compiles with and without -fPIC
    assert project.run("./app").stdout == PRINTED


@pytest.mark.parametrize(
    ("generator", "kind"), [("Unix Makefiles", "RelWithDebInfo"), ("Ninja", "Release")]
)
def test_the_toolchain_file_keeps_the_compiler_chosen_when_configuring(each, generator, kind):
    need("cmake", "ninja")
    configure = ["cmake", "-B", "out", "-G", generator, f"-DCMAKE_BUILD_TYPE={kind}"]
    done = each.run([*configure, "--toolchain", TOOLCHAIN_FILE])
    assert f"compiler={'GNU' if each.cc.family == 'gcc' else 'Clang'} works=1" in done.stdout
    assert done.stderr == ""
    each.run("cmake --build out", SMARTCC_CC=None, SMARTCC_CXX=None)
    assert units(each) == ["predicted"] * 2
    assert each.last() == "link"
    assert Path(each.log()[-1]["commands"][0][0]).name == each.cc.cxx
    assert each.run("out/app").stdout == PRINTED
    each.run("cmake --build out")
    assert len(units(each)) == 2


def test_the_toolchain_file_chains_to_the_users_own_and_keeps_their_launcher(project):
    need("cmake", "ccache")
    project.write("own.cmake", "set(CMAKE_C_COMPILER cc)\nset(MARK chained)\n")
    own = "-DSMARTCC_CHAINLOAD_TOOLCHAIN_FILE=own.cmake -DCMAKE_C_COMPILER_LAUNCHER=ccache"
    for _ in range(2):
        done = project.run(
            f"cmake -B out -DCMAKE_BUILD_TYPE=Release --toolchain {TOOLCHAIN_FILE} {own}"
        )
        assert "works=1 mark=chained" in done.stdout
    project.run("cmake --build out --target total")
    assert project.log()[-1]["commands"][0][:2] == ["ccache", shutil.which("cc")]
    assert units(project) == ["predicted"]


def test_cmakes_launcher_variables_and_precompiled_headers(each):
    need("cmake", "ninja")
    each.write("CMakeLists.txt", CMAKE + "target_precompile_headers(app PRIVATE <cstdio>)\n")
    launchers = "-DCMAKE_C_COMPILER_LAUNCHER=smartcc -DCMAKE_CXX_COMPILER_LAUNCHER=smartcc"
    flags = "-DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CXX_FLAGS='-Werror -Winvalid-pch'"
    each.run(f"cmake -B out -G Ninja {launchers} {flags}", CC=each.cc.c, CXX=each.cc.cxx)
    each.run("cmake --build out", SMARTCC_CC="missing")
    assert units(each) == ["predicted"] * 2
    assert each.run("out/app").stdout == PRINTED


def test_meson(each):
    need("meson", "ninja")
    each.write(
        "meson.build",
        "project('p', 'c', 'cpp')\n"
        "assert(meson.get_compiler('c').has_function('printf'))\n"
        "executable('app', 'main.cpp', link_with: static_library('total', 'total.c'))\n",
    )
    each.run("meson setup out --buildtype=release", CC="smartcc", CXX="smartc++")
    assert {line["origin"] for line in each.log()} == {"stock"}
    each.run("ninja -C out")
    assert units(each) == ["predicted"] * 2
    assert each.run("out/app").stdout == PRINTED


def test_pip_builds_an_extension_in_isolation(project, pip_environment):
    project.write(
        "total.c",
        "#include <Python.h>\n"
        + LIBRARY
        + 'static PyModuleDef module = {PyModuleDef_HEAD_INIT, "t"};'
        "PyMODINIT_FUNC PyInit_t(void) { return PyModule_Create(&module); }\n",
    )
    project.write("pyproject.toml", '[build-system]\nrequires = ["setuptools"]\n')
    project.write(
        "setup.py",
        "from setuptools import Extension, setup\n"
        "setup(name='t', py_modules=[], ext_modules=[Extension('t', ['total.c'])])\n",
    )
    install = [sys.executable, "-m", "pip", "install", "--target", "site", "."]
    project.run(install, **pip_environment, CC="smartcc")
    assert units(project) == ["predicted"]
    project.run([sys.executable, "-c", "import t"], cwd="site")


def test_cargos_cc_crate(project):
    need("/usr/bin/cargo")
    if not list(Path("/usr/share/cargo/registry").glob("cc-1*")):
        pytest.skip("librust-cc-dev is not installed")
    project.write(
        ".cargo/config.toml",
        '[source.crates-io]\nreplace-with = "debian"\n'
        '[source.debian]\ndirectory = "/usr/share/cargo/registry"\n',
    )
    project.write(
        "Cargo.toml", '[package]\nname = "app"\nversion = "1.0.0"\n[build-dependencies]\ncc = "1"\n'
    )
    project.write(
        "build.rs",
        'extern crate cc; fn main() { cc::Build::new().flag_if_supported("-fno-such-flag")'
        '.file("total.c").compile("total"); }',
    )
    project.write(
        "src/main.rs",
        'extern "C" { fn total(v: *const i32, n: i32) -> i32; }\n'
        "fn main() { let v: Vec<i32> = (0..99).collect();\n"
        '    println!("{}", unsafe { total(v.as_ptr(), 99) }); }',
    )
    done = project.run(
        "/usr/bin/cargo run --release --offline", CC="smartcc", RUSTC="/usr/bin/rustc"
    )
    assert done.stdout == PRINTED
    assert units(project) == ["predicted"]


def test_cgo(project):
    need("go")
    project.write("go/total.c", LIBRARY)
    project.write("go/go.mod", "module app\n")
    project.write(
        "go/main.go",
        'package main\n// int total(const int *, int);\nimport "C"\n'
        "func main() { var v [99]C.int; for i := range v { v[i] = C.int(i) }\n"
        "    println(C.total(&v[0], 99)) }\n",
    )
    assert project.run("go run .", cwd="go", CC="smartcc").stderr == PRINTED
    assert units(project) == ["predicted"]
    assert "fallback" not in {line["reason"] for line in project.log()}


def test_ccache_behind_smartcc_hits_again_and_gives_a_new_object_after_tuning(box):
    need("ccache")
    slow_program.write(box)
    box.environment["SMARTCC_CC"] = f"ccache {box.environment['SMARTCC_CC']}"

    def build():
        box.run("ccache --zero-stats")
        box.run("make -B CC=smartcc")
        hits = re.findall(r"_cache_hit\t(\d+)", box.run("ccache --print-stats").stdout)
        return sum(map(int, hits)), box.files()["work.o"]

    first = build()
    assert build() == (2, first[1])
    assert box.json("smartcc tune --json --trials 1 --without pgo,lto -- ./app")["adopted"]
    hits, tuned = build()
    assert (hits, units(box, "work.c")[-1]) == (2, "tuned")
    assert tuned != first[1]


def test_a_cross_compiler_gets_only_the_portable_part_of_the_hosts_result(box):
    cross = "aarch64-linux-gnu-gcc"
    need(cross)
    slow_program.build(box)
    box.run("smartcc tune --trials 1 -- ./app")
    box.predict("align_loops=32 level=3")
    box.run("make -B CC=smartcc", SMARTCC_CC=cross)
    assert units(box, "work.c")[-1] == "recognised"
    recipe = box.json("smartcc explain --json work.c")["recipe"]
    assert recipe == {"level": "3", "lto": "on", "pgo": "portable"}
    assert "AArch64" in box.run("readelf -h app").stdout
    assert "cannot run on this machine" in box.refusal("smartcc tune -- ./app")
