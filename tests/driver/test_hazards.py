"""Units that a recipe could break stay stock, and others like them do not."""

import os

import pytest
from sandbox import LOOP

from smartcc.toolchain import digests

CUBES = """
#include <math.h>
#include <stdio.h>
int main(void) {
    int roots[16];
    for (int i = 0; i < 16; i++) roots[i] = (int)cbrt(i * i * i);
    for (int i = 0; i < 16; i++) printf("%d\\n", roots[i]);
}
"""
KERNEL = "void f(double *v, int n) { while (n--) v[n] = %s; }"


def test_a_predicted_level_is_forbidden_to_fold_libm(box):
    box.predict("level=3")
    box.write("a.c", CUBES)
    box.run("smartcc -O2 a.c -lm -o ours")
    box.run("gcc -O2 a.c -lm -o stock")
    assert (box.last(), box.run("./ours").stdout) == ("predicted", box.run("./stock").stdout)
    assert "-fno-builtin-cbrt" in box.log()[-1]["commands"][0]


@pytest.mark.parametrize(
    ("source", "options", "outcome"),
    [
        (KERNEL % "__builtin_cbrt(v[n]) * 0.3 + 1", "", "predicted"),
        (KERNEL % "__builtin_cbrt(v[n])", "-flto", "own_lto"),
        ('__attribute__((target("fma")))' + KERNEL % "v[n] * 3 + 1", "", "float_sensitive"),
        (KERNEL % "v[n] * 3 + 1", "-mfma -ffp-contract=off", "predicted"),
        (KERNEL % "v[n] * 3 - v[n + 1]", "-mfma -ffp-contract=off", "float_sensitive"),
        (LOOP + "int puts(const char *s) { return *s; }", "", "defines_libc"),
    ],
)
def test_what_stays_stock(box, source, options, outcome):
    box.predict("level=3")
    box.write("a.c", source)
    for _ in ("analysed", "remembered"):
        box.run(f"smartcc -O2 {options} -c a.c")
        assert box.last() == outcome


@pytest.mark.parametrize("level", ["-O2", "-O3"])
def test_an_included_stream_reaches_the_real_compile(family_box, level):
    box = family_box
    box.predict("align_loops=32 level=3")
    box.write("a.c", '#include "/dev/stdin"\n' + LOOP)
    for name in ("first", "second"):
        box.run(f"smartcc {level} -c a.c", stdin=f"int {name};")
        assert name in box.run("nm a.o").stdout


def test_a_header_that_becomes_a_pipe_is_left_to_the_real_compile(box):
    box.predict("level=3")
    box.write("a.c", '#include "a.h"\n' + LOOP)
    box.write("a.h", "")
    box.run("smartcc -O2 -c a.c")
    script = "rm a.h; mkfifo a.h; echo 'int piped;' > a.h & timeout 60 smartcc -O2 -c a.c; nm a.o"
    assert "piped" in box.run(["sh", "-c", script]).stdout
    assert box.last() == "stdin"


def test_a_digest_opens_no_stream(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert digests.of_files(str(tmp_path), ["pipe"]) != digests.of_files(str(tmp_path), ["missing"])
