"""When a build counts as slower, on runs whose times are made up so that no clock has a say."""

import math
import random
from collections import Counter
from types import SimpleNamespace

import pytest
from scipy.special import stdtrit

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Clock
from smartcc.measure.statistics import Estimate, t_quantile
from smartcc.tune import judging
from smartcc.tune.blending import RECORDING, Part
from smartcc.tune.job import Budget
from smartcc.tune.judging import Judge
from smartcc.tune.runs.run import OVERALL, Run


class Scripted(Run):
    """Each of its tests takes a second with stock, and has the given speed-up."""

    def __init__(self, speedups, kind="tests", is_long=False, noise=0.01, seed=0):
        super().__init__(kind, kind)
        self.speedups, self.is_long, self.noise, self.taken = speedups, is_long, noise, 0
        self.is_real_use, self.random = kind != "tests", random.Random(seed)
        self.parts = [Part(kind, 100, Counter(parse=90, report=10))]

    @property
    def is_worth_timing(self):
        return not self.is_long

    def pairs_at_hand(self):
        return [self.take_pair({}, None)]

    def take_pair(self, files, deadline):
        self.taken += 1
        each = {
            (name, ""): (1.0, math.exp(self.random.gauss(0, self.noise)) / speedup)
            for name, speedup in self.speedups.items()
        }
        return {OVERALL: (float(len(each)), sum(new for _, new in each.values())), **each}


def recording(**functions):
    run = Run(RECORDING, "./app")
    run.parts = [Part(RECORDING, sum(functions.values()), Counter(functions))]
    return run


def verdict(*runs):
    try:
        return Judge(SimpleNamespace(budget=Budget(Clock(math.inf))), runs).judge({})
    except Rejected as rejection:
        return str(rejection)


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("kind", ["tests", "benchmark", "workload"])
def test_one_slower_part_is_not_hidden_by_a_faster_one(kind, is_long):
    run = Scripted({"encode": 3, "decode": 0.7}, kind, is_long)
    assert verdict(run) == "is confirmed slower on `decode`"


def test_a_long_suite_that_is_not_slower_is_not_run_again_and_gets_no_figure():
    run = Scripted({"all": 1.1}, is_long=True)
    assert (verdict(run), run.taken) == ([], 1)


def test_many_tests_that_do_not_change_seldom_raise_a_false_alarm():
    tests = dict.fromkeys(map(str, range(30)), 1.0)
    verdicts = [verdict(Scripted(tests, noise=0.1, seed=seed)) for seed in range(40)]
    assert sum(isinstance(each, str) for each in verdicts) <= 1


def test_a_recording_excuses_only_tests_of_other_code_and_only_a_little():
    same, other = recording(parse=80, report=20), recording(parse=10, draw=90)
    assert "slower" in verdict(Scripted({"all": 0.9}), same)
    (timing,) = verdict(Scripted({"all": 0.9}), other)
    assert timing.overall.speedup == pytest.approx(0.9, abs=0.02)
    assert "slower" in verdict(Scripted({"all": 0.8}), other)
    assert "slower" in verdict(Scripted({"all": 0.9}, "benchmark"), other)


def test_a_figure_is_shown_only_if_its_interval_means_something():
    (noisy,) = verdict(Scripted({"all": 1.0}, noise=0.6))
    assert str(noisy.overall) == "unknown (the times vary too much)"
    assert str(Estimate(1.3, 1.05, 1.6)).startswith("at least 1.05x")
    assert str(Estimate(5, 4, 6)) == "5.000x (95% interval 4.000 to 6.000)"
    assert str(Estimate(1, 0.98, 1.02)) == "1.000x (95% interval 0.980 to 1.020)"


@pytest.mark.parametrize("tail", [0.025, 0.0002])
def test_the_quantiles_of_t_are_scipys(tail):
    expected = [stdtrit(degrees, 1 - tail) for degrees in range(1, 60)]
    assert [t_quantile(degrees, tail) for degrees in range(1, 60)] == pytest.approx(expected)


def test_only_a_recording_makes_up_for_low_coverage():
    tests, little = Scripted({}), SimpleNamespace(coverage=0.3)
    tests.parts[0].work = 10**12
    assert not judging.is_enough_untimed([tests], little)
    assert not judging.is_enough_untimed([tests, recording(main=50)], little)
    assert judging.is_enough_untimed([tests, recording(main=10**6)], little)
    assert judging.is_enough_untimed([tests], SimpleNamespace(coverage=0.34))
