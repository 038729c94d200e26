"""``smartcc build``, in trees that smartcc has never seen."""

import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest
import slow_program
from sandbox import need, wait_until

STEP = "unsigned step(unsigned a, unsigned b) { return a % 7 ? a / b + 3 : a ^ b; }\n"
MAIN = """#include <stdio.h>
#include <stdlib.h>
unsigned step(unsigned, unsigned);
int main(int argc, char **argv) {
    unsigned sum = 1, turns = argc > 1 ? atoi(argv[1]) : 20000;
    for (unsigned i = 0; i < turns; i++) sum = step(sum + i, 1);
    printf("%u\\n", sum);
    return 0;
}
"""
MAKEFILE = """CC = gcc
CFLAGS = -O2
app: main.o step.o
\t$(CC) main.o step.o -o app
"""
CHECK = "check: app\n\t./app\n"
CMAKE = """cmake_minimum_required(VERSION 3.21)
project(app C)
add_executable(app main.c step.c)
enable_testing()
add_test(NAME runs COMMAND app)
"""
# It passes while `step` is a function of its own, which LTO ends.
NEEDS_STOCK = "! nm app | grep -q gcov && nm app | grep -q ' T step$' || nm app | grep -q gcov"


@pytest.fixture
def project(box):
    box.environment |= {"SMARTCC_CC": None, "SMARTCC_CXX": None}
    box.write("step.c", STEP)
    box.write("main.c", MAIN)
    return box


def kind_of(box, path):
    code = box.run(["objdump", "-d", path]).stdout
    return "counting" if "gcov" in code else "stock" if "<step" in code else "tuned"


def build(box, *words, **options):
    return json.loads(box.run(["smartcc", "build", "--json", *words], **options).stdout)


def test_the_printed_command_and_a_later_build_both_keep_a_workloads_result(box):
    slow_program.write(box)
    box.write("Makefile", f"CC = cc\n{slow_program.MAKEFILE}{CHECK}")
    box.environment["SMARTCC_CC"] = None
    box.script("cc", (box.bin / "marking-cc").read_text())
    build(box)
    assert box.json("smartcc tune --json --trials 1 --without lto -- ./app")["adopted"]
    (program,) = box.json("smartcc apply --json")["programs"]
    box.run(["sh", "-c", program["command"]])
    for words in ([], ["--again"], []):
        assert box.json("smartcc apply --json")["programs"][0]["applied"]
        assert "The tuned build is ready" in box.run(["smartcc", "build", *words]).stdout
    assert box.json("smartcc apply --json")["programs"][0]["applied"]


def test_a_built_tree_whose_makefile_says_gcc_is_tuned_once(project):
    project.write("Makefile", MAKEFILE + CHECK)
    project.run("make")
    foreign = project.write("other/blob.o", "")
    foreign.write_bytes((project.folder / "step.o").read_bytes())
    date, printed = foreign.stat().st_mtime_ns, project.run("./app").stdout
    done = project.run("smartcc build")
    assert "to run: make" in done.stderr
    assert "will run more than once" in done.stderr
    assert "smartcc compare -- ./app" in done.stdout
    assert done.stdout.endswith("The tuned build is ready: app\n")
    assert (kind_of(project, "app"), project.run("./app").stdout) == ("tuned", printed)
    assert foreign.stat().st_mtime_ns == date
    assert project.json("smartcc apply --json")["programs"][0]["applied"]
    tuned, calls = (project.folder / "app").read_bytes(), len(project.log())

    assert build(project)["reused"]
    assert len(project.log()) == calls
    project.run("make -B")
    assert build(project)["reused"]
    assert (project.folder / "app").read_bytes() == tuned
    assert not build(project, "--again")["reused"]
    assert (project.folder / "app").read_bytes() == tuned
    project.write("step.c", STEP.replace("3", "5"))
    assert not build(project)["reused"]
    assert kind_of(project, "app") == "tuned"


def test_files_that_only_look_built_are_kept(project):
    shipped = {"blob.o": "blob.asm", "libblob.a": "blob.asm", "data.tar": "blob.asm"}
    rules = "".join(f"{made}: {source}\n\tmissing > $@\n" for made, source in shipped.items())
    project.write(
        "Makefile", f".DELETE_ON_ERROR:\nall: app {' '.join(shipped)}\n{MAKEFILE}{CHECK}{rules}"
    )
    project.write("blob.asm", "")
    project.run("gcc -xc -c - -o blob.o", stdin="int blob;")
    project.run("sh -c 'ar rc libblob.a blob.o && tar cf data.tar blob.asm && make'")
    before = project.files()
    assert build(project)["files"] == [str(project.folder / "app")]
    assert kind_of(project, "app") == "tuned"
    assert all(project.files()[name] == before[name] for name in shipped)


