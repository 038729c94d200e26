"""explain, status, kd, doctor, help and version, and the manual that lists them."""

import argparse

import completions
import pytest
from sandbox import LOOP, ROOT, need

import smartcc
from smartcc.cli import parser, values
from smartcc.launch import VERBS
from smartcc.store.settings.keys import USER_KEYS
from smartcc.toolchain import reasons
from smartcc.tune.strategies import table

TWO_FUNCTIONS = """
int kernel(int (*a)[64], int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) sum += a[i][j] * a[j][i];
    return sum;
}
int entry(int (*a)[64], int n) { return n < 0 ? -1 : kernel(a, n); }
"""


def test_explain_names_what_the_build_then_does_and_writes_nothing(each_box):
    each_box.write("a.c", TWO_FUNCTIONS)
    explained = each_box.json("smartcc explain --json -- -O2 -MD -save-temps -c a.c")
    assert list(each_box.files()) == ["a.c"]
    assert not each_box.log()
    assert (explained["hot_function"], explained["source"]) == ("kernel", "a.c")
    assert len(explained["features"]) == len(explained["unit_features"]) == 48
    shipped = {path.stem for path in (ROOT / "share/starter" / each_box.cc.family).iterdir()}
    assert explained["neighbours"]
    assert set(explained["neighbours"]) <= shipped
    each_box.run("smartcc -O2 -MD -save-temps -c a.c")
    (line,) = each_box.log()
    assert line == {key: explained[key] for key in line}


def test_explains_commands_can_be_run_by_hand(each_box):
    each_box.predict_something()
    each_box.write("a.c", LOOP)
    for command in each_box.json("smartcc explain --json -- -O2 -c a.c")["commands"]:
        each_box.run(command)
    by_hand = each_box.files()["a.o"]
    each_box.run("smartcc -O2 -c a.c")
    assert each_box.files()["a.o"] == by_hand


def test_explain_says_why_a_call_is_stock(box):
    explained = box.json("smartcc explain --json -- a.o -o app")
    assert (explained["origin"], explained["reason"], explained["recipe"]) == (
        "stock",
        "link",
        None,
    )
    assert explained["commands"] == [["gcc", "a.o", "-o", "app"]]
    assert reasons.MEANINGS["not_optimized"] in box.run("smartcc explain -- -c a.c").stdout
    assert box.json("smartc++ explain --json -- -c a.cc")["commands"][0][0] == "g++"


def test_explain_of_a_source_alone_answers_for_its_last_compile(box):
    box.predict("level=3")
    for name in ("src/a.c", "src/b.c", "lib/b.c"):
        box.write(name, LOOP)
    assert box.json("smartcc explain --json src/a.c")["reason"] == "not_optimized"
    box.run("smartcc -O1 -c b.c", cwd="lib")
    box.run("smartcc -O0 -c a.c -o debug.o", cwd="src")
    box.run("smartcc -O2 -DX -c b.c a.c", cwd="src")
    for name in ("a.c", "src/a.c"):
        explained = box.json(f"smartcc explain --json {name}")
        assert (explained["source"], explained["origin"]) == ("a.c", "predicted")
        (command,) = explained["commands"]
        assert (command[0], command[-5:]) == ("gcc", ["-O2", "-DX", "-c", "a.c", "-O3"])
    assert "give its path" in box.refusal("smartcc explain b.c")


def test_explain_of_a_source_that_does_not_compile(box):
    assert "No such file" in box.refusal("smartcc explain -- -O2 -c missing.c")


def test_status_counts_calls(box):
    idle = {"running": False, "pid": None}
    assert box.json("smartcc status --json") == {"calls": {}, "programs": [], "background": idle}
    box.predict("level=3")
    box.write("a.c", LOOP)
    for arguments in ("-O2 -c a.c", "-O2 -c a.c", "a.o", "--version"):
        box.run(f"smartcc {arguments}")
    assert box.json("smartcc status --json")["calls"] == {"predicted": 2, "link": 1, "query": 1}
    assert "4 compiler calls" in box.run("smartcc status").stdout


def test_kd_info_on_first_use(box):
    info = box.json("smartcc kd info --json")
    assert (info["path"], info["format"]) == (box.home.database, 3)
    for family in ("gcc", "clang"):
        assert info["starter"][family]["programs"] >= 12
        assert info["user"][family] == {"programs": 0, "measurements": 0}
    assert box.home.database in box.run("smartcc kd info").stdout


