"""A tune adopts nothing wrong or worse, and leaves no trace."""

import subprocess

import psutil
import pytest
import slow_program
from sandbox import is_gone, wait_until
from slow_program import TUNE, origins, same_code

ONCE = "smartcc tune --json --trials 1"
OTHER_MODE = """
unsigned other(unsigned n) { unsigned s = 1; while (n--) s += (s ^ n) / 10; return s; }
"""


def build_with_main(box, old, new, when_fast="", headers=""):
    slow_program.write(box, when_fast)
    box.write("main.c", headers + slow_program.MAIN.replace(old, new))
    box.run("make CC=smartcc")


def test_code_that_never_ran_is_not_optimised_for_size(family_box):
    box = family_box
    slow_program.write(box)
    box.write("work.c", slow_program.WORK % "" + OTHER_MODE)
    box.run("make CC=smartcc")
    assert "ran 67% of the program's functions" in box.run("smartcc tune --trials 1 ./app").stdout
    assert origins(box) == ["tuned", "tuned"]
    assert "div" not in box.run("objdump --disassemble=other work.o").stdout
    assert "unlikely" not in box.run("objdump -t work.o").stdout.partition("other")[0][-60:]


def test_a_brief_caller_keeps_its_counts_and_so_gets_a_hot_clone(box):
    hot = """static __attribute__((noinline)) int hot(volatile int *p, int by) {
        for (int i = 0; i < 2000000; i++) *p += i % by; return *p; }
        int other(int *p, int by) { return hot(p, by) + 1; }
        """
    call = "volatile int sum = 0; hot(&sum, 7); hot(&sum, 7); if (scanf("
    build_with_main(box, "if (scanf(", call, headers=hot)
    assert box.json(f"{ONCE} ./app")["adopted"]
    assert origins(box) == ["tuned", "tuned"]
    (clone,) = (e for e in box.run("objdump -t main.o").stdout.splitlines() if "constprop" in e)
    assert ".text.hot" in clone


def test_a_hot_function_is_not_inlined_into_a_caller_that_may_lose_its_counts(box):
    slow_program.write(box, "".join(f"spin += spin * {n} + seed;" for n in range(3, 150)))
    box.run("make CC=smartcc")
    assert "lto" in box.json(f"{ONCE} --output ../best -- ./app")["link"]
    assert " t work" in box.run("nm ../best").stdout


def test_a_loop_that_ran_briefly_keeps_its_vectors(box):
    brief = """__attribute__((noipa)) unsigned sum(unsigned *p, int n) {
        unsigned s = 0; for (int i = 0; i < n; i++) s += p[i] / 255; return s; }
        """
    build_with_main(box, "if (scanf(", "seed += sum(&seed, argc); if (scanf(", headers=brief)
    assert box.json(f"{ONCE} ./app")["adopted"]
    assert origins(box) == ["tuned", "tuned"]
    assert "pmuludq" in box.run("objdump --disassemble=sum main.o").stdout


def test_a_mode_that_main_never_chose_is_not_optimised_for_size(box):
    other = "static __attribute__((noinline))" + OTHER_MODE.replace("n--", "--n")
    call = "if (argc > 2) return other(argc) == 7; if (scanf("
    build_with_main(box, "if (scanf(", call, headers=other)
    assert box.json(f"{ONCE} ./app")["adopted"]
    assert origins(box) == ["tuned", "tuned"]
    code = box.run("objdump --disassemble=other app").stdout
    assert "mul" in code
    assert "div" not in code


@pytest.mark.parametrize(("rest", "is_offered"), [("", True), (OTHER_MODE, False)])
def test_only_a_unit_that_ran_whole_may_have_an_optimisation_switched_off(box, rest, is_offered):
    slow_program.write(box, mark="-fno-tree-vectorize")
    box.write("work.c", slow_program.WORK % "" + rest)
    box.predict("level=3")
    box.run("make CC=smartcc")
    box.run("smartcc tune --trials 19 --budget 29s --without lto -- ./app")
    recipe = box.json("smartcc explain --json work.c")["recipe"] or {}
    assert (recipe.get("vectorize") == "off") == is_offered


