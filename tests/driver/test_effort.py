"""effort = high, and the C++20 units that CMake gives module options."""

import pytest
from sandbox import LOOP

from smartcc.toolchain import elf

MAIN = """
#include <stdio.h>
#include <stdlib.h>
long part(long);
int main(int argc, char **argv) {
    long sum = 0;
    for (int i = 0; i < 1000 * argc; i++) sum += part(i);
    printf("%ld\\n", sum);
}
"""
PLAIN = "long part(long n) { return n * 3; }"
GROW = """#include <stdlib.h>
__attribute__((alloc_size(1), noipa)) void *grow(size_t n) { return malloc(n); }
size_t length(void) { return 64; }
"""
OVERFLOWING = """#include <string.h>
__attribute__((alloc_size(1), noipa)) void *grow(size_t);
size_t length(void);
void *volatile kept;
int main(int argc, char **argv) { if (argc > 9) kept = memset(grow(4), 1, length()); }
"""


def build(box, part=PLAIN, link="", **variables):
    box.predict()
    box.write("main.c", MAIN)
    box.write("part.c", part)
    box.environment |= {"SMARTCC_EFFORT": "High", **variables}
    box.run("smartcc -O2 -c main.c part.c")
    box.run("ar rcs libpart.a part.o")
    box.run(f"smartcc main.o -L. -lpart {link} -o app")
    assert box.run("./app").stdout == "1498500\n"
    return box.last()


def is_inlined(box):
    return " part\n" not in box.run("nm -g app").stdout


def test_the_link_optimises_across_units_and_the_objects_stay_stock(family_box):
    box = family_box
    assert (build(box), is_inlined(box)) == ("predicted", True)
    box.run(f"{box.cc.c} -O2 -c part.c -o stock.o")
    assert box.files()["part.o"] == box.files()["stock.o"]
    box.run("smartcc -O2 main.c part.c -o app")
    assert (box.last(), is_inlined(box)) == ("predicted", True)
    assert (build(box, link="-fno-lto"), is_inlined(box)) == ("own_lto", False)
    assert (build(box, SMARTCC_EFFORT="normal"), is_inlined(box)) == ("link", False)


def test_only_the_lto_object_has_the_predicted_recipe(family_box):
    box = family_box
    box.predict("align_loops=32 level=3")
    box.write("a.c", LOOP)
    box.run("smartcc -O2 -c a.c", SMARTCC_EFFORT="high")
    ordinary, lto_object = box.log()[-1]["commands"]
    assert ("-O3" in ordinary, "-O3" in lto_object) == (False, True)
    box.run(f"{box.cc.c} -O2 -c a.c -o stock.o")
    assert box.files()["a.o"] == box.files()["stock.o"]


def test_units_that_disagree_on_a_type_are_linked_as_stock(box):
    assert build(box, "double part_of; long part(long n, ...) { return n * 3; }") == "lto_failed"


def test_a_warning_at_the_link_that_names_a_function_is_no_lost_symbol(box):
    box.write("grow.c", GROW)
    box.write("main.c", OVERFLOWING)
    box.run("gcc -O2 -flto -c main.c grow.c")
    assert "allocated by 'grow'\n" in box.run("gcc main.o grow.o", LC_ALL="C").stderr
    box.predict()
    box.run("smartcc -O2 main.c grow.c -o app", SMARTCC_EFFORT="high", LC_ALL="C")
    assert box.last() == "predicted"


@pytest.mark.parametrize(("name", "expected"), [("__listInsert", True), ("__popcountdi2", False)])
def test_only_a_name_that_the_compiler_may_call_keeps_its_unit_out_of_lto(box, name, expected):
    assert build(box, f"int {name}(long n) {{ return n; }}\n{PLAIN}") == "predicted"
    assert is_inlined(box) == expected


def test_an_unmeasured_allocator_is_no_dependency(family_box):
    part = (
        "void *last, *malloc(unsigned long); long part(long n) { last = malloc(n); return n * 3; }"
    )
    assert build(family_box, part, SMARTCC_ALLOW="malloc") == "predicted"
    assert elf.needed(family_box.files()["app"]) == ["libc.so.6"]


def test_a_wrong_effort_is_named(box):
    box.write("a.c", LOOP)
    assert "not normal or high" in box.run("smartcc -O2 -c a.c", SMARTCC_EFFORT="most").stderr
    assert box.last() == "bad_settings"


@pytest.mark.parametrize(
    ("head", "mapped", "expected"),
    [
        ("", "", "predicted"),
        ("", "other other.gcm\n", "modules"),
        ("export module sums;\n", "sums sums.gcm\n", "modules"),
        ("/* new */ export module sums;\n", "", "modules"),
    ],
)
def test_a_unit_with_module_options_and_no_module_gets_its_recipe(box, head, mapped, expected):
    box.predict("level=3")
    box.write(
        "a.cc", head + "int sum(int *a, int n) { int s = 0; while (n--) s += a[n]; return s; }"
    )
    box.write("a.modmap", f"$root .\n{mapped}")
    box.run(
        "smartc++ -O2 -std=c++20 -fmodules-ts -fmodule-mapper=a.modmap -MD -c a.cc",
        check=bool(mapped) or not head,
    )
    assert box.last() == expected


def test_an_lto_object_takes_a_gain_that_would_not_pay_for_a_compile(box):
    box.predict("level=3", gain=0.015)
    copies = (
        f"int f{n}(int *p) {{ int s = 0; while (*p) s += *p++ * {n}; return s; }}\n"
        for n in range(150)
    )
    box.write("a.c", "".join(copies))
    box.run("smartcc -O2 -c a.c")
    assert box.last() == "no_gain_expected"
    box.run("smartcc -O2 -c a.c", SMARTCC_EFFORT="high")
    assert "-O3" in box.log()[-1]["commands"][-1]


@pytest.mark.parametrize(("effort", "expected"), [("normal", "too_large"), ("high", "predicted")])
def test_an_amalgamation_is_compiled_again_only_at_high_effort(box, effort, expected):
    box.predict("level=3")
    box.write("all.c", LOOP + "/* another of its parts */\n" * 40_000)
    box.run("smartcc -O2 -c all.c", SMARTCC_EFFORT=effort)
    assert box.last() == expected
