"""The choices that reach past one unit or need the user's leave, and how a winner is pruned."""

import math

import pytest
import slow_program
from slow_program import origins, same_code

FLOATS = """
#include <stdio.h>
unsigned work(unsigned seed);
int main(int argc, char **argv) {
    double tenth = 0.1 * argc;
    printf("%u %.17f\\n", work(5), 1 + (tenth * 10 - 1) * 4 + (argc + 2) / 10.0);
    return 0;
}
"""


def recipe_of(box, report):
    return report["recipes"][str(box.folder / "work.c")]


def test_lto_is_applied_by_the_link_and_its_objects_work_without_it(each_box):
    box = each_box
    slow_program.write(box)
    script = """
        smartcc -O2 -Wall -Werror -c main.c work.c && rm -f libwork.a && ar qcs libwork.a work.o
        smartcc -Werror main.o libwork.a -o app
    """
    box.run(["sh", "-ec", script])
    report = box.json("smartcc tune --json --trials 1 --output ../best -- ./app")
    assert "lto" in recipe_of(box, report)
    assert box.run(["sh", "-ec", script]).stderr == ""
    assert box.last() == "tuned"
    assert same_code(box, "app", "../best")
    first = box.files()["work.o"]
    box.run(["sh", "-ec", script])
    assert box.files()["work.o"] == first
    for link in (box.cc.c, "gcc"):
        assert box.run(f"{link} main.o libwork.a -o plain").stderr == ""
        assert box.run("./plain").stdout == "./plain 35\n"
    box.run("smartcc main.o libwork.a -o app", SMARTCC_MODE="off")
    assert box.last() == "link"
    box.write("work.c", slow_program.WORK % "while (seed > 99) seed /= 3;")
    assert box.run(["sh", "-ec", script]).stderr == ""
    assert box.run("./app").stdout == "./app 35\n"
    failure = box.run("smartcc main.o -o app", check=False)
    assert (failure.returncode, failure.stderr.count("undefined reference")) == (1, 1)


@pytest.mark.parametrize("command", ["main.c work.c", "-c work.c && smartcc -O2 main.c work.o"])
def test_lto_where_the_link_also_compiles(each_box, command):
    box = each_box
    slow_program.write(box)
    build = ["sh", "-ec", f"smartcc -O2 {command} -o app"]
    box.run(build)
    report = box.json("smartcc tune --json --trials 1 --without pgo --output ../best -- ./app")
    assert "lto" in recipe_of(box, report)
    box.run(build)
    assert same_code(box, "app", "../best")


def test_lto_that_makes_the_link_warn_is_rejected(box):
    slow_program.build(box)
    box.write("main.c", slow_program.MAIN + "extern long shared; long get(void) { return shared; }")
    box.write("work.c", slow_program.WORK % "" + "char shared[1];")
    box.run("make CC=smartcc LDFLAGS=-rdynamic")
    report = box.json("smartcc tune --json --trials 2 --objective size -- ./app")
    assert (report["adopted"], report["rejected"]) == (False, 2)


def test_native_is_one_choice_for_all_units_and_outlasts_an_edit(box):
    slow_program.write(box, mark="-march=native")
    box.write("main.c", FLOATS)
    box.run("make CC=smartcc")
    printed = box.run("./app").stdout
    report = box.json(
        "smartcc tune --json --trials 1 --without pgo,lto ./app", SMARTCC_ALLOW="Native"
    )
    assert recipe_of(box, report)["native"] == "on"
    assert report["recipes"][str(box.folder / "main.c")] == {"native": "on"}
    box.write("main.c", FLOATS + "\n")
    assert origins(box) == ["tuned", "tuned"]
    assert "-march=native" in box.log()[-3]["commands"][0]
    assert box.run("./app").stdout == printed


def test_nothing_that_needs_leave_is_tried_without_it(box):
    slow_program.build(box, "raise(SIGSEGV);", mark="-march=native*|*-ffast-math")
    report = box.json("smartcc tune --json --trials 12 --strategy random --without pgo -- ./app")
    assert report["rejected"] == 0
    assert "'natve'" in box.refusal("smartcc tune -- ./app", SMARTCC_ALLOW="natve")


@pytest.mark.parametrize(("error", "adopted"), [("1e-9", True), ("1e-3", False)])
def test_fast_math_may_change_the_rounding_and_no_more(box, error, adopted):
    slow_program.write(box, f'printf("%.12f ", 2 + {error});', mark="-ffast-math")
    text = (
        (box.folder / "work.c")
        .read_text()
        .replace("#endif", '#else\nprintf("%.12f ", 2.);\n#endif')
    )
    box.write("work.c", "#include <stdio.h>\n" + text)
    command = "smartcc -O2 main.c work.c -o app"
    box.run(command)
    report = box.json("smartcc tune --json --trials 1 --allow fast-math --without lto -- ./app")
    assert (report["adopted"], report["rejected"]) == (adopted, int(not adopted))
    box.run(command)
    assert ("2.000000001000" in box.run("./app").stdout) == adopted
    assert "set_fast_math" not in box.run("nm app").stdout


def test_the_objective_can_be_size(family_box):
    box = family_box
    body = "for (i = 0; i < n; i++) v[i] = v[i] * {} + v[i + 99];"
    loops = "".join(f"void f{n}(int *v, int n) {{ int i; {body.format(n)} }}" for n in range(3, 12))
    slow_program.write(box)
    box.write("main.c", slow_program.MAIN + loops)
    box.run("make CC=smartcc CFLAGS=-O3")
    report = box.json("smartcc tune --json --objective size --trials 4 --output ../best -- ./app")
    assert report["size"]["tuned"] < 0.9 * report["size"]["stock"]
    assert report["interval"][0] < report["speedup"] < report["interval"][1]
    box.run("make -B CC=smartcc CFLAGS=-O3")
    assert same_code(box, "app", "../best")
    box.write("main.c", slow_program.MAIN)
    assert box.json("smartcc explain --json -- -O3 -c main.c")["recipe"]["level"] in "sz"
    assert "for size" in box.run("smartcc status").stdout


def test_the_winner_is_pruned_and_each_kept_choice_is_measured(box):
    """Every flag but two is ignored, and only both together are fast."""
    slow_program.write(box)
    box.script(
        "marking-cc",
        'case "$*" in *-funroll-loops*-O3*) set -- -DFAST "$@";; esac\n'
        "for w; do shift; case $w in -O3|-f[!dl]*|-Wa,*|--param*|-mtune*|-floop*|-flive*);;"
        ' *) set -- "$@" "$w";; esac; done; exec gcc "$@"',
    )
    box.predict("align_functions=64 align_loops=32 level=3 unroll=on")
    box.run("make CC=smartcc")
    report = box.json("smartcc tune --json --trials 30 --without pgo,lto -- ./app")
    assert recipe_of(box, report) == {"level": "3", "unroll": "on"}
    assert report["contributions"].keys() - {"together"} == {"level", "unroll"}
    gains = [each["gain"] for each in report["contributions"].values()]
    low, high = report["interval"]
    assert low * 0.999 <= math.prod(gains) <= high * 1.001
    assert report["trials"] <= 30
    assert (
        str(box.folder / "app") in box.json("smartcc explain --json -- -O2 -c work.c")["neighbours"]
    )
