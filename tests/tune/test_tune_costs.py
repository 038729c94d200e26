"""What a tune spends its budget on, and what it does not."""

import re
from contextlib import closing

import pytest
import slow_program
from slow_program import TUNE, same_code

from smartcc.measure.clock import Clock
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.replay import Replay
from smartcc.store.journal import Journal
from smartcc.tune import estimates

TWO_ALIKE = """
#include "rounds.h"
static __attribute__((noinline)) void decode(unsigned rounds) {
    volatile unsigned spin = 0;
    for (unsigned i = 0; i < rounds; i++) spin = spin * 3 + i;
}
__attribute__((noinline)) void %s(int times) { decode(times * ROUNDS); decode(1); }
"""
CALLER = """
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
void first(int), second(int);
int main(int argc, char **argv) {
    first(3 * argc);
    %s
    return puts("done") < 0;
}
"""


def count_compiles(box):
    """Returns a function that gives the compiles since it was last called."""
    wrapper, calls = box.bin / "marking-cc", box.base / "calls"
    wrapper.write_text(wrapper.read_text().replace("\n", f'\necho "$*" >> {calls}\n', 1))

    def since():
        lines = calls.read_text().splitlines()
        calls.write_text("")
        return [
            line for line in lines if "-c" in line.split() and re.search(r" (main|work)\.c", line)
        ]

    return since


@pytest.fixture
def counted(box):
    slow_program.write(box)
    compiles = count_compiles(box)
    box.run("make CC=smartcc")
    compiles()
    return compiles


def says_compile_takes(box, name, seconds):
    journal = Journal(box.home)
    entry = journal.find(str(box.folder / name))
    entry.seconds = seconds
    journal.record(entry)


@pytest.mark.parametrize("workload", ["--input Makefile -- ./app", "-- ./app result.txt"])
def test_a_workload_that_is_refused_costs_no_compile(box, counted, workload):
    box.refusal(f"smartcc tune {workload}")
    assert counted() == []


def test_stock_is_the_users_own_and_a_second_tune_compiles_only_what_is_new(box, counted):
    first = box.json("smartcc tune --json --trials 1 -- ./app")
    assert first["adopted"]
    compiles = counted()
    assert all("-O3" in line for line in compiles)
    assert sum("-fprofile-generate" in line for line in compiles) == 2
    box.run("smartcc apply")
    box.run("make CC=smartcc")
    counted()
    again = box.run("smartcc tune --json --trials 1 -- ./app")
    assert "1 earlier trials" in again.stderr
    assert not [line for line in counted() if "-flto" in line or "-fprofile-generate" in line]


def test_an_object_that_is_older_than_its_source_is_not_taken_for_stock(box):
    slow_program.build(box, mark="never")
    box.write("rounds.h", f"#define ROUNDS {slow_program.rounds() // 20}\n")
    assert box.json(f"{TUNE} -- ./app")["speedup"] < 3


@pytest.mark.parametrize("folder", ["", "$PWD/"])
def test_a_header_that_is_saved_during_a_tune_gets_into_no_trial(box, folder):
    slow_program.write(box, "seed += EDITED;")
    header = box.write("rounds.h", f"#define ROUNDS {slow_program.rounds()}\n#define EDITED 0\n")
    wrapper = box.bin / "marking-cc"
    edit = f'case "$*" in *-fprofile-use*) sed -i "s/EDITED 0/EDITED 1/" {header};; esac'
    wrapper.write_text(wrapper.read_text().replace("\n", f"\n{edit}\n", 1))
    script = f"smartcc -O2 -c {folder}main.c {folder}work.c; smartcc main.o work.o -o app"
    box.run(["sh", "-ec", script])
    assert "saved meanwhile" in box.run("smartcc tune --trials 1 --output ../best -- ./app").stdout
    assert box.run("../best").stdout == "../best 35\n"
    assert box.json("smartcc status --json")["programs"][0]["stale"]


def test_a_program_that_prints_its_date_is_compiled_again_as_stock(box):
    slow_program.write(box)
    box.write("main.c", slow_program.MAIN.replace("argv[0],", "__DATE__,"))
    box.run("make CC=smartcc", SOURCE_DATE_EPOCH="86400")
    journal = Journal(box.home)
    for entry in list(journal.entries()):
        del entry.variables["SOURCE_DATE_EPOCH"]  # as if it had been built on that day
        journal.record(entry)
    report = box.json("smartcc tune --json --trials 1 -- ./app")
    assert (report["adopted"], report["rejected"]) == (True, 0)


