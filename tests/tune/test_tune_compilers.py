"""--compilers: another compiler's code in the program, while the build keeps its own."""

import pytest
import slow_program
from sandbox import need

ONCE = "smartcc tune --json --trials 1"
UNUSED = "static int unused;\n"
CONSTRUCTOR = """#include <stdio.h>
__attribute__((constructor)) static void start(void) { puts("NAME"); }
"""
ROOT = "#include <math.h>\ndouble root(int n) { return cbrt(n); }\n"


def build(box, second_compiler, flags="", more=""):
    need("clang-19", "opt-19")
    slow_program.write(box, mark="never")
    is_second_compiler = (
        "defined(__clang__)" if second_compiler == "clang-19" else "!defined(__clang__)"
    )
    work = slow_program.WORK.replace("#ifdef FAST", f"#if {is_second_compiler}") % ""
    box.write("work.c", UNUSED + more + work)
    box.write("Makefile", slow_program.MAKEFILE.replace("-O2", f"-O2 -Wall {flags}"))
    return box.run("make CC=smartcc").stderr


def test_the_faster_compiler_builds_the_program_and_the_users_gives_the_messages(family_box):
    box, second_compiler = family_box, "clang-19" if family_box.cc.family == "gcc" else "gcc"
    messages = build(box, second_compiler)
    report = box.json(f"{ONCE} --compilers gcc,clang-19 -- ./app")
    family = second_compiler.partition("-")[0]
    assert (report["compiler"].split()[0], report["speedup"] > 1.5) == (family, True)
    stock = (box.folder / "work.o").read_bytes()
    box.run("smartcc apply")
    assert box.run("make CC=smartcc").stderr == messages
    assert (box.folder / "work.o").read_bytes() == stock
    assert (box.last(), family in box.log()[-1]["commands"][-1][0]) == ("tuned", True)
    (status,) = box.json("smartcc status --json")["programs"]
    assert (status["applied"], status["compiler"]) == (True, report["compiler"])
    tuned = (box.folder / "app").read_bytes()

    box.run("smartcc lock")
    box.run("make -B CC=smartcc", SMARTCC_HOME=str(box.base / "new"), SMARTCC_MODE="frozen")
    assert (box.last(), (box.folder / "app").read_bytes() == tuned) == ("lock", True)
    lock = box.folder / "smartcc.lock"
    lock.write_text(lock.read_text().replace(f"compiler={family}-", f"compiler={family}-9"))
    assert slow_program.origins(box) == ["other_compiler"] * 2
    assert (box.last(), box.run("./app").stdout) == ("other_compiler", "./app 35\n")
    lock.unlink()

    assert (
        box.json(f"{ONCE} --compilers {second_compiler} -- ./app")["compiler"] == report["compiler"]
    )
    assert box.json(f"{ONCE} -- ./app")["compiler"] != report["compiler"]
    box.run("make -B CC=smartcc")
    assert "compiler" not in (box.json("smartcc explain --json work.c")["recipe"] or {})


def test_a_search_on_the_tests_can_choose_the_other_compiler(box):
    build(box, "clang-19")
    box.write("rounds.h", f"#define ROUNDS {6 * slow_program.rounds()}\n")
    box.run("make -B CC=smartcc")
    report = box.json(f"{ONCE} --compilers clang-19 --test './app | grep -q 35'")
    assert (report["compiler"].split()[0], report["unchecked"]) == ("clang", [])
    box.run("smartcc apply")
    box.run("make CC=smartcc")
    assert (box.last(), "clang" in box.log()[-1]["commands"][-1][0]) == ("tuned", True)
    (status,) = box.json("smartcc status --json")["programs"]
    assert (status["applied"], status["learned_from"]) == (True, ["tests"])


def build_with_own_lto(box, second_compiler, *constructors):
    """Each constructor has a unit of its own in an archive, beside the unit that does the work."""
    build(box, second_compiler)
    for name in constructors:
        box.write(f"{name}.c", CONSTRUCTOR.replace("NAME", name))
    members = " ".join(f"{name}.o" for name in ("work", *constructors))
    archiver = "gcc-ar" if box.cc.family == "gcc" else "llvm-ar-19"
    box.write(
        "Makefile",
        f"CFLAGS = -O2 -flto\napp: main.o {members}\n\t{archiver} rcs all.a {members}\n"
        "\t$(CC) $(CFLAGS) main.o -Wl,--whole-archive all.a -Wl,--no-whole-archive -o $@\n",
    )
    box.run("make -B CC=smartcc")
    return box.run("./app").stdout


def test_a_build_with_its_own_lto_can_have_a_second_compiler(family_box):
    box, second_compiler = family_box, "clang-19" if family_box.cc.family == "gcc" else "gcc"
    stock = build_with_own_lto(box, second_compiler, "first")
    report = box.json(f"{ONCE} --compilers {second_compiler} -- ./app")
    family = second_compiler.partition("-")[0]
    assert report["compiler"].startswith(family)
    box.run("smartcc apply")
    box.run("make CC=smartcc")
    assert (box.last(), family in box.log()[-1]["commands"][-1][0]) == ("tuned", True)
    assert box.run("./app").stdout == stock
    box.write("work.c", (box.folder / "work.c").read_text() + "int edited;\n")
    box.run("make -B CC=smartcc")
    assert box.run("./app").stdout == stock


