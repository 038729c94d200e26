"""The rules that tune keeps with every kind of run. test_judging.py has those on time."""

import os
import re
import shlex
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import results
from sandbox import is_gone, need, wait_until

from smartcc.tune.background import private_tree

TUNE = "smartcc tune --json --trials 1"
# With an argument, the program prints which build it is. Its tuned builds do a tenth of the work.
LIBRARY = """
const char *build(void) { return BUILD; }
unsigned work(unsigned rounds) {
    volatile unsigned spin = 0;
    for (rounds /= *BUILD == 's' ? 1 : 10; rounds; rounds--) spin = spin * 3 + rounds;
    return 35;
}
"""
MAIN = """
#include <stdio.h>
const char *build(void);
unsigned work(unsigned);
int main(int argc, char **argv) {
    if (argc > 1 && *argv[1] == 'w') return printf("%u\\n", work(6000000)) < 0;
    return printf("%s %s\\n", argc > 1 ? argv[1] : "", work(9) ? build() : "") < 0;
}
"""
COMPILER = """
case "$*" in
    *-fprofile-generate*|*-fprofile-instr*|*-fprofile-arcs*) B=counters;;
    *-flto*) B=lto;;
    *-O3*) B=tuned;;
    *) B=stock;;
esac
exec {cc} -DBUILD=\\"$B\\" "$@"
"""
MAKEFILE = "CFLAGS = -O2\napp: main.o lib.o\n\t$(CC) $^ -o $@\n"
# Each kind of run that can hold a command to a verdict.
KINDS = {
    "test": lambda command: ["--test", command],
    "test beside a workload": lambda command: ["--test", command, "--", "./app", "w"],
    "holdout": lambda command: ["--holdout", command, "--", "./app", "w"],
}


def build(box, rules="", goal="app"):
    box.environment["SMARTCC_CC"] = str(box.script("naming-cc", COMPILER.format(cc=box.cc.c)))
    box.write("lib.c", LIBRARY)
    box.write("main.c", MAIN)
    box.write("Makefile", MAKEFILE + rules)
    box.predict()
    box.run(f"make {goal}", CC="smartcc")


def tune(box, *words, **variables):
    return box.json([*TUNE.split(), *words], **variables)


def rebuilt(box):
    """Which build the program is after ``apply`` and the user's own make."""
    box.run("smartcc apply")
    box.run("make", CC="smartcc")
    return box.run("./app").stdout.strip()


def dated(box):
    names = "app", "main.o", "lib.o"
    return {n: ((box.folder / n).read_bytes(), (box.folder / n).stat().st_mtime_ns) for n in names}


WAYS = """
check: stamp.ok
\td=$$(mktemp -d) && cp app $$d && $$d/app copy >> ../seen; rm -r $$d
\tenv -i ./app cleared >> ../seen
stamp.ok: app
\t./app stamp >> ../seen && touch $@
"""
TEST_PROGRAMS = """
check: more
more: test_static
\t./test_static static >> ../seen
\t$(CC) -O2 test_main.c lib.c -o test_fresh && ./test_fresh recompiled >> ../seen
\t$(CC) test_main.o lib.o -o test_gone && ./test_gone removed >> ../seen; rm test_gone
test_static: test_main.o lib.o
\t$(CC) -static $^ -o $@
"""


def test_tests_run_the_build_that_ships_however_they_start_it(family_box):
    (box := family_box).write("test_main.c", MAIN)
    build(box, WAYS + TEST_PROGRAMS, "app check")
    before, seen = dated(box), box.base / "seen"
    report = tune(box)
    assert (report["adopted"], report["unchecked"], report["left_out"]) == (True, [], [])
    ways = ("stamp", "copy", "cleared", "static", "recompiled", "removed")
    assert {f"{way} lto" for way in ways} <= set(seen.read_text().splitlines())
    assert dated(box) == before
    assert box.run("./test_fresh").stdout == box.run("./test_static").stdout == " stock\n"
    assert not (box.folder / "test_gone").exists()
    assert rebuilt(box) == "lto"


def test_a_test_beside_a_workload_runs_the_winner_or_is_named(box):
    build(box, WAYS)
    before = dated(box)
    done = box.run([*TUNE.split(), "--test", "make check", "--test", "true", "--", "./app", "w"])
    assert (box.base / "seen").read_text() == "stamp lto\ncopy lto\ncleared lto\n"
    assert "the test `true` never runs ./app" in done.stderr
    assert "`make check` never runs" not in done.stderr
    assert dated(box) == before


