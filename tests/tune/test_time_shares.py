"""Where a project's time goes, the link choices that follow, and the advice on what to allow."""

import json
import os
import re

import pytest

from smartcc.measure.perf_events import Sampler
from smartcc.toolchain import machine_code

TUNE = "smartcc tune --json"
# It spends a fixed CPU time in the part that its argument names, whatever the machine's speed. It
# fails if any signal is handled, or if it has been given a variable.
BUSY = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
unsigned run(unsigned);
extern char **environ;
int main(int argc, char **argv) {
    static void *volatile blocks[512];
    char text[32];
    struct sigaction action;
    sigaction(SIGPROF, NULL, &action);
    if (argc > 2 && (action.sa_handler != SIG_DFL || *environ)) return 1;
    for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
        for (int i = 0; i < 4096; i++)
            if (*argv[1] == 'h') free(blocks[i % 512]), blocks[i % 512] = malloc(16 + i * 7 % 900);
            else if (*argv[1] == 'l') snprintf(text, sizeof text, "%d %g", i, i / 7.0);
            else if (*argv[1] == 'k' && i < 8) munmap(mmap(0, 1 << 20, 3, 0x8022, -1, 0), 1 << 20);
            else if (*argv[1] == 'o') run(20);
    return 0;
}
"""
WORK = """
unsigned step(unsigned s, unsigned i) { return s + (i & 7); }
unsigned run(unsigned n) {
    unsigned s = 1;
    for (unsigned i = 0; i < n; i++) s = step(s, i);
    return s;
}
"""
IDLE = "#include <stdlib.h>\nint main(void) { void *volatile p = malloc(1); return !p; }\n"
# It passes only with the C library's allocator, which keeps a block's size just before it.
PEEKING = """
#include <stdlib.h>
unsigned run(unsigned);
int main(void) {
    size_t *volatile block;
    for (int i = 0; i < 50000; i++) block = malloc(40);
    return !run(2000) || (block[-1] & ~7ul) != 48;
}
"""
# It runs a command for which perf_event_open fails, as it does in many containers.
DENYING = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {4, rules};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) || execvp(argv[1], argv + 1);
}
"""
MAKEFILE = """
CFLAGS = -O2 -fPIC
app: app.o libwork.so
\t$(CC) -o $@ $< -L. -lwork -Wl,-rpath,'$$ORIGIN'
test_peek: test_peek.o work.o
libwork.so: work.o
\t$(CC) -shared -o $@ $^
idle: idle.o
own: own.o
"""


def build(box, goals="app"):
    limiting = IDLE.replace("return !p", "return !p + mallopt(1, 0)").replace("stdlib", "malloc")
    sources = {"app": BUSY, "work": WORK, "idle": IDLE, "own": limiting, "test_peek": PEEKING}
    for name, text in sources.items():
        box.write(f"{name}.c", text)
    box.write("Makefile", MAKEFILE)
    box.run(f"make CC=smartcc {goals}")


def has_perf_events():
    try:
        Sampler(0, os.path.basename).close()
    except OSError:
        return False
    return True


def largest(report):
    assert sum(report["time_in"].values()) == pytest.approx(1, abs=0.01)
    return max(report["time_in"], key=report["time_in"].get)


def has(box, name, symbol):
    return symbol in machine_code.defined((box.folder / name).read_bytes())


def test_a_test_and_a_recording_are_sampled_unnoticed(box):
    build(box)
    report = box.json([*TUNE.split(), "--test", "env -i ./app kernel alone"])
    if not has_perf_events():  # nothing else reaches a program whose environment is cleared
        assert (report["time_in"], report["left_out"]) == (None, [])
        return
    assert (largest(report), report["left_out"]) == ("kernel", [])
    assert "fast_paths" not in report["link"]
    box.run("smartcc record -- ./app heap")
    report = box.json(TUNE)
    (advice,) = report["advice"]
    assert (largest(report), advice["option"], advice["interval"]) == (
        "heap",
        "--allow malloc",
        None,
    )
    assert advice["speedup"] > 1.3
    box.run("smartcc report")
    page = (box.folder / "smartcc-report.html").read_text()
    assert "the heap" in page
    assert "as estimated from the shares of the time" in page


def test_without_perf_events_one_more_run_is_sampled(box):
    build(box)
    box.write("deny.c", DENYING)
    box.run("gcc deny.c -o ../deny")
    report = box.json(f"../deny {TUNE} --trials 1 --objective size -- ./app libraries")
    assert largest(report) == "libraries"


def test_a_recording_gives_the_link_choices_to_each_program_that_can_have_them(box):
    build(box, "app idle own")
    box.run(["smartcc", "record", "--", "sh", "-c", "./app libraries && ./app own"])
    done = box.run("smartcc tune --allow malloc")
    assert "own cannot have mimalloc_small, as it calls mallopt" in done.stderr
    assert "Allocator: mimalloc_small, in " in done.stdout
    assert "search" not in done.stderr
    box.run("smartcc apply")
    box.run("make CC=smartcc app idle own")
    having = [name for name in ("app", "idle", "own") if has(box, name, "malloc")]
    assert (having, b"__wrap_snprintf" in (box.folder / "app").read_bytes()) == (
        ["app", "idle"],
        True,
    )
    before = [(box.folder / name).read_bytes() for name in ("app", "idle")]
    box.run("smartcc lock")
    box.run(
        "make -B CC=smartcc app idle", SMARTCC_MODE="strict", SMARTCC_HOME=str(box.base / "new")
    )
    assert [(box.folder / name).read_bytes() for name in ("app", "idle")] == before


def test_a_test_gets_the_allocator_and_its_failure_costs_only_that(box):
    build(box, "app test_peek")
    done = box.run([*TUNE.split(), "--allow", "malloc", "--test", "./test_peek"])
    report = json.loads(done.stdout)
    assert "malloc=mimalloc_small" in done.stderr
    assert ("malloc" in report["link"], report["link"]["lto"]) == (False, "on")


def test_direct_calls_are_advised_until_they_are_allowed(box):
    build(box)
    box.run("smartcc record -- ./app own")
    said = box.run("smartcc tune").stdout
    assert "`--allow direct-calls`" in said
    assert "could no longer override" in said
    (command,) = re.findall(r"smartcc config --project allow \w+", said)
    box.run(command)
    report = box.json(TUNE)
    assert (report["advice"], report["link"]["direct_calls"]) == ([], "on")
