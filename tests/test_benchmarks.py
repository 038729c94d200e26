"""The harness of ``benchmarks/``, on a program of its own."""

import json
import math
import os
import sys
from collections import Counter
from dataclasses import replace

import pytest
from sandbox import SMARTCC, need

from benchmarks import __main__ as harness
from benchmarks import results, survey_list, tables
from benchmarks.catalogue import PROJECTS, Project
from benchmarks.compiler import Compiler
from benchmarks.experiments import EXPERIMENTS, sharing, survey
from benchmarks.halves import Packaging
from benchmarks.inputs import GENERATORS
from benchmarks.job import Job, Settings
from benchmarks.results import Result
from benchmarks.timing import estimate
from benchmarks.work import Work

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
    rows = [*PROJECTS.values(), *survey_list.SOURCES.values()]
    assert {each.inputs for each in rows} == {"", *GENERATORS}
    assert {name for pair in sharing.PAIRS.values() for name in pair} <= set(PROJECTS)
    for experiment in EXPERIMENTS.values():
        assert experiment.chosen(None) == list(experiment.usual)


def test_the_survey_has_each_kind_of_package_on_both_sides():
    sources = survey_list.SOURCES.values()
    assert Counter(each.group for each in sources) == {"development": 20, "held-out": 10}
    assert sum(each.language == "C++" for each in sources) >= 8
    assert sum(bool(each.command) for each in sources) == 10
    assert len({(each.group, each.system) for each in sources}) == 2 * 4
    assert not any("held-out" in row for row in EXPERIMENTS["survey"].chosen(None))


PACKAGE_BUILD = f"""
echo >>"$BUILDS"
gcc -s -DROUNDS=9 -DWORD=\\"a\\" $FLAGS app.c -o app
echo "PASS: first"; echo "${{SECOND:-PASS}}: second"
mkdir dist; {sys.executable} -S -m zipfile -c dist/app.whl app $MORE
"""
# It claims success whatever it built, which is what the survey must see through.
BOASTER = """#!/bin/sh
while [ "$1" != -- ]; do shift; done; shift
env $CHANGE "$@" >last.log || exit
echo '{"adopted": true, "log": "last.log"}'
"""


def test_a_package_is_judged_by_what_it_ships_and_stock_is_built_once(tmp_path, monkeypatch):
    (sources := tmp_path / "sources").mkdir()
    (sources / "app.c").write_text(SOURCE)
    (tmp_path / "smartcc").write_text(BOASTER)
    (tmp_path / "smartcc").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("BUILDS", str(builds := tmp_path / "builds"))
    cases = {  # built, same tests, tuned, and the cause
        "FLAGS=-O2": (True, True, True, ""),
        "FLAGS=-g": (True, True, False, "the report and the shipped code disagree"),
        "FLAGS=-fprofile-generate": (
            False,
            True,
            False,
            "files with profile counters: app.whl/app",
        ),
        "FLAGS=-O2 SECOND=SKIP": (True, False, True, "tests that no longer pass: second"),
        "FLAGS=-O2 MORE=app.c": (
            False,
            True,
            False,
            "files that only one side ships: app.whl/app.c",
        ),
        "FLAGS=-nonsense": (False, False, False, "status 1"),
    }
    rows = []
    for change, expected in cases.items():
        monkeypatch.setenv("CHANGE", change)
        job = Job(change, Compiler("gcc"), Settings(jobs=1), Work(tmp_path / "work"), tmp_path)
        figures = Packaging(job, "app", sources, ["sh", "-ec", PACKAGE_BUILD], "dist").compare()
        assert tuple(figures[key] for key in ("built", "same tests", "tuned", "cause")) == expected
        rows.append(Result("survey", "", "", "", change, {"held-out": figures}, job.reports))
    assert len(builds.read_text()) == 1 + len(cases)
    table = "\n".join(survey.conclusion(rows))
    assert "where stock does | all |  | 2 of 6 |" in table
    assert "are tuned | 80% |  | 2 of 6 (33%) |" in table


def test_a_row_is_measured_by_one_run_and_again_only_on_request(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(SMARTCC.parent), prepend=os.pathsep)
    need("hyperfine")
    words, calls = ["wheels", f"--work={tmp_path}", f"--results={tmp_path}/results"], []

    def measure(job):
        calls.append(job.name)
        if len(calls) == 1:
            harness.main(words)  # a second run, while the first has its row
        return {"title": {"calls": len(calls)}}

    experiment = replace(EXPERIMENTS["wheels"], measure=measure, usual=["x/a", "x/b"])
    monkeypatch.setitem(EXPERIMENTS, "wheels", experiment)
    assert harness.main(words) == 0
    assert calls == ["x/a", "x/b"]
    capsys.readouterr()
    assert harness.main([*words, "--again", "--programs", "a"]) == 0
    assert "| x/b | 2 |\n| x/a | 3 |\n" in capsys.readouterr().out