def test_what_checks_nothing_is_named_and_an_unchecked_output_too(box):
    box.write("test_main.c", MAIN)
    box.write("test_other.c", MAIN)
    rules = "check: once.ok test_other\n\t./test_lib && ./test_other\n"
    rules += "\tt=temp$$$$; $(CC) test_main.o lib.o -o $$t && ./$$t; rm $$t\n"
    rules += "test_lib: test_main.o lib.o\n\t$(CC) $^ -o $@\ntest_other: test_other.o lib.o\n"
    build(box, rules + "once.ok: | test_lib\n\t./test_lib && echo PASS: once && touch $@\n")
    tests = ["--test", "make CC=smartcc check", "--test", "cp app ../copy"]
    said = box.run(["smartcc", "tune", *tests]).stdout
    assert "app: tuned, but no test checked it" in said
    assert re.search(r"new code, so no check: `temp\d+`, `once`, `cp app ../copy`", said), said
    refusal = tune(box, "--test", "./app; false")["refusal"]
    assert "no test that passes runs" in refusal
    assert "`./app; false` fails with stock too" in refusal
    assert "--test" not in refusal


def test_tests_that_are_not_built_are_named_as_such(box):
    need("cmake")
    build(box)
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nenable_testing()\n"
    for name in ("tool", "test_lib"):
        lists += f"add_executable({name} main.c lib.c)\nadd_test(NAME {name} COMMAND {name})\n"
    box.write("CMakeLists.txt", lists)
    box.run("cmake -B out -DCMAKE_C_FLAGS=-O2 -DCMAKE_C_COMPILER_WORKS=1", CC="smartcc")
    box.run("cmake --build out --target tool")
    assert tune(box, cwd="out")["left_out"] == [{"test": "test_lib", "reason": "not_built"}]
    box.run("smartcc apply")
    assert tune(box, cwd="out")["adopted"]  # though its files now look out of date


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_that_a_new_run_shows_to_be_wrong_is_withdrawn_and_stock_is_not_blamed(box, kind):
    build(box)
    assert tune(box, *KINDS[kind]("./app w"))["adopted"]
    assert rebuilt(box) == "lto"
    report = tune(box, *KINDS[kind]("./app x | grep -qv -e lto -e tuned"))
    assert (report["adopted"], report["left_out"]) == (False, [])
    assert report["withdrawn"] == [str(box.folder / "app")]
    assert results.stored(box.home) == []
    box.run("make", CC="smartcc")
    assert box.run("./app").stdout == " stock\n"


def test_a_workload_that_only_the_tuned_program_fails_is_not_refused(box):
    build(box)
    assert tune(box, "--", "./app", "w")["adopted"]
    assert rebuilt(box) == "lto"
    report = tune(box, "--run", "{exe} x | grep stock", "--", "./app")
    assert (report["adopted"], report["withdrawn"]) == (False, [str(box.folder / "app")])


def test_an_earlier_result_that_still_passes_stays_when_nothing_is_adopted(box):
    build(box)
    assert tune(box, "--test", "./app", "--without", "lto")["adopted"]
    box.write("lib.c", LIBRARY + "".join(f"int f{n}(void) {{ return {n}; }}" for n in range(20)))
    box.run("make", CC="smartcc")
    said = box.run("smartcc tune --test ./app").stdout
    assert "it learned too little: the runs reached 13%" in said
    assert "app: keeps its earlier result" in said
    assert len(results.stored(box.home)) == 1


@contextmanager
def held_in_a_check(box, kind, first=""):
    """A tune whose test is waiting, with the new build in the place of the user's."""
    waiting = box.base / "waiting"
    command = f"{first} ./app x | grep -q -e stock -e counters || {{ touch {waiting}; sleep 999; }}"
    argv = [*TUNE.split(), *KINDS[kind](command)]
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL, **box.popen_options()) as tuner:
        wait_until(lambda: waiting.exists() or tuner.poll() is not None)
        assert box.run("./app").stdout != " stock\n"
        yield tuner, psutil.Process(tuner.pid).children(recursive=True)


@pytest.mark.parametrize(
    ("kind", "ending"), [("test", signal.SIGINT), ("test beside a workload", signal.SIGKILL)]
)
def test_an_interruption_leaves_the_users_files_and_the_earlier_result(box, kind, ending):
    build(box)
    assert tune(box, "--test", "./app", "--without", "lto")["adopted"]
    before = dated(box), [result for _, result in results.stored(box.home)]
    with held_in_a_check(box, kind) as (tuner, children):
        other = box.run("smartcc tune --test ./app", check=False)
        tuner.send_signal(ending)
    wait_until(lambda: all(map(is_gone, children)))
    assert "another `smartcc tune` is running the tests" in other.stderr
    assert (dated(box), [result for _, result in results.stored(box.home)]) == before


