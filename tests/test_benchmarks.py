"""The harness of ``benchmarks/``, on a program of its own."""

import json
import math
import os
from dataclasses import replace

import pytest
from sandbox import SMARTCC, need

from benchmarks import __main__ as harness
from benchmarks import results, tables
from benchmarks.catalogue import PROJECTS, Project
from benchmarks.experiments import EXPERIMENTS, sharing
from benchmarks.inputs import GENERATORS
from benchmarks.results import Result
from benchmarks.timing import estimate

SOURCE = r"""
#include <stdio.h>
int main(void) {
    for (volatile long i = 0; i < ROUNDS; i++) {}
    puts(WORD);
}
"""


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Runs a program whose ``O3`` contender is built with the given macros."""
    need("hyperfine")
    monkeypatch.setenv("PATH", str(SMARTCC.parent), prepend=os.pathsep)
    (tmp_path / "app.c").write_text(SOURCE)

    def run(rounds=40_000_000, word="same"):
        make = (
            f'if [ -n "$EXTRA" ]; then set {rounds} {word}; else set 40000000 same; fi\n'
            f'$CC -DROUNDS=$1 -DWORD=\\"$2\\" {tmp_path}/app.c'
        )
        project = Project("xxhash", make=make, is_below_o3=True, program="a.out")
        monkeypatch.setitem(PROJECTS, project.name, project)
        words = "noise --programs xxhash --compilers gcc --contenders O3 --samples 3".split()
        return harness.main([*words, f"--work={tmp_path}", f"--results={tmp_path}/results"])

    return run


def test_a_faster_build_is_timed_and_stored_once(bench, tmp_path, capsys):
    assert bench(rounds=1_000_000) == bench(rounds=1_000_000) == 0
    (result,) = results.read(tmp_path / "results")
    assert result.figures["on another input"]["O3 over stock"]["ratio"] > 2
    assert capsys.readouterr().out.count("| xxhash |") == 2


def test_a_build_with_other_output_gives_no_result(bench, tmp_path, capsys):
    assert bench(word="other") == 1
    assert "O3 gave other output than stock" in capsys.readouterr().err
    assert not (tmp_path / "results").exists()


def test_the_interval_is_students_on_the_logarithms():
    found = estimate([{"a": math.exp(each), "b": 1.0} for each in (0.1, 0.2, 0.3)], "a", "b")
    reach = 4.303 * 0.1 / math.sqrt(3)
    expected = [math.exp(0.2 + each) for each in (0, -reach, reach)]
    assert [found["ratio"], found["low"], found["high"]] == pytest.approx(expected, rel=1e-4)


def test_two_processors_never_share_a_table():
    one = Result("noise", "this", "gcc", "", "lua", {"title": {"seconds": 1}})
    other = replace(one, processor="that")
    assert one != other
    assert list(tables.lines([one, other])).count("| title | seconds |") == 2


def test_a_file_of_something_else_is_refused(tmp_path, capsys):
    (path := tmp_path / "other").write_text(json.dumps({"project": "lua"}))
    assert harness.main(["noise", "--report", f"--results={path}"]) == 1
    assert "is not a file of these results" in capsys.readouterr().err


def test_the_catalogue_and_the_experiments_name_only_what_exists():
    assert {each.inputs for each in PROJECTS.values()} == {"", *GENERATORS}
    assert {name for pair in sharing.PAIRS.values() for name in pair} <= set(PROJECTS)
    for experiment in EXPERIMENTS.values():
        assert experiment.chosen(None) == list(experiment.usual)
