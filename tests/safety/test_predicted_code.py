"""What no predicted recipe may do to a compile or to its program."""

import os
import subprocess
from pathlib import Path

import pytest
from sandbox import LOOP

from smartcc.learn import prediction
from smartcc.store import models

LABEL = """
int snprintf(char *, unsigned long, const char *, ...);
#define SAY(n) snprintf(text, sizeof text, "%d", key + n)
unsigned label(int key) {
    char text[200];
    return SAY(0) + SAY(1) + SAY(2) + SAY(3) + SAY(4) + SAY(5) + SAY(6) + SAY(7) + *text;
}
"""
WALK = """
unsigned down(int);
unsigned walk(int depth) {
    unsigned sum = down(depth - 1);
    for (int i = 0; i < (depth & 3); i++) sum = sum * 3 + i;
    return sum + label(depth);
}
"""
DOWN = """
int printf(const char *, ...); unsigned walk(int);
unsigned down(int depth) { return depth ? walk(depth) : 0; }
int main(void) { printf("%u", down(60000)); }
"""
CLEARING = """#include <stdlib.h>
#include <string.h>
void clear(int *t, size_t n) {
    memset(t, 0, n * sizeof *t);
    for (size_t i = 0; i < n; i += 3) t[i * 7 % n] += t[i] * 5 + i / 3;
    for (size_t i = 1; i < n; i += 2) t[i] += t[i - 1] >> 2;
}
int *table(size_t n) { int *t = malloc(n * sizeof *t); clear(t, n); return t; }
"""
TWIDDLES = """#include <math.h>
void twiddles(double *to, int n) {
    for (int k = 1; k < n; k++) to[2 * k] = cos(k * .1), to[2 * k + 1] = sin(k * .1);
}
"""
WARNED = """
%s
__attribute__((warning("weak"))) unsigned mix(const unsigned char *p, int n) {
    unsigned h = 7;
    for (int i = 0; i < n; i++) h = h * 31 + p[i];
#define STIR(k) for (int i = k; i < n; i++) h += p[i] * p[i - k] ^ (h << k);
    STIR(1) STIR(2) STIR(3) STIR(4) STIR(5) STIR(6)
    return h;
}
unsigned digest(const unsigned char *p, int n) { return mix(p, n) + 1; }
"""
INLINING = {
    "gcc": "-O3 --param=max-inline-insns-auto=999",
    "clang": "-O3 -mllvm -inline-threshold=9999",
}


def inline_all(box):
    """The predicted recipe then inlines all that it may, and stock nothing but the smallest."""
    box.predict("level=3")
    more = INLINING[box.cc.family].removeprefix("-O3 ")
    text = f'case "$*" in *-O3*) set -- {more} "$@";; esac; exec {box.cc.c} "$@"'
    box.environment["SMARTCC_CC"] = str(box.script("inlining-cc", text))


def test_a_helpers_buffer_stays_out_of_a_recursions_frames(each_box):
    box = each_box
    inline_all(box)
    box.write("walk.c", LABEL + WALK)
    box.write("down.c", DOWN)

    def status(compiler):
        box.run(f"{compiler} -c walk.c")
        box.run(f"{box.cc.c} walk.o down.c -o app")
        return box.run(["sh", "-c", "ulimit -s 8192; ./app"], check=False).returncode

    assert status(f"{box.cc.c} {INLINING[box.cc.family]}") != 0
    assert status(f"{box.cc.c} -O2") == 0
    assert (status("smartcc -O2"), box.last()) == (0, "predicted")


def test_malloc_does_not_become_calloc(family_box):
    box = family_box
    inline_all(box)
    box.write("a.c", CLEARING)
    box.run(f"{box.cc.c} {INLINING[box.cc.family]} -c a.c")
    assert "calloc" in box.run("nm a.o").stdout
    box.run(f"{box.cc.c} -O2 -c a.c")
    stocks = box.run("nm -u a.o").stdout
    box.run("smartcc -O2 -c a.c")
    assert (box.last(), box.run("nm -u a.o").stdout) == ("predicted", stocks)


def test_the_parts_of_sincos_are_no_new_calls(box):
    box.predict("level=3")
    box.write("a.c", TWIDDLES)
    box.run(f"{box.cc.c} -O2 -c a.c")
    assert box.run("nm -uj a.o").stdout == "sincos\n"
    box.run("smartcc -O2 -c a.c")
    assert (box.last(), box.run("nm -uj a.o").stdout) == ("predicted", "cos\nsin\n")


@pytest.mark.parametrize("command", ["-c a.c", "a.c -o app"])
def test_code_with_a_library_call_that_stock_lacks_is_not_kept(family_box, command):
    box = family_box
    box.predict("level=3")
    box.script("other-cc", f'case "$*" in *-O3*) set -- -DNEW "$@";; esac; exec {box.cc.c} "$@"')
    box.write("a.c", LOOP + "#ifdef NEW\nint said(char *s) { return puts(s); }\n#endif\n")
    for _ in ("checked", "remembered"):
        box.run(f"smartcc -O2 {command}", SMARTCC_CC="other-cc")
        assert box.last() == "new_call"
        assert "puts" not in box.run(f"nm {'a.o' if '-c' in command else 'app'}").stdout


