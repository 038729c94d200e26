"""A stored profile is made to fit the code that gets it, and can lack some functions."""

import os
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandbox import need

from smartcc.toolchain.pgo import gcda, layout, profdata

TOOLS = os.environ.get("CURRENT_TOOLS", "CURRENT_TOOLS")
WORK = """
#include <string.h>
static unsigned usual(unsigned n) { return n * 0x4321abc; }
unsigned (*volatile target)(unsigned) = usual;
volatile unsigned small = 5, large = 11;
char from[64], to[64];
unsigned work(unsigned n) { memcpy(to, from, n & 15); return target(n) + %s; }
unsigned other(unsigned n) { return target(n) + 2; }
"""
MAIN = """
unsigned work(unsigned), other(unsigned);
volatile unsigned sum;
int main(void) { for (unsigned i = 0; i < 9000; i++) sum += work(i) + other(i); return 0; }
"""
MAKEFILE = "CFLAGS = -O2\napp: main.o work.o\n\t$(CC) $^ -o $@\ncheck: app\n\t./app\n"
MORE_DIVISIONS = "n / small / large % small / large / small"


def inlines_target(box, function):
    return "0x4321abc" in box.run(f"objdump --disassemble={function} work.o").stdout


def test_an_edit_with_the_same_branches_keeps_lto_and_the_counts_that_fit(box):
    for name, text in (("work.c", WORK % "n"), ("main.c", MAIN), ("Makefile", MAKEFILE)):
        box.write(name, text)
    box.run("make CC=smartcc")
    assert box.json("smartcc tune --json --trials 1")["adopted"]
    box.run("smartcc flags --format make")
    for edit, keeps_target in ((MORE_DIVISIONS, True), ("target(n + 1)", False)):
        box.write("work.c", WORK % edit)
        for words in ("-f Makefile -f smartcc.mk CC=gcc", "CC=smartcc"):
            box.run(["sh", "-c", f"ulimit -v 2000000; make -B {words} work.o"])
            assert inlines_target(box, "other")
        line = box.log()[-1]
        assert (box.last(), line["error"]) == ("tuned", None)
        assert "-flto" in str(line["commands"])
        assert inlines_target(box, "work") == keeps_target


@pytest.mark.parametrize("gcc", ["gcc", f"{TOOLS}/gcc"], ids=["gcc", "newest gcc"])
def test_each_kind_of_counter_gets_the_number_that_gcc_expects(box, gcc):
    need(gcc)
    box.write("main.c", MAIN)

    def run(expression):
        box.write("work.c", WORK % expression)
        (box.folder / "work.gcda").unlink(missing_ok=True)
        box.run(f"{gcc} -O2 -fprofile-generate -ftest-coverage -fdump-ipa-profile=dump -c work.c")
        box.run(f"{gcc} -fprofile-generate main.c work.o -o app")
        box.run("./app")
        return box.files()

    def sizes(counts):
        return {
            (head[2], tag): len([*gcda.sites(values)] if tag in gcda.COMMON_VALUES else values)
            for head, counters in gcda.functions(counts)
            for tag, values in counters.items()
            if values
        }

    before = run("n / small")["work.gcda"]
    after = run(f"{MORE_DIVISIONS} + (memcpy(from, to, n & 7) == to)")
    expected = layout.of_object(after["work.gcno"], after["work.o"])
    assert layout.of_dump(after["work.gcno"], after["dump"].decode()) == expected
    assert sizes(layout.fitted(before, expected)) == sizes(after["work.gcda"]) != sizes(before)
    assert gcda.weights(layout.fitted(before, expected)) == gcda.weights(before)


@pytest.mark.parametrize("version", ["14", "19", "22"])
def test_clang_ignores_a_hidden_function_and_still_links_with_lto(box, version):
    need(clang := f"clang-{version}", tool := f"llvm-profdata-{version}")
    box.write("work.c", WORK % "n")
    box.write("main.c", MAIN)
    box.run(f"{clang} -O2 -fprofile-generate main.c work.c -o app")
    box.run("./app", LLVM_PROFILE_FILE="raw")
    box.run(f"{tool} merge raw -o whole")
    whole = box.files()["whole"]
    counts = {"main": 9000, "work": 9000, "other": 9000, "work.c:usual": 18000}
    assert profdata.busiest(whole) == counts
    (box.folder / "less").write_bytes(profdata.without(whole, {"work"}))
    box.run(f"{clang} -O2 -fprofile-use=less -c work.c")
    assert (inlines_target(box, "work"), inlines_target(box, "other")) == (False, True)
    box.run(f"{clang} -O2 -flto -fprofile-use=less -c work.c")
    box.run(f"{clang} -O2 -flto -fprofile-use=whole main.c work.o -o app")


_SMALL_WORDS = st.lists(st.integers(0, 90) | st.just(2**64 - 1), max_size=40)


@given(_SMALL_WORDS)
def test_a_damaged_profile_of_clang_is_read_to_an_end(words):
    content = b"\xfflprofi\x81" + struct.pack(f"<{len(words)}Q", *words)
    assert len(profdata.without(content, profdata.busiest(content))) == len(content)


_TAGS = st.sampled_from([gcda.FUNCTION, gcda.SUMMARY, gcda.ARCS, gcda.VALUES, gcda.INTERVALS])


@given(st.lists(st.tuples(_TAGS, st.lists(st.sampled_from([0, 1, 2**32 - 1]), max_size=9))))
def test_any_counts_of_gcc_come_out_with_the_sites_that_are_expected(records):
    words = [word for tag, body in records for word in (tag, 4 * len(body), *body)]
    counts = bytes(16) + struct.pack(f"={len(words)}I", *words)
    fitted = layout.fitted(counts, {"f": (1, 1, {gcda.VALUES: 2})}, spare_sites=3)
    for _, counters in gcda.functions(fitted):
        assert [len([*gcda.sites(counters[tag])]) for tag in gcda.COMMON_VALUES] == [5, 3]
