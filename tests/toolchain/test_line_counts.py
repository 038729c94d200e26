"""The portable profile's text, and how its rows find their lines again."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.toolchain.pgo import line_counts, line_matching, sample_profiles
from smartcc.toolchain.pgo.line_counts import (
    CountedFunction,
    CountedLine,
    LineCounts,
    anchor,
    rounded,
)
from smartcc.toolchain.pgo.outlines import SourceFunction

NAMES = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), min_size=1)
ROW = st.builds(
    CountedLine.of,
    st.binary().map(anchor),
    st.integers(0, 10**17).map(rounded),
    st.dictionaries(NAMES, st.integers(0, 10**17), max_size=4),
)
ROWS = st.builds(
    lambda first, rest: rest | {0: first},
    ROW,
    st.dictionaries(st.integers(1, 65535), ROW, max_size=4),
)
PROFILES = st.lists(st.builds(CountedFunction, NAMES, NAMES, ROWS), max_size=4).map(LineCounts)
CLEAN = "format 1\nhot 10\nfile a.c\nfunction f\n 0 00aa 10\n 2 00bb 90 g:60%\nend\n"


def contents(profile):
    return [vars(each) for each in profile.functions]


@given(PROFILES)
def test_a_profile_is_read_back_whole_and_renewing_it_changes_nothing(profile):
    again = line_counts.parse(profile.text(), "p")
    assert contents(again) == contents(profile)
    assert line_counts.renewed(again, again).text() == profile.text()


@pytest.mark.parametrize("end", ["\r", "\r\n", " # a note\n\n"])
def test_line_ends_make_no_difference(end):
    retyped = line_counts.parse(CLEAN.replace("\n", end).encode(), "p")
    assert contents(retyped) == contents(line_counts.parse(CLEAN.encode(), "p"))


@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.binary(max_size=6))
def test_any_damage_is_read_or_names_a_line(at, removed, added):
    damaged = CLEAN.encode()[:at] + added + CLEAN.encode()[at + removed :]
    try:
        text = line_counts.parse(damaged, "p").text()
    except ValueError as error:
        text = str(error).encode()
    assert re.match(rb"p:\d+: |# How often", text)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format 1", "format 2", "p:1: it has format 2, from a newer smartcc"),
        ("hot 10", "<<<<<<< HEAD", "p:2: a merge conflict"),
        ("file a.c\n", "", "p:3: this function is in no file"),
        (" 2 00bb", " 0 00bb", "p:6: the offset 0"),
        (" 2 00bb", " 65536 00bb", "p:6: the offset 65536"),
        ("90", "-90", "p:6: a row must"),
        ("90", "9" * 19, "p:6: a row must"),
        ("60%", "160%", "p:6: a call's target"),
        ("g:", "g%00:", "p:6: a name holds a zero byte"),
        (" 0 00aa 10\n", "", "p:6: the function before this line has no row for offset 0"),
        ("end\n", "", "p:6: the file is cut short"),
        ("end\n", "end\n" + "#" * line_counts.MAX_BYTES, "p: it is larger than 64 MiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named(old, new, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        line_counts.parse(CLEAN.replace(old, new).encode(), "p")


@given(st.integers(5, 40), st.lists(st.integers(1, 40), max_size=6), st.integers(1, 40))
def test_each_count_follows_its_line_through_an_edit(length, insertions, removal):
    """Every third line is a brace, whose text does not tell it from the others."""
    lines = [("}" if n % 3 == 2 else f"line {n}", n + 1) for n in range(length)]
    rows = {at: CountedLine(anchor(text.encode()), runs) for at, (text, runs) in enumerate(lines)}
    edited = [each for at, each in enumerate(lines) if at != removal or each[0] == "}"]
    for at in insertions:
        edited.insert(at, (f"new {at}", None))
    texts = [text.encode() for text, _ in edited]
    now = SourceFunction("f", "/elsewhere/a.c", 100, 99 + len(edited))
    profile = LineCounts([CountedFunction("a.c", "f", rows)])
    found = line_matching.samples([now], profile, lambda _: texts)["f"]
    for at, (text, runs) in enumerate(edited):
        if text != "}":
            assert (found[at].runs if at in found else None) == runs


@pytest.mark.parametrize("factor", [0.01, 1.1, 300])
def test_runs_of_another_length_change_no_row(factor):
    def profile(scale):
        rows = {at: CountedLine(f"000{at}", int(scale * 7**at * 10**6)) for at in range(5)}
        return LineCounts([CountedFunction("a.c", "f", rows)])

    assert line_counts.renewed(profile(1), profile(factor)).text() == profile(1).text()


def test_clang_gives_a_loop_on_one_line_its_trips(clang_box):
    box, lines = clang_box, ["void g(void);", "void f(int n) {", "for (; n; n--) g();", "}"]
    box.write("a.c", "\n".join(lines))
    runs = {0: 10, 1: 10_000, 2: 10}
    rows = {at: CountedLine(anchor(lines[at + 1].encode()), runs[at]) for at in runs}
    profile, texts = LineCounts([CountedFunction("a.c", "f", rows)]), line_matching.texts_in
    found = line_matching.samples([SourceFunction("f", "a.c", 2, 4)], profile, texts(box.folder))
    (box.folder / "p").write_bytes(sample_profiles.content(found, profile.hot, "clang", "19"))
    code = box.run(f"{box.cc.c} -O1 -fprofile-sample-use=p -S -emit-llvm a.c -o -").stdout
    weights = re.findall(r'"branch_weights", i32 (\d+), i32 (\d+)', code)
    assert any(int(again) > 100 * int(out) for out, again in weights), weights


def test_a_line_keeps_its_usual_targets_when_units_are_added_up():
    first, second = (
        CountedLine.of("00aa", 300, {"g": 300}),
        CountedLine.of("00aa", 100, {"h": 99, "rare": 1}),
    )
    (whole,) = line_counts.summed(CountedFunction("a.h", "f", {0: row}) for row in (first, second))
    assert whole.rows == {0: CountedLine("00aa", 400, (("g", 75), ("h", 25)))}
