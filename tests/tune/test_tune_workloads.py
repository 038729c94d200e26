"""Benchmarks that time themselves, several inputs, test suites and servers."""

import psutil
import pytest
import slow_program
from sandbox import need

ONCE = "smartcc tune --json --trials 1"
PLAIN = f"{ONCE} --without pgo,lto"
FOR_A_FIXED_TIME = """
#include <stdio.h>
#include <time.h>
unsigned work(unsigned seed);
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
int main(void) {
    double start = now();
    unsigned calls = 0, result = 0;
    for (; now() < start + 0.12; calls++) result = work(5);
    printf("result %u\\n", result);
    printf("score: %.3f\\n", calls / (now() - start));
}
"""
GOOGLE = """
#include <benchmark/benchmark.h>
extern "C" unsigned work(unsigned seed);
static void Once(benchmark::State &state) { for (auto _ : state) work(1); }
static void Twice(benchmark::State &state) { for (auto _ : state) work(work(1)); }
BENCHMARK(Once);
BENCHMARK(Twice)->Arg(8)->Unit(benchmark::kMillisecond);
BENCHMARK_MAIN();
"""
SERVER = """
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
unsigned work(unsigned seed);
int main(int argc, char **argv) {
    struct sockaddr_in place = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}};
    int door = socket(AF_INET, SOCK_STREAM, 0), guest;
    char digit;
    if (bind(door, (void *)&place, sizeof place) || listen(door, 9)) return 1;
    if (!fork()) setsid(), execlp("sleep", "sleep", "54321", NULL);
    for (; (guest = accept(door, NULL, NULL)) >= 0; close(guest))
        if (read(guest, &digit, 1) == 1) dprintf(guest, "%u\\n", work(digit - '0'));
}
"""
CLIENT = "bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}; echo 5 >&3; head -1 <&3'"


def test_a_benchmark_that_runs_for_a_fixed_time_is_scored_by_its_figure(family_box):
    box = family_box
    slow_program.write(box)
    box.write("main.c", FOR_A_FIXED_TIME)
    box.write("rounds.h", f"#define ROUNDS {slow_program.rounds() // 10}\n")
    box.run("make CC=smartcc")
    said = box.run(f"{PLAIN.replace('--json', '')} -- ./app", check=False)
    assert "Speed-up" not in said.stdout
    assert "finds no positive number" in box.refusal(f"{PLAIN} --maximize 'nothing (\\d+)' ./app")
    report = box.json(f"{PLAIN} --maximize 'score: (\\S+)' -- ./app")
    assert (report["adopted"], report["timing"]) == (True, "solo")
    assert not box.json(f"{PLAIN} --minimize 'score: (\\S+)' -- ./app")["adopted"]


def test_google_benchmark_is_recognised_and_each_case_is_reported(box):
    slow_program.write(box)
    box.write("main.cpp", GOOGLE)
    script = "smartcc -O2 -c work.c; smartc++ -O2 -c main.cpp; smartc++ *.o -lbenchmark -o app"
    if box.run("g++ -E main.cpp", check=False).returncode:
        pytest.skip("libbenchmark-dev is not installed")
    box.run(["sh", "-ec", script])
    for form in ("console", "json"):
        options = f"--benchmark_min_time=0.01 --benchmark_format={form}"
        (workload,) = box.json(f"{PLAIN} -- ./app {options}")["workloads"]
        assert list(workload["cases"]) == ["Once", "Twice/8"]
        assert all(each["interval"][0] > 1 for each in workload["cases"].values())


@pytest.mark.parametrize(("when_fast", "rejected"), [("", 0), ("seed++;", 1)])
def test_what_varies_is_named_and_the_rest_is_compared(box, when_fast, rejected):
    slow_program.build(box, when_fast)
    done = box.run(f"{PLAIN} --run 'echo run $$: $({{exe}}) in $(date +%N) ns' -- ./app")
    assert "left out of the comparison: `run ... :" in done.stderr
    assert f'"rejected": {rejected}' in done.stdout
    assert "not checked" not in done.stderr


