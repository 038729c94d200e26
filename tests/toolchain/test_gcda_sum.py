"""The sum of gcc's counts, against what gcc itself gets from several runs."""

import subprocess

import pytest

from smartcc.toolchain.pgo import gcda, gcda_sum

SOURCE = """
#include <stdlib.h>
#include <string.h>
static int half(int n) { return n / 2; }
static int twice(int n) { return n * 2; }
int (*steps[])(int) = {half, twice};
char bytes[64];
int main(int argc, char **argv) {
    int which = atoi(argv[1]), sum = 0;
    for (int i = atoi(argv[2]); i; i--) {
        sum += steps[which](i) % (which + 3);
        memset(bytes + which, i, which + 8);
    }
    return sum < 0;
}
"""


@pytest.fixture
def counts(tmp_path):
    (tmp_path / "a.c").write_text(SOURCE)
    subprocess.run("gcc -O2 -fprofile-generate a.c -o a".split(), cwd=tmp_path, check=True)

    def of(*runs):
        for words in runs:
            subprocess.run(["./a", *words.split()], cwd=tmp_path, check=True)
        content = (path := tmp_path / "a.gcda").read_bytes()
        path.unlink()
        return content

    return of


def counters(content):
    """Without the order of first calls, and with each site's values in any order."""
    return {
        (head[2], tag): [*gcda.sites(values)] if tag in gcda.COMMON_VALUES else values
        for head, found in gcda.functions(content)
        for tag, values in found.items()
        if tag not in (gcda.FIRST_CALL, gcda.ALIGNMENTS)
    }


def test_equally_busy_programs_add_up_as_two_runs_do(counts):
    total = gcda_sum.total([(counts("0 1000"), 1), (counts("1 1000"), 1)])
    assert counters(total) == counters(counts("0 1000", "1 1000"))


def test_a_short_workload_weighs_as_much_as_a_long_one(counts):
    total = gcda_sum.total([(counts("0 3000"), 1), (counts("1 1000"), 1)])
    assert counters(total) == counters(counts("0 3000", *["1 1000"] * 3))


def test_a_weight_counts_as_so_many_runs(counts):
    total = gcda_sum.total([(counts("0 1000"), 3), (counts("1 1000"), 1)])
    assert counters(total) == counters(counts(*["0 1000"] * 3, "1 1000"))


def test_magnified_counts_are_those_of_more_runs_within_the_limit_of_lto(counts):
    once, often = counts("1 100"), counts(*["1 100"] * 256)
    magnified = gcda_sum.magnified(once)
    assert counters(magnified) == counters(often)
    assert gcda.summary(magnified) == gcda.summary(often)
    assert gcda.summary(gcda_sum.magnified(often))[2] == 8192


CALLS = """
__attribute__((noipa)) int direct(int n) { return n; }
int (*indirect)(int) = direct;
int main(void) {
    int sum = 0;
    for (int i = 0; i < 9999; i++) sum += CALL(i) + CALL(sum & 1) + CALL(2);
    return !sum;
}
"""


@pytest.mark.parametrize("counted", ["direct", "indirect"])
def test_counts_suit_another_compile_that_has_more_indirect_calls(tmp_path, counted):
    def shell(script):
        return subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True)

    (tmp_path / "a.c").write_text(CALLS)
    counting = "gcc -O2 -fprofile-generate -ftest-coverage a.c"
    shell(f"{counting} -DCALL={counted} -o a; ./a; {counting} -DCALL=indirect -c")
    theirs, made, notes = ((tmp_path / f"a.{end}").read_bytes() for end in ("gcda", "o", "gcno"))
    (tmp_path / "a.gcda").write_bytes(total := gcda_sum.weighted([(theirs, 1)], made, notes))
    assert gcda.weights(total) == gcda.weights(theirs)
    said = shell("gcc -O2 -fprofile-use -Werror -DCALL=indirect -fdump-ipa-profile=stdout -c a.c")
    assert ("all: 9999" in said) == (counted == "indirect")
