"""A compiler cache that the project itself puts in front of smartcc."""

import re
import shutil

import pytest
import small_project
from sandbox import LOOP, ROOT, SMARTCC, need

MODES = {
    "direct": {},
    "preprocessor": {"CCACHE_NODIRECT": "1"},
    "depend": {"CCACHE_DEPEND": "1"},
    "compiler check": {"CCACHE_COMPILERCHECK": "%compiler% -dumpversion"},
}
PROJECT = """
cmake_minimum_required(VERSION 3.21)
project(p C)
set(CMAKE_C_FLAGS -O2)
add_library(early OBJECT a.c)
set(CMAKE_C_COMPILER_LAUNCHER ccache)
add_subdirectory(below)
set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=time_macros ccache)
add_library(with_variables OBJECT a.c)
set(CMAKE_C_COMPILER_LAUNCHER ${CMAKE_SOURCE_DIR}/../bin/launch-c)
add_library(with_a_script OBJECT a.c)
"""


@pytest.fixture(autouse=True)
def _ccache():
    need("ccache")


def counted(box, kind="hit"):
    """How many calls ccache has counted as hits, or as misses, since it was last asked."""
    names = {"hit": r"\w+_cache_hit", "miss": "cache_miss"}[kind]
    printed = box.run("ccache --print-stats --zero-stats").stdout
    return sum(map(int, re.findall(rf"(?m)^{names}\t(\d+)", printed)))


def with_a_loop(box):
    box.predict("align_functions=64 level=3")
    box.write("a.c", LOOP)
    box.run("touch -d 2001-01-01 a.c")  # ccache does not trust a file that is very new
    box.environment["CCACHE_SLOPPINESS"] = "include_file_ctime"


@pytest.mark.parametrize("mode", MODES)
def test_a_warm_cache_hits_and_still_follows_each_setting(family_box, mode):
    box = family_box
    with_a_loop(box)
    box.environment |= MODES[mode]

    def built(compiler="ccache smartcc", **variables):
        done = box.run(f"{compiler} -O2 -MD -c a.c -o a.o", **variables)
        assert not done.stdout + done.stderr
        return box.files()["a.o"], box.files()["a.d"].split()

    stock, predicted = built(box.cc.c), built("smartcc")
    assert stock != predicted
    assert built(SMARTCC_MODE="off") == stock
    assert counted(box) == 0
    assert built() == predicted
    assert counted(box) >= 1
    assert built(SMARTCC_MODE="off") == stock
    assert counted(box) == 1
    assert [line["reason"] for line in box.log()] == [None, "off", None, "off"]
    assert not list((box.base / "state/outer-ccache").iterdir())


def test_a_symlink_a_script_and_a_second_ccache(box):
    with_a_loop(box)
    (links := box.base / "links").mkdir()
    (links / "smartcc").symlink_to(shutil.which("ccache"))
    (links / "gcc").symlink_to(shutil.which("ccache"))
    (own := box.base / "own").mkdir()
    (own / "gcc").symlink_to(SMARTCC)
    box.script("own-cc", f'{SMARTCC} "$@"; exit $?')
    path = f"{links}:{box.environment['PATH']}"
    for command, variables in (
        ("smartcc", {"PATH": path}),
        ("gcc", {"PATH": f"{links}:{own}:{box.environment['PATH']}"}),
        ("ccache own-cc", {}),
        ("ccache smartcc", {"SMARTCC_CC": "ccache gcc"}),
    ):
        for mode, origin in (("off", "off"), ("auto", "predicted"), ("off", "off")):
            counted(box)
            box.log_file.write_text("")
            box.run(f"{command} -O2 -c a.c", SMARTCC_MODE=mode, **variables)
            assert box.last() == origin
        assert counted(box) == 1
    box.run("ccache --clear")
    for mode, origin in (("off", "off"), ("auto", "predicted")):
        box.run("ccache gcc -O2 -c a.c", CCACHE_PREFIX="smartcc", SMARTCC_MODE=mode)
        assert box.last() == origin
    box.run("ccache smartcc -O2 -c a.c", CCACHE_DISABLE="1")
    assert (box.last(), counted(box)) == ("predicted", 0)


