"""smartcc.toml, the user's config.toml and `smartcc config`."""

from pathlib import Path

import platformdirs
import pytest
import slow_program
from hypothesis import given
from hypothesis import strategies as st
from sandbox import LOOP

from smartcc.store.home import Home
from smartcc.store.settings import amounts, settings_file
from smartcc.store.settings.keys import CHOICES, PROJECT_KEYS


@pytest.fixture
def project(box):
    for name in ("a.c", "src/b.c", "third_party/z/c.c", "third_party/hot.c", "src/d.pb.c"):
        box.write(name, LOOP)
    box.predict("level=3")
    return box


def outcome(box, source, **options):
    box.run(f"smartcc -O2 -c {source} -o {box.base}/out.o", **options)
    return box.last()


def test_a_variable_beats_the_project_which_beats_the_user(project):
    project.run("smartcc config mode off")
    assert outcome(project, "src/b.c") == "off"
    project.write("smartcc.toml", 'mode = "frozen"\n')
    assert outcome(project, "src/b.c") == "not_locked"
    assert outcome(project, "src/b.c", SMARTCC_MODE="auto") == "predicted"
    shown = project.json("smartcc config --json", cwd="src")
    assert shown["mode"] == {"value": "frozen", "origin": str(project.folder / "smartcc.toml")}
    assert (shown["cc"]["origin"], shown["stock"]["origin"]) == ("SMARTCC_CC", "default")


def test_the_file_nearest_the_source_counts_and_else_the_working_folders(project):
    project.write("src/smartcc.toml", 'mode = "off"\n')
    project.write("out/smartcc.toml", 'mode = "frozen"\n')
    assert outcome(project, "../src/b.c", cwd="out") == "off"
    assert outcome(project, "../a.c", cwd="out") == "not_locked"
    assert outcome(project, "a.c") == "predicted"


def test_path_rules_leave_some_units_stock(project):
    project.run("smartcc config stock 'third_party/**' '!third_party/hot.c' '*.pb.c'")
    expected = {"a.c": "predicted", "third_party/z/c.c": "excluded", "src/d.pb.c": "excluded"}
    expected["third_party/hot.c"] = "predicted"
    for source, reason in expected.items():
        assert outcome(project, project.folder / source, cwd="src") == reason
    project.run("smartcc -O2 -c third_party/z/c.c a.c")
    assert ["-O3" in command for command in project.log()[-1]["commands"]] == [False, True]
    project.run("smartcc config stock ./a.c")
    assert outcome(project, "third_party/z/c.c") == "predicted"
    assert outcome(project, "a.c") == "excluded"


def test_tune_leaves_excluded_units_alone(box):
    slow_program.build(box)
    box.write("smartcc.toml", 'stock = ["main.c"]')
    report = box.json("smartcc tune --json --trials 1 --without pgo -- ./app")
    assert list(report["recipes"]) == [str(box.folder / "work.c")]
    box.write("smartcc.toml", 'stock = ["*.c"]')
    assert "smartcc.toml leaves its files stock" in box.refusal("smartcc tune -- ./app")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('# ours\n\nmdoe = "off"\n', ["smartcc.toml:3:", "'mdoe'", "nearest is 'mode'"]),
        ('stock = []\nmode = "frozn"\n', ["smartcc.toml:2:", "'frozn'", "nearest is 'frozen'"]),
        ("\n[stocks]\n", ["smartcc.toml:2:", "nearest is 'stock'"]),
        ("mode = off\n", ["smartcc.toml:1:", "quotes"]),
        ("stock = [1]\n", ["smartcc.toml:1:", "list of patterns"]),
        ('mode = "off"\nMODE = "auto"\n', ["smartcc.toml:2:", "set twice"]),
        ('mode = "off"\n=======\n', ["smartcc.toml:2:", "merge conflict"]),
        ('cc = "./evil"\n', ["smartcc.toml:1:", "only in the user's config.toml"]),
        ('log = "/etc/x"\n', ["only in the user's config.toml"]),
        ("#" * 300_000, ["larger than 256 KiB"]),
        ("stock = " + "[" * 9000, ["nests too deeply"]),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "",
)
def test_a_fault_is_named_and_the_build_goes_on_stock(project, text, words):
    project.write("smartcc.toml", text)
    for _ in range(2):  # the second time, from memory
        (warning,) = project.run("smartcc -O2 -c a.c").stderr.splitlines()
        assert all(word in warning for word in words), warning
    assert project.log()[-1]["commands"] == [["gcc", "-O2", "-c", "a.c"]]
    assert project.last() == "bad_settings"
    assert all(word in project.refusal("smartcc config") for word in words)
    assert project.run("smartcc --version").stderr == ""