def test_doctor_finds_the_tools(each_box):
    report = each_box.json("smartcc doctor --json")
    assert report["ok"]
    found = {check["name"] for check in report["checks"] if check["ok"]}
    assert ({"opt", "llvm-profdata", "Polly"} <= found) == (each_box.cc.family == "clang")


def test_doctor_fails_without_a_compiler(box):
    done = box.run("smartcc doctor", check=False, SMARTCC_CC="nothing")
    assert done.returncode == 1
    assert "cannot find the compiler 'nothing'" in done.stderr


def test_version_and_help(box):
    assert box.json("smartcc version --json") == {"version": smartcc.__version__}
    assert set(box.json("smartcc help --json")["verbs"]) == set(VERBS)
    for verb in VERBS:
        assert box.run(f"smartcc help {verb}").stdout == box.run(f"smartcc {verb} --help").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "tune --check true",
        "tune --budget soon -- ./app",
        "tune --trials 0 -- ./app",
        "tune --run ./app -- ./app",
        "tune --run {exe} -- ./app argument",
        "tune --without polly -- ./app",
        "explain",
        "kd",
        "help nothing",
        "train --csmith 3",
    ],
)
def test_wrong_usage_exits_2(box, arguments):
    done = box.run(f"smartcc {arguments}", check=False)
    assert done.returncode == 2
    assert "usage: smartcc" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("tune --budgte 5 -- ./app", "--budget"),
        ("background add --trails=3 -- ./app", "--trials"),
        ("tune --strategy cobain.static -- ./app", "'cobayn.static'"),
        ("kd exprot x", "'export'"),
    ],
)
def test_a_mistyped_word_suggests_the_right_one(box, arguments, meant):
    done = box.run(f"smartcc {arguments}", check=False)
    assert (done.returncode, done.stderr.split()[-1]) == (2, meant)


def test_a_mistyped_verb_suggests_the_right_one_on_a_terminal(box):
    assert "did you mean 'status'?" in box.on_terminal("smartcc stauts")
    assert "did you mean" not in box.on_terminal("smartcc gcc --version")


def test_the_shipped_completions_follow_the_parser(box):
    for path, text in completions.files().items():
        assert path.read_text() == text, "run: make completions"
    script = f"""
        source {ROOT}/share/completions/smartcc
        COMP_WORDS=(smartcc background add --tr) COMP_CWORD=3
        _shtab_smartcc; echo ${{COMPREPLY[@]}}
    """
    assert box.run(["bash", "-c", script]).stdout == "--trials\n"


def test_zsh_completes_an_option_and_a_program(box):
    box.write("program", "")
    need("zsh")
    script = f"""
        zmodload zsh/zpty
        zpty shell zsh -fi
        zpty -w shell 'fpath+=({ROOT}/share/completions); autoload compinit; compinit -uD'
        zpty -w shell 'smartcc() {{ echo "got $2 $5;"; }}'
        zpty -w shell $'smartcc tune --tri\\t3 -- ./pro\\t'
        zpty -r shell shown '*got --*;'
        print -r -- $shown
    """
    assert (
        "got --trials ./program;"
        in box.run(["timeout", "120", "zsh", "-fc", script], TERM="xterm").stdout
    )


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("90s", 90), ("5m", 300), ("1h30m", 5400), (" 1.5M ", 90)]
)
def test_durations(text, seconds):
    assert values.duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-5", "5d", "m", "30m1h", "nan", "inf"])
def test_what_is_no_duration(text):
    with pytest.raises(argparse.ArgumentTypeError):
        values.duration(text)


def test_the_manual_names_every_verb_option_and_reason():
    manual = (ROOT / "man/smartcc.1").read_text().replace("\\-", "-")
    verbs = parser.build()[1]
    for name in ("kd", "background"):
        verbs |= {
            f"{name} {k}": v for k, v in verbs[name]._subparsers._group_actions[0].choices.items()
        }
    options = {name for verb in verbs.values() for name in verb._option_string_actions}
    variables = [f"SMARTCC_{key.upper()}" for key in USER_KEYS]
    wanted = (*verbs, *options, *reasons.MEANINGS, *variables, *table.STRATEGIES)
    missing = [name for name in wanted if name not in manual]
    assert not missing
