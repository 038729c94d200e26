"""smartcc tune with no workload."""

import pytest
import small_project
from sandbox import need
from small_project import adopted, applied, with_cmake, with_make

from smartcc.toolchain import elf

TUNE = "smartcc tune --json --trials 1"
WRONG = "if (rounds == 600) total++;"


def recipe_of(report, name):
    return next(each for source, each in report["recipes"].items() if source.endswith(name))


def left_out(report):
    return {each["test"]: each["reason"] for each in report["left_out"]}


def size_of(box, *names):
    return sum(elf.loaded_size(str(box.folder / name)) for name in names)


def test_it_learns_from_make_check_and_says_that_nothing_was_measured(family_box):
    with_make(box := family_box, "check: test_shared tool\n\t./test_shared\n\t./tool 900 >>log\n")
    before, stock = box.files(), size_of(box, "libsum.so", "tool")
    plan = box.json("smartcc tune --dry-run --json")
    assert plan["learned_from"] == [{"kind": "tests", "command": "make -k check"}]
    assert box.files() == before
    report = box.json(TUNE)
    assert (report["speedup"], report["interval"]) == (None, None)
    assert report["verdict"] == "not_measured"
    assert adopted(box, report) == ["libsum.so", "tool"]
    assert report["outputs"][0]["coverage"] == pytest.approx(2 / 3, abs=0.01)
    assert {"pgo", "lto"} <= recipe_of(report, "/sum.c").keys()
    assert before.items() <= box.files().items()
    assert box.files().keys() - before.keys() == {"log", "test_sum.o", "test_shared"}
    got = applied(box)
    assert (got["sum.c"], got["tool.c"], got.get("other.c", "pinned")) == (
        "tuned",
        "tuned",
        "pinned",
    )
    assert box.run("./tool 600").stdout == "600\n"
    assert report["size"] == {"stock": stock, "tuned": size_of(box, "libsum.so", "tool")}
    assert "speed not measured" in box.run("smartcc status").stdout
    assert box.json("smartcc status --json")["programs"][0]["speedup"] is None
    box.run("smartcc lock")
    box.run("smartcc kd export ../plan")
    box.run("smartcc kd import ../plan", SMARTCC_HOME=str(other := box.base / "other"))
    assert "speed not measured" in box.run("smartcc status", SMARTCC_HOME=str(other)).stdout


@pytest.mark.parametrize("program", ["test_static", "test_copy"])
def test_tests_with_their_own_copy_of_the_library_teach_and_check_it(box, program):
    rules = f"check:\n\t@echo only a linter\ntest: {program}\n\t./{program}\n"
    with_make(box, rules, when_marked=WRONG)
    done = box.run("smartcc tune --trials 1")
    assert "fails `Makefile" in done.stderr
    assert "The speed was not measured" in done.stdout
    assert "\n  smartcc compare -- " in done.stdout
    assert done.stdout.splitlines()[-1].startswith("Verdict: it is not known whether")
    recipes = box.run("smartcc explain sum.c").stdout
    assert "lto" in recipes
    assert "pgo" not in recipes
    small_project.write(box, "/* harmless */")
    box.run("make", CC="smartcc")
    report = box.json(TUNE)
    assert adopted(box, report) == ["libsum.so"]
    assert "pgo" in recipe_of(report, "/step.c")


def test_a_static_library_is_tuned_though_only_its_tests_link_it(box):
    objects, larger = ("sum.o", "step.o", "other.o"), "static volatile char pad[999] = {1}; pad[0];"
    with_make(box, "check: test_static\n\t./test_static\n", "libsum.a", when_marked=larger)
    assert adopted(box, report := box.json(TUNE)) == ["libsum.a"]
    stock = size_of(box, *objects)
    assert applied(box, "make CC=smartcc libsum.a")["sum.c"] == "tuned"
    assert report["size"] == {"stock": stock, "tuned": size_of(box, *objects)}
    assert report["size"]["tuned"] > stock + 900


@pytest.mark.parametrize("workload", ["", "-- ./tool 3000000"])
def test_a_unit_that_does_not_compile_with_its_profile_loses_only_that(box, workload):
    faster = "\n#endif\n#ifdef FAST\nif (rounds > 900) total = rounds - 600, rounds = 600;"
    with_make(box, when_marked=f'\n#error "crashed"{faster}')
    wrapper = box.bin / "marking-cc"
    more = 'case "$*" in *-O3*) set -- -DFAST "$@";; esac; exec'
    wrapper.write_text(wrapper.read_text().replace("exec", more))
    box.run("make -B CC=smartcc")
    assert "no pgo for sum.c" in box.run(f"{TUNE} {workload}").stderr
    applied(box)
    recipes = [box.json(f"smartcc explain --json {name}.c")["recipe"] for name in ("sum", "step")]
    assert ["pgo" in each for each in recipes] == [False, True]


def test_the_tests_own_build_of_a_program_is_no_output_after_the_users_next_build(box):
    sources = "tool.c sum.c step.c other.c"
    rules = f"alone: {sources}\n\t$(CC) -O2 $^ -o $@\n"
    rules += f"check:\n\tmkdir -p debug\n\t$(CC) -O1 {sources} -o debug/alone\n"
    with_make(box, rules, "alone")
    box.run("make check", CC="smartcc")
    box.run("make -B alone", CC="smartcc")
    said = box.run("smartcc tune --dry-run")
    assert "to tune: alone\n" in (said.stdout + said.stderr).lower()