def test_a_kill_leaves_no_build_under_test_where_the_tests_have_linked_it_again(box):
    build(box)
    with held_in_a_check(box, "test", "rm app; make CC=smartcc;") as (tuner, children):
        tuner.kill()
    wait_until(lambda: all(map(is_gone, children)))
    assert box.run("./app").stdout == " stock\n"


def test_files_that_a_power_cut_left_swapped_are_put_back_by_the_next_tune(box):
    build(box)
    before = dated(box)
    with held_in_a_check(box, "test") as (tuner, children):
        tuner.send_signal(signal.SIGSTOP)
        for process in (*children, tuner):
            process.kill()
    wait_until(lambda: all(map(is_gone, children)))
    assert dated(box) != before
    box.run("smartcc tune --test true")
    assert dated(box) == before
    assert not list(Path(box.home.path("swapped-1")).iterdir())


@pytest.mark.parametrize("kind", ["test", "test beside a workload"])
def test_the_tree_ends_as_the_user_built_it_though_the_tests_build_it_otherwise(box, kind):
    build(box, "check:\n\trm -f *.o app\n\t$(MAKE) CFLAGS=-O0 app\n\t./app x >> ../seen\n")
    before = dated(box)
    said = box.run(["smartcc", "tune", "--trials", "1", *KINDS[kind]("make CC=smartcc check")])
    assert (box.base / "seen").read_text().endswith("x lto\n")
    assert dated(box) == before
    assert "CC=smartcc make app\nCode and data: " in said.stdout
    assert rebuilt(box) == "lto"


SETS_A_FILE_ASIDE = """
mkdir ../running || touch ../at-once
mv settings aside && echo temporary > settings && "$1" w; "$1" w; "$1" w; mv aside settings
rmdir ../running
"""


def test_a_timed_test_runs_alone_and_with_its_clean_up_also_in_a_search(box):
    need("cmake")
    build(box)
    box.write("out/settings", "the user's")
    box.write("aside.sh", SETS_A_FILE_ASIDE)
    lists = f"""cmake_minimum_required(VERSION 3.21)
        project(p C)
        enable_testing()
        add_executable(tool main.c lib.c)
        add_test(NAME bench_insert COMMAND sh -c "sh {box.folder}/aside.sh ./tool >> table")
        add_test(NAME bench_clean COMMAND sh -c "test `wc -l < table` = 3 && rm table")"""
    box.write("CMakeLists.txt", lists)
    box.run("cmake -B out -DCMAKE_C_FLAGS=-O2 -DCMAKE_C_COMPILER_WORKS=1", CC="smartcc")
    box.run("cmake --build out")
    report = box.json("smartcc tune --json --trials 2 --budget 100", cwd="out")
    assert (report["adopted"], report["trials"], report["left_out"]) == (True, 2, [])
    assert (box.folder / "out/settings").read_text() == "the user's"
    assert not any((box.folder / name).exists() for name in ("at-once", "out/table"))


def test_a_workload_that_sets_a_file_aside_is_never_run_twice_at_once(box):
    build(box)
    box.write("settings", "the user's")
    box.write("../aside.sh", SETS_A_FILE_ASIDE)
    report = tune(box, "--without", "pgo,lto", "--run", "sh ../aside.sh {exe}", "./app")
    assert (report["timing"], (box.base / "at-once").exists()) == ("solo", False)
    assert (box.folder / "settings").read_text() == "the user's"


@pytest.mark.parametrize("words", ["--test ./app", "--target app --run './app w'"])
def test_a_tmpdir_that_has_a_colon_or_runs_no_programs_is_passed_over(box, words):
    build(box)
    (odd := box.base / "a:b").mkdir()
    command = f"{TUNE} {words}"
    if "--test" in words and os.geteuid() == 0 and private_tree.is_possible():
        odd, mount = box.scratch, f"mount -t tmpfs -o noexec none {box.scratch}"
        command = f"unshare -m sh -c {shlex.quote(f'{mount} && {command}')}"
    assert box.json(command, TMPDIR=str(odd))["adopted"]


def test_a_make_that_starts_a_build_of_its_own_is_not_named_as_that_build(box):
    build(box, "demo:\n\tunset MAKELEVEL MAKEFLAGS; CC=smartcc make -B app\n", "demo")
    assert "CC=smartcc make app\nCode and data: " in box.run("smartcc tune --test ./app").stdout
