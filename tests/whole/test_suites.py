"""Reading what runners print, build commands, and the weights of runs."""

import shlex
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.measure.clock import Clock, Deadline
from smartcc.suites import verdicts
from smartcc.suites.make import BuildCommand
from smartcc.suites.running import Patience, SuiteRunner
from smartcc.suites.suite import Suite
from smartcc.whole import blending
from smartcc.whole.blending import Part


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        (" 2/12 Test  #2: a b ..........   Passed    0.52 sec", ("a b", True, 0.52)),
        ("3/3 Test #3: c .....***Exception: SegFault  0.01 sec", ("c", False, 0.01)),
        ("3/3 Test #3: c .....Subprocess killed***Exception:   2.10 sec", ("c", False, 2.1)),
        ("3/3 Test #3: c .....***Skipped   0.00 sec", None),
        ("1/8 bidi:unit / mirror     OK              0.03s", ("mirror", True, 0.03)),
        ("2/8 long        TIMEOUT        30.01s   killed by signal 15", ("long", False, 30.01)),
        (
            "tests/test_a.py::test_b[x y] FAILED      [ 50%]",
            ("tests/test_a.py::test_b[x y]", False, 0),
        ),
        ("\x1b[0;32mPASS\x1b[m: runtests\r\n", ("runtests", True, 0)),
        ("XPASS: old", ("old", False, 0)),
        ("not ok 4 - sums", ("sums", False, 0)),
        ("[       OK ] Graph.Cycle (3 ms)", ("Graph.Cycle", True, 0)),
        ("[err]: SET works in tests/unit/a.tcl", ("SET works", False, 0)),
        ("test_a (m.C.test_a) ... ok", ("test_a (m.C.test_a)", True, 0)),
        ("make[1]: *** [Makefile:9: check] Error 1", ("Makefile:9: check", False, 0)),
        ("# FAIL:  0", None),
        ("checking for error handling", None),
    ],
)
def test_a_verdict_is_read(line, verdict):
    assert list(verdicts.read([line.encode()])) == [verdict] * bool(verdict)


@given(st.lists(st.binary(max_size=600) | st.text("1/ Test#:.*OKFAIL[]s0").map(str.encode)))
def test_any_line_gives_at_most_one_verdict(lines):
    assert len(list(verdicts.read(lines))) <= len(lines)


@given(st.text(min_size=1), st.text())
def test_a_build_command_keeps_its_folder_and_variables_as_text(folder, value):
    make = shlex.join(["make", "-j4", "-f", "other", flags := f"CFLAGS={value}", "all"])
    text = f"cd {shlex.quote(folder)} && CC={shlex.quote(value)} {make}"
    expected = BuildCommand(folder, {"CC": value}, "make", ("-f", "other", flags), ("all",))
    assert BuildCommand.parse(text) == expected


@given(st.lists(st.integers(1000, 10**10), min_size=1, max_size=32), st.integers(1, 10**10))
def test_a_recording_outweighs_all_tests_and_a_longer_test_weighs_more_but_not_in_step(works, own):
    parts = [*(Part("tests", each) for each in sorted(works)), Part("recording", own)]
    *tests, recorded = (p.work * w for p, w in zip(parts, blending.weights(parts), strict=True))
    assert recorded > 4 * sum(tests)
    ratio = max(works) / min(works)
    assert 0.7 * ratio**0.5 <= tests[-1] / tests[0] <= 1.4 * ratio**0.5


def test_a_silent_build_of_many_sources_does_not_count_as_a_hang(box):
    box.write("empty.c", "int empty;\n")
    build = "until [ -e done ]; do gcc -c empty.c empty.c empty.c; done"
    command = f"(sleep 4; touch done) & {build}"
    runner = SuiteRunner(Suite(command, str(box.folder)), box.environment, box.base)
    run = runner.run({}, Patience(2, 2), Deadline(Clock(60)))
    assert (run.status, runner.hanging) == (0, {})


@pytest.mark.lengthy
def test_a_worker_that_hung_late_is_not_ended_early_in_the_next_run(box):
    worker = "import time; print('PASS: a'); time.sleep(PAUSE); print('PASS: b'); time.sleep(99)"
    box.write("worker.py", worker.replace("PAUSE", "0"))
    suite = Suite(f"{sys.executable} -u worker.py", str(box.folder))
    runner = SuiteRunner(suite, box.environment, box.base)
    first = runner.run({}, Patience(1, 1), Deadline(Clock(60)))
    box.write("worker.py", worker.replace("PAUSE", "4"))
    again = runner.run({}, Patience(50, 50), Deadline(Clock(30)))
    assert (first.passed, again.passed, len(runner.hanging)) == ({"a", "b"}, {"a", "b"}, 1)