def test_a_second_tune_keeps_to_its_own_options(box):
    slow_program.build(box, mark="-ffast-math")
    assert box.json(f"{ONCE} --allow fast-math -- ./app")["adopted"]
    report = box.json("smartcc tune --json --trials 2 --without pgo,lto -- ./app")
    assert not {"fast_math", "pgo", "lto"} & {
        n for each in report["recipes"].values() for n in each
    }
    assert "fast_math" not in (box.json("smartcc explain --json work.c")["recipe"] or {})


def test_a_short_second_tune_does_not_replace_a_better_result(box):
    slow_program.write(box)
    box.write("work.c", (slow_program.WORK % "").replace("= ROUNDS;", "= ROUNDS * SLOWER;"))
    marks = "*-funroll-loops*) F='-DFAST -DSLOWER=1';; *-O3*) F='-DFAST -DSLOWER=3';;"
    box.script("marking-cc", f'case "$*" in {marks} esac; exec gcc $F "$@"')
    box.run("make CC=smartcc")
    box.run(f"{TUNE} --output ../best -- ./app")
    report = box.json(f"{ONCE} --run '{{exe}} < /dev/null' -- ./app")  # so that nothing is resumed
    assert report["recipes"][str(box.folder / "work.c")]["unroll"] == "on"
    origins(box)
    assert same_code(box, "app", "../best")


def test_a_leader_that_misbehaves_later_is_blamed_and_its_challenger_wins(box):
    flaky = f"""
#ifdef FLAKY
    rounds /= 2;
    seed += !access("{box.base}/later", F_OK);
#endif"""
    slow_program.write(box, flaky)
    marks = f"*-funroll-loops*) F=-DFAST; touch {box.base}/later;; *-O3*) F='-DFAST -DFLAKY';;"
    box.script("marking-cc", f'case "$*" in *probe*|*" - "*) ;; {marks} esac; exec gcc $F "$@"')
    box.run("make CC=smartcc")
    report = box.json(f"{TUNE} -- ./app")
    assert report["rejections"] == dict.fromkeys(("level=3", "inline=more level=3"), "wrong_output")
    assert report["recipes"][str(box.folder / "work.c")]["unroll"] == "on"


def test_a_second_programs_gain_is_over_stock_and_so_includes_the_shared_units(box):
    slow_program.build(box)
    box.run(f"{TUNE} -- ./app")
    box.write("own.c", slow_program.MAIN)
    box.run(
        ["sh", "-ec", "make -B CC=smartcc; smartcc -O2 -c own.c; smartcc own.o work.o -o other"]
    )
    assert box.json(f"{ONCE} -- ./other")["speedup"] > 2


@pytest.mark.parametrize(("when_fast", "rejected"), [("", 0), ("seed++;", 1)])
def test_standard_error_is_compared_but_for_what_varies(box, when_fast, rejected):
    noise = 'fprintf(stderr, "pid %d\\n", getpid()); out = stderr; if (scanf'
    slow_program.write(box, when_fast)
    work = (box.folder / "work.c").read_text()
    box.write(
        "work.c",
        "#include <stdio.h>\n"
        + work.replace("return", 'fprintf(stderr, "took %u ms\\n", rounds); return'),
    )
    box.write("main.c", "#include <unistd.h>\n" + slow_program.MAIN.replace("if (scanf", noise))
    box.run("make CC=smartcc")
    report = box.json(f"{ONCE} --without pgo,lto -- ./app")
    assert (report["adopted"], report["rejected"]) == (not rejected, rejected)


def test_a_workload_with_nothing_to_compare_is_named(box):
    slow_program.build(box)
    assert "not checked" in box.run(f"{ONCE} --run '{{exe}} > /dev/null' -- ./app").stderr


def test_a_file_that_is_redirected_to_tune_is_the_workloads_input(box):
    slow_program.build(box, "if (seed != 8) seed++;")
    box.write("seed.txt", "8")
    assert box.json(["sh", "-c", f"{ONCE} -- ./app < seed.txt"])["adopted"]
    assert "--input" in box.run(f"{ONCE} -- ./app", stdin="8").stderr


