import math
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandbox import wait_until

from smartcc.measure import builds, processes, ranking, rounding, statistics
from smartcc.measure.clock import Clock, Deadline, OutOfTime
from smartcc.measure.processes import Launch, Limits
from smartcc.measure.workload import Workload
from smartcc.tune.search import finals


def samples(random, speedup, count, outliers=0.0):
    def noise():
        return random.gauss(0, 0.5 if random.random() < outliers else 0.02)

    return [(speedup * math.exp(noise()), 1.0) for _ in range(count)]


@pytest.mark.parametrize(("count", "outliers"), [(5, 0.0), (12, 0.1), (40, 0.1)])
def test_intervals_cover_the_truth_95_times_in_100(count, outliers):
    random = Random(1)
    found = [statistics.estimate(samples(random, 1.2, count, outliers)) for _ in range(2000)]
    assert 0.93 < sum(each.low <= 1.2 <= each.high for each in found) / 2000 < 0.975


def test_intervals_cover_a_later_time_where_the_gain_moves_with_the_load():
    random = Random(1)

    def burst(count):
        load = random.gauss(0, 0.15)
        gain = 0.4 * (1 + 0.45 * load)
        return [(math.exp(load), math.exp(load - random.gauss(gain, 0.015))) for _ in range(count)]

    def covers(is_widened):
        drift = statistics.drift([each for _ in range(20) for each in burst(2)])
        found = statistics.estimate(burst(20), drift * is_widened)
        return found.low <= math.exp(0.4) <= found.high

    assert sum(covers(True) for _ in range(100)) > 90 > 40 > sum(covers(False) for _ in range(100))


@pytest.mark.parametrize("speedup", [1.015, 1.025, 1.06])
def test_a_confirmed_gain_is_not_overstated_if_close_calls_are_measured_again(speedup):
    random = Random(1)

    def measure():
        return statistics.estimate(samples(random, speedup, 12))

    def bias(estimates):
        return sum(math.log(each.speedup / speedup) for each in estimates) / len(estimates)

    adopted = [e for e in (measure() for _ in range(2000)) if e.low > finals.ADOPTION_THRESHOLD]
    reported = [measure() if finals.is_close_call(each) else each for each in adopted]
    assert abs(bias(reported)) < 0.0025
    assert (bias(adopted) > 0.003) == (speedup < 1.03)


def test_one_sample_proves_nothing():
    assert statistics.estimate([(3.0, 1.0)]).low == 0


def run(folder, *scripts, limits=None, seconds=60, **options):
    jobs = [
        Launch(
            ["sh", "-c", script], str(folder), dict(os.environ), folder / f"{n}", folder / "errors"
        )
        for n, script in enumerate(scripts)
    ]
    return processes.run(jobs, limits or Limits(), Clock(seconds), **options)


@pytest.mark.parametrize(
    ("script", "limits", "exceeded"),
    [
        ("sleep 99", Limits(seconds=0.1), "timeout"),
        ("echo 1234567890; sleep 99", Limits(output=5), "flood"),
        (
            f"{sys.executable} -c 'import time; x = b\"x\" * 10**8; time.sleep(99)'",
            Limits(memory=5e7),
            "memory",
        ),
        ("true", Limits(), None),
    ],
)
def test_limits_and_no_child_outlives_its_job(tmp_path, script, limits, exceeded):
    (finished,) = run(tmp_path, f"sleep 99 & echo $! > child; {script}", limits=limits)
    assert finished.exceeded == exceeded
    pid = int((tmp_path / "child").read_text())
    wait_until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie")


def test_a_job_that_others_keep_from_the_processor_is_not_taken_for_a_hang(tmp_path):
    spin = "import time\nwhile time.process_time() < 0.25: pass"
    scripts = [f"{sys.executable} -S -c '{spin}'"] * 4
    finished = run(tmp_path, *scripts, limits=Limits(seconds=0.6), one_core=True)
    assert [(each.exceeded, each.status) for each in finished] == [(None, 0)] * 4


# Both may run at any time, but the parent gets its turn only where the child leaves it one.
TWO_PROCESSES = """#define _GNU_SOURCE
#include <sched.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
int main(int argc, char **argv) {
    if (!fork() || argc > 1)
        while (clock() < CLOCKS_PER_SEC / 5) {}
    else
        sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    while (!waitpid(-1, 0, WNOHANG)) sched_yield();
}
"""


def test_a_parent_that_only_waits_for_its_turn_is_no_parallel_work(box):
    box.write("two.c", TWO_PROCESSES)
    box.run("gcc two.c -o two")

    def parallel_polls(*words):
        job = Launch(["./two", *words], str(box.folder), {}, box.base / "out", box.base / "out")
        (finished,) = processes.run([job], Limits(), Clock(600), one_core=True, watch=True)
        assert finished.polls
        return finished.parallel_polls

    assert not parallel_polls()
    assert parallel_polls("both work")