def test_each_workload_and_holdout_gets_its_figure(box):
    slow_program.build(box)
    runs = "--run '{exe}' --run 'echo 1 | {exe} {out}' --holdout 'echo 2 | ./app'"
    report = box.json(f"{PLAIN} {runs} --weights 3,1 -- ./app")
    assert [(each["command"], each["holdout"]) for each in report["workloads"]] == [
        ("{exe}", False),
        ("echo 1 | {exe} {out}", False),
        ("echo 2 | ./app", True),
    ]
    first, second, held = (each["speedup"] for each in report["workloads"])
    assert min(first, second) * 0.8 < report["speedup"] < max(first, second) * 1.25
    assert held > 1


@pytest.mark.parametrize(
    ("when_fast", "options", "outcome"),
    [
        ("if (seed == 2) rounds *= 20;", "--holdout 'echo 2 | {exe}'", "slower"),
        ("if (seed == 2) seed++;", "--holdout 'echo 2 | {exe}'", "wrong_output"),
        (
            "if (seed == 2) rounds *= 20;",
            "--run '{exe}' --run 'echo 2 | {exe}' --weights 9,1",
            "slower",
        ),
        ("if (seed == 2) seed++;", "--test 'echo 2 | ./app | grep -q 14'", "failed_test"),
        ("", "--test 'echo 2 | {exe} | grep -q 14'", None),
    ],
)
def test_a_winner_that_harms_another_use_is_held_back(box, when_fast, options, outcome):
    slow_program.build(box, when_fast)
    report = box.json(f"{PLAIN} {options} -- ./app")
    assert (report["adopted"], report["rejections"].get("level=3")) == (not outcome, outcome)


def test_a_library_is_tuned_through_ctest(box):
    need("cmake")
    slow_program.write(box)
    box.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_library(work SHARED work.c)\n"
        "add_executable(app main.c)\ntarget_link_libraries(app work)\nenable_testing()\n"
        "add_test(one app)\nadd_test(two app log.txt)\n",
    )
    box.write("rounds.h", f"#define ROUNDS {4 * slow_program.rounds()}\n")
    box.run("cmake -B out -DCMAKE_C_FLAGS=-O2 -DCMAKE_C_COMPILER_WORKS=1", CC="smartcc")
    box.run("cmake --build out")
    report = box.json(f"{ONCE} --target out/libwork.so -- ctest --test-dir out")
    assert report["recipes"][str(box.folder / "work.c")]["pgo"] == "on"


def test_a_server_is_scored_by_its_cpu_time_leaves_a_profile_and_is_ended(family_box):
    box = family_box
    slow_program.write(box)
    box.write("main.c", SERVER)
    box.run("make CC=smartcc")
    command = [*ONCE.split(), "--serve", "./app {port}", "--run", f"{CLIENT}; sleep 0.05"]
    report = box.json(command)
    assert report["recipes"][str(box.folder / "work.c")]["pgo"] == "on"
    assert report["speedup"] > 2  # by the clients' time it could not be
    assert str(box.folder) not in [each.info["cwd"] for each in psutil.process_iter(["cwd"])]
    sentence = box.refusal(
        [
            *ONCE.split(),
            "--serve",
            "{exe} {port} & exit 3",
            "--ready",
            "false",
            "--run",
            "true",
            "./app",
        ]
    )
    assert "has a server that ended with exit status 3 before it was ready" in sentence


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--maximize '(['", "is not a pattern"),
        ("--minimize 'time'", "has no group"),
        ("--weights 1,0", "positive numbers"),
        ("--run '{exe}' --weights 1,2", "give 1, one for each --run"),
        ("--serve '{exe} {port}'", "needs clients"),
        ("--serve '{exe}' --run true", "--ready"),
    ],
)
def test_options_that_do_not_fit_are_named(box, options, cause):
    done = box.run(f"smartcc tune {options} -- true", check=False)
    assert (done.returncode, cause in done.stderr.splitlines()[-1]) == (2, True)