@pytest.mark.parametrize(
    "text", ['\ufeffmode = "off"\r\n', '  Mode="OFF "  # why\n\n', "mode='off'"]
)
def test_a_file_as_people_save_it(project, text):
    project.write("smartcc.toml", text)
    assert outcome(project, "a.c") == "off"


def test_the_users_compiler_is_kept_beside_a_fault_and_without_a_writable_cache(project):
    config = project.base / "config"
    (config / "smartcc").mkdir(parents=True)
    (config / "smartcc/config.toml").write_text('cc = "mine"\nmood = "off"\n')
    project.script("mine", "echo mine")
    places = {"XDG_CONFIG_HOME": str(config), "XDG_CACHE_HOME": "/proc/nowhere"}
    done = project.run("smartcc -c a.c", SMARTCC_CC=None, SMARTCC_HOME=None, **places)
    assert done.stdout == "mine\n"
    assert "config.toml:2" in done.stderr


def test_setting_keeps_comments_and_refuses_what_is_wrong(project):
    file = project.write("smartcc.toml", '# Why.\nMode = "auto"  # for now\n')
    project.run("smartcc config --project mode OFF", cwd="src")
    assert file.read_text() == '# Why.\nMode = "off"  # for now\n'
    assert "nearest is 'off'" in project.refusal("smartcc config --project mode of")
    assert "nearest is 'cxx'" in project.refusal("smartcc config cx g++")
    assert "config.toml" in project.refusal("smartcc config --project cc clang")
    project.run("smartcc config --project mode ''")
    assert file.read_text() == "# Why.\n"


def test_the_log_can_be_a_setting(project):
    project.run("smartcc config log calls.jsonl", SMARTCC_LOG=None)
    project.run("smartcc --version", cwd="src", SMARTCC_LOG=None)
    assert b'"query"' in project.files()["calls.jsonl"]


@pytest.mark.parametrize("variables", [{}, {"XDG_CONFIG_HOME": "/c"}, {"XDG_CONFIG_HOME": " "}])
def test_the_users_file_is_in_platformdirs_config_folder(tmp_path, monkeypatch, variables):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    variables = variables | {"XDG_CACHE_HOME": str(tmp_path)}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "smartcc").mkdir()
    expected = platformdirs.user_config_path("smartcc") / "config.toml"
    assert Path(Home.find(variables).user_settings) == expected


PIECES = [
    "mode",
    "stock",
    "MODE",
    " = ",
    '"off"',
    '"a/**"',
    '"!"',
    '"\\\\"',
    "[",
    "]",
    ",",
    "\n",
    "1",
    ".",
]


@given(
    st.binary(max_size=40) | st.lists(st.sampled_from(PIECES)).map(lambda p: "".join(p).encode())
)
def test_any_bytes_give_valid_settings_or_faults(content):
    values, faults = settings_file.parse("f", content, PROJECT_KEYS)
    assert values.get("mode", "auto") in CHOICES["mode"]
    assert all(isinstance(pattern, str) for pattern in values.get("stock", []))
    assert all(fault.startswith("f:") for fault in faults)


@pytest.mark.parametrize(
    ("key", "text", "amount"),
    [
        ("disk_limit", " 1.5 gb", 1.5e9),
        ("disk_limit", "2MiB", 2 << 20),
        ("background_budget", "1h 30m", 5400),
        ("background_busy", "75 %", 75),
    ],
)
def test_amounts_as_people_type_them(key, text, amount):
    assert amounts.READERS[key](text) == amount


@pytest.mark.parametrize(
    "line", ["disk_limit = 500", "background_busy = 101", "background_budget = -1"]
)
def test_an_amount_that_is_unclear_is_named(box, line):
    Path(box.home.make(), "config.toml").write_text(line)
    assert f"config.toml:1: '{line.split()[-1]}' is not" in box.refusal("smartcc config")