def test_a_script_that_runs_ccache_behind_smartcc_writes_its_object(box):
    with_a_loop(box)
    box.write("plain.c", "int a;\n")
    box.script("cached-cc", 'exec ccache gcc "$@"')
    box.run("smartcc -O2 -c plain.c", SMARTCC_CC="cached-cc")
    assert "plain.o" in box.files()


@pytest.mark.parametrize("mode", ["direct", "depend"])
def test_what_is_no_plain_compile_goes_as_without_smartcc(box, mode):
    with_a_loop(box)
    box.environment |= MODES[mode]
    box.write("bad.c", "int f(void) { return missing; }\n")
    box.write("a.h", "int a;\n")
    for words in ("-E a.c", "-MD -S a.c", "-MD -c a.h", "-MD -O2 -c bad.c", "-dumpversion"):
        results = []
        for compiler in ("gcc", "ccache smartcc"):
            box.run("rm -f a.s a.h.gch")
            done = box.run(f"{compiler} {words}", check=False)
            results.append((done.returncode, done.stdout, done.stderr, sorted(box.files())))
        assert results[0] == results[1]


def test_a_project_gets_its_result_with_lto_and_loses_it_when_it_is_forgotten(family_box):
    box = family_box
    small_project.write(box)
    box.write("Makefile", small_project.MAKEFILE + "check: tool\n\t./tool 600\n")

    def built(compiler="ccache smartcc", **variables):
        box.run(["make", "-B", f"CC={compiler}"], **variables)
        return box.files()["libsum.so"]

    stock = built(SMARTCC_HOME=str(box.base / "another"), SMARTCC_MODE="off")
    counted(box)
    assert built() == stock
    assert counted(box) == 4
    box.run("smartcc tune --trials 1")
    small_project.applied(box, "make 'CC=ccache smartcc'")
    (link,) = (each for each in box.log() if "-shared" in each["commands"][0])
    assert any(word.startswith("-flto") for word in link["commands"][-1])
    tuned = box.files()["libsum.so"]
    assert stock != tuned == built("smartcc")
    box.run("smartcc lock")
    for name in ("libsum.so", "tool"):
        box.run(f"smartcc kd forget {name}", check=name == "libsum.so")
    assert built(SMARTCC_HOME=str(box.base / "empty"), SMARTCC_MODE="frozen") == tuned
    (box.folder / "smartcc.lock").unlink()
    assert built() == stock


@pytest.mark.parametrize("rule", ["", "ccache"])
def test_the_toolchain_file_outlasts_a_projects_own_launchers(box, rule):
    need("cmake")
    with_a_loop(box)
    box.script("launch-c", f'[ "$1" = {shutil.which("gcc")} ] && shift; exec ccache gcc "$@"')
    box.write(
        "CMakeLists.txt", f'{PROJECT}set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "{rule}")'
    )
    box.write("below/CMakeLists.txt", "add_executable(app ../a.c)\n")
    box.run(f"cmake -B out -DCMAKE_C_COMPILER_WORKS=1 --toolchain {ROOT}/share/cmake/smartcc.cmake")
    box.run("cmake --build out")
    compiles = [line for line in box.log() if line["source"]]
    assert [line["origin"] for line in compiles] == ["predicted"] * 4
    cached = [line for line in compiles if re.search("ccache|launch-c", line["commands"][0][0])]
    assert len(cached) == (4 if rule else 3)


def test_status_and_apply_name_a_cache_that_cannot_be_moved(box):
    box.script(
        "other-cache",
        'for last; do :; done; case "$*" in *" -c "*) ;; *) exec "$@";; esac\n'
        "made=${last%.c}.o\n"
        '[ -f $made.kept ] || { "$@" && cp $made $made.kept; }; cp $made.kept $made',
    )
    small_project.with_make(box, goal="'CC=other-cache smartcc'")
    box.run("smartcc tune --trials 1")
    assert "Next: smartcc apply" in box.run("smartcc status").stdout
    box.run("smartcc apply")
    box.run("make 'CC=other-cache smartcc'")
    said = box.run("smartcc status").stdout
    assert "without calling smartcc" in said
    assert "smartcc apply" not in said
    assert "put the cache behind smartcc" in box.run("smartcc apply").stdout
    small_project.applied(box)
