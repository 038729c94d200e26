"""Reading what runners print and report, makefiles, and build commands."""

import io
import json
import shlex
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.measure.suites import console, make, reports
from smartcc.measure.suites.make import BuildCommand
from smartcc.measure.suites.makefile import Makefile
from smartcc.measure.suites.suite import Suite
from smartcc.measure.suites.verdicts import SuiteRun, TestStatus, Verdict


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers")


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        (" 2/12 Test  #2: a b ..........   Passed    0.52 sec", ("a b", True, 0.52)),
        ("3/3 Test #3: c .....***Exception: SegFault  0.01 sec", ("c", False, 0.01)),
        ("3/3 Test #3: c .....Subprocess killed***Exception:   2.10 sec", ("c", False, 2.1)),
        ("3/3 Test #3: c .....***Skipped   0.00 sec", None),
        ("1/8 bidi:unit / mirror     OK              0.03s", ("bidi:unit / mirror", True, 0.03)),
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
    read = console.read([line.encode()], has_failed=True)
    found = [(each.name, each.status == TestStatus.PASSED, each.seconds) for each in read]
    assert found == ([verdict] if verdict else [])


@given(st.lists(st.binary(max_size=600) | st.text("1/ Test#:.*OKFAIL[]s0").map(str.encode)))
def test_any_line_gives_at_most_one_verdict(lines):
    assert len(list(console.read(lines, has_failed=True))) <= len(lines)


@given(st.text(min_size=1), st.text())
def test_a_build_command_keeps_its_folder_and_variables_as_text(folder, value):
    make = shlex.join(["make", "-j4", "-f", "other", flags := f"CFLAGS={value}", "all"])
    text = f"cd {shlex.quote(folder)} && CC={shlex.quote(value)} {make}"
    expected = BuildCommand(folder, {"CC": value}, "make", ("-f", "other", flags), ("all",))
    assert BuildCommand.parse(text) == expected


@given(st.lists(st.integers(0, 200_000), max_size=5))
def test_a_long_line_is_cut_and_hides_none_of_the_next(lengths):
    text = b"".join(b"x" * length + b"\nPASS: a\n" for length in lengths)
    starts = list(console.line_starts(io.BytesIO(text)))
    assert starts[1::2] == [b"PASS: a\n"] * len(lengths)
    assert all(len(each) <= 400 for each in starts)


@given(st.lists(st.booleans(), min_size=1, max_size=6), st.randoms())
def test_of_tests_with_one_name_a_further_failure_is_noticed_in_any_order(passes, random):
    def run(outcomes):
        statuses = [TestStatus.PASSED if each else TestStatus.FAILED for each in outcomes]
        random.shuffle(statuses)
        return SuiteRun.of((Verdict("same", each) for each in statuses), 1, 1, 1)

    stock = run([True, *passes])
    assert not run([True, *passes]).worse_than(stock)
    assert run([False, *passes]).worse_than(stock)


TEXT = st.text('a"\\\nué')


@given(st.lists(st.dictionaries(TEXT, TEXT | st.lists(TEXT) | st.integers())), st.integers(1, 40))
def test_json_lines_are_read_whole_wherever_the_chunks_end(values, chunk_size):
    text = "".join(json.dumps(each) + "\n" for each in values).encode()
    assert list(reports.json_lines(io.BytesIO(text), chunk_size)) == values


def test_a_very_long_string_of_a_json_line_is_dropped():
    text = json.dumps({"stdout": '"\\' * 100_000, "result": "OK"}).encode()
    assert list(reports.json_lines(io.BytesIO(text))) == [{"stdout": "", "result": "OK"}]


@given(st.lists(st.tuples(st.text("a<&'\" é"), st.booleans())), st.integers(1, 9))
def test_a_junit_report_is_read_unless_it_is_cut_short(scratch, tests, cut):
    cases = (
        f"<testcase name={quoteattr(name)}>{'<failure/>' if fails else ''}</testcase>"
        for name, fails in tests
    )
    (path := scratch / "junit.xml").write_text(text := f"<testsuite>{''.join(cases)}</testsuite>")
    assert [(each["name"], "failure" in each) for each in reports.junit_cases(path)] == tests
    path.write_text(text[:-cut])
    assert reports.junit_cases(path) is None


@given(st.lists(st.binary(max_size=30) | st.just(b":test-result: XPASS old\n")))
def test_a_trs_file_gives_a_verdict_for_each_result(lines):
    found = list(reports.trs_verdicts("a", lines))
    assert found == [Verdict("a", TestStatus.FAILED)] * lines.count(b":test-result: XPASS old\n")


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("ctest -E '^(a|b)$'", reports.CTestReport),
        ("cd 'a b' && A=1 /opt/bin/meson test --suite fast", reports.MesonReport),
        ("python3 -m pytest -x", reports.PytestReport),
        ("pytest -p no:junitxml", reports.RunnerReport),
        ("pytest -- tests", reports.RunnerReport),
        ("ctest | tee log", reports.RunnerReport),
        ("ctest; rm junk", reports.RunnerReport),
        ("ctest # all", reports.RunnerReport),
        ("ctest 'open", reports.RunnerReport),
    ],
)
def test_a_report_is_asked_for_only_where_options_can_be_appended(scratch, command, kind):
    assert reports.kind_of(Suite(command, str(scratch))) is kind


@pytest.mark.parametrize(
    ("text", "goal"),
    [
        ("all test: app\n", "test"),
        ("\ufeffcheck \\\r\n  more :: app\r\n", "check"),
        ("GOALS = all\nGOALS += check\n$(GOALS): ; true\n", "check"),
        (".PHONY: tests\n$(eval $(call rule,tests))\n", "tests"),
        ("TOP := $(dir $(lastword $(MAKEFILE_LIST)))\ninclude $(TOP)/mk/*.mk\n", "test"),
        ("include $(shell git rev-parse --show-toplevel)/mk/rules.mk\n", "test"),
        ("include $(shell where)\n", "check"),
        ("-include $(OBJECTS:.o=.d)\n# check:\nall: test\n\techo check:\ntest := 1\n", None),
        ("check: CFLAGS += -g\n", None),
    ],
)
def test_a_makefiles_goal_is_found(tmp_path, text, goal):
    (tmp_path / "mk").mkdir()
    (tmp_path / "mk/rules.mk").write_text("test:\n")
    (tmp_path / "Makefile").write_text(text)
    found = [each.command for each in make.suites(str(tmp_path), BuildCommand(tool="make"))]
    assert found == ([f"make -k {goal}"] if goal else [])


PIECES = [
    "A",
    "=",
    ":=",
    "+=",
    "$(A)",
    "$(",
    ")",
    ":",
    " ",
    "\n",
    "\\",
    "include ",
    "Makefile",
    "[",
]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_no_text_keeps_a_later_goal_from_being_found(scratch, text):
    (scratch / "Makefile").write_text(f"{text}\n\ncheck:\n")
    assert "check" in Makefile(str(scratch), ["Makefile"], {}, {}).goals
