"""clang's context-sensitive PGO: a second profile, taken after the winner's own inlining."""

import shutil

import pytest
import slow_program
from sandbox import CLANGS, Sandbox, installed
from slow_program import same_code

WORK = """
#include "rounds.h"
extern const int in_context __attribute__((weak));
unsigned work(unsigned seed) {
    volatile unsigned spin = 0;
    unsigned i, rounds = 6 * ROUNDS;
#ifdef FAST
    rounds = &in_context ? ROUNDS : 3 * ROUNDS;
#endif
    for (i = 0; i < rounds; i++) spin = spin * 3 + i;
    return seed * 7;
}
"""
# Only a link whose profile really has counts in context gets the object that makes it fastest.
COMPILER = """
case " $* " in *" -c "*) ;; *)
    for word; do case $word in -fprofile-use=*)
        {tool} show --showcs --all-functions "${{word#*=}}" | grep -q Hash && set -- "$@" {mark}
    esac; done
esac
case "$*" in *-flto*-fprofile-use*) set -- -DFAST "$@";; esac
exec {cc} "$@"
"""
TUNE = "smartcc tune --json --output ../best"


def build(base, toolchain):
    box = Sandbox(base, installed(toolchain))
    slow_program.write(box)
    box.write("work.c", WORK)
    box.write("../mark.c", "const int in_context = 1;")
    box.run("gcc -c ../mark.c -o ../mark.o")
    tool = box.run(f"{toolchain.c} -print-prog-name=llvm-profdata").stdout.strip()
    box.script("marking-cc", COMPILER.format(tool=tool, mark=base / "mark.o", cc=toolchain.c))
    box.run("make CC=smartcc")
    return box


def has_context(box, cwd="."):
    assert box.run("./app", cwd=cwd).stdout == "./app 35\n"
    return " R in_context" in box.run("nm app", cwd=cwd).stdout


@pytest.mark.parametrize(
    "toolchain",
    [CLANGS[-1], pytest.param(CLANGS[0], marks=pytest.mark.lengthy)],
    ids=lambda each: each.c,
)
@pytest.mark.lengthy
def test_the_second_profile_is_adopted_applied_shipped_and_renewed(tmp_path, toolchain):
    box = build(tmp_path, toolchain)
    report = box.json(f"{TUNE} --trials 20 -- ./app")
    assert report["link"]["cs_pgo"] == "on"
    assert report["contributions"]["cs_pgo"]["gain"] > 1
    box.run("make -B CC=smartcc")
    assert has_context(box)
    assert same_code(box, "app", "../best")
    assert "-fprofile-use=" in box.run("smartcc explain -- -o app main.o work.o").stdout

    box.run("smartcc lock")
    box.run("smartcc flags --format make")
    shutil.copytree(box.folder, tmp_path / "clone")
    fresh = {"cwd": "../clone", "SMARTCC_HOME": str(tmp_path / "empty")}
    box.run("make -B CC=smartcc", SMARTCC_MODE="frozen", **fresh)
    assert has_context(box, "../clone")
    if toolchain is CLANGS[-1]:  # an older one's fragment has no LTO
        box.run("make -B -f Makefile -f smartcc.mk CC=marking-cc", cwd="../clone")
        assert has_context(box, "../clone")

    box.write("../clone/main.c", slow_program.MAIN + "int added;\n")
    box.run("make -B CC=smartcc", **fresh)
    assert box.json(f"{TUNE} --trials 1 -- ./app", **fresh)["link"]["cs_pgo"] == "on"


@pytest.mark.lengthy
def test_a_link_goes_without_a_profile_that_is_gone(tmp_path):
    box = build(tmp_path, CLANGS[-1])
    assert box.json(f"{TUNE} --trials 20 -- ./app")["link"]["cs_pgo"] == "on"
    box.run("make -B CC=smartcc")
    shutil.rmtree(box.home.path("profiles"))
    assert box.run("smartcc -o app main.o work.o -Wl,-Map=app.map").stderr == ""
    assert (box.last(), has_context(box)) == ("tuned", False)