def test_constructors_that_own_lto_has_merged_keep_their_order(box):
    stock = build_with_own_lto(box, "clang-19", "first", "second")
    done = box.run("smartcc tune --trials 1 --compilers clang-19 -- ./app")
    assert "runs other constructors than stock" in done.stderr
    box.run("make -B CC=smartcc")
    assert box.run("./app").stdout == stock


def test_own_lto_may_merge_a_constructor_with_one_that_starts_the_streams(box):
    build(box, "clang-19")
    box.write("idle.cc", "#include <iostream>\nvoid idle() { std::cout << 1; }")
    box.write("name.cc", '#include <cstdio>\nint said = std::puts("first");')
    command = "smartc++ -O2 -flto idle.cc name.cc -x c++ main.c work.c -o app"
    box.run(command)
    stock = box.run("./app").stdout
    assert box.json(f"{ONCE} --compilers clang-19 -- ./app")["compiler"].startswith("clang 19")
    box.run(command)
    assert (box.last(), "clang++-19" in box.log()[-1]["commands"][-1][0]) == ("tuned", True)
    assert box.run("./app").stdout == stock


def test_a_second_compiler_takes_a_unit_whose_floats_it_could_evaluate(family_box):
    box, second_compiler = family_box, "clang-19" if family_box.cc.family == "gcc" else "gcc"
    build(box, second_compiler)
    box.write("work.c", ROOT + (box.folder / "work.c").read_text())
    unseen = (
        'double root(int);\n    if (argc > 2) return printf("%a", root(27)) < 0;\n    if (scanf'
    )
    box.write("main.c", slow_program.MAIN.replace("if (scanf", unseen))
    box.write("Makefile", slow_program.MAKEFILE.replace("$^", "$^ -lm"))
    box.run("make -B CC=smartcc")
    stock = box.run("./app /dev/null root").stdout
    report = box.json(f"{ONCE} --compilers {second_compiler} -- ./app")
    assert (
        report["compiler"].startswith(second_compiler.partition("-")[0]),
        report["speedup"] > 1.5,
    ) == (
        True,
        True,
    )
    box.run("make -B CC=smartcc")
    assert (box.last(), box.run("./app /dev/null root").stdout) == ("tuned", stock)


def test_one_command_with_cxx_takes_the_second_compilers_cxx_driver(box):
    build(box, "clang-19")
    box.write(
        "main.cc",
        "#include <iostream>\nunsigned work(unsigned);\nint main() { std::cout << work(5); }",
    )
    command = "smartc++ -O2 main.cc -x c++ work.c -o app"
    box.run(command)
    assert box.json(f"{ONCE} --compilers clang-19 -- ./app")["compiler"].startswith("clang 19")
    box.run(command)
    assert (box.last(), "clang++-19" in box.log()[-1]["commands"][-1][0]) == ("tuned", True)
    assert box.run("./app").stdout == "35"


@pytest.mark.parametrize(
    ("flags", "more", "cause"),
    [
        ("-ffloat-store", "", "it does not take all of the build's options"),
        ("", "#ifdef __clang__\nlong wide;\n#else\nint wide;\n#endif\n", "configured otherwise"),
    ],
)
def test_a_compiler_that_might_change_results_is_declined(box, flags, more, cause):
    build(box, "clang-19", flags, more)
    done = box.run("smartcc tune --trials 1 --compilers clang-19 -- ./app")
    assert cause in done.stderr
    assert "clang" not in done.stdout


def test_a_constant_that_the_compilers_round_apart_keeps_its_unit_with_the_users(family_box):
    box, second_compiler = family_box, "clang-19" if family_box.cc.family == "gcc" else "gcc"
    build(box, second_compiler)
    box.write("root.h", "#include <math.h>\n#define ROOT cbrt(27.0)\n")
    unseen = 'if (argc > 2) return printf("%a", ROOT) < 0;\n    if (scanf'
    box.write("main.c", '#include "root.h"' + slow_program.MAIN.replace("if (scanf", unseen))
    box.write("Makefile", slow_program.MAKEFILE.replace("$^", "$^ -lm"))
    box.run("make CC=smartcc")
    stock = box.run("./app /dev/null root").stdout
    report = box.json(f"{ONCE} --compilers {second_compiler} -- ./app")
    assert report["compiler"].startswith(second_compiler.partition("-")[0])
    box.run("make -B CC=smartcc")
    assert (box.last(), box.run("./app /dev/null root").stdout) == ("tuned", stock)


def test_a_second_compiler_that_never_finishes_leaves_time_to_confirm_the_users_result(box):
    need("clang-19", "opt-19")
    slow_program.build(box)
    box.script("clang-slow", 'case "$*" in *-fprofile-use*) sleep 999;; esac; exec clang-19 "$@"')
    done = box.run("smartcc tune --budget 20 --compilers clang-slow -- ./app")
    assert "no room for clang-slow" in done.stderr
    assert "Speed-up over stock" in done.stdout


def test_a_second_compilers_second_trial_leaves_time_to_confirm_too(box):
    need("clang-19", "opt-19")
    slow_program.build(box)
    hang = 'case "$*" in *-ffast-math*) ;; *-fprofile-use*) sleep 999;; esac'
    box.script("clang-slow", f'{hang}; exec clang-19 "$@"')
    command = "smartcc tune --json --budget 15 --allow fast-math --compilers clang-slow -- ./app"
    assert box.json(command)["adopted"]


def test_a_missing_compiler_is_named_before_anything_is_built(box):
    assert "there is no compiler clang-1" in box.refusal("smartcc tune --compilers clang-1 true")
