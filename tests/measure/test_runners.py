"""Finding and running suites with the real runners, in their older and their current versions."""

import json
import os
import shutil
import sys
import tracemalloc
from pathlib import Path

import pytest
from sandbox import need

from smartcc.measure.clock import Clock, Deadline
from smartcc.measure.suites import cmake, make, meson
from smartcc.measure.suites.make import BuildCommand
from smartcc.measure.suites.running import Patience, SuiteRunner
from smartcc.measure.suites.suite import Suite

CURRENT = os.environ.get("CURRENT_TOOLS", "CURRENT_TOOLS")
PATIENT = Patience()


def run(box, suite, patience=PATIENT, **variables):
    if isinstance(suite, str):
        suite = Suite(suite, str(box.folder))
    runner = SuiteRunner(suite, box.environment, box.base)
    return runner.run(variables, patience, Deadline(Clock(120)))


def dates(box):
    return {path: path.stat().st_mtime_ns for path in box.folder.rglob("*")}


def use(box, monkeypatch, program):
    """Put this program first on the PATH of the sandbox and of this process."""
    need(str(program), "ninja")
    box.script(Path(program).name, f'exec {shutil.which(program)} "$@"')
    monkeypatch.setenv("PATH", box.environment["PATH"])


@pytest.fixture(params=["", f"{CURRENT}/"], ids=["older", "current"])
def cmake_box(box, monkeypatch, request):
    for name in ("cmake", "ctest"):
        use(box, monkeypatch, request.param + name)
    return box


CTEST = """
cmake_minimum_required(VERSION 3.21)
project(p NONE)
enable_testing()
add_test(NAME noisy COMMAND echo "1/1 Test #1: other ...***Failed 0.01 sec")
add_test(NAME variable COMMAND sh -c "test x$WHERE = x${CMAKE_SOURCE_DIR}/data")
add_test(NAME wrong COMMAND false)
add_test(NAME unbuilt COMMAND ./nothing)
add_test(NAME skips COMMAND false)
add_test(NAME disabled COMMAND false)
add_test(NAME after COMMAND true)
add_test(NAME bench_sums COMMAND true)
add_test(NAME labelled COMMAND touch damage)
add_test(NAME by_name COMMAND touch damage)
add_test(NAME bench_labelled COMMAND touch damage)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1 TIMEOUT 500)
set_tests_properties(disabled PROPERTIES DISABLED 1)
set_tests_properties(after PROPERTIES DEPENDS noisy)
set_tests_properties(labelled bench_labelled PROPERTIES LABELS manual)
"""
SHARED_PRESETS = {
    "configurePresets": [
        {"name": "base", "hidden": True, "binaryDir": "${sourceDir}/out/${presetName}"},
        {"name": "debug", "inherits": "base"},
        {"name": "release", "inherits": "base", "environment": {"TOP": "${sourceDir}"}},
    ],
    "testPresets": [
        {
            "name": "safe",
            "hidden": True,
            "filter": {"exclude": {"label": "manual", "name": "^by_"}},
            "environment": {"WHERE": "$env{TOP}/data"},
        },
        {"name": "debug", "configurePreset": "debug"},
        {"name": "release", "configurePreset": "release", "condition": False},
        {"name": "usual", "configurePreset": "release", "inherits": ["safe"]},
    ],
}


def test_ctest_runs_with_its_preset_and_its_report_gives_the_verdicts(cmake_box):
    (box := cmake_box).write("CMakeLists.txt", CTEST)
    box.write("more/shared.json", json.dumps({"version": 4} | SHARED_PRESETS))
    box.write("CMakePresets.json", json.dumps({"version": 4, "include": ["more/shared.json"]}))
    box.run("cmake --preset release")
    before = dates(box)
    tests, benchmarks = cmake.suites(str(box.folder / "out/release"), [])
    assert dates(box) == before
    assert (tests.command.split()[:3], tests.timeout) == (["ctest", "--preset", "usual"], 500)
    done = run(box, tests)
    assert done.passed == {"noisy", "variable", "after"}
    assert (done.failed, done.not_built) == ({tests.command, "wrong", "unbuilt"}, {"unbuilt"})
    assert run(box, benchmarks).passed == {benchmarks.command, "bench_sums"}
    assert not list(box.folder.rglob("damage"))
    assert not {"noisy", "after", "labelled"} & tests.cases.keys()
    assert run(box, tests.cases["variable"]).status == 0