def test_a_paused_clock_stops_its_jobs_and_its_time(tmp_path):
    clock, gate = Clock(600), tmp_path / "gate"
    script = f"until [ -e {gate} ]; do :; done"
    job = Launch(["sh", "-c", script], "/", {}, tmp_path / "out", tmp_path / "errors")
    with ThreadPoolExecutor() as pool:
        finished = pool.submit(processes.run, [job], Limits(), clock)
        wait_until(lambda: clock.running)
        clock.pause()
        (child,) = (each for each in psutil.Process().children() if script in each.cmdline())
        wait_until(lambda: child.status() == psutil.STATUS_STOPPED)
        spent = clock.spent
        gate.touch()
        assert (clock.spent, finished.done()) == (spent, False)
        clock.resume()
    assert finished.result()[0].status == 0


def test_a_fresh_copy_can_run_while_other_threads_start_jobs(tmp_path):
    """A child that holds the copy open for writing, until its own exec, would make it busy."""
    done = threading.Event()

    def start_jobs():
        while not done.is_set():
            run(tmp_path, "")

    with ThreadPoolExecutor() as pool:
        others = [pool.submit(start_jobs) for _ in range(4)]
        try:
            for _ in range(150):
                builds.install(Path("/bin/sh"), [copy := tmp_path / "copy"])
                job = Launch([str(copy), "-c", ""], "/", {}, tmp_path / "out", tmp_path / "out")
                assert processes.run([job], Limits(), Clock(600))[0].status == 0
        finally:
            done.set()
    assert not any(each.exception() for each in others)


def test_the_budget_ends_a_job(tmp_path):
    with pytest.raises(OutOfTime):
        run(tmp_path, "sleep 99", seconds=0.2)


def test_a_pair_shares_one_core_and_the_caller_keeps_its_own(tmp_path):
    allowed = os.sched_getaffinity(0)
    run(tmp_path, *["grep Cpus_allowed_list /proc/self/status"] * 2, one_core=True)
    assert [(tmp_path / name).read_text().split()[1] for name in "01"] == [str(max(allowed))] * 2
    assert os.sched_getaffinity(0) == allowed


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (b"sum 1.2345678 of 3", b"sum 1.2345679 of 3", True),
        (b"0.50", b"0.49", True),
        (b"-0.000", b"0.000", True),
        (b"9.9999999e+09", b"1.0000000e+10", True),
        (b"0.50", b"0.52", False),
        (b"1.0e-30", b"1.0e-20", False),
        (b"sum 1.5 of 3", b"sum 1.5 of 4", False),
        (b"1.5", b"nan", False),
        (b"1.5 .", b". 1.5", False),
    ],
)
def test_only_the_rounding_of_fractions_may_differ(first, second, same):
    assert rounding.agree(first, second) == rounding.agree(second, first) == same


@given(st.lists(st.floats(-1e30, 1e30), max_size=5), st.sampled_from(["%.3f", "%.9f", "%.12e"]))
def test_a_change_in_the_last_bits_always_agrees(values, form):
    texts = (" ".join(form % (value * scale) for value in values) for scale in (1, 1 + 1e-12))
    assert rounding.agree(*(text.encode() for text in texts))


def test_a_chain_of_lucky_leaders_does_not_add_up_to_a_gain():
    pairings = [(build, 0, [(1.0, 1.0)]) for build in range(1, 40)]
    pairings += [(build, build - 1, [(1.005, 1.0)] * 6) for build in range(2, 40)]
    assert max(ranking.fit_gains(40, pairings, 0.015)) < 0.015  # the chain says 0.19


def test_a_duel_outweighs_two_large_gains_over_stock():
    pairings = [(1, 0, [(1.6, 1.0)]), (2, 0, [(1.5, 1.0)]), (2, 1, [(1.03, 1.0)] * 6)]
    stock, first, second = ranking.fit_gains(3, pairings, 0.015)
    assert (stock, second - first) == (0, pytest.approx(0.03, abs=0.003))


def test_a_deadline_ends_its_own_jobs_and_leaves_the_clock_to_the_next(tmp_path):
    whole = Deadline(Clock(600))
    job = Launch(["sleep", "99"], "/", {}, tmp_path / "out", tmp_path / "errors")
    with pytest.raises(OutOfTime):
        processes.run([job], Limits(), whole.sooner(599.9))
    with ThreadPoolExecutor() as pool, whole.for_threads() as inner:
        running = pool.submit(processes.run, [job], Limits(), inner.within(99))
    assert isinstance(running.exception(), OutOfTime)
    assert whole.left > 500


def test_a_build_tool_that_is_itself_tuned_is_no_test_suite():
    assert not Workload(("build/ninja", "-n"), "/").is_test_suite
    assert Workload(("ninja", "test"), "/", indirect=True).is_test_suite
