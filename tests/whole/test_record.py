"""smartcc record."""

import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import small_project
from sandbox import ROOT, wait_until
from small_project import adopted, applied, with_make

from smartcc.kd import recordings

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