def test_a_header_outside_the_tree_counts_as_a_source(project):
    project.write("Makefile", MAKEFILE.replace("-O2", "-O2 -include ../outside.h") + CHECK)
    project.write("../outside.h", "")
    build(project)
    project.write("../outside.h", "#define CHANGED\n")
    assert not build(project)["reused"]


def test_strict_mode_builds_a_built_tree_from_its_lock_or_fails(project):
    project.write("Makefile", MAKEFILE + CHECK)
    project.run("sh -c 'smartcc build && smartcc lock && make -B'")
    project.run("smartcc build", SMARTCC_MODE="strict")
    assert kind_of(project, "app") == "tuned"
    done = project.run("smartcc build -- make -s CC=/usr/bin/gcc", False, SMARTCC_MODE="strict")
    assert done.returncode == 1
    assert "compiled nothing through smartcc" in done.stderr


def test_nothing_is_compiled_or_linked_twice_in_the_same_way(project):
    project.write("Makefile", MAKEFILE + CHECK)
    project.script("gcc", f'echo "$*" >> {project.base}/calls; exec /usr/bin/gcc "$@"')
    assert build(project, "--", "sh", "-c", "rm -f app *.o; make check")["adopted"]
    calls = (project.base / "calls").read_text().splitlines()
    assert sum(each.startswith("-O2 -c -o step.o step.c") for each in calls) == 1
    assert sum("-flto" in each and "/step.o " in each for each in calls) == 1


def test_a_test_that_includes_a_source_teaches_that_source(project):
    project.write("tests/all.c", '#include "../step.c"\n' + MAIN)
    check = "check:\n\t$(CC) $(CFLAGS) -fno-inline tests/all.c -o tests/all\n\ttests/all\n"
    project.write("Makefile", MAKEFILE + check)
    facts = build(project)
    assert "pgo" in facts["recipes"][str(project.folder / "step.c")]


def test_a_debian_package_is_tuned_from_the_tests_of_its_rules(project):
    need("dh", "dpkg-buildpackage")
    project.write("Makefile", MAKEFILE + CHECK + "clean:\n\trm -f app *.o\n")
    owner = "Maintainer: smartcc <smartcc@example.org>"
    source = (
        f"Source: app\n{owner}\nRules-Requires-Root: no\nBuild-Depends: debhelper-compat (= 13)"
    )
    project.write(
        "debian/control", f"{source}\n\nPackage: app\nArchitecture: any\nDescription: app\n"
    )
    signed = f" -- {owner.partition(' ')[2]}  Fri, 01 Jan 2027 00:00:00 +0000"
    project.write("debian/changelog", f"app (1) unstable; urgency=low\n\n  * First.\n\n{signed}\n")
    project.write("debian/install", "app usr/bin\n")
    rules = "#!/usr/bin/make -f\nexport TURNS = 9\n%:\n\tdh $@\noverride_dh_auto_test:\n"
    project.write(
        "debian/rules", rules + "\t$(MAKE) && ./app $${TURNS:?} && echo >> ../tested\n"
    ).chmod(0o755)
    command = ["--", "dpkg-buildpackage", "-b", "-uc", "-d"]
    facts = build(project, *command, DEB_BUILD_OPTIONS="nostrip nodoc")
    assert facts["files"] == [str(next(project.base.glob("app_1_*.deb")))]
    assert (project.base / "tested").read_text() == "\n" * 3
    project.run(["dpkg-deb", "-x", *facts["files"], "unpacked"])
    assert kind_of(project, "unpacked/usr/bin/app") == "tuned"


def test_a_cmake_project_is_built_by_its_release_preset(project):
    need("cmake")
    project.write("CMakeLists.txt", CMAKE)
    kinds = {"default": "Debug", "release-asan": "Release", "fast": "Release"}
    presets = [
        {"name": name, "binaryDir": f"out/{name}", "cacheVariables": {"CMAKE_BUILD_TYPE": kind}}
        for name, kind in kinds.items()
    ]
    project.write("CMakePresets.json", json.dumps({"version": 3, "configurePresets": presets}))
    facts = build(project)
    assert facts["files"] == [str(project.folder / "out/fast/app")]
    assert kind_of(project, "out/fast/app") == "tuned"
    assert not (project.folder / "out/default").exists()


def test_a_cmake_folder_that_was_configured_with_ccache_and_gcc_is_caught(project):
    need("cmake", "ccache")
    project.write("CMakeLists.txt", CMAKE)
    project.run("cmake -B b -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER_LAUNCHER=ccache")
    assert build(project, "--", "cmake", "--build", "b")["adopted"]
    assert kind_of(project, "b/app") == "tuned"


