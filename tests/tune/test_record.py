"""smartcc record."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import small_project
from sandbox import ROOT, wait_until
from small_project import adopted, applied, with_make

from smartcc.store import recordings

# Each function is called in a process that ends in a way of its own.
SERVER = """
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
unsigned sum(unsigned), stride(unsigned);
int other(int);
int main(void) {
    char own[PATH_MAX] = "";
    if (!getuid() && (setgid(65534) || setuid(65534))) return 9;
    if (!fork()) return !other(500);
    wait(NULL);
    printf("%u %s\\n", sum(600), readlink("/proc/self/exe", own, sizeof own) ? own : "");
    fflush(stdout);
    return getchar() == 'x' ? 7 : pause();
}
"""


def listed(box):
    return [each["command"] for each in box.json("smartcc record --list --json")["recordings"]]


def test_a_run_is_as_it_would_be_and_loses_no_counts(family_box):
    small_project.write(box := family_box)
    box.write("server.c", SERVER)
    box.run("smartcc -O2 server.c sum.c step.c other.c -o server")
    argv, pipe = ["smartcc", "record", "--", "./server"], subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, **box.popen_options()) as server:
        assert server.stdout.readline() == f"600 {box.folder}/server\n"
        assert box.json("smartcc record --list --json")["recordings"][0]["running"]
        server.kill()
    assert server.returncode == -signal.SIGKILL
    report = box.json("smartcc tune --json")
    assert report["learned_from"] == [{"kind": "recording", "command": "./server"}]
    assert report["outputs"] == [{"path": f"{box.folder}/server", "adopted": True, "coverage": 1}]
    (recording,) = recordings.of_project(box.home, str(box.folder))
    assert not list(Path("/tmp").glob(f"smartcc-counts-{recording.name[:12]}*"))
    assert {each.name for each in recording.place(box.home).iterdir()} <= {
        "counts",
        "recording.json",
        "running",
        "times.json",
    }
    assert not any(p.lstat().st_mode & 0o022 for p in recording.place(box.home).rglob("*"))
    assert box.run("smartcc record -- ./server", stdin="x", check=False).returncode == 7


def test_recordings_add_up_survive_edits_and_can_be_dropped(family_box):
    with_make(box := family_box, "")
    assert box.run("smartcc record -- ./tool 600").stdout == "600\n"
    box.run("smartcc record -- sh -c './tool 500 other > made'")
    assert "nothing was recorded" in box.run("smartcc record -- true").stderr
    assert listed(box) == ["./tool 600", "sh -c './tool 500 other > made'"]
    box.write("other.c", "\nint new(void) { return 1; }\n" + small_project.OTHER)
    box.write("step.c", small_project.STEP.replace("return", "while (i > 9999) i /= 2; return"))
    box.run("make", CC="smartcc")
    report = box.json("smartcc tune --json")
    assert adopted(box, report) == ["libsum.so", "tool"]
    got = applied(box)
    assert (got["sum.c"], got["other.c"]) == ("tuned", "tuned")
    box.run("smartcc record --clear")
    assert listed(box) == []
    assert not list(Path(box.home.path(recordings.FOLDER)).iterdir())


def test_a_daemon_counts_until_it_ends_and_files_beside_it_reach_the_user(box):
    daemon = """
    #include <stdio.h>
    #include <string.h>
    #include <sys/auxv.h>
    #include <unistd.h>
    int main(void) {
        char path[4096];
        if (daemon(1, 0)) return 1;
        while (access("stop", F_OK)) usleep(10000);
        return !fopen(strcat(strcpy(path, (char *)getauxval(AT_EXECFN)), ".saved"), "w");
    }"""
    box.write("daemon.c", daemon)
    box.run("smartcc -O2 daemon.c -o daemon")
    box.run("smartcc record -- ./daemon")
    assert box.json("smartcc record --list --json")["recordings"][0]["running"]
    box.write("stop", "")
    wait_until((box.folder / "daemon.saved").exists)
    assert listed(box) == ["./daemon"]


def coverage(box):
    """Of each output that a tune adopts."""
    outputs = box.json("smartcc tune --json --trials 1")["outputs"]
    return [each["coverage"] for each in outputs if each["adopted"]]


def test_only_the_code_that_was_built_runs(box):
    def save(word):
        box.write("word.h", f'#define WORD "{word}"\n')

    box.write("main.c", "int say(void);\nint main(void) { return say() < 0; }\n")
    box.write("say.c", '#include <stdio.h>\n#include "word.h"\nint say() { return puts(WORD); }\n')
    rules = "CFLAGS = -O2 -fPIC\napp: main.o libsay.so\n\t$(CC) $< -L. -lsay -o $@ $(RPATH)\n"
    rules += "libsay.so: say.o\n\t$(CC) -shared $< -o $@\nsay.o: word.h\n"
    box.write("Makefile", rules + "RPATH = -Wl,-rpath,'$$ORIGIN'\n")
    save("built")
    box.run("make CC=smartcc")
    save("built")
    done = box.run("smartcc record -- ./app")
    assert (done.stdout, "has changed" in done.stderr) == ("built\n", False)

    save("edited")
    done = box.run("smartcc record -- ./app")
    assert done.stdout == "built\n"
    assert "word.h has changed since libsay.so was built" in done.stderr
    box.run("make CC=smartcc say.o")
    assert box.run("smartcc record -- ./app").stdout == "built\n"

    box.run("make CC=smartcc")
    rebuild = "sed -i s/edited/later/ word.h && make -s CC=smartcc libsay.so && ./app"
    rebuild += " && sed -i 's/< 0/> 0/' main.c && make -s CC=smartcc && ! ./app"
    assert box.run(["smartcc", "record", "--", "sh", "-c", rebuild]).stdout == "later\nlater\n"
    box.write("main.c", "int main(void) { return 0; }\n")
    assert "main.c has changed since app was built" in box.refusal("smartcc record -- ./app")


PLUG_IN = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
__attribute__((visibility("hidden"))) int has_feature(void);
static int plain(void) { return 7; }
static void *resolve(void) { return has_feature() ? plain : 0; }
int seven(void) __attribute__((ifunc("resolve")));
int start(void) {
    Dl_info own;
    dladdr(start, &own);
    return printf("%s %d\\n", own.dli_fname, seven());
}
"""
HOST = """
#include <dlfcn.h>
int main(int argc, char **argv) {
    return ((int (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "start"))() < 0;
}
"""


