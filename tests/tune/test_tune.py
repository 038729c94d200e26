"""smartcc tune, with real compilers, real runs and the real store."""

import signal
import subprocess
from contextlib import closing

import psutil
import pytest
import slow_program
from sandbox import LOOP, is_gone, wait_until
from slow_program import TUNE, origins, same_code

from smartcc.store import database, programs


@pytest.fixture
def built(box):
    slow_program.build(box)
    return box


def outcomes(box):
    with closing(database.connect(box.home)) as connection:
        (program,) = programs.load(connection, box.cc.family)
    return {each.recipe: each.outcome for each in program.measurements}


def test_the_next_build_is_the_confirmed_binary(family_box):
    box = family_box
    slow_program.build(box)
    before, printed = box.files(), box.run("./app").stdout
    report = box.json(f"{TUNE} --output ../best -- ./app")
    assert box.files() == before
    assert not list(box.scratch.iterdir())
    assert report["adopted"]
    assert 1.01 < report["interval"][0] <= report["speedup"] <= report["interval"][1]
    assert (report["trials"], report["rejected"], report["timing"]) == (3, 0, "paired")
    assert report["recipes"][str(box.folder / "work.c")]["level"] == "3"
    assert not same_code(box, "app", "../best")
    assert origins(box) == ["pinned", "tuned"]  # main.c takes no time
    assert same_code(box, "app", "../best")
    assert box.run("./app").stdout == printed
    (status,) = box.json("smartcc status --json")["programs"]
    assert (status["program"], status["stale"]) == (str(box.folder / "app"), False)
    assert status["speedup"] == report["speedup"]
    explained = box.json("smartcc explain --json -- -O2 -c work.c")
    assert explained["origin"] == "tuned"


def test_a_profile_is_kept_applied_and_survives_an_edit_quietly(each_box):
    box = each_box
    slow_program.build(box)
    report = box.json("smartcc tune --json --trials 1 --without lto --output ../best -- ./app")
    assert report["recipes"][str(box.folder / "work.c")]["pgo"] == "on"
    assert origins(box) == ["tuned", "tuned"]  # main.c takes no time, but it runs
    assert same_code(box, "app", "../best")
    # With its silencing flags gone, the compiler would complain of a profile that did not fit.
    (command,) = box.json("smartcc explain --json -- -O2 -c work.c -Wall")["commands"]
    strict = [word for word in command if not word.startswith("-Wno-")]
    assert box.run(strict).stderr == ""
    box.write("work.c", slow_program.WORK % "while (seed > 99) seed /= 3;")
    assert "mismatch" in box.run(strict, check=False).stderr
    assert box.run("smartcc -O2 -Wall -Werror -c work.c").stderr == ""
    assert box.last() == "tuned"


def test_an_edited_header_leaves_only_the_vetted_part(built):
    built.run(f"{TUNE} -- ./app")
    with closing(database.connect(built.home)) as connection, connection:
        connection.execute("UPDATE decisions SET recipe = recipe || ' tracer=on'")
    explain = "smartcc explain --json -- -O2 -c work.c"
    assert "tracer" in built.json(explain)["recipe"]
    built.write("rounds.h", f"#define ROUNDS {slow_program.rounds() + 1}\n")
    after = built.json(explain)
    assert (after["origin"], after["recipe"]["level"]) == ("tuned", "3")
    assert "tracer" not in after["recipe"]
    assert built.json("smartcc status --json")["programs"][0]["stale"]


def test_a_result_is_not_applied_to_a_changed_compiler(built):
    built.run(f"{TUNE} -- ./app")
    with (built.bin / "marking-cc").open("a") as compiler:
        compiler.write("# upgraded\n")
    assert "tuned" not in origins(built)
    assert built.json("smartcc status --json")["programs"][0]["stale"]


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ("seed++;", "wrong_output"),
        ("raise(SIGSEGV);", "crashed"),
        ('if (!fork()) execlp("sleep", "sleep", "98765", NULL); for (;;) pause();', "timeout"),
        ("this does not compile", "build_failed"),
    ],
)
def test_a_faulty_trial_is_rejected_and_its_prediction_is_pinned_to_stock(box, fault, outcome):
    slow_program.build(box, fault)
    box.predict("level=3")
    report = box.json("smartcc tune --json --trials 2 --without pgo,lto --output ../best -- ./app")
    assert (report["adopted"], report["speedup"], report["interval"]) == (False, 1.0, [1.0, 1.0])
    assert (report["rejected"], report["recipes"]) == (2, {})
    assert outcomes(box)["level=3"] == outcome
    assert origins(box) == ["pinned", "pinned"]
    assert same_code(box, "app", "../best")
    sleepers = [
        p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", "98765"]
    ]
    assert not sleepers


def test_where_every_recipe_gives_stocks_binary_the_search_ends_early(box):
    box.script(
        "deaf-cc",
        "for w; do shift; case $w in -O3|-f[!dl]*|-Wa,*|--param*|-mtune*|-floop*|-flive*);;"
        ' *) set -- "$@" "$w";; esac; done; exec gcc "$@"',
    )
    box.environment["SMARTCC_CC"] = "deaf-cc"
    box.write("a.c", LOOP)
    box.run("smartcc -O2 a.c -o app")
    report = box.json("smartcc tune --json --budget 1h --without pgo,lto -- ./app")
    assert (report["adopted"], report["rejected"]) == (False, 0)
    assert report["trials"] < 30


