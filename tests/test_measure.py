import math
import os
import sys
from random import Random

import psutil
import pytest
from sandbox import wait_until

from smartcc.measure import processes, statistics
from smartcc.measure.processes import Clock, Job, Limits, OutOfTime


def samples(random, speedup, count, outliers=0.0):
    def noise():
        return random.gauss(0, 0.5 if random.random() < outliers else 0.02)

    return [(speedup * math.exp(noise()), 1.0) for _ in range(count)]


@pytest.mark.parametrize(("count", "outliers"), [(5, 0.0), (12, 0.1), (40, 0.1)])
def test_intervals_cover_the_truth_95_times_in_100(count, outliers):
    random = Random(1)
    found = [statistics.estimate(samples(random, 1.2, count, outliers)) for _ in range(2000)]
    assert 0.93 < sum(each.low <= 1.2 <= each.high for each in found) / 2000 < 0.975


def test_one_sample_proves_nothing():
    assert statistics.estimate([(3.0, 1.0)]).low == 0


def run(folder, *scripts, limits=None, seconds=60, **options):
    jobs = [
        Job(["sh", "-c", script], str(folder), dict(os.environ), folder / f"{n}", folder / "errors")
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


def test_the_budget_ends_a_job(tmp_path):
    with pytest.raises(OutOfTime):
        run(tmp_path, "sleep 99", seconds=0.2)


def test_a_pair_shares_one_core_and_the_caller_keeps_its_own(tmp_path):
    allowed = os.sched_getaffinity(0)
    run(tmp_path, *["grep Cpus_allowed_list /proc/self/status"] * 2, one_core=True)
    assert [(tmp_path / name).read_text().split()[1] for name in "01"] == [str(max(allowed))] * 2
    assert os.sched_getaffinity(0) == allowed