def test_a_budget_is_planned_from_the_journals_times(box, counted):
    says_compile_takes(box, "work.o", 400)
    sentence = box.refusal("smartcc tune --budget 2m -- ./app")
    assert 900 < int(re.search(r"raise --budget to (\d+)s", sentence)[1]) < 2000
    assert counted() == []
    done = box.run("smartcc tune --trials 1 -- ./app")
    assert "longer than the usual 300 s" in done.stderr
    assert "Speed-up over stock" in done.stdout


@pytest.mark.parametrize(
    ("flags", "rest"),
    [
        ("", "second(9 * argc);"),
        ("-flto -s", "second(9 * argc);"),
        ("", "if (!fork()) second(9 * argc), _exit(0); wait(NULL);"),
    ],
    ids=["alike", "own LTO", "forked"],
)
def test_each_unit_gets_its_own_share_of_the_time_and_its_profile(family_box, flags, rest):
    box = family_box
    slow_program.write(box)
    for name in ("first", "second"):
        box.write(f"{name}.c", TWO_ALIKE % name)
    box.write("main.c", CALLER % rest)
    box.write("cold.c", "int cold(int n) { return n * 3; }")
    script = f"smartcc -O2 {flags} -w -c main.c first.c second.c cold.c; smartcc {flags} *.o -o app"
    box.run(["sh", "-ec", script])
    report = box.json("smartcc tune --json --trials 1 -- ./app")
    shares = {name.rpartition("/")[2]: share for name, share in report["hot_units"].items()}
    assert list(shares) == ["second.c", "first.c"]
    assert sum(shares.values()) == pytest.approx(1, abs=0.03)
    assert report["coverage"] == pytest.approx(5 / 6, abs=0.09)


def test_clangs_call_graph_profile_keeps_no_unit_out_of_the_users_lto_link(clang_box):
    box = clang_box
    slow_program.write(box)
    helper = "__attribute__((noinline)) unsigned seven(unsigned n) { return n * 7; }\n"
    box.write("work.c", helper + (slow_program.WORK % "").replace("seed * 7", "seven(seed)"))
    box.run("make CC=smartcc")
    box.run("smartcc tune --trials 1 --output ../best -- ./app")
    box.run("make -B CC=smartcc")
    assert "call-graph-profile" in box.run("readelf -SW work.o").stdout
    assert same_code(box, "app", "../best")


def test_a_trial_under_the_users_own_lto_costs_its_link_and_not_every_compile(box):
    slow_program.write(box)
    box.run(["sh", "-ec", "smartcc -O2 -flto -w -c main.c work.c; smartcc -flto *.o -o app"])
    with closing(Replay(box.home, Clock(600))) as replay:
        builder = Builder(find_project(app := str(box.folder / "app"), replay), replay, 1)
        idle = estimates.work_of(builder, Plan(without_own_lto=True), [])
        linking = estimates.work_of(builder, Plan(), []) - idle
        compiling = (
            estimates.work_of(builder, Plan(without_own_lto=True), builder.project.units) - idle
        )
    seconds = [
        Journal(box.home).find(each).seconds for each in (app, *map(str, box.folder.glob("*.o")))
    ]
    assert linking / compiling == pytest.approx(seconds[0] / sum(seconds))


def test_a_result_has_no_lto_where_no_unit_can_take_it_and_counts_as_applied(family_box):
    box = family_box
    slow_program.write(box)
    for name in ("main.c", "work.c"):
        start = "\n__attribute__((constructor)) static void start(void) { getpid(); }\n"
        box.write(name, "#include <unistd.h>\n" + (box.folder / name).read_text() + start)
    box.run("make CC=smartcc")
    report = box.json("smartcc tune --json --trials 1 --output ../best -- ./app")
    assert report["adopted"]
    assert "lto" not in str([report["link"], *report["recipes"].values()])
    box.run("smartcc apply")
    box.run("make CC=smartcc")
    assert box.json("smartcc status --json")["programs"][0]["applied"]
    assert same_code(box, "app", "../best")
