"""The build with counters leaves late passes out, and must count what a full one does."""

import re
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.measure.clock import Clock
from smartcc.rebuild.replay import Replay
from smartcc.store.home import shared
from smartcc.store.journal import Entry
from smartcc.toolchain import knobs
from smartcc.toolchain.pgo import gcda, profile

# Blocks that clang merges only while the outer loop has no options of its own.
ENDLESS_LOOPS = """
int step(int);
int first(int n, int *p) { for (;;) { if (step(n)) return n; while (*p++) {} } }
int second(int n, int *p) { for (;;) { if (step(n)) return n; do p++; while (*p); } }
int third(int n) { for (;;) { for (;;) { n = step(n); if (n & 1) break; } if (n > 99) return n; } }
"""


def unit_of(box, source):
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
    return unit


def placed(box, unit, words):
    """What a profile must agree with."""
    words = [box.cc.c, "-O3", unit.path, *words] + ["-std=c++17"] * unit.is_cxx
    if box.cc.family == "gcc":
        box.run([*words, "-c"])
        return gcda.checksums((box.folder / "notes").read_bytes())
    text = box.run([*words, "-S", "-emit-llvm", "-o-"]).stdout
    return dict(re.findall(r"@\"?__profd_(\S+) = .*?\} \{ (i64 \S+ i64 \S+)", text))


@pytest.mark.parametrize("pattern", ["json_query/*.c", "formula_tree/*.cpp", ""])
def test_quick_counters_are_placed_as_the_usual_ones(each_box, pattern):
    (own := each_box.folder / "loops.c").write_text(ENDLESS_LOOPS)
    unit = unit_of(each_box, str(max(Path(shared("corpus")).glob(pattern)) if pattern else own))
    notes = str(each_box.folder / "notes")
    quick, usual = profile.quick_recording_flags(unit, notes), profile.recording_flags(unit, notes)
    assert len(quick) > len(usual)
    assert len(expected := placed(each_box, unit, usual)) > 2
    assert placed(each_box, unit, quick) == expected


def test_only_an_early_choice_moves_the_counters(each_box):
    (source := each_box.folder / "loops.c").write_text(ENDLESS_LOOPS)
    unit = unit_of(each_box, str(source))
    compiler = unit.compiler
    usual = profile.recording_flags(unit, str(each_box.folder / "notes"))
    late = {
        name: [
            flags
            for value, flags in knob.values.items()
            if knobs.is_safe(compiler.family, compiler.major, name, value) and "polly" not in flags
        ]
        for name, knob in knobs.KNOBS[compiler.family].items()
        if not knob.early and name not in (*knobs.LINK_CHOICES, *knobs.ONLY_COBAYN)
    }
    for place in range(max(map(len, late.values()))):
        words = " ".join(each[place] for each in late.values() if each[place:]).split()
        assert placed(each_box, unit, [*words, *usual]) == placed(each_box, unit, usual), words


@given(st.binary(max_size=200))
def test_any_counts_are_read_to_their_end(content):
    ran, functions = gcda.coverage(content)
    assert 0 <= ran <= functions <= len(content) // 8
