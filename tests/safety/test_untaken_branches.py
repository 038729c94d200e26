"""Code that the workload never took is still compiled for speed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.toolchain.pgo import gcda, untaken

MODES = """
unsigned step(unsigned, unsigned);
unsigned run(unsigned *p, int n, int mode) {
    unsigned s = 1;
    if (mode == 1) for (int i = 0; i < n; i++) s += p[i] / 255;
    else if (mode == 2) s = *p / 77;
    else for (int i = 0; i < n; i++) s = step(s + p[i], 1);
    return s;
}
"""
MAIN = """
#include <stdio.h>
unsigned run(unsigned *, int, int);
unsigned (*volatile call)(unsigned *, int, int) = run;
int main(int argc, char **argv) {
    static unsigned p[1000]; unsigned s = 0;
    for (int r = 0; r < 4000; r++) p[r % 1000] = r, s += call(p, 1000, argc - 1);
    printf("%u", s);
}
"""


def test_an_untaken_loop_keeps_its_vectors_and_no_division_comes_back(family_box):
    box = family_box
    box.write("step.c", "unsigned step(unsigned x, unsigned d) { return x / d + x % d; }")
    box.write("run.c", MODES)
    box.write("main.c", MAIN)
    build = ["sh", "-ec", "smartcc -O3 -c main.c run.c step.c; smartcc main.o run.o step.o -o app"]
    box.run(build)
    report = box.json("smartcc tune --json --trials 1 -- ./app")
    assert (report["adopted"], report["coverage"]) == (True, 1)
    assert 0.3 < report["branch_coverage"] < 0.9
    box.run(build)
    listing = box.run("objdump -d app").stdout
    code = "".join(each for each in listing.split("\n\n") if " <run" in each.partition("\n")[0])
    assert ("pmuludq" in code, "\tdiv" in code, "<step" in code) == (True, False, False)


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_the_added_counts_are_a_flow_that_gcc_takes_as_it_is(box, compiler):
    cleanup = "struct L { ~L() { step(1, 1); } } l;" * (compiler == "g++")
    box.write("a.c", MODES.replace("s = 1;", f"s = 1; {cleanup}") + MAIN)
    box.write("step.c", "unsigned step(unsigned x, unsigned d) { return x / d; }")
    box.run(f"{compiler} -O2 -w -fprofile-generate -ftest-coverage -c a.c step.c")
    box.run(f"{compiler} -w -fprofile-generate a.o step.o -o app")
    box.run("./app")
    counts, notes = box.files()["a.gcda"], box.files()["a.gcno"]
    taken, branches = untaken.branches(counts, notes)
    (box.folder / "a.gcda").write_bytes(raised := untaken.with_counts(counts, notes))
    assert taken < branches
    assert untaken.branches(raised, notes) == (branches, branches)
    assert gcda.weights(raised) == pytest.approx(gcda.weights(counts), rel=0.01)
    # Without -fprofile-correction, counts that do not add up are an error.
    assert not box.run(f"{compiler} -O2 -w -fprofile-use -c a.c").stderr


@given(st.binary(max_size=200), st.binary(max_size=200))
def test_any_notes_and_counts_are_read_to_their_end(counts, notes):
    taken, branches = untaken.branches(counts, notes)
    assert 0 <= taken <= branches
    assert len(untaken.with_counts(counts, notes)) <= len(counts) + 4
