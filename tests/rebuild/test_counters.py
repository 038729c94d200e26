"""The build with counters leaves late passes out, and must count what a full one does."""

import re
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.kd.home import shared
from smartcc.kd.journal import Entry
from smartcc.measure.clock import Clock
from smartcc.rebuild.replay import Replay
from smartcc.toolchain.pgo import gcda, profile


@pytest.mark.parametrize("pattern", ["json_query/*.c", "formula_tree/*.cpp"])
def test_quick_counters_are_placed_as_the_usual_ones(each_box, pattern):
    box, source = each_box, str(max(Path(shared("corpus")).glob(pattern)))
    with closing(Replay(box.home, Clock(600))) as replay:
        entry = Entry(
            "",
            box.cc.c,
            ["-O3", "-c", source],
            str(box.folder),
            {"PATH": box.environment["PATH"]},
            "",
        )
        (unit,) = replay.call(entry).units()

    def placed(flags):
        words = flags(unit, str(notes := box.folder / "notes")) + ["-std=c++17"] * unit.is_cxx
        if box.cc.family == "gcc":
            box.run([box.cc.c, "-O3", "-c", source, *words])
            return words, notes.read_bytes()[16:]  # after the stamp of the compile
        text = box.run([box.cc.c, "-O3", "-S", "-emit-llvm", "-o-", source, *words]).stdout
        return words, dict(re.findall(r"@\"?__profd_(\S+) = .*?\} \{ (i64 \S+ i64 \S+)", text))

    (quick, ours), (usual, theirs) = map(
        placed, (profile.quick_recording_flags, profile.recording_flags)
    )
    assert len(quick) > len(usual)
    assert len(theirs) > 2
    assert ours == theirs


@given(st.binary(max_size=200))
def test_any_counts_are_read_to_their_end(content):
    ran, functions = gcda.coverage(content)
    assert 0 <= ran <= functions <= len(content) // 8
    assert len(gcda.without_brief_functions(content)) <= len(content) + 4
