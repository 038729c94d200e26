"""The driver as a process: finding the compiler, modes, the log, and failing safely."""

import os
import pty
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import platformdirs
import psutil
import pytest
from sandbox import LOOP, SMARTCC, wait_until

from smartcc.store import database
from smartcc.store.home import Home

REAL_GCC = shutil.which("gcc")
GUARDS = [
    *("--param=large-stack-frame=64", "--param=large-stack-frame-growth=50"),
    *("-fno-split-paths", "--param=max-peel-branches=0"),
]
RECIPE = " ".join(["-O3", "-falign-loops=32", *GUARDS])


@pytest.fixture
def ready(box):
    box.write("a.c", LOOP)
    box.predict("align_loops=32 level=3")
    return box


def built_like(box, command):
    box.run(f"{command} -o reference.o")
    return box.files()["a.o"] == box.files()["reference.o"]


def test_gcc_gets_flags_and_the_log_says_so(ready):
    ready.run("smartcc -O2 -c a.c")
    (line,) = ready.log()
    assert (line["origin"], line["reason"], line["source"]) == ("predicted", None, "a.c")
    assert line["commands"] == [["gcc", "-falign-loops=32", *GUARDS, "-O2", "-c", "a.c", "-O3"]]
    assert built_like(ready, f"gcc {RECIPE} -c a.c")


def test_clang_gets_an_opt_pipeline(clang_box):
    clang_box.write("a.c", LOOP)
    clang_box.predict("level=3 passes=licm,default")
    clang_box.run("smartcc -O2 a.c -o app")
    opt = clang_box.log()[-1]["commands"][1]
    assert opt[1] == "-passes=function(loop-mssa(licm)),default<O3>"
    clang_box.run(f"{clang_box.cc.c} -O2 a.c -o stock")
    assert clang_box.run("./app").stdout == clang_box.run("./stock").stdout


def test_clang_without_a_matching_opt_gets_flags(clang_box):
    lone = clang_box.script("lone-clang", f'exec {clang_box.cc.c} "$@"')
    for name in ("opt", "opt-14", "opt-19"):
        clang_box.script(name, "echo LLVM version 3.4.0")
    clang_box.write("a.c", LOOP)
    clang_box.predict_something()
    clang_box.run("smartcc -O2 -c a.c", SMARTCC_CC=str(lone))
    assert clang_box.last() == "predicted"
    assert len(clang_box.log()[-1]["commands"]) == 1


def test_gcc_runs_no_llvm_tool(ready):
    for name in ("clang", "opt", "opt-12", "llvm-profdata"):
        ready.script(name, f"touch {ready.folder}/called")
    ready.run("smartcc -O2 -c a.c")
    assert ready.last() == "predicted"
    assert "called" not in ready.files()


@pytest.mark.parametrize(("mode", "reason"), [("off", "off"), (" Frozen ", "not_locked")])
def test_modes_that_stay_stock_do_not_open_the_kd(box, mode, reason):
    box.write("a.c", LOOP)
    box.run("smartcc -O2 -c a.c", SMARTCC_MODE=mode)
    assert box.last() == reason
    assert built_like(box, "gcc -O2 -c a.c")
    assert not os.path.exists(box.home.database)


def test_a_mistyped_mode_warns_and_builds_stock(ready):
    done = ready.run("smartcc -O2 -c a.c", SMARTCC_MODE="fast")
    assert "SMARTCC_MODE is 'fast'" in done.stderr
    assert built_like(ready, "gcc -O2 -c a.c")


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        ("smartcc gcc", {"SMARTCC_CC": "missing"}),
        (f"smartcc {REAL_GCC}", {}),
        ("smartcc smartcc", {}),
        ("smartcc", {"SMARTCC_CC": "smartcc"}),
        ("smartcc", {"SMARTCC_CC": " gcc -pipe "}),
        ("smartcc", {"SMARTCC_CC": None, "CC": "smartcc"}),
    ],
)
def test_ways_to_name_the_compiler(ready, command, variables):
    ready.run(f"{command} -O2 -c a.c", **variables)
    assert len(ready.log()) == 1
    assert built_like(ready, f"gcc {RECIPE} -c a.c")


@pytest.mark.parametrize("command", ["gcc", "smartcc", "smartcc gcc", "smartcc {bin}/gcc"])
def test_a_symlink_stands_for_the_next_program_of_its_name(ready, command):
    (ready.bin / "gcc").symlink_to(SMARTCC)
    ready.run(f"{command.format(bin=ready.bin)} -O2 -c a.c")
    assert len(ready.log()) == 1
    assert built_like(ready, f"{REAL_GCC} {RECIPE} -c a.c")


def test_a_wrapper_that_calls_smartcc_again_gets_the_recipe_once(ready):
    ready.script("gcc", 'exec smartcc "$@"')
    ready.run("smartcc -O2 -c a.c")
    assert len(ready.log()) == 1
    assert built_like(ready, f"{REAL_GCC} {RECIPE} -c a.c")


