"""The state folder under faults, and what is exchanged or dropped."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import slow_program
from sandbox import LOOP, ROOT
from slow_program import origins, same_code

from smartcc.driver.lock import lock_file
from smartcc.errors import SmartccError
from smartcc.store import (
    database,
    decisions,
    exchange,
    export_file,
    housekeeping,
    plans,
    programs,
    searches,
    starter,
)
from smartcc.store.file_store import stamp
from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.store.registry import Registry
from smartcc.tune.strategies.options import Options

STORED = ROOT / "tests" / "stored"


def dump(home):
    with closing(database.connect(home)) as connection:
        return [line for line in connection.iterdump() if '"models"' not in line]


def write_export(box, count=3):
    home, path = Home(str(box.base / "other")), box.base / "kd.jsonl"
    with closing(database.connect(home)) as connection:
        for program in programs.read_texts(starter.FOLDER, "gcc")[:count]:
            programs.store(connection, replace(program, name=f"their-{program.name}"))
        exchange.write(connection, home, str(path))
    return path


def test_an_export_brings_a_tuned_result_back_and_a_second_import_changes_nothing(box):
    slow_program.build(box)
    box.run("smartcc tune --trials 1 --output ../best -- ./app")
    assert box.json("smartcc kd export --json ../kd.jsonl") == {"programs": 1, "tunings": 1}
    shutil.rmtree(box.home.folder)
    added = box.json("smartcc kd import --json ../kd.jsonl")
    assert added == {"programs": 1, "measurements": 1, "tunings": 1}
    assert origins(box) == ["tuned", "tuned"]
    assert same_code(box, "app", "../best")
    assert (
        str(box.folder / "app") in box.json("smartcc explain --json -- -O2 -c work.c")["neighbours"]
    )
    before, export = dump(box.home), box.base / "kd.jsonl"
    export.write_text(export.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert not any(box.json("smartcc kd --json import ../kd.jsonl").values())
    assert dump(box.home) == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace('"format": 3', '"format": 4'), "newer smartcc"),
        (lambda text: text[: text.rindex('{"program"')], "cut short"),
        (lambda text: text[:-40], ":4: this is not as"),
        (lambda text: text + "<<<<<<< HEAD\n", ":5: a merge conflict"),
        (lambda text: text.replace("level=2 unroll=on", "-fplugin=x.so"), "-fplugin"),
        (lambda text: text.replace('"samples": [[', '"samples": [[0, 1], ['), "out of range"),
        (lambda text: text.replace('"hot": [', '"hot": [NaN, '), "48 features"),
        (lambda text: text.replace('"hot": [', '"time_shares": {"a": -1}, "hot": ['), "of range"),
        (lambda text: text + "[" * 100_000, "not as"),
        (lambda text: "", "not a file from"),
    ],
)
def test_a_faulty_export_is_named_and_nothing_is_imported(box, spoil, cause):
    path = write_export(box)
    path.write_text(spoil(path.read_text()))
    with closing(database.connect(box.home)) as connection:
        with pytest.raises(SmartccError, match=cause):
            exchange.merge(connection, box.home, str(path))
        assert not programs.load(connection, "gcc")


def test_64_compiles_beside_a_tuner_and_an_import(box):
    slow_program.build(box)
    box.write("a.c", LOOP)
    commands = [
        ["smartcc", "-O2", f"-DN={n}", "-c", "../work/a.c", "-o", f"{n}.o"] for n in range(64)
    ]
    options = box.popen_options(cwd=box.bin, SMARTCC_CC="gcc")
    running = [subprocess.Popen(command, **options) for command in commands]
    running.append(subprocess.Popen(["smartcc", "kd", "import", write_export(box)], **options))
    box.run("smartcc tune --trials 1 --budget 1h --without pgo,lto -- ./app")
    assert [each.wait() for each in running] == [0] * 65
    assert all(Journal(box.home).find(str(box.bin / f"{n}.o")) for n in range(64))
    assert "fallback" not in box.json("smartcc status --json")["calls"]
    assert box.json("smartcc kd info --json")["user"]["gcc"]["programs"] == 4


@pytest.mark.parametrize(
    "spoil",
    [
        lambda _: b"",
        lambda _: b"garbage" * 999,
        lambda old: old[:5000],
        lambda old: old[:4096] + bytes(len(old) - 4096),
    ],
    ids=["empty", "garbage", "truncated", "zeroed"],
)
def test_a_damaged_kd_is_set_aside_and_explained(box, spoil):
    box.predict("level=3")
    box.write("a.c", LOOP)
    kd = Path(box.home.database)
    kd.write_bytes(damaged := spoil(kd.read_bytes()))
    for _ in range(2):
        assert box.run("smartcc -O2 a.c -o app").stderr == ""
    assert box.last() == "predicted"
    (aside,) = database.files_set_aside(box.home)
    assert Path(aside).read_bytes() == damaged
    assert f"{aside} was damaged" in box.run("smartcc doctor").stdout


@pytest.mark.parametrize("garbage", [b"", b"[\xff\xff\xff\x7f" * 9])
def test_garbage_in_any_other_file_stops_no_build_and_no_verb(box, garbage):
    box.write("a.c", LOOP)
    box.run("smartcc -O2 a.c -o app")
    for path in Path(box.home.folder).glob("*/*/*"):
        path.write_bytes(garbage)
    box.run("smartcc kd prune")
    assert box.run("smartcc -O2 a.c -o app").stderr == ""
    assert box.run("./app").stdout


def test_a_kd_that_a_stopped_process_holds_does_not_stop_a_build(box):
    box.predict("level=3")
    box.write("a.c", LOOP)
    with closing(sqlite3.connect(box.home.database)) as connection:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("BEGIN EXCLUSIVE")
        assert box.run("smartcc -O2 -c a.c").stderr == ""
    assert "locked" in box.log()[-1]["error"]
    assert not database.files_set_aside(box.home)


def test_a_disk_with_no_room_for_the_kd_does_not_stop_a_build(box):
    """A limit on the size of files fails writes as a full disk does, and needs no privilege."""
    box.write("a.c", LOOP)
    assert box.run(["sh", "-c", "ulimit -f 16; smartcc -O2 -c a.c"]).stderr == ""
    assert box.log()[-1]["origin"] == "stock"
    assert not list(Path(box.home.folder).glob("kd.*"))
    box.run("smartcc -O2 -c a.c")
    assert box.last() == "predicted"


def test_a_compiler_that_fails_for_a_while_is_asked_again(box):
    failing = 'case "$*" in *" c - -o"*) [ -z "$FULL" ] || exit 1;; esac; exec gcc "$@"'
    box.environment["SMARTCC_CC"] = str(box.script("tight-cc", failing))
    box.predict("align_loops=32 level=3")
    box.write("a.c", LOOP)
    box.run("smartcc -O2 -c a.c", FULL="1")
    box.run("smartcc -O2 -c a.c")
    assert [line["origin"] for line in box.log()] == ["stock", "predicted"]


def test_a_damaged_registration_is_kept_and_explained(box):
    box.write("a.c", LOOP)
    box.run("smartcc -O2 a.c -o app")
    box.run("smartcc background add -- ./app")
    (path,) = Path(box.home.folder).glob("workloads/*.json")
    path.write_text("{")
    assert f"{path} is damaged" in box.run("smartcc doctor").stdout
    assert path.read_text() == "{"


def test_pruning_and_the_size_limit_spare_a_result_until_its_sources_are_gone(box):
    slow_program.build(box)
    box.run("smartcc tune --trials 1 --output ../best -- ./app")
    for profile in (stored := list(Path(box.home.folder).glob("profiles/*"))):
        os.utime(profile, (0, 0))
    (box.folder / "app").unlink()
    before = housekeeping.size(box.home.folder)
    pruned = box.json("smartcc kd prune --json", SMARTCC_DISK_LIMIT="1 kB")
    assert (pruned["dropped"], pruned["bytes"] < before) == ([], True)
    assert list(Journal(box.home).entries())  # losing it would not bring the rest under the limit
    assert origins(box) == ["tuned", "tuned"]
    assert same_code(box, "app", "../best")
    assert {each.exists() for each in stored} == {True}
    shutil.rmtree(box.folder)
    assert box.json("smartcc kd prune --json", cwd=box.bin)["dropped"] == [str(box.folder / "app")]
    assert {each.exists() for each in stored} == {False}
    assert not list(Journal(box.home).entries())
    assert "'lots'" in box.refusal("smartcc kd prune", cwd=box.bin, SMARTCC_DISK_LIMIT="lots")


def test_the_cache_goes_first_and_lto_objects_go_just_before_the_journal(tmp_path):
    in_turn = ["cache/b/old", "cache/a/new", "memo-0/a", "twins/a", "journal-2/a"]
    for name, written in zip(in_turn, (8, 9, 3, 2, 1), strict=True):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(os.urandom(8192))
        os.utime(tmp_path / name, (written, written))
    for gone in range(1, len(in_turn)):
        housekeeping.keep_within(Home(str(tmp_path)), housekeeping.size(tmp_path) - 1)
        left = [name for name in in_turn if (tmp_path / name).exists()]
        assert left == in_turn[len(in_turn) - len(left) :]
        assert len(left) <= len(in_turn) - gone


def test_the_journal_stays_when_the_profiles_alone_pass_the_limit(tmp_path):
    for name, length in {"profiles/a/counts": 80_000, "journal-2/a": 8192, "cache/a": 8192}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(os.urandom(length))
    housekeeping.keep_within(Home(str(tmp_path)), 50_000)
    assert [(tmp_path / name / "a").exists() for name in ("journal-2", "cache")] == [True, False]


def test_paths_that_are_not_utf_8_are_stored_found_and_exported(box):
    folder = os.fsdecode(b"/caf\xe9")
    program, source = f"{folder}/app", f"{folder}/\N{EURO SIGN}.c"
    row = decisions.Decision(
        *("unit", decisions.this_cpu(), "/bin/sh", stamp("/bin/sh"), source, folder),
        *("level=3", "", "", os.fsencode(source), "content"),
    )
    uses = {"unit": plans.Use(f"{folder}/a.o", True, "content", "")}
    result = plans.Result(program, (2, 1, 3), "solo", "time", 1, "gcc 1", [program], uses)
    link = decisions.LinkDecision(program, "cc", "lto=on", [source, program])
    measured = replace(programs.read_texts(starter.FOLDER, "gcc")[0], name=program)
    with closing(database.connect(box.home)) as connection:
        plans.add(connection, plans.StoredPlan(row.cpu, [result], {"unit": row}, {program: link}))
        programs.store(connection, measured)
        searches.add(connection, program, "basis", "level=3", -1)
        assert searches.resume(connection, program, "basis") == {"level=3": -1}
        exchange.write(connection, box.home, str(box.base / "kd.jsonl"))
    with closing(database.connect(other := Home(str(box.base / "other")))) as connection:
        exchange.merge(connection, other, str(box.base / "kd.jsonl"))
        assert programs.names_by_age(connection, "gcc") == [program]
        ((plan, imported),) = plans.results(connection)
        assert (replace(imported, finished=1), vars(plan.links[program])) == (result, vars(link))
        (found,) = decisions.of_file_name(connection, os.path.basename(source))
    assert vars(found) == vars(row)


def test_each_stored_format_1_opens_whole(tmp_path):
    """These files were written by the release that brought the format, and must never change."""
    home = Home(str(shutil.copytree(STORED / "1/state", tmp_path / "state")))
    with closing(database.connect(home)) as connection:
        ((plan, result),) = plans.results(connection)
        program, (speedup, low, high) = result.program, result.speedup
        assert 1 < low < speedup < high
        cold, hot = plan.units.values()
        assert (cold.recipe, hot.recipe) == ("", "level=3 lto=on pgo=on")
        assert os.path.getsize(home.path(hot.profile))
        (measured,) = programs.load(connection, "gcc")
        assert [each.recipe for each in measured.measurements] == [hot.recipe]
        assert searches.programs(connection) == [program]
        assert (result.compiler, result.units[hot.unit].counts) == ("gcc 12.2.0", hot.profile)
    assert (plan.links[program].recipe, plan.links[program].lto_objects) == (
        "level=3 lto=on",
        [hot.source],
    )
    assert sorted(os.path.basename(each.output) for each in Journal(home).entries()) == [
        "app",
        "main.o",
        "work.o",
    ]
    (registration,) = Registry(home).registrations()
    assert Options.from_json(registration["options"]).trials == 7
    with closing(database.connect(empty := Home(str(tmp_path / "empty")))) as connection:
        exchange.merge(connection, empty, str(STORED / "1/export.jsonl"))
        assert programs.load(connection, "gcc") == [measured]
    exported = export_file.read(str(STORED / "1/export.jsonl"))[-1]
    assert [*exported.plan.results[0].units.items()] == [*result.units.items()]
    lock = lock_file.read(str(STORED / "1/smartcc.lock"))
    assert [each["recipe"] for kind in lock for each in lock[kind]] == [
        "",
        hot.recipe,
        "level=3 lto=on",
    ]


def test_each_stored_format_2_opens_whole(tmp_path):
    """Like those of format 1, these files must never change."""
    home = Home(str(shutil.copytree(STORED / "2/state", tmp_path / "state")))
    with closing(database.connect(home)) as connection:
        ((plan, result),) = plans.results(connection)
    program, (cold, hot) = result.program, plan.units.values()
    assert (result.compiler, result.outputs) == ("gcc 12.2.0", [program])
    outputs = [result.units[each.unit].output for each in (cold, hot)]
    assert list(map(os.path.basename, outputs)) == ["main.o", "work.o"]
    compiled, linked = Journal(home).find(outputs[1]), Journal(home).find(program)
    assert compiled.treated == {hot.source: {"unit": hot.unit, "recipe": hot.recipe, "profile": ""}}
    assert 0 < compiled.seconds < compiled.started < linked.started
    assert linked.link == plan.links[program].recipe == "level=3 lto=on"
    assert linked.build.endswith(" make CC=smartcc")
    (exported,) = export_file.read(str(STORED / "2/export.jsonl"))
    result.finished = 0
    assert plans.as_json(exported.plan) == plans.as_json(plan)
    pin, _ = lock_file.read(str(STORED / "2/smartcc.lock"))["unit"]
    assert (pin["recipe"], pin["inputs"]) == ("", ["main.c"])


def test_each_stored_format_3_opens_whole(tmp_path):
    """Two programs that share a unit. The lock file's format is 2. These must never change."""
    home = Home(str(shutil.copytree(STORED / "3/state", tmp_path / "state")))
    with closing(database.connect(home)) as connection:
        (plan,) = plans.load(connection)
    first, second = plan.results
    (shared,) = first.units.keys() & second.units.keys()
    profiles = {plan.units[shared].profile, *(each.units[shared].counts for each in plan.results)}
    assert [os.path.isfile(home.path(each)) for each in profiles] == [True] * 3
    lto_objects = [
        [*map(os.path.basename, plan.links[each.program].lto_objects)] for each in plan.results
    ]
    assert lto_objects == [["first.c", "work.c"], ["second.c", "work.c"]]
    assert Journal(home).find(second.program).lacking == [plan.units[shared].source]
    exported = export_file.read(str(STORED / "3/export.jsonl"))[-1]
    assert plans.as_json(exported.plan) == plans.as_json(plan)
    links = lock_file.read(str(STORED / "3/smartcc.lock"))["link"]
    assert [(e["output"], e["twins"]) for e in links] == [
        ("a/app", lto_objects[0]),
        ("b/app", lto_objects[1]),
    ]
