"""Code that was tuned in one place gets its profile in another."""

import json
import shutil
from contextlib import closing

import pytest
import small_project
from small_project import LIBRARY, STEP

from smartcc.store import database, plans


@pytest.fixture
def tuned(family_box):
    small_project.with_make(family_box)
    family_box.run("smartcc tune --trials 1")
    return family_box


def copied(box, name="next"):
    for path in (*box.folder.glob("*.c"), box.folder / "Makefile"):
        box.write(f"{name}/{path.name}", path.read_text())


def built(box, **options):
    """The origin of each source's compile, and of the library's link."""
    box.log_file.unlink()
    box.run(["make", "-B", "CC=smartcc", "CFLAGS=-O2 -fPIC -Iinclude"], cwd="next", **options)
    assert box.run("next/tool 600").stdout == "600\n"
    return {
        each["source"] or "-shared" in each["commands"][0]: each["reason"] or each["origin"]
        for each in box.log()
    }


def test_a_later_version_in_another_folder(tuned):
    copied(tuned)
    tuned.write("next/sum.c", "\nint added(void) { return 1; }\n" + LIBRARY % "")
    tuned.write("next/other.c", "int other(int n) { return n; }\n")
    got = built(tuned)
    assert got["sum.c"] == got["step.c"] == got[True] == "recognised"
    assert got["other.c"] == "no_gain_expected"
    assert "-fprofile-use" in str(next(e for e in tuned.log() if e["source"] == "sum.c"))
    for inputs, name, origin in (
        ("sum.o step.o", "host", "recognised"),
        ("all.a", "other", "link"),
        ("sum.o step.o", "test_host", "link"),
    ):
        script = f"ar rc all.a sum.o step.o; smartcc tool.o other.o {inputs} -o {name}"
        tuned.run(["sh", "-ec", script], cwd="next")
        assert tuned.last() == origin
    for name, has_lto in (("latest", True), ("run_tests", False)):
        tuned.run(f"smartcc -O2 -fPIC tool.o other.o sum.c step.c -o {name}", cwd="next")
        assert ("-flto" in str(tuned.log()[-1]["commands"])) == has_lto
    tuned.run("smartcc lock", cwd="next")
    got = built(tuned, SMARTCC_HOME=str(tuned.base / "empty"))
    assert got["sum.c"] == got[True] == "lock"


@pytest.mark.parametrize(
    "text", [STEP.replace("stride", "walk"), "unsigned stride(unsigned i) { return i + 1; }\n"]
)
def test_a_name_alone_is_not_enough(tuned, text):
    tuned.write("elsewhere/step.c", text)
    tuned.run("smartcc -O2 -c step.c", cwd="elsewhere")
    assert tuned.last() == "no_gain_expected"


def test_any_number_of_namesakes_cost_neither_the_result_nor_more_compiles(tuned):
    """The namesakes are copies of one unrelated project's result, each in another folder."""
    for path in (*tuned.folder.glob("*.c"), tuned.folder / "Makefile"):
        tuned.write(f"unrelated/{path.name}", path.read_text().replace("stride", "walk"))
    tuned.run("make CC=smartcc", cwd="unrelated")
    tuned.run("smartcc tune --trials 1 --without lto", cwd="unrelated")
    calls = tuned.base / "calls"
    watching = tuned.script("watched-cc", f'echo "$*" >> {calls}; exec {tuned.cc.c} "$@"')

    def compiles_of_a_new_version(number):
        calls.write_text("")
        tuned.write("next/step.c", f"{STEP}int version = {number};\n")
        tuned.run("smartcc -O2 -fPIC -c step.c", cwd="next", SMARTCC_CC=str(watching))
        assert tuned.last() == "recognised"
        return calls.read_text().count("step.c")

    copied(tuned)
    with_one = compiles_of_a_new_version(1)
    with closing(database.connect(tuned.home)) as connection:
        text = json.dumps(plans.as_json(plans.load(connection)[-1]))
        for number in range(12):
            plan = json.loads(text.replace("/unrelated", f"/unrelated{number}"))
            for unit in plan["units"]:
                unit["unit"] += str(number)
            with connection:
                plans.write(connection, plans.from_json(**plan))
    assert compiles_of_a_new_version(2) <= with_one
    got = built(tuned)
    assert got["step.c"] == got[True] == "recognised"


def test_a_teammates_export_from_another_machine(tuned):
    copied(tuned)
    tuned.run("smartcc kd export team.jsonl")
    rows = [json.loads(line) for line in (tuned.folder / "team.jsonl").read_text().splitlines()]
    for plan in (row["plan"] for row in rows if "plan" in row):
        plan["cpu"] = "another"
        for unit in plan["units"]:
            unit |= {"cpu": "another", "compiler_stamp": "1:2:3"}
    tuned.write("team.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    shutil.rmtree(tuned.home.folder)
    for path in tuned.folder.glob("*.c"):
        path.unlink()
    tuned.run("smartcc kd import team.jsonl")
    assert "for another processor" in tuned.run("smartcc status").stdout
    got = built(tuned)
    assert got["sum.c"] == got[True] == "recognised"


def test_not_where_only_the_link_would_show_what_it_does(tuned):
    copied(tuned)
    tuned.run("smartcc -O2 -flto -c sum.c", cwd="next")
    assert tuned.last() == "own_lto"


@pytest.mark.parametrize(("rest", "origin"), [("x", "new_call"), ("cbrt(x)", "recognised")])
def test_a_new_call_must_be_sure_to_link(box, rest, origin):
    """The recipe's code calls ``floor``, and stock's does not."""
    calls = "double floor(double), cbrt(double); volatile double x = rounds; x = "
    small_project.with_make(box)
    box.write("Makefile", (box.folder / "Makefile").read_text().replace("$^\n", "$^ -lm\n", 1))
    small_project.write(box, when_marked="extern double floor(double); total = floor(total * .5);")
    text = (box.folder / "sum.c").read_text()
    box.write("sum.c", text.replace("#ifdef", f"{calls}{rest};\n#ifdef"))
    box.run("make -B CC=smartcc", CPPFLAGS="-fno-builtin")
    assert box.json("smartcc tune --json --trials 1", CPPFLAGS="-fno-builtin")["adopted"]
    copied(box)
    box.run("smartcc -O2 -fno-builtin -c sum.c", cwd="next")
    assert box.last() == origin