def test_meson_gets_the_users_compiler_and_leaves_a_debug_folder_alone(project):
    need("meson", "clang-19")
    listing = "project('app', 'c')\ntest('runs', executable('app', 'main.c', 'step.c'))\n"
    project.write("meson.build", listing)
    project.write("build/notes.txt", "mine")
    facts = build(project, CC="/usr/bin/clang-19")
    assert facts["compiler"].startswith("clang 19")
    assert kind_of(project, "build-smartcc/app") == "tuned"
    assert os.listdir(project.folder / "build") == ["notes.txt"]


def test_a_libtool_tree_that_was_configured_with_gcc_is_caught(project):
    need("autoreconf", "libtoolize")
    macros = "AM_INIT_AUTOMAKE([foreign no-dependencies])\nAC_PROG_CC\nLT_INIT([disable-static])"
    project.write("configure.ac", f"AC_INIT([w], [1])\n{macros}\nAC_OUTPUT(Makefile)\n")
    project.write("work.c", MAIN.replace("int main", "int work"))
    project.write(
        "t.c", "int work(int, char **);\nint main(int n, char **w) { return work(n, w); }"
    )
    project.write(
        "Makefile.am",
        "lib_LTLIBRARIES = libz0.la libw.la\nlibz0_la_SOURCES = zero.c\n"
        "libw_la_SOURCES = work.c step.c\nlibw_la_LIBADD = libz0.la\n"
        "check_PROGRAMS = t\nt_LDADD = libw.la\nTESTS = t\n",
    )
    project.write("zero.c", "int zero(void) { return 0; }\n")
    project.run(f"sh -c 'autoreconf -i && ./configure CC=gcc --prefix={project.base}/usr'")
    facts = build(project, "--allow", "direct-calls")
    assert (facts["adopted"], facts["unchecked"]) == (True, [])
    assert "<step@plt>" not in project.run("objdump -d .libs/libw.so").stdout
    project.run("smartcc lock")
    project.environment["SMARTCC_MODE"] = "strict"
    assert "relink" in project.run("smartcc build -- make install").stderr
    installed = project.run(f"objdump -d --disassemble=work {project.base}/usr/lib/libw.so").stdout
    assert "<work>" in installed
    assert "<step" not in installed


def test_a_script_that_builds_and_tests_in_a_temporary_folder(project):
    project.write("Makefile.in", MAKEFILE.replace("-O2", "-O2 -I$(CURDIR)/made") + CHECK)
    allocating = MAIN.replace("return 0;", "void *volatile kept = malloc(9); return !kept;")
    project.write("main.c", '#include "made.h"\n' + allocating)
    project.script(
        "release",
        'set -e; d=$(mktemp -d); cp *.c "$d"; cp Makefile.in "$d/Makefile"; mkdir "$d/made"\n'
        'echo "int main(void) { return 0; }" > "$d/try.c"; cc -O2 "$d/try.c" -o "$d/try"\n'
        'echo > "$d/made/made.h"; make -C "$d" check; mkdir -p dist; cp "$d/app" dist\n'
        'tar cf "dist/app-$$.tar" -C "$d" app; rm -r "$d"',
    )
    facts = build(project, "--allow", "malloc", "--", "release")
    assert b"smartcc_malloc" in project.files()["dist/app"]
    assert facts["learned_from"] == [{"kind": "tests", "command": "release"}]
    assert [os.path.basename(each["path"]) for each in facts["outputs"]] == ["app"]
    assert kind_of(project, "dist/app") == "tuned"
    archives = [each.read_bytes() for each in project.folder.glob("dist/*.tar")]
    assert len(archives) == 2
    assert not any(b"gcov" in each for each in archives)
    assert not list(project.scratch.iterdir())


def test_a_result_that_fails_the_commands_own_tests_leaves_stock_everywhere(project):
    project.write("Makefile", MAKEFILE)
    command = f"make && cp app ../copy && ./app && {{ {NEEDS_STOCK}; }}"
    facts = build(project, "--", "sh", "-c", command)
    assert not facts["adopted"]
    assert "end with status 1" in facts["refusal"]
    assert kind_of(project, "app") == kind_of(project, "../copy") == "stock"
    assert project.json("smartcc apply --json")["programs"] == []


def test_a_real_use_teaches_and_must_keep_its_output(project):
    project.write("Makefile", MAKEFILE)
    facts = build(project, "--run", "./app 300000 > {out}")
    assert facts["learned_from"] == [{"kind": "workload", "command": "./app 300000 > {out}"}]
    done = project.run(["smartcc", "build", "--run", "./app; nm app | grep -c ' T step$'; true"])
    assert "changes the output of" in done.stderr
    assert kind_of(project, "app") == "stock"


