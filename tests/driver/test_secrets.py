"""What is written for others to read holds no value of a macro or a variable."""

import base64
import json
import shlex
import shutil

import pytest
import results
import small_project
from hypothesis import given
from hypothesis import strategies as st
from sandbox import LOOP, ROOT

from smartcc.cli.pages import commands
from smartcc.driver.lock import lock_file, macros

SECRET = "s3cr3t"
SPELLINGS = (
    *("-DKEY={}", "-D KEY={}", "-Wp,-DKEY={}", "-Wp,-UA,-D,KEY={},-DB={}", "-DKEY(x)=a,{}"),
    *("--define-macro=KEY={}", "--define-macro KEY={}", "-Xclang -D -Xclang KEY={}"),
    *("-Xclang -DKEY={}", "-Wa,--defsym,KEY={}", "-Wa,--defsym=KEY={}", "-DKEY==a={}"),
)
VALUES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters=",\0"), min_size=1)


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(VALUES)
def test_a_macros_value_is_hidden_and_a_change_still_shows(spelling, value):
    def hidden(text):
        words = ["-O2", *(word.replace("{}", text) for word in spelling.split()), "-std=c11"]
        return macros.without_values(words)

    words = hidden(SECRET + value)
    assert (SECRET in str(words), "KEY" in str(words), words[-1]) == (False, True, "-std=c11")
    assert words == macros.without_values(words) != hidden(SECRET)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("./app 'an input' | wc", "./app 'an input' | wc"),
        ("cd b && KEY=s make -k 'OTHER=s s' check", "cd b && KEY=… make -k OTHER=… check"),
        ('env KEY="s \\" s" A=s\\ s ./app --token=s', "env KEY=… A=… ./app --token=…"),
        ("sh -c 'KEY=s ./app'", "sh -c KEY=…"),
        ("KEY=$(echo s s) ./app", "KEY=…"),
        ("KEY=${A:-s s} ./app", "KEY=…"),
        ("./app # don't\nKEY='s s'", "./app # don't\nKEY=…"),
    ],
)
def test_a_command_is_shown_without_values(command, shown):
    assert commands.without_values(command) == shown


@given(st.text(), st.text())
def test_no_value_survives_its_quoting(before, after):
    value = before + SECRET + after
    inner = shlex.join(["env", f"KEY={value}", "./app"])
    for command in (inner, f"KEY={shlex.quote(value)} ./app", shlex.join(["sh", "-c", inner])):
        assert SECRET not in commands.without_values(command)


def test_nothing_that_is_shared_holds_a_value(family_box):
    box = family_box
    defines = f"-DA={SECRET} -D B={SECRET} -Wp,-DC={SECRET} --define-macro=D={SECRET}"
    small_project.with_make(box, goal=f"TOKEN={SECRET} 'CPPFLAGS={defines}'")
    box.run(f"smartcc record -- env PASSWORD={SECRET} ./tool 600")
    box.run("smartcc tune --trials 1", IN_THE_ENVIRONMENT=SECRET)
    before = box.files()
    for verb in (
        "lock",
        "report",
        "kd export kd.jsonl",
        "flags --format make",
        "flags --format cmake",
    ):
        box.run(f"smartcc {verb}")
    shared = {name: content for name, content in box.files().items() if name not in before}
    for row in map(json.loads, shared["kd.jsonl"].splitlines()):
        for folder, files in row.get("plan", {}).get("profiles", {}).items():
            shared |= {f"{folder}/{name}": base64.b64decode(text) for name, text in files.items()}
    assert [name for name, content in shared.items() if SECRET.encode() in content] == []
    assert "PASSWORD=… ./tool 600" in shared["smartcc-report.html"].decode()
    lock = shared["smartcc.lock"]
    assert (b"format = 5" if b"fast_paths" in lock else b"format = 4") in lock
    box.run(["make", "-B", "CC=smartcc", f"CPPFLAGS={defines}"], SMARTCC_MODE="frozen")
    assert next(line["origin"] for line in box.log()[::-1] if line["source"] == "sum.c") == "lock"


def test_a_lock_notices_another_value_in_the_old_format_and_in_the_new(box):
    def recipe(value):
        return box.json(f"smartcc explain --json -- -O2 -DKEY={value} a.c -o app")["recipe"]

    box.write("a.c", LOOP)
    box.run(f"smartcc -O2 -DKEY={SECRET} a.c -o app")
    results.store(box, "app", {"a.c": "level=3 tracer=on"})
    box.run("smartcc lock")
    box.run("smartcc kd forget app")
    lock = box.folder / "smartcc.lock"
    new, (hidden,) = lock.read_text(), macros.without_values([f"-DKEY={SECRET}"])
    old = new.replace(hidden, f"-DKEY={SECRET}").replace("format = 4", "format = 2")
    for text in (new, old):
        lock.write_text(text)
        assert (recipe(SECRET), recipe("other")) == ({"level": "3", "tracer": "on"}, {"level": "3"})
        said = box.run("smartcc lock --check").stderr
        assert ("values of macros" in said) == (text is old)
    box.run("smartcc lock")
    assert lock.read_text() == new


def test_the_stored_sample_applies(box):
    shutil.copytree(ROOT / "tests/stored/lock-4", box.folder, dirs_exist_ok=True)
    lock = box.folder / "smartcc.lock"
    version = box.run("gcc -dumpfullversion").stdout.strip()
    lock.write_text(lock.read_text().replace("12.2.0", version))
    assert len(lock_file.read(str(lock))["unit"]) == 1
    box.write("out/all.c", '#include "../first.c"\n#include "../second.c"\n')
    explained = box.json("smartcc explain --json -- -O2 -DKEY=value -c all.c", cwd="out")
    assert (explained["origin"], explained["recipe"]["tracer"]) == ("lock", "on")
