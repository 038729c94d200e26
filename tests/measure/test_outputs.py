"""Reading a workload's output: what varies in it, and the figures that it prints."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.measure import cores, figures
from smartcc.measure.expected import Expected
from smartcc.measure.google_benchmark import GoogleBenchmark


def expecting(first, *others, messages=False):
    expected = Expected(first, may_round=False, messages=messages)
    assert all(map(expected.learn, others))
    return expected


@pytest.mark.parametrize(
    ("stocks", "right", "wrong"),
    [
        ([b"sum 7, took 0.2 s"], b"sum 7, took 40 ms", b"sum 8, took 0.2 s"),
        ([b"period 5 s"], b"period 5 s", b"period 6 s"),
        ([b"n=10,id=a3f9,x=1", b"n=10,id=77b,x=1"], b"n=10,id=0,x=1", b"n=10,id=0,x=2"),
        ([b"Mon 1 2\nok 5", b"Tue 3\nok 5"], b"\nok 5", b"Mon 1 2\nok 6"),
        ([b"a 1\nb 2\nc 3", b"b 2\na 1\nc 3"], b"c 3\nb 2\na 1", b"c 3\nb 2\na 2"),
        ([b"10%\n50%\nsum 4", b"30%\nsum 4"], b"sum 4", b"10%\n50%\nsum 5"),
        ([b"a  b"], b"a  b", b"a b"),
    ],
)
def test_only_times_and_what_varies_are_left_out(stocks, right, wrong):
    expected = expecting(*stocks)
    assert all(map(expected.matches, [*stocks, right]))
    assert not expected.matches(wrong)
    assert expected.has_results or not expected.left_out


def test_output_of_which_nothing_is_left_is_known_for_that():
    assert not expecting(b"rate 51 ops", b"rate 53 ops").has_results


def test_data_that_varies_is_refused_but_messages_are_not():
    assert not expecting(b"\0a").learn(b"\0b")
    assert expecting(b"\0a", b"\0b", messages=True).matches(b"other")


@given(st.lists(st.text("ab1 .\n", max_size=12).map(str.encode), min_size=1, max_size=4))
def test_the_last_run_that_was_learned_from_matches(outputs):
    assert expecting(*outputs).matches(outputs[-1])


@pytest.mark.parametrize(
    ("printed", "cost"),
    [(b"x: 2\nx: 8 x: 4", 4), (b"x: 1,200.5\r\n", 1200.5), (b"x: 1e3", 1000), (b"x: 1,5", None)],
)
def test_several_figures_count_by_their_geometric_mean(printed, cost):
    lowest, highest = (
        figures.PrintedFigure(re.compile(rb"x: (\S+)"), each) for each in (False, True)
    )
    assert lowest.costs(printed).get("") == pytest.approx(cost)
    assert highest.costs(printed).get("") == pytest.approx(cost and 1 / cost)
    assert lowest.without(printed + b"\nrest") in (b"rest", b"\nrest")


@given(st.binary(max_size=80))
def test_any_output_gives_positive_costs_or_none(printed):
    for figure in (GoogleBenchmark(), figures.PrintedFigure(re.compile(rb"(.*)"), True)):
        assert all(cost > 0 for cost in figure.costs(printed).values())


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    "files",
    [
        {"own": "0::/a/b", "a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"},
        {
            "own": "3:cpu,cpuacct:/",
            "cpu,cpuacct/cpu.cfs_quota_us": "100",
            "cpu,cpuacct/cpu.cfs_period_us": "100",
        },
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, files):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: set(range(8)))
    assert cores.usable(str(tmp_path / "own"), str(tmp_path)) == 8
    write(tmp_path, files)
    assert cores.usable(str(tmp_path / "own"), str(tmp_path)) == 1


def test_timing_takes_a_core_of_the_fast_kind(tmp_path):
    assert cores.fastest([0, 1, 4], str(tmp_path)) == [0, 1, 4]
    write(tmp_path, {"system/cpu/cpu0/cpu_capacity": 400, "system/cpu/cpu4/cpu_capacity": 1024})
    assert cores.fastest([0, 1, 4], str(tmp_path)) == [4]
    write(tmp_path, {"cpu_core/cpus": "1-2,7"})
    assert cores.fastest([0, 1, 4], str(tmp_path)) == [1]


def test_a_tests_time_is_ignored_though_it_is_the_same_in_each_run_of_stock():
    printed = b"1/1 Test #1: one ......   %s    %s sec\nTotal Test time (real) =   0.06 sec\n"
    expected = Expected(printed % (b"Passed", b"0.06"), may_round=False, messages=False)
    assert expected.matches(printed % (b"Passed", b"0.01"))
    assert not expected.matches(printed % (b"Failed", b"0.06"))
