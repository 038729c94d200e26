"""tune finds the gain whatever the build writes beside its objects, and however a process ends."""

import os

import pytest
from sandbox import need

from smartcc.measure.google_benchmark import GoogleBenchmark

ONCE = "smartcc tune --json --trials 1"
STEP = "unsigned step(unsigned x, unsigned d) { return x / d + x % d; }"
SUM = """unsigned step(unsigned, unsigned);
unsigned sum(unsigned n) { unsigned s = 0; while (n--) s += step(n, 8); return s; }
"""
MAIN = """#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
unsigned sum(unsigned);
int main(int argc, char **argv) { unsigned s; int ends[2]; %s printf("%%u", s); }
"""
PLAIN = "s = sum(9000000 + argc);"
IN_A_WORKER = """pid_t worker = pipe(ends) ? -1 : fork();
    if (!worker) { %s s = sum(9000000 + argc); write(ends[1], &s, 4); %s }
    read(ends[0], &s, 4); %s
    if (wait(0) != worker || wait(0) != -1) return 1;"""
ENDINGS = {
    "killed": IN_A_WORKER % ("", "pause();", "kill(worker, SIGKILL);"),
    "killed with its group": IN_A_WORKER % ("setsid();", "pause();", "kill(-worker, SIGKILL);"),
    "another user": IN_A_WORKER % ("if (!getuid() && setuid(65534)) return 2;", "exit(0);", ""),
    "exec": IN_A_WORKER % ("", 'execlp("true", "true", NULL);', ""),
}


def build(box, body=PLAIN, options="", **place):
    for name, text in {"step": STEP, "sum": SUM, "main": MAIN % body}.items():
        box.write(f"{name}.c", text)
        box.run(f"smartcc -O2 -w {options.replace('@', name)} -c {name}.c", **place)
    box.run("smartcc main.o sum.o step.o -o app", **place)


def recipe_of(box, report, name):
    return next(each for path, each in report["recipes"].items() if os.path.basename(path) == name)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_workers_counts_are_kept_however_it_ends(family_box, ending):
    build(family_box, ENDINGS[ending])
    report = family_box.json(f"{ONCE} -- ./app")
    assert (report["adopted"], report["coverage"]) == (True, 1)
    assert recipe_of(family_box, report, "sum.c").keys() >= {"pgo", "lto"}


def test_side_files_that_tell_of_the_command_cost_no_choice(family_box):
    box = family_box
    options = "-g -gsplit-dwarf" + " -MJ @.json" * (box.cc.family == "clang")
    build(box, options=options)
    sides = {name: text for name, text in box.files().items() if name.endswith((".dwo", ".json"))}
    assert recipe_of(box, box.json(f"{ONCE} -- ./app"), "sum.c").keys() >= {"pgo", "lto"}
    for name in sides:
        (box.folder / name).unlink()
    build(box, options=options)
    assert box.json("smartcc status --json")["programs"][0]["applied"]
    assert sides.keys() <= box.files().keys()
    assert all(b"-fprofile" not in box.files()[name] for name in sides)
    assert " step\n" not in box.run("nm -g app").stdout
    assert "sum.c" in box.run("readelf --debug-dump=decodedline app").stdout


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("-fstack-usage", "no lto and no pgo for "),
        ("-Wframe-larger-than=999", "no lto for "),
    ],
)
def test_a_choice_that_an_option_rules_out_is_named(family_box, option, said):
    build(family_box, options=option)
    messages = family_box.run(f"{ONCE} -- ./app").stderr
    (line,) = (each for each in messages.splitlines() if said in each)
    assert "sum.c" in line
    assert line.endswith(f"is compiled with {option}")


CASES = """#include <benchmark/benchmark.h>
static void spin(benchmark::State &state) { for (auto _ : state) benchmark::ClobberMemory(); }
static void fails(benchmark::State &state) {
    if (getenv("BROKEN")) state.SkipWithError("wrong"); else spin(state);
}
static void waits(benchmark::State &state) { for (auto _ : state) state.SetIterationTime(0.25); }
BENCHMARK(spin)->Name("running_median");
BENCHMARK(spin)->Name("moving_mean");
BENCHMARK(fails);
BENCHMARK(waits)->UseManualTime();
BENCHMARK_MAIN();
"""


@pytest.mark.parametrize("form", ["console", "json"])
def test_google_benchmarks_cases_count_by_their_own_clock_and_a_failed_one_shows(box, form):
    need("g++")
    box.write("b.cc", CASES)
    box.run("g++ b.cc -lbenchmark -o app")
    figure, start = GoogleBenchmark(), f"./app --benchmark_min_time=0.001 --benchmark_format={form}"
    repeated = "--benchmark_repetitions=3"
    for more in ("", repeated, f"{repeated} --benchmark_report_aggregates_only"):
        costs = figure.costs(printed := box.run(f"{start} {more}").stdout.encode())
        assert list(costs) == ["running_median", "moving_mean", "fails", "waits/manual_time"]
        assert costs["waits/manual_time"] == pytest.approx(0.25)
        assert b"running_median" not in figure.without(printed)
    printed = box.run(start, BROKEN="1").stdout.encode()
    assert ("fails" in figure.costs(printed), b"wrong" in figure.without(printed)) == (False, True)


def test_a_folder_that_was_entered_through_a_link_gets_its_profile(family_box):
    box = family_box
    (link := box.base / "link").symlink_to(box.folder)
    build(box, PWD=str(link))
    assert "pgo" in recipe_of(box, box.json(f"{ONCE} -- ./app", PWD=str(link)), "sum.c")
    strict = "-Werror=missing-profile" if box.cc.family == "gcc" else "-Werror=backend-plugin"
    for entered in (link, box.folder):
        build(box, PWD=str(entered))
        command = next(x for x in reversed(box.log()) if x["source"] == "sum.c")["commands"][0]
        assert any(word.startswith("-fprofile-use") for word in command)
        box.run([*(word for word in command if word != "-w"), strict], PWD=str(entered))


def test_linked_folders_belong_to_the_project(family_box):
    box = family_box
    for name in ("lib", "build"):
        (box.base / f"outside-{name}").mkdir()
        (box.folder / name).symlink_to(box.base / f"outside-{name}")
    for name, text in {"lib/step": STEP, "lib/sum": SUM, "main": MAIN % PLAIN}.items():
        box.write(f"{name}.c", text)
    rules = "build/app: build/main.o build/sum.o build/step.o\n\t$(CC) $^ -o $@\n"
    box.write("Makefile", f"VPATH = lib\n{rules}build/%.o: %.c\n\t$(CC) -O2 -w -c $< -o $@\n")
    box.run("make CC=smartcc")
    assert box.json(f"{ONCE} -- build/app")["adopted"]
    box.run("smartcc apply")
    box.run("make CC=smartcc")
    tuned = (box.folder / "build/app").read_bytes()
    assert (box.last(), box.json("smartcc lock --json")["units"]) == ("tuned", 3)
    box.run("make -B CC=smartcc", SMARTCC_HOME=str(box.base / "other"), SMARTCC_MODE="frozen")
    assert (box.folder / "build/app").read_bytes() == tuned