BUNDLING = """
cmake_minimum_required(VERSION 3.21)
project(p C)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/lib)
add_subdirectory(framework _deps/framework-build)
add_subdirectory(third_party/codec)
add_executable(app main.c)
add_executable(helper main.c)
add_executable(test_app main.c)
target_link_libraries(app codec)
target_link_libraries(test_app expect mock)
if(INSTALLS)
  install(TARGETS app)
endif()
enable_testing()
add_test(NAME whole COMMAND app)
"""


def test_outputs_and_tests_are_the_projects_own_in_the_configuration_that_was_built(cmake_box):
    (box := cmake_box).write("CMakeLists.txt", BUNDLING)
    box.write("main.c", "int main(void) { return 0; }\n")
    for name in ("framework/a.c", "third_party/codec/a.c"):
        box.write(name, "int a(void) { return 1; }\n")
    framework = "add_library(expect STATIC a.c)\nadd_library(mock SHARED a.c)\n"
    box.write("framework/CMakeLists.txt", framework + "install(TARGETS expect mock)\n")
    box.write("third_party/codec/CMakeLists.txt", "add_library(codec SHARED a.c)\n")
    known = "-DCMAKE_C_COMPILER_WORKS=1 -DCMAKE_C_ABI_COMPILED=1"
    box.run(f"cmake -B build -G 'Ninja Multi-Config' {known}", CC="smartcc")
    box.run("cmake --build build --config Release -j1")

    def outputs():
        before, plan = dates(box), box.json("smartcc tune --dry-run --json")
        assert dates(box) == before
        assert [each["command"] for each in plan["learned_from"]] == [
            "cd build && ctest -C Release"
        ]
        return sorted(os.path.basename(each["path"]) for each in plan["outputs"])

    assert outputs() == ["app", "helper", "libcodec.so"]
    box.run("cmake -B build -DINSTALLS=1")
    assert outputs() == ["app", "libcodec.so"]
    from_scripts = cmake.installation(build := str(box.folder / "build"))
    box.write("build/.cmake/api/v1/query/codemodel-v2", "")
    box.run("cmake -B build")
    (box.folder / "build/cmake_install.cmake").unlink()
    assert cmake.installation(build) == from_scripts


MESON = """
project('p')
sh = find_program('sh')
test('basic', sh, args: ['-c', 'exit ${BROKEN:-0}'], suite: 'core')
test('basic', find_program('false'), suite: 'network')
test('loud', sh, args: ['-c', 'head -c 8000000 /dev/zero | tr "\\\\0" x'], timeout: 200)
test('skips', sh, args: ['-c', 'exit 77'])
benchmark('speed', sh, args: ['-c', 'sleep 0.01'])
"""


@pytest.mark.parametrize(
    "program", ["/usr/bin/meson", f"{CURRENT}/meson"], ids=["older", "current"]
)
def test_mesons_log_names_the_tests_as_they_are_listed(box, monkeypatch, program):
    use(box, monkeypatch, program)
    box.write("meson.build", MESON)
    box.run("meson setup build")
    tests, benchmarks = meson.suites(str(box.folder / "build"))
    tracemalloc.start()
    stock = run(box, tests)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6
    assert stock.passed == {"p:core / basic", "loud"} < tests.cases.keys()
    assert (stock.failed, tests.timeout) == ({tests.command, "p:network / basic"}, 200)
    assert run(box, tests, BROKEN="1").worse_than(stock) == {"p:core / basic"}
    assert run(box, benchmarks).seconds["speed"] >= 0.01
    assert [*benchmarks.cases] == ["speed"]


