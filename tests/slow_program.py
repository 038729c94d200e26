"""A program whose speed and behaviour are decided by its compiler's flags, not by the machine.

A wrapper around the real compiler defines FAST when a recipe adds a mark, such as -O3, so that a
search has a large and certain win to find, and a test can say what that build does wrong.
"""

import subprocess
import tempfile
from contextlib import closing
from functools import cache

from smartcc.store import database
from smartcc.toolchain import digests

TUNE = "smartcc tune --json --trials 3 --without pgo,lto"
WORK = """
#include "rounds.h"
#include <signal.h>
#include <unistd.h>
unsigned work(unsigned seed) {
    volatile unsigned spin = 0;
    unsigned i, rounds = 5 * ROUNDS;
#ifdef FAST
    rounds = ROUNDS;
    %s
#endif
    for (i = 0; i < rounds; i++) spin = spin * 3 + i;
    return seed * 7;
}
"""
MAIN = """
#include <stdio.h>
unsigned work(unsigned seed);
int main(int argc, char **argv) {
    unsigned seed = 5;
    FILE *out = argc > 1 ? fopen(argv[1], "a") : stdout;
    if (scanf("%u", &seed) == 0) return 3;
    fprintf(out, "%s %u\\n", argv[0], work(seed));
    return 0;
}
"""
MAKEFILE = """
CFLAGS = -O2 -MMD
app: main.o work.o
\t$(CC) -o $@ $^ -Wl,-Map=app.map
"""
_STOPWATCH = """
#include <stdio.h>
#include <time.h>
int main(void) {
    volatile unsigned spin = 0;
    clock_t start = clock();
    for (unsigned i = 0; i < 5000000; i++) spin = spin * 3 + i;
    printf("%f", (double)(clock() - start) / CLOCKS_PER_SEC);
}
"""
_STOCKS_SECONDS = 0.014  # several of the kernel's ticks, so that sampling finds the hot unit


@cache
def rounds():
    """Enough for this processor: some run the loop ten times as fast as others."""
    with tempfile.TemporaryDirectory() as folder:
        script = "gcc -O2 -x c - -o stopwatch && for _ in 1 2 3; do ./stopwatch; echo; done"
        said = subprocess.check_output(script, shell=True, cwd=folder, input=_STOPWATCH, text=True)
    return round(1_000_000 * max(1, _STOCKS_SECONDS / min(map(float, said.split()))))


def write(box, when_fast="", mark="-O3"):
    text = f'case "$*" in *{mark}*) set -- -DFAST "$@";; esac; exec {box.cc.c} "$@"'
    box.environment["SMARTCC_CC"] = str(box.script("marking-cc", text))
    box.write("work.c", WORK % when_fast)
    box.write("rounds.h", f"#define ROUNDS {rounds()}\n")
    box.write("main.c", MAIN)
    box.write("Makefile", MAKEFILE)
    box.predict()


def build(box, when_fast="", mark="-O3"):
    write(box, when_fast, mark)
    box.run("make CC=smartcc")


def tune_to(box, recipe, program="./app"):
    """Tune with PGO and LTO, and then put this recipe in the winner's place."""
    assert box.json(f"smartcc tune --json --trials 1 -- {program}")["adopted"]
    with closing(database.connect(box.home)) as connection, connection:
        connection.execute("UPDATE decisions SET recipe = ? WHERE recipe != ''", (recipe,))


def origins(box, count=2):
    """Rebuild, and return what each unit got."""
    box.run("make -B CC=smartcc")
    return [line["reason"] or line["origin"] for line in box.log() if line["source"]][-count:]


def same_code(box, first, second):
    return digests.of_code(box.folder / first) == digests.of_code(box.folder / second)
