"""One plan for the programs of a project: what each gets, and what is left of it afterwards."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import results
from sandbox import CLANGS, ROOT, Sandbox, installed
from slow_program import same_code

from smartcc.store import database
from smartcc.toolchain.pgo import gcda

# Only a profile or LTO shows the compiler that the divisor is 1.
WORK = """
unsigned NAME(unsigned n, unsigned d) {
    unsigned s = 1;
    while (n--) s = (s * 5 + n) / d / d / d + sizeof "NAME";
    return s;
}
"""
MAIN = """
#include <stdio.h>
unsigned NAME(unsigned, unsigned), spare(unsigned);
int main(int argc, char **argv) {
    printf("%u\\n", argc > 2 ? spare(argc) : NAME(2000000, 1));
    return 0;
}
"""
MAKEFILE = """
CFLAGS = -O2
all: a/tool b/tool
a/tool: one.o work.o spare.o
\t$(CC) -o $@ $^
b/tool: two.o work.o spare.o
\t$(CC) -o $@ $^
"""
TUNE = "smartcc tune --json --trials 1"


def write(box, makefile=MAKEFILE):
    box.predict()
    box.write("Makefile", makefile)
    box.write("work.c", "".join(WORK.replace("NAME", name) for name in ("one", "two")))
    box.write("spare.c", "unsigned spare(unsigned n) { return n * n; }\n")
    for name, folder in (("one", "a"), ("two", "b")):
        box.write(f"{name}.c", MAIN.replace("NAME", name))
        (box.folder / folder).mkdir()
    box.run("make CC=smartcc")


def rebuild(box):
    box.run("smartcc apply")
    box.run("make CC=smartcc")
    return [each["applied"] for each in box.json("smartcc status --json")["programs"]]


def defines(box, program, name):
    return f" T {name}\n" in box.run(f"nm {program}").stdout


def counted(box, plan):
    """How many functions of work.c have counts."""
    (path,) = (box.home.path(u.profile) for u in plan.units.values() if "work.c" in u.source)
    if box.cc.family == "gcc":
        return gcda.coverage(Path(path).read_bytes())[0]
    shown = box.run([box.cc.c.replace("clang", "llvm-profdata"), "show", "--all-functions", path])
    return sum(f"  {name}:" in shown.stdout for name in ("one", "two"))


def test_a_second_program_adds_to_the_plan_and_can_be_forgotten(family_box):
    write(box := family_box)
    assert box.json(f"{TUNE} -- a/tool")["adopted"]
    assert counted(box, results.stored(box.home)[0][0]) == 1
    box.write("two.c", MAIN.replace("NAME", "two").replace("2000000", "spare(1400)"))
    box.run("make CC=smartcc")
    assert box.json(f"{TUNE} --output ../confirmed -- b/tool")["adopted"]
    (plan, _), (same, _) = results.stored(box.home)
    assert (plan, counted(box, plan)) == (same, 2)
    assert rebuild(box) == [True, True]
    assert same_code(box, "b/tool", "../confirmed")
    assert not defines(box, "a/tool", "one")
    assert [defines(box, f"{each}/tool", "spare") for each in "ab"] == [True, False]
    box.run("smartcc kd forget b/tool")
    box.run("make -B CC=smartcc")
    assert [defines(box, "a/tool", "one"), defines(box, "b/tool", "two")] == [False, True]
    ((plan, _),) = results.stored(box.home)
    treated = {os.path.basename(each.source) for each in plan.units.values() if each.recipe}
    assert treated == {"one.c", "work.c"}


def test_counts_with_which_an_earlier_program_goes_wrong_are_left_out(family_box):
    write(box := family_box)
    box.write("input", "")
    calls_two = "unsigned two(unsigned, unsigned); unsigned spare(unsigned n) { return two(n, n); }"
    box.write("spare.c", calls_two)
    box.run("make CC=smartcc")
    tells_builds_apart = "'{exe} && if [ -e ../strict ]; then cksum < {exe}; fi'"
    first = f"{TUNE} --input input --run {tells_builds_apart} -- a/tool"
    assert box.json(first)["adopted"]
    (box.base / "strict").touch()
    said = box.run(["sh", "-c", f"cd b && {TUNE} -- ./tool"]).stderr
    assert "goes wrong with this one's counts" in said
    assert counted(box, results.stored(box.home)[0][0]) == 1


def test_a_program_that_loses_speed_by_anothers_counts_is_named(box):
    write(box)
    slightly_faster = MAIN.replace("NAME(2000000, 1)", "NAME(2000000, 3) + NAME(20000, 1)")
    box.write("two.c", slightly_faster.replace("NAME", "one"))
    box.run("make CC=smartcc")
    first = box.json(f"{TUNE} --without lto -- b/tool")
    said = box.run(f"{TUNE} --without lto -- a/tool").stderr
    assert first["adopted"]
    assert "running `b/tool` again" in said
    assert "keeps about" in said or "slower than stock with this one's counts" in said


SHARED = """
CFLAGS = -O2 -fPIC
all: a/tool b/tool
libwork.so: work.o spare.o
\t$(CC) -shared -o $@ $^
a/tool: one.o libwork.so
\t$(CC) -o $@ $< -L. -lwork -Wl,-rpath,$(CURDIR)
b/tool: two.o libwork.so
\t$(CC) -o $@ $< -L. -lwork -Wl,-rpath,$(CURDIR)
"""


def test_a_shared_library_keeps_the_link_that_its_first_program_was_checked_with(box):
    write(box, SHARED)
    assert box.json(f"{TUNE} --without lto -- a/tool")["adopted"]
    assert box.json(f"{TUNE} -- b/tool")["adopted"]
    plan = results.stored(box.home)[0][0]
    assert (counted(box, plan), str(box.folder / "libwork.so") in plan.links) == (2, False)
    assert rebuild(box) == [True, True]


def test_each_compiler_keeps_its_own_result(box):
    write(box)
    clang = {"SMARTCC_CC": installed(CLANGS[-1]).c}
    box.run(f"{TUNE} --output ../gcc -- a/tool")
    box.run("make -B CC=smartcc", **clang)
    box.run(f"{TUNE} --output ../clang -- a/tool", **clang)
    for name, variables in (("gcc", {}), ("clang", clang)):
        box.run("make -B CC=smartcc", **variables)
        assert same_code(box, "a/tool", f"../{name}")
        assert box.json("smartcc apply --json")["programs"][0]["applied"]


def test_a_lost_lto_object_is_made_again_and_a_lost_profile_is_named(box):
    write(box)
    box.run(f"{TUNE} --output ../confirmed -- a/tool")
    assert rebuild(box) == [True]
    shutil.rmtree(box.home.path("twins"))
    box.run("make -W one.c CC=smartcc")
    assert not box.json("smartcc status --json")["programs"][0]["applied"]
    assert rebuild(box) == [True]
    assert same_code(box, "a/tool", "../confirmed")
    shutil.rmtree(box.home.path("profiles"))
    assert rebuild(box) == [False]
    assert all("profiles/" in box.run(f"smartcc {verb}").stdout for verb in ("status", "apply"))


def test_a_lock_tells_two_outputs_of_one_name_apart_in_any_build_folder(box):
    write(box)
    results.store(box, "a/tool", dict.fromkeys(("one.c", "work.c"), "level=3 lto=on"), "lto=on")
    box.run("smartcc lock")
    other = {"SMARTCC_HOME": str(box.base / "teammate"), "SMARTCC_MODE": "frozen"}
    for folder in "ab":
        (box.folder / "out" / folder).mkdir(parents=True)
    box.run("make -C out -f ../Makefile VPATH=.. CC=smartcc -B", **other)
    assert [defines(box, "out/a/tool", "one"), defines(box, "out/b/tool", "two")] == [False, True]
    box.run("smartcc lock --check", **other)


def test_a_lock_keeps_what_high_effort_gave_the_build(box):
    write(box)
    box.run("make -B CC=smartcc", SMARTCC_EFFORT="high")
    shutil.copy(box.folder / "a/tool", box.base / "high")
    box.run("smartcc lock")
    box.run("make -B CC=smartcc", SMARTCC_MODE="frozen")
    assert not defines(box, "a/tool", "one")
    assert same_code(box, "a/tool", "../high")
    box.run("smartcc lock --check")


def test_a_profile_and_a_search_are_not_reused_once_an_unnamed_input_has_changed(box):
    write(box)
    reading = 'unsigned d; if (fscanf(fopen("d", "r"), "%u", &d) != 1) return 1; printf('
    box.write(
        "one.c",
        MAIN.replace("printf(", reading)
        .replace("NAME(2000000, 1", "one(2000000, d")
        .replace("NAME", "one"),
    )
    box.run("make CC=smartcc")
    found = []
    for divisor in "1", "1", "16":
        box.write("d", divisor)
        said = box.run(f"{TUNE} -- a/tool").stderr
        found.append((results.stored(box.home)[0][0].profiles, "earlier" in said))
    assert found[0][0] == found[1][0] != found[2][0]
    assert [resumed for _, resumed in found] == [False, True, False]


ADD = """
import os, sys
from smartcc.store import database, plans
from smartcc.store.home import Home