def test_what_cannot_be_tuned_stays_stock_with_the_cause(project):
    project.write("Makefile", MAKEFILE)
    for words, cause in (
        ([], "no test that passes"),
        (["--", "make", "CC=/usr/bin/gcc"], "did not call its compiler through smartcc"),
        (["--", "make", "CFLAGS=-O0"], "debug or size build"),
        (["--run", "./missing"], "exit status 127"),
    ):
        done = project.run(["smartcc", "build", *words])
        assert cause in done.stdout
        assert done.stdout.endswith("The stock build is ready: app\n")


def test_a_build_that_fails_as_stock_gives_its_status_and_output(project):
    done = project.run("smartcc build -- sh -c 'echo broken; exit 7'", check=False)
    assert (done.returncode, done.stdout) == (7, "")
    assert "broken\n" in done.stderr
    assert "no CMakeLists.txt" in project.refusal("smartcc build")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_no_counting_build(project, ending):
    project.write("Makefile", MAKEFILE)
    project.script(
        "release",
        "rm -f app; make && ./app && tar cf app.tar app\n"
        "if nm app | grep -q gcov; then cp app ../escaped; touch ../counting; sleep 600; fi",
    )
    with subprocess.Popen(["smartcc", "build", "--", "release"], **project.popen_options()) as run:
        wait_until((project.base / "counting").exists)
        run.send_signal(ending)
    assert run.returncode == -ending
    wait_until(lambda: not list(project.scratch.iterdir()))
    assert kind_of(project, "app") == "stock"
    assert b"gcov" not in (project.folder / "app.tar").read_bytes()
    escaped = project.run("../escaped", check=False)
    assert escaped.returncode
    assert "is no result" in escaped.stderr


def test_a_wheel_from_a_source_archive_is_tested_where_it_is_installed(project, pip_environment):
    project.write("core/__init__.py", "from core._core import run\n")
    project.write(
        "module.c",
        """#include <Python.h>
unsigned step(unsigned, unsigned);
static PyObject *run(PyObject *module, PyObject *turns) {
    unsigned sum = 1, end = PyLong_AsLong(turns);
    for (unsigned i = 0; i < end; i++) sum = step(sum + i, 1);
    return PyLong_FromLong(sum);
}
static PyMethodDef methods[] = {{"run", run, METH_O}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_core", 0, -1, methods};
PyMODINIT_FUNC PyInit__core(void) { return PyModule_Create(&module); }
""",
    )
    project.write(
        "setup.py",
        "from setuptools import Extension, setup\n"
        "hidden = ['-fvisibility=hidden']\n"
        "module = Extension('core._core', ['module.c', 'step.c'], extra_compile_args=hidden)\n"
        "setup(name='core', version='1', packages=['core'], ext_modules=[module])\n",
    )
    project.write("tests/test_core.py", "import core\ndef test_run(): assert core.run(9999)\n")
    facts = build(project, "--", sys.executable, "-m", "build", **pip_environment)
    (wheel,) = project.folder.glob("dist/*.whl")
    assert (facts["adopted"], facts["unchecked"], facts["left_out"]) == (True, [], []), facts
    assert str(wheel) in facts["files"]
    zipfile.ZipFile(wheel).extractall(project.folder / "unpacked")
    assert kind_of(project, next(project.folder.glob("unpacked/core/*.so"))) == "tuned"
    assert project.run([sys.executable, "-Ic", "import core"], check=False).returncode


def test_the_c_code_of_a_crate_is_tuned_from_cargos_tests(project):
    need("cargo")
    project.write("Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n')
    project.write("work.c", MAIN.replace("int main", "int work"))
    project.write(
        "build.rs",
        """fn main() {
    let line = "for s in work step; do cc -O2 -fPIC -c $s.c -o $OUT_DIR/$s.o || exit; done
                cd $OUT_DIR && ar rcs libwork.a work.o step.o";
    assert!(std::process::Command::new("sh").args(["-c", line]).status().unwrap().success());
    println!("cargo:rustc-link-search={}", std::env::var("OUT_DIR").unwrap());
    println!("cargo:rustc-link-lib=static=work");
}""",
    )
    project.write(
        "src/main.rs",
        'extern "C" { fn work(count: i32, words: usize) -> i32; }\n'
        "fn main() { unsafe { work(1, 0); } }\n#[test]\nfn runs() { main() }\n",
    )
    rust = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))}
    project.run("cargo build --release --offline", **rust)
    stock = project.run("target/release/app").stdout, project.files()["target/release/app"]
    facts = build(project, "--", "cargo", "build", "--release", "--offline", **rust)
    assert facts["adopted"]
    assert project.run("target/release/app").stdout == stock[0]
    assert project.files()["target/release/app"] != stock[1]