@pytest.mark.parametrize("option", ["-Werror", ""])
def test_a_frame_past_the_users_limit_is_not_kept(family_box, option):
    box = family_box
    box.predict("level=3")
    text = f'case "$*" in *-O3*) N=999;; *) N=9;; esac; exec {box.cc.c} -DN=$N "$@"'
    box.environment["SMARTCC_CC"] = str(box.script("growing-cc", text))
    box.write("a.c", LOOP + "int f(void) { char text[N]; return puts(text); }")
    options = f"-O2 -Wframe-larger-than=256 {option}"
    box.run(f"growing-cc {options} -c a.c -o stock.o")
    assert (box.run(f"smartcc {options} -c a.c").stderr, box.last()) == ("", "frame_limit")
    assert box.files()["a.o"] == box.files()["stock.o"]
    box.run(f"smartcc {options.replace('256', '2000')} -c a.c")
    assert box.last() == "predicted"


@pytest.mark.parametrize("head", ["", '#pragma GCC diagnostic error "-Wattribute-warning"'])
def test_a_warning_that_inlining_would_hide_appears_every_time(family_box, head):
    box = family_box
    inline_all(box)
    box.write("a.c", WARNED % head)
    stock = box.run(f"{box.cc.c} -O2 -c a.c", check=False)
    assert "weak" in stock.stderr
    assert not box.run("inlining-cc -O3 -c a.c").stderr
    for _ in range(2):
        done = box.run("smartcc -O2 -c a.c", check=False)
        assert (done.returncode, done.stderr) == (stock.returncode, stock.stderr)
        assert box.last() == ("compile_error" if head else "predicted")


def test_a_quiet_unit_is_compiled_once_from_its_second_build_on(family_box):
    box = family_box
    box.predict("level=3")
    box.script("counting", f'echo "$*" >> {box.base}/calls; exec {box.cc.c} "$@"')
    box.write("a.c", LOOP)
    box.run("smartcc -O2 -Wall -Werror -c a.c", SMARTCC_CC="counting")
    (box.base / "calls").unlink()
    box.run("smartcc -O2 -Wall -Werror -c a.c", SMARTCC_CC="counting")
    assert (box.last(), (box.base / "calls").read_text().count("a.c")) == ("predicted", 1)


@pytest.mark.parametrize(
    "command",
    [
        "-O2 -c a.c",
        "-O1 -c a.c b.c",
        "-O2 b.c a.c -o app",
        "-O2 -MMD b.c a.c -o app",
        "-O1 -MD -c a.c",
    ],
)
def test_a_header_that_is_a_named_pipe_is_read_once(family_box, command):
    box = family_box
    box.predict("level=3")
    summing = "int sum(int *p, int n) { int s = K; while (n--) s += p[n]; return s; }"
    box.write("a.c", f'#include "parts/made.h"\n{summing}')
    box.write("b.c", LOOP)
    (box.folder / "parts").mkdir()
    os.mkfifo(pipe := box.folder / "parts" / "made.h")
    with subprocess.Popen(["sh", "-c", 'echo "#define K 3" > "$0"', pipe]):
        box.run(f"timeout 60 smartcc {command}")
    assert box.last() == "stdin"


def test_a_recipe_that_compiles_for_too_long_is_given_up_once(family_box):
    box = family_box
    box.predict("level=3")
    spin = f"echo >> {box.base}/tries; while :; do :; done"
    box.script("slow-cc", f'case "$*" in *a.c*-O3*) {spin};; esac; exec {box.cc.c} "$@"')
    box.write("a.c", LOOP)
    box.run(f"{box.cc.c} -O2 -c a.c -o stock.o")
    for _ in range(2):
        assert box.run("smartcc -O2 -c a.c", SMARTCC_CC="slow-cc").stderr == ""
        assert (box.last(), box.files()["a.o"]) == ("slow_compile", box.files()["stock.o"])
    assert (box.base / "tries").read_text() == "\n"


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_what_can_lose_much_is_left_to_tune(family, monkeypatch):
    monkeypatch.setattr(prediction, "WORTHWHILE", -1.0)  # so that no recipe is merely too weak
    model = models.load_starter(family)
    ranked = [each | {"weight": 1.0} for each in model["programs"]]
    assert "inline=more" in Path(models.starter_path(family)).read_text()
    for level in "23":
        recipes = " ".join(text for text, _ in prediction.worthwhile(ranked, level, "", 100))
        assert not any(name in recipes for name in ("inline", "unroll", "polly"))
        assert "level=3" in recipes