def test_a_plug_in_with_an_ifunc_knows_its_own_path_also_in_a_sanitized_host(family_box):
    (box := family_box).write("plug.c", PLUG_IN)
    box.write("cpu.c", "int has_feature(void) { return 1; }\n")
    box.write("host.c", HOST)
    box.run("smartcc -O2 -fPIC -shared plug.c cpu.c -o plug.so")
    hosts = {"plain": [], "address": ["-fsanitize=address"], "thread": ["-fsanitize=thread"]}
    for name, flags in hosts.items():
        box.run([box.cc.c, "host.c", *flags, "-o", box.bin / name])
    script = "; ".join(f"{name} {box.folder}/plug.so" for name in hosts)
    expected = box.run(["sh", "-c", script], check=False)
    done = box.run(["smartcc", "record", "--", "sh", "-c", script], check=False)
    assert (done.returncode, done.stdout) == (expected.returncode, expected.stdout)
    assert done.stdout.startswith(f"{box.folder}/plug.so 7\n" * 2)
    assert coverage(box) == [1]


# The argument says how it ends. malloc_stats writes to a full pipe while it holds the heap's lock.
ENDINGS = """
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
int by_exec(void), by_exit(void), by_signal(void), by_handler(void);
static void *later(void *unused) { usleep(100000); kill(getpid(), SIGTERM); pause(); return 0; }
static void quit(int number) { _exit(3); }
int main(int argc, char **argv) {
    static char junk[4096];
    int ends[2];
    pthread_t thread;
    if (*argv[1] == 'x') execl("/missing", "", NULL), by_exec(), execlp("true", "true", NULL);
    if (*argv[1] == 'e') _exit(by_exit());
    if (*argv[1] == 'r') return 0;
    if (signal(SIGTERM, *argv[1] == 'h' ? by_handler(), quit : (by_signal(), SIG_DFL))) return 9;
    pipe(ends), fcntl(ends[1], F_SETPIPE_SZ, sizeof junk), write(ends[1], junk, sizeof junk);
    dup2(ends[1], 2);
    pthread_create(&thread, 0, later, 0);
    malloc_stats();
}
"""
# It adopts orphans, as a container's first process does, and counts those of the first runs.
PARENT = """
import ctypes, os, subprocess
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
print([subprocess.call(["./app", how]) for how in "rex"])
try:
    print(os.waitpid(-1, 0x40000000))
except ChildProcessError:
    print([subprocess.call(["./app", how], timeout=60) for how in "sh"])
"""


def test_a_process_ends_as_it_would_keeps_its_counts_and_leaves_no_other(family_box):
    (box := family_box).write("app.c", ENDINGS)
    names = ("by_exec", "by_exit", "by_signal", "by_handler")
    box.write("ends.c", "".join(f"int {name}(void) {{ return 0; }}\n" for name in names))
    box.run("smartcc -O2 -fPIC -shared ends.c -o libends.so")
    box.run(f"smartcc -O2 -w app.c -pthread -L. -lends -Wl,-rpath,{box.folder} -o app")
    done = box.run(["smartcc", "record", "--", sys.executable, "-c", PARENT])
    assert done.stdout == f"[0, 0, 0]\n[{-signal.SIGTERM}, 3]\n"
    assert coverage(box) == [1, 1]


@pytest.mark.parametrize("words", ["", "--list -- true"])
def test_it_needs_one_thing_to_do(box, words):
    assert box.run(f"smartcc record {words}", check=False).returncode == 2
    assert "no program" in box.refusal("smartcc record -- ./missing")


def test_a_recording_of_format_1_still_teaches(box):
    sample = ROOT / "tests/stored/recording-1"
    shutil.copytree(sample / "recordings", place := Path(box.home.path("recordings")))
    (facts,) = place.glob("*/recording.json")
    facts.write_text(facts.read_text().replace('"/project', f'"{box.folder}'))
    shutil.copytree(sample, box.folder, dirs_exist_ok=True)
    box.run("smartcc -O2 tool.c sum.c step.c other.c -o tool")
    assert listed(box) == ["./tool 5000"]
    if box.run("gcc -dumpfullversion").stdout.strip() == "12.2.0":
        assert box.json("smartcc tune --json")["outputs"][0]["coverage"] == 0.75
    else:
        assert "is for gcc 12.2.0" in box.run("smartcc tune", check=False).stderr