@pytest.mark.parametrize("command", ["smartcc -O2 -c a.c", "smartcc explain -- -O2 -c a.c"])
def test_a_missing_compiler_is_one_sentence(ready, command):
    sentence = ready.refusal(command, SMARTCC_CC="no-such-cc")
    assert "'no-such-cc'" in sentence
    assert "SMARTCC_CC" in sentence


def test_an_unknown_compiler_gets_the_command_unchanged(ready):
    ready.script("odd-cc", 'echo "$@"; exit 7')
    done = ready.run("smartcc -O2 -c a.c", check=False, SMARTCC_CC="odd-cc")
    assert (done.returncode, done.stdout) == (7, "-O2 -c a.c\n")
    assert ready.last() == "unknown_compiler"


@pytest.mark.parametrize("fails_on", ["*-falign-loops=32*a.c*", "*-fdump-*"])
def test_a_failure_on_our_side_runs_the_users_command(ready, fails_on):
    ready.script("picky", f'case "$*" in {fails_on}) echo crash >&2; exit 4;; esac; exec gcc "$@"')
    done = ready.run("smartcc -O2 -c a.c", SMARTCC_CC="picky")
    assert done.stderr == ""
    assert ready.last() == "fallback"
    assert built_like(ready, "gcc -O2 -c a.c")


def test_a_flag_that_the_compiler_rejects_is_never_predicted(ready):
    ready.predict("align_loops=32 level=3", "level=3")
    ready.script("old", 'case "$*" in *-falign-loops=32*) exit 1;; esac; exec gcc "$@"')
    ready.run("smartcc -O2 -c a.c", SMARTCC_CC="old")
    assert ready.log()[-1]["commands"] == [["old", *GUARDS, "-O2", "-c", "a.c", "-O3"]]


def test_a_compile_error_costs_one_compile(ready):
    ready.script("counting", f'echo "$*" >> {ready.base}/calls; exec gcc "$@"')
    ready.write("a.c", LOOP + "nonsense")
    assert ready.run("smartcc -O2 -c a.c", check=False, SMARTCC_CC="counting").returncode == 1
    assert (ready.base / "calls").read_text().count("a.c") == 1


def test_a_kd_from_a_newer_release_is_left_alone_and_the_build_goes_on(ready):
    with closing(sqlite3.connect(ready.home.database)) as connection:
        connection.execute(f"PRAGMA user_version = {database.FORMAT + 1}")
    before = Path(ready.home.database).read_bytes()
    assert ready.run("smartcc -O2 -c a.c").stderr == ""
    assert ready.last() == "fallback"
    assert built_like(ready, "gcc -O2 -c a.c")
    assert "newer smartcc" in ready.refusal("smartcc status")
    assert "newer smartcc" in ready.run("smartcc doctor", check=False).stderr
    assert Path(ready.home.database).read_bytes() == before


@pytest.mark.parametrize("variable", ["SMARTCC_HOME", "SMARTCC_LOG", "TMPDIR"])
def test_a_place_that_cannot_be_written_does_not_fail_the_build(ready, variable):
    assert ready.run("smartcc -O2 a.c -o app", **{variable: "/proc/nowhere/x"}).stderr == ""
    assert ready.run("./app").stdout