def test_automakes_results_are_those_of_this_run(box):
    need("autoreconf", "automake")
    configure = "AC_INIT(p, 1)\nAM_INIT_AUTOMAKE(foreign)\nAC_CONFIG_FILES(Makefile)\nAC_OUTPUT\n"
    box.write("configure.ac", configure)
    local = 'check-local:\n\t@echo "FAIL: noise"; exit $${BROKEN:-0}\n'
    box.write("Makefile.am", f"TESTS = a/same b/same skips\nLOG_COMPILER = sh\n{local}")
    for name, status in (("a/same", 0), ("b/same", 1), ("skips", 77)):
        box.write(name, f"exit {status}\n")
    box.write("stale.trs", ":test-result: FAIL\n")
    box.run(["sh", "-c", "autoreconf -i && ./configure"])
    (suite,) = make.suites(str(box.folder), BuildCommand(tool="make"))
    stock = run(box, suite)
    assert stock.passed == {"a/same"}
    assert {name for name in stock.failed if "Makefile" not in name} == {suite.command, "b/same"}
    (broken,) = run(box, suite, BROKEN="1").worse_than(stock)
    assert broken.endswith("check-local")


PYTEST = """
import pytest
class TestSums:
    @pytest.mark.parametrize("n", ["a.b", "c"])
    def test_each(self, n):
        print("FAIL: noise")
        assert n == "c"
def test_skipped(): pytest.skip()
"""


def test_pytests_report_is_read_however_little_it_prints(box):
    box.write("tests/test_a.py", PYTEST)
    done = run(box, command := "python -m pytest -qs", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert done.passed == {"tests/test_a.py::TestSums::test_each[c]"}
    assert done.failed == {command, "tests/test_a.py::TestSums::test_each[a.b]"}


def test_looking_for_a_makefiles_tests_runs_nothing(box):
    rules = "X := $(shell touch shell)\ninclude made.mk\nmade.mk:\n\ttouch $@\ncheck:\n\t+touch a\n"
    box.write("other.mk", rules)
    build = BuildCommand.parse(f"make -C {box.folder} -f other.mk")
    (suite,) = make.suites(str(box.folder), build)
    assert (suite.command, [*box.files()]) == ("make -f other.mk -k check", ["other.mk"])


def test_a_printed_error_is_no_failure_unless_it_is_new(box):
    command = (
        'echo "ERROR: no such file"; echo "FAIL: as expected"; echo "$MORE"; exit ${STATUS:-0}'
    )
    stock = run(box, command)
    assert not stock.failed
    assert not run(box, command).worse_than(stock)
    assert run(box, command, MORE="FAIL: sums").worse_than(stock) == {"sums"}
    assert "no such file" not in run(box, command, STATUS="1").failed


def test_a_long_line_of_output_takes_no_memory(box):
    tracemalloc.start()
    done = run(box, "head -c 20000000 /dev/zero; echo; echo PASS: last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "last" in done.passed
    assert peak < 2e6


def test_a_quiet_test_gets_the_time_that_its_project_allows(box):
    suite = Suite("sleep 2", str(box.folder), timeout=60)
    assert run(box, suite, Patience.of(0.1)).status == 0
    assert run(box, "sleep 60", Patience.of(0.1)).status != 0


def test_a_silent_build_of_many_sources_does_not_count_as_a_hang(box):
    box.write("empty.c", "int empty;\n")
    build = "until [ -e done ]; do gcc -c empty.c empty.c empty.c; done"
    command = f"(sleep 2.5; touch done) & {build}"
    runner = SuiteRunner(Suite(command, str(box.folder)), box.environment, box.base)
    run = runner.run({}, Patience(1, 1), Deadline(Clock(60)))
    assert (run.status, runner.hanging) == (0, {})


def test_a_worker_that_hung_late_is_not_ended_early_in_the_next_run(box):
    worker = "import time; print('PASS: a'); time.sleep(PAUSE); print('PASS: b'); time.sleep(99)"
    box.write("worker.py", worker.replace("PAUSE", "0"))
    suite = Suite(f"{sys.executable} -u worker.py", str(box.folder))
    runner = SuiteRunner(suite, box.environment, box.base)
    first = runner.run({}, Patience(1, 1), Deadline(Clock(60)))
    box.write("worker.py", worker.replace("PAUSE", "3"))
    again = runner.run({}, Patience(50, 50), Deadline(Clock(30)))
    assert (first.passed, again.passed, len(runner.hanging)) == ({"a", "b"}, {"a", "b"}, 1)