def test_a_program_that_ends_abruptly_and_without_variables_leaves_a_profile(each_box):
    box = each_box
    build_with_main(box, "return 0;", "fflush(out); _Exit(0);", headers="#include <stdlib.h>\n")
    report = box.json(f"{ONCE} --run 'env -i {{exe}}' -- ./app")
    assert report["recipes"][str(box.folder / "work.c")]["pgo"] == "on"


def test_without_a_profile_the_cause_is_named_and_the_search_goes_on(box):
    counters = "extern void __gcov_init(void *) __attribute__((weak));\n"
    slow_program.write(box)
    box.write("main.c", counters + slow_program.MAIN.replace("return 0;", "return !!__gcov_init;"))
    box.run("make CC=smartcc CFLAGS='-O2 -fno-builtin'")
    done = box.run("smartcc tune --trials 1 -- ./app")
    assert "going on without pgo, as the build with counters ended with" in done.stderr
    assert "Speed-up over stock" in done.stdout


def test_a_program_finds_its_data_and_its_libraries_from_where_it_is(box):
    slow_program.write(box)
    box.write("share/data", "")
    box.write("side.c", "int side;")
    find = """char path[999] = ""; readlink("/proc/self/exe", path, 900);
        strcpy(strrchr(path, '/'), "/../share/data"); return access(path, R_OK);"""
    headers = "#include <string.h>\n#include <unistd.h>\n"
    box.write("main.c", headers + slow_program.MAIN.replace("return 0;", find))
    script = """
        mkdir bin lib; gcc -shared side.c -o lib/libside.so; smartcc -O2 -w -c main.c work.c
        smartcc *.o -Wl,--no-as-needed -Llib -lside '-Wl,-rpath,$ORIGIN/../lib' -o bin/app
    """
    box.run(["sh", "-ec", script])
    assert box.json(f"{ONCE} --output ../best -- bin/app")["adopted"]
    assert "[$ORIGIN/../lib]" in box.run("readelf -d ../best").stdout


def test_replayed_links_write_nothing_into_the_tree(box):
    slow_program.write(box)
    box.write("ld.rsp", "-Map app.map")
    script = """
        smartcc -O2 -c main.c work.c
        smartcc main.o work.o -Wl,@ld.rsp,--out-implib=app.imp -Xlinker --dependency-file=d -o app
    """
    box.run(["sh", "-ec", script])
    before = {path: path.stat().st_mtime_ns for path in box.folder.iterdir()}
    assert box.json(f"{ONCE} -- ./app")["adopted"]
    assert {path: path.stat().st_mtime_ns for path in box.folder.iterdir()} == before


def test_what_a_workload_detaches_is_ended(box):
    slow_program.build(box)
    pids = box.base / "pids"
    detach = f"env -i setsid -f sh -c 'sleep 99 & echo $! >> {pids}; echo; wait' | head -1"
    command = [*ONCE.split(), "--without", "pgo", "--run", f"{detach}; {{exe}}", "./app"]
    subprocess.run(command, capture_output=True, check=True, **box.popen_options())
    left = [pid for pid in map(int, pids.read_text().split()) if psutil.pid_exists(pid)]
    assert pids.read_text().count("\n") > 3
    assert all(is_gone(psutil.Process(pid)) for pid in left)


def test_what_a_workload_has_detached_is_ended_when_the_tune_is_killed(box):
    slow_program.build(box)
    pid = box.base / "pid"
    script = f"setsid -f sh -c 'echo $$ > {pid}; exec sleep 999'; sleep 99; {{exe}}"
    with subprocess.Popen(
        ["smartcc", "tune", "--run", script, "./app"], **box.popen_options()
    ) as tuner:
        wait_until(lambda: pid.exists() and pid.read_text())
        detached = psutil.Process(int(pid.read_text()))
        tuner.kill()
    wait_until(lambda: is_gone(detached))