def test_a_writer_holding_the_kd_does_not_stop_a_build(ready):
    with closing(database.connect(ready.home)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        ready.run("smartcc -O2 -c a.c")
    assert ready.last() == "predicted"


def test_damaged_remembered_answers_are_worked_out_again(ready):
    ready.run("smartcc -O2 -c a.c")
    for path in filter(Path.is_file, Path(ready.home.folder).glob("*/*/**/*")):
        path.write_bytes(path.read_bytes()[:5])
    ready.run("smartcc -O2 -c a.c")
    assert ready.last() == "predicted"


def test_the_default_state_folder_is_platformdirs_and_private(box, monkeypatch):
    box.write("a.c", LOOP)
    box.run("smartcc -O2 -c a.c", SMARTCC_HOME=None)
    box.run("smartcc kd info", SMARTCC_HOME=None)
    monkeypatch.setenv("HOME", box.environment["HOME"])
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    folder = platformdirs.user_cache_path("smartcc")
    assert Home.find({}).folder == str(folder)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    with closing(sqlite3.connect(folder / "kd.sqlite3")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (database.FORMAT,)


def test_a_parallel_build_from_no_state_equals_a_serial_one(box):
    for number in range(12):
        box.write(f"d{number}/a.c", LOOP.replace("200", str(100 + number)))
    box.write("Makefile", "CFLAGS=-O2\nall: $(patsubst %.c,%.o,$(wildcard */a.c))\n")
    box.run("make -j12 CC=smartcc")
    parallel = box.files()
    assert "fallback" not in {line["reason"] for line in box.log()}
    assert sum(box.json("smartcc status --json")["calls"].values()) == 12
    box.run("make -B CC=smartcc", SMARTCC_HOME=str(box.base / "other"))
    assert box.files() == parallel


def test_a_changed_header_is_analysed_again(ready):
    ready.write("a.c", '#include "b.h"\n')
    ready.write("b.h", "int f(void) { return 1; }\n")
    ready.run("smartcc -O2 -c a.c")
    assert ready.last() == "no_gain_expected"
    ready.write("b.h", LOOP)
    ready.run("smartcc -O2 -c a.c")
    assert ready.last() == "predicted"


@pytest.mark.parametrize(
    "name", ["conftest.c", "CMakeFiles/CMakeScratch/t/a.c", "meson-private/a.c"]
)
def test_a_build_systems_probe_is_stock_and_unrecorded(ready, name):
    ready.write(name, LOOP)
    ready.run(f"smartcc -O2 -c {name}")
    assert ready.last() == "probe"
    assert not list(Path(ready.home.folder).glob("journal*"))


@pytest.mark.parametrize("arguments", ["--version", "-O2 -c a.c"])
def test_the_compiler_sees_the_callers_environment_signals_and_descriptors(ready, arguments):
    ready.write(
        "spy.c",
        """
        #include <fcntl.h>
        #include <signal.h>
        #include <stdio.h>
        int main(int argc, char **argv, char **variables) {
            while (*variables) puts(*variables++);
            for (int s = 1; s < 32; s++) printf("%d", signal(s, SIG_DFL) == SIG_IGN);
            for (int d = 0; d < 32; d++) printf("%d", fcntl(d, F_GETFD) != -1);
        }""",
    )
    ready.run(f"gcc spy.c -o {ready.bin}/spy")
    seen = [
        ready.run(["sh", "-c", f"{name} {arguments} 7<a.c"], LANG=None, SMARTCC_CC="spy").stdout
        for name in ("spy", "smartcc")
    ]
    assert sorted(seen[0].splitlines()) == sorted(seen[1].splitlines())


def test_a_call_that_is_passed_on_becomes_the_compiler(ready):
    ready.script("pid", "echo $$")
    options = ready.popen_options(SMARTCC_CC="pid")
    with subprocess.Popen(["smartcc", "a.o"], stdout=subprocess.PIPE, **options) as child:
        assert int(child.stdout.read()) == child.pid


def test_a_foreign_pythonpath_is_ignored_but_reaches_the_compiler(ready):
    ready.write("foreign/sitecustomize.py", "import sys; sys.path[:] = sys.path[:1]")
    ready.write("foreign/sqlite3.py", "raise SystemExit(9)")
    ready.write("json.py", "raise SystemExit(9)")
    ready.script("spy", f'echo "$PYTHONPATH" > {ready.base}/seen; exec gcc "$@"')
    ready.run("smartcc -O2 -c a.c", PYTHONPATH="foreign:.", SMARTCC_CC="spy")
    assert ready.last() == "predicted"
    assert (ready.base / "seen").read_text() == "foreign:.\n"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_call_and_leaves_nothing(ready, ending):
    marker = ready.base / "pid"
    sleeper = f"sh -c 'echo $$ > {marker}; exec sleep 100'"
    ready.script("slow", f'case "$*" in *a.c*) {sleeper};; esac; exec gcc "$@"')
    options = ready.popen_options(SMARTCC_CC="slow")
    with subprocess.Popen(
        ["smartcc", "-O2", "-c", "a.c"], stderr=subprocess.PIPE, **options
    ) as child:
        wait_until(lambda: marker.exists() and marker.read_text())
        grandchild = psutil.Process(int(marker.read_text()))
        child.send_signal(ending)
        assert (child.stderr.read(), child.wait()) == ("", -ending)
    wait_until(lambda: not grandchild.is_running() or grandchild.status() == psutil.STATUS_ZOMBIE)
    assert not list(ready.scratch.iterdir())


def on_terminal(box, argv):
    ours, theirs = pty.openpty()
    subprocess.run(argv, stdout=theirs, stderr=theirs, **box.popen_options(TERM="xterm"))
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return shown


def test_warnings_on_a_terminal_are_in_colour_and_shown_once(each_box):
    each_box.predict_something()
    each_box.write("a.c", LOOP + "static int unused;\n")
    arguments = ["-O2", "-Wall", "-c", "a.c"]
    expected = on_terminal(each_box, [each_box.cc.c, *arguments])
    assert b"\x1b[" in expected
    assert on_terminal(each_box, ["smartcc", *arguments]) == expected
    assert each_box.last() == "predicted"


def test_a_lone_help_is_ours_only_on_a_terminal(box):
    assert b"smartcc VERB" in on_terminal(box, ["smartcc", "--help"])
    assert box.run("smartcc --help").stdout == box.run("gcc --help").stdout


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("-O2 -c a.c", "numpy sklearn scipy psutil platformdirs subprocess typing dataclasses"),
        ("-c a.c", "sqlite3 re json typing collections"),
    ],
)
def test_the_driver_imports_nothing_heavy(ready, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", SMARTCC, *arguments.split()]
    trace = ready.run(command, SMARTCC_LOG=None).stderr
    imported = {line.split("|")[-1].strip().partition(".")[0] for line in trace.splitlines()}
    assert "smartcc" in imported
    assert not imported & set(unwanted.split())
