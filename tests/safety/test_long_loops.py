"""A dense nest runs stock's code on small sizes, and a faster version on large ones."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smartcc.toolchain import c_text

PRODUCT = """#include <assert.h>
%s product(int n, int m, double *restrict c, const double *a, const double *b) {
    %s
    for (int i = 0; i < n; i++)
        for (int j = 0; j < %s; j++)
            for (int k = 0; k < m; k++) c[i * n + j] += a[i * m + k] * b[k * n + j];
    %s
}
"""
MAIN = """#include <stdio.h>
#include <stdlib.h>
double a[4096], b[4096], c[4096];
int main(int argc, char **argv) {
    int n = atoi(argv[1]); double sum = 0;
    for (int i = 0; i < 4096; i++) a[i] = rand() % 97 / 7.0, b[i] = rand() % 89 / 3.0;
    product(n, n, c, a, b);
    for (int i = 0; i < 4096; i++) sum += c[i] / (i + 1);
    printf("%a", sum);
}
"""
SIGNATURE = "%s product(int, int, double *, const double *, const double *);\n"


def build(box, result="void", before="", bound="n", after="", suffix="c", options="-O2"):
    """Return whether it has two versions, once it has given stock's output on both."""
    box.predict()
    source = (PRODUCT % (result, before, bound, after)).replace("restrict", "__restrict")
    box.write(f"k.{suffix}", source)
    box.write(f"main.{suffix}", SIGNATURE % result + MAIN)
    box.run(f"{box.cc.cxx} -x {'c' if suffix == 'c' else 'c++'} -O1 -c main.{suffix}")
    printed = []
    for compiler in (box.cc.c, "smartcc"):
        assert not box.run(f"{compiler} {options} -Wall -c k.{suffix}").stderr
        box.run(f"{box.cc.cxx} main.o k.o -o app")
        printed.append([box.run(f"./app {size}").stdout for size in (0, 3, 15, 16, 50)])
    assert printed[0] == printed[1]
    return "product_long_loops" in box.run("nm k.o").stdout


@pytest.mark.parametrize(
    "holes",
    [
        {},
        {
            "result": "double",
            "after": "return c[0];",
            "before": "int most = n - 1;",
            "bound": "most",
        },
        {"before": "assert(n >= 0);"},
        {"suffix": "cc"},
    ],
    ids=["plain", "result", "assert", "c++"],
)
def test_a_nest_gets_a_second_version_with_the_same_results(family_box, holes):
    assert build(family_box, **holes)


def test_only_long_loops_run_the_second_version_and_it_has_the_sources_lines(family_box):
    box = family_box
    assert build(box, options="-O2 -g -MMD")
    assert box.files()["k.d"].split() == [b"k.o:", b"k.c"]
    address = re.search(r"(\w+) t product_long", box.run("nm k.o").stdout)[1]
    assert re.search(r"/k\.c:[2-6]\b", box.run(f"addr2line -e k.o {address}").stdout)
    trapped = bytearray(box.files()["app"])
    start = int(re.search(r"(\w+) t product_long", box.run("nm app").stdout)[1], 16)
    trapped[start : start + 2] = b"\x0f\x0b"  # code lies at its own address in such a small file
    (box.folder / "app").write_bytes(trapped)
    assert [box.run(f"./app {n}", check=False).returncode for n in (15, 16)] == [0, -4]


@pytest.mark.parametrize(
    "holes",
    [
        {"before": "static int calls; c[0] += ++calls;"},
        {"before": "int most = (int)a[0] % 5;", "bound": "most"},
        {"before": "int most = n; most -= n / 2;", "bound": "most"},
    ],
    ids=["static", "loaded", "changed"],
)
def test_a_nest_that_cannot_be_copied_or_judged_on_entry_gets_plain_options(clang_box, holes):
    assert not build(clang_box, **holes)
    assert not any("polly" in word for word in clang_box.log()[-1]["commands"][0])


def test_gcc_unrolls_a_nest_of_known_size_in_place(box):
    box.predict()
    loops = "for (int i = 1; i < 500; i++) for (int j = 0; j < 500; j++)"
    box.write("k.c", f"void f(double (*a)[500]) {{ {loops} a[i][j] += a[0][j]; }}")
    box.run("gcc -O3 -c k.c -o plain.o")
    box.run("smartcc -O2 -c k.c")
    adds = [box.run(f"objdump -d {name}").stdout.count("addpd") for name in ("plain.o", "k.o")]
    assert (adds[1] > adds[0] > 0, "long_loops" in box.run("nm k.o").stdout) == (True, False)


PIECES = [
    "void f(int n)",
    "for (int i = 0; i < n; i++)",
    "for",
    *"(){};",
    '"',
    "'",
    "\n#",
    "n",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_is_read_to_its_end(text):
    code = c_text.only_code(text)
    assert len(code) == len(text)
    if found := c_text.definition(code, "f"):
        assert found.start < found.brace < found.end <= len(text)
        assert all(each.start < each.end for each in found.loops() or ())