def test_tests_that_build_the_program_with_other_options_run_the_users_own(box):
    rules = "check:\n\trm -f *.o *.so\n\t$(MAKE) CFLAGS='-O1 -fPIC' tool\n\t./tool 5000\n"
    with_make(box, rules)
    assert adopted(box, box.json(TUNE)) == ["libsum.so", "tool"]
    assert applied(box, "make -B CC=smartcc")["step.c"] == "tuned"


def test_failing_flaky_and_hanging_tests_are_named_and_hold_nothing_up(box):
    need("cmake")
    counted = "n=$(cat runs || echo 0); echo $((n + 1)) > runs; test $n != 3"
    box.write("flaky.sh", counted)
    more = f"add_test(broken false)\nadd_test(flaky sh {box.folder}/flaky.sh)\n"
    with_cmake(box, more + "add_test(stuck sleep 1000)\nadd_test(last tool 9)\n")
    report = box.json(TUNE, SMARTCC_TEST_SILENCE="2s")
    assert adopted(box, report) == ["build/libsum.so", "build/tool"]
    named = left_out(report)
    assert (named["broken"], named["stuck"], named["flaky"]) == ("fails", "fails", "flaky")
    assert next(name for name in named if named[name] == "hangs").endswith("sleep 1000")


def test_nothing_is_adopted_that_fails_a_test_beside_one_that_always_fails(box):
    recipe = "echo PASS: a; echo FAIL: old; ./test_shared || echo FAIL: new; false"
    rules = f"check: test_shared\n\t@{recipe}\n"
    with_make(box, rules, when_marked=WRONG, mark="-O3")
    report = box.json(TUNE)
    assert not report["adopted"]
    assert "fails `new`" in report["refusal"]
    assert box.json("smartcc status --json")["programs"] == []


def test_nothing_is_adopted_that_makes_the_tests_slower(box):
    spin = "for (volatile unsigned i = 0; i < 150000000; i++);"
    with_make(box, when_marked=spin, goal="test_shared")
    assert "confirmed slower" in box.json(TUNE)["refusal"]
    assert box.json("smartcc status --json")["programs"] == []


def test_a_benchmark_is_timed_and_is_searched_on_only_if_an_option_asks(box):
    need("cmake")
    more = "add_test(NAME bench_sums COMMAND verify 20000000)\n"
    with_cmake(box, more, when_marked="if (rounds > 600) rounds /= 8;")
    bare = box.json("smartcc tune --json")
    assert [each["kind"] for each in bare["learned_from"]] == ["tests", "benchmark"]
    assert (bare["timed"], bare["trials"], bare["timing"]) == (["bench_sums"], 0, "solo")
    report = box.json("smartcc tune --json --trials 2")
    assert (report["trials"], report["interval"][0] > 1.5) == (2, True)
    assert adopted(box, report) == ["build/libsum.so"]
    assert not any(name.endswith("verify.c") for name in report["recipes"])
    assert box.json("smartcc status --json")["programs"][0]["speedup"] == report["speedup"]


def test_a_test_that_starts_to_fail_while_it_is_timed_costs_only_the_figure(box):
    with_make(box)
    test = "echo >> ../runs; [ $(wc -l < ../runs) -le 4 ] && ./tool 60000000"
    report = box.json([*TUNE.split(), "--test", test])
    assert (report["adopted"], report["speedup"]) == (True, None)
    assert left_out(report) == {test: "flaky"}


def test_pytest_teaches_an_extension(box):
    small_project.write(box)
    box.write("module.c", "void *PyInit_fast(void) { return 0; }\n")
    box.run("smartcc -O2 -fPIC -shared module.c sum.c step.c -o fast.so")
    calls = "import ctypes, time\ndef test_stuck(): time.sleep(999)\n"
    calls += "def test_sum(): assert ctypes.CDLL('./fast.so').sum(600) == 600\n"
    box.write("tests/test_fast.py", calls)
    report = box.json(TUNE, SMARTCC_TEST_SILENCE="2s", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert adopted(box, report) == ["fast.so"]
    assert left_out(report) == {"tests/test_fast.py::test_stuck": "hangs"}


def test_without_enough_to_learn_from_it_says_what_to_do(box):
    assert "build there with CC=smartcc" in box.refusal("smartcc tune")
    small_project.write(box)
    box.write("more.c", "".join(f"int f{n}(int a) {{ return a + {n}; }}\n" for n in range(20)))
    box.run("smartcc -O2 tool.c sum.c step.c other.c more.c -o tool")
    refusal = box.refusal("smartcc tune")
    assert "--test" in refusal
    assert "smartcc record" in refusal
    assert "learned too little" in box.run("smartcc tune --test './tool 1'").stdout
    assert "no test that passes runs" in box.run("smartcc tune --test true").stdout
    assert box.run("smartcc tune --check true", check=False).returncode == 2


def test_a_workload_and_the_tests_each_keep_what_the_other_found(family_box):
    rules = "check: tool\n\t./tool 900\n\t./tool 900 other\n"
    with_make(box := family_box, rules, when_marked="rounds /= 5;", mark="-O3")
    box.write(
        "tool.c",
        small_project.TOOL.replace('"%u\\n"', '"%.0u\\n"')
        .replace(", argc", ", !(argc")
        .replace("));\n", ")));\n"),
    )
    box.run("make", CC="smartcc")
    assert box.json(TUNE)["adopted"]
    report = box.json(f"{TUNE} -- ./tool 9000000")
    assert report["learned_from"] == [{"kind": "workload", "command": "./tool 9000000"}]
    assert report["adopted"]
    assert applied(box)["other.c"] == "tuned"
    assert "kd forget" in box.json(TUNE)["refusal"]
    (tool,) = (p for p in box.json("smartcc status --json")["programs"] if p["speedup"])
    assert tool["speedup"] == report["speedup"]