@pytest.mark.parametrize(
    ("workload", "timing"),
    [
        ("--input seed.txt -- ./app {out}", "paired"),
        ("--run '{exe} < seed.txt' --run 'echo {exe}; {exe} {out}.txt' -- ./app", "paired"),
        ("--prepare 'rm -f result' --check 'grep -q \" 35$\" result' -- ./app result", "solo"),
        ("--run '{exe}; date +%N' --check 'grep -q \" 35$\"' --timing solo -- ./app", "solo"),
    ],
)
def test_each_kind_of_workload_notices_a_wrong_result(box, workload, timing):
    slow_program.build(box, "if (seed != 8) seed++;")
    box.write("seed.txt", "6")
    report = box.json(f"{TUNE} {workload}")
    assert (report["adopted"], report["rejected"], report["timing"]) == (False, 3, timing)


def test_standard_input_reaches_every_run(box):
    slow_program.build(box, "if (seed != 8) seed++;")
    box.write("seed.txt", "8")
    assert box.json(f"{TUNE} --input seed.txt -- ./app")["rejected"] == 0


def test_a_workload_that_waits_is_timed_solo(built):
    report = built.json("smartcc tune --json --trials 1 --run 'sleep 0.1; {exe}' -- ./app")
    assert report["timing"] == "solo"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-- /bin/true", ["did not build /bin/true", "--target"]),
        ("-- ./Makefile", ["did not build ./Makefile"]),
        ("-- ./nothing", ["no program ./nothing"]),
        ("--input Makefile -- ./app", ["exit status 3", "succeeds"]),
        ("--input nothing -- ./app", ["--input nothing"]),
        (
            "--run '{exe}; echo no such key >&2; kill -SEGV $$' -- ./app",
            ["signal 11", "no such key"],
        ),
        ("--budget 20 --run '{exe}; sleep 99' -- ./app", ["did not finish", "--budget"]),
        ("--run '{exe}; head -c9 /dev/zero; echo $$' -- ./app", ["different output", "--check"]),
        ("--check false -- ./app", ["failed --check"]),
        ("--prepare 'exit 4' -- ./app", ["--prepare ended with exit status 4"]),
        ("--prepare true --timing paired -- ./app", ["--timing solo"]),
        ("--output no/folder -- ./app", ["cannot write no/folder"]),
        ("--budget 0.01 -- ./app", ["too short", "--budget"]),
    ],
)
def test_bad_input_is_one_sentence_and_touches_nothing(built, arguments, words):
    before = built.files()
    sentence = built.refusal(f"smartcc tune {arguments}")
    assert all(word in sentence for word in words), sentence
    assert built.files() == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("gcc -O1 main.c work.c -o app", ["did not build ./app"]),
        ("make -B CC=smartcc CFLAGS=-g", ["no unit of ./app", "-O2"]),
        ("rm ../bin/marking-cc", ["marking-cc", "is missing"]),
        ("sed -i s/return/retrun/ work.c", ["work.c does not compile", "retrun"]),
    ],
)
def test_a_program_that_cannot_be_rebuilt(built, change, words):
    built.run(change)
    sentence = built.refusal("smartcc tune -- ./app")
    assert all(word in sentence for word in words), sentence


def test_a_workload_that_writes_in_place_runs_only_once(built):
    sentence = built.refusal("smartcc tune -- ./app result.txt")
    assert all(word in sentence for word in ("result.txt", "{out}", "--prepare"))
    assert built.files()["result.txt"].count(b"\n") == 1


def test_the_report_gives_the_speedup_its_interval_and_how_to_rebuild(built):
    built.run(["sh", "-c", "smartcc tune --trials 1 -- ./app > report.txt 2> progress.txt"])
    report, progress = (built.files()[name].decode() for name in ("report.txt", "progress.txt"))
    assert all(word in report for word in ("Speed-up over stock", "95% interval", "smartcc apply"))
    assert "best so far" in progress


def test_an_interrupted_search_keeps_its_trials_and_leaves_nothing(built):
    command = ["smartcc", "tune", "--budget", "1h", "--", "./app"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, **built.popen_options()) as tuner:
        while "best so far" not in tuner.stderr.readline():
            assert tuner.poll() is None
        children = psutil.Process(tuner.pid).children(recursive=True)
        tuner.send_signal(signal.SIGINT)
        assert "Traceback" not in tuner.stderr.read()
    assert tuner.returncode == -signal.SIGINT
    wait_until(lambda: not any(child.is_running() for child in children))
    assert not list(built.scratch.iterdir())
    assert outcomes(built)


def test_a_killed_search_leaves_nothing_and_the_next_goes_on_from_it(box):
    slow_program.build(box)
    hang = f'case "$*" in *-mtune*) touch {box.base}/hung; sleep 999;; esac'
    wrapper = box.bin / "marking-cc"
    wrapper.write_text(wrapper.read_text().replace("\n", f"\n[ -z $HANG ] || {hang}\n", 1))
    box.run("make -B CC=smartcc")
    command = ["smartcc", "tune", "--without", "pgo,lto", "--", "./app"]
    box.run([*command[:2], "--trials", "2", *command[2:]])  # the probes are now remembered
    with subprocess.Popen(command, **box.popen_options(HANG="1")) as tuner:
        wait_until(
            lambda: tuner.poll() or ((box.base / "hung").exists() and len(outcomes(box)) > 2)
        )
        children = psutil.Process(tuner.pid).children(recursive=True)
        tuner.kill()
    wait_until(lambda: all(map(is_gone, children)))
    assert not list(box.scratch.iterdir())
    first = outcomes(box)
    again = box.run([*command[:2], "--trials", str(len(first)), *command[2:]])
    assert f"{len(first)} earlier trials" in again.stderr
    assert len(outcomes(box)) >= 2 * len(first) - 4  # only the best few are tried again