kd, left = database.connect(Home(sys.argv[1])), int(sys.argv[2])
(plan,) = plans.load(kd)
for each in (*plan.units.values(), *plan.links.values()):
    each.recipe = "level=2"

def count(statement):
    global left
    if (left := left - 1) == 0:
        os.kill(os.getpid(), 9)

kd.set_trace_callback(count)
plans.add(kd, plan)
"""


def test_a_kill_before_any_statement_leaves_the_old_plan_or_the_new(box):
    write(box)
    results.store(box, "a/tool", {"work.c": "level=3 lto=on"}, "lto=on")

    def recipes():
        ((plan, _),) = results.stored(box.home)
        return [each.recipe for each in (*plan.units.values(), *plan.links.values())]

    old, argv, kills = recipes(), [sys.executable, "-c", ADD, box.home.folder], 1
    while subprocess.run([*argv, str(kills)], cwd=ROOT, check=False).returncode == -signal.SIGKILL:
        assert recipes() == old
        kills += 1
    assert (recipes(), kills > 10) == (["level=2"] * len(old), True)


def test_a_second_program_that_only_catches_up_with_stock_gets_its_result(box):
    """Its function is slow under any profile that does not have it."""
    write(box)
    slow = "#ifdef SLOW\n#define TIMES 4\n#else\n#define TIMES 1\n#endif\n"
    two = """unsigned two(unsigned n, unsigned d) {
        volatile unsigned s = 0;
        for (n *= TIMES * 4; n; n--) s += d;
        return 1;
    }
    """
    box.write("work.c", slow + WORK.replace("NAME", "one") + two)
    counted = "for w; do case $w in -fprofile-use=*) p=${w#*=};; esac; done"
    alone = '[ -z "$p" ] || [ -e "$MARK" -a "$p/smartcc.gcda" -nt "$MARK" ] || set -- -DSLOW "$@"'
    box.environment["SMARTCC_CC"] = str(
        box.script("slow-cc", f'MARK={box.base}/mark; {counted}; {alone}; exec gcc "$@"')
    )
    box.run("make -B CC=smartcc")
    assert box.json(f"{TUNE} -- a/tool")["adopted"]
    (box.base / "mark").touch()
    shutil.rmtree(box.home.path("cache"))
    second = box.json(f"{TUNE} -- b/tool")
    assert (second["adopted"], second["speedup"] < 1.5) == (True, True)


def test_a_stored_context_sensitive_profile_still_builds_and_is_renewed_as_a_plain_one(tmp_path):
    write(box := Sandbox(tmp_path, installed(CLANGS[-1])))
    box.run(f"{TUNE} -- a/tool")
    with closing(database.connect(box.home)) as connection, connection:
        connection.execute("UPDATE links SET recipe = 'cs_pgo=on ' || recipe")
    box.run("make -B a/tool CC=smartcc")
    assert (box.last(), "-fprofile-use=" in str(box.log()[-1]["commands"])) == ("tuned", True)
    box.write("work.c", (box.folder / "work.c").read_text() + "int added;\n")
    box.run("make a/tool CC=smartcc")
    link = box.json(f"{TUNE} -- a/tool")["link"]
    assert ("lto" in link, "cs_pgo" in link) == (True, False)
