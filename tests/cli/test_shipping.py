"""A result in other hands: plain options, a packager's options, and code that moves on."""

import shutil

import pytest
import results
import slow_program
from sandbox import need, padding
from slow_program import origins

ONCE = "smartcc tune --json --trials 1"
STATIC = """
static __attribute__((noinline)) unsigned step(unsigned n) { return n % 64 ? n * 3 : n / 7; }
"""
CMAKE = """
cmake_minimum_required(VERSION 3.19)
project(app C)
set(CMAKE_C_FLAGS_RELEASE -O2)
add_subdirectory(parts)
add_executable(app main.c)
add_executable(other main.c)
target_link_libraries(app work)
target_link_libraries(other work)
"""
OTHERS = {"gcc": ("clang-19", "-fprofile-sample-use="), "clang": ("gcc", "-fauto-profile=")}
ROOTS = """#include <math.h>
double work(void) { double s = 0; for (int i = 1; i < 8; i++) s += cbrt(i); return s; }
"""


def write(box):
    slow_program.write(box)
    work = slow_program.WORK.replace("spin * 3 + i", "step(spin) + i") % ""
    box.write("work.c", STATIC + work)


def tuned(box, options=""):
    write(box)
    box.run("make CC=smartcc")
    assert box.json(f"{ONCE} {options} -- ./app")["adopted"]


def elsewhere(box):
    """A checkout at another path, in a world without smartcc's state."""
    ignored = shutil.ignore_patterns("*.o", "app", "build")
    shutil.copytree(box.folder, box.base / "copy", ignore=ignored)
    shutil.rmtree(box.home.folder)
    box.folder = box.base / "copy"


def strictly(box):
    """A compiler that fails if a function with counts does not find them."""
    flags = "-Werror=missing-profile" if box.cc.family == "gcc" else "-Werror=backend-plugin"
    return box.script(
        "strict-cc", f'case "$*" in *work.c*) set -- "$@" {flags};; esac; exec marking-cc "$@"'
    )


def unsupported(box):
    return str(box.script("old-cc", 'exec gcc -w -U__GNUC__ -D__GNUC__=11 "$@"'))


def test_a_makefile_builds_the_plan_from_any_path_and_through_another_make(family_box):
    box = family_box
    tuned(box)
    plain = box.json("smartcc flags --json")
    assert "-O3" in plain["units"]["work.c"]
    assert any(flag.startswith("-flto") for flag in plain["links"]["app"])
    box.run("smartcc flags --format make --output packaging")
    elsewhere(box)
    box.write("Top", "all:\n\t$(MAKE) app\n")
    done = box.run(f"make -f Top -f packaging/smartcc.mk CC={strictly(box)}")
    (compile_,) = [line for line in done.stdout.splitlines() if line.endswith("work.c")]
    assert f"-fprofile-use={box.folder}/packaging/smartcc-flags/" in compile_
    assert compile_.index("-O2") < compile_.index("-O3")
    assert (done.stderr, box.run("./app").stdout) == ("", "./app 35\n")
    assert " work\n" not in box.run("nm -g app").stdout  # LTO has made it local

    other, flag = OTHERS[box.cc.family]
    done = box.run(f"make -B -f Makefile -f packaging/smartcc.mk CC={other}")
    assert (done.stderr, flag in done.stdout, "-fprofile-use" in done.stdout) == ("", True, False)
    done = box.run(f"make -B -f Makefile -f packaging/smartcc.mk CC={unsupported(box)}")
    assert done.stderr.count("building stock") == 1
    assert "-flto" not in done.stdout
    assert "-O3" not in done.stdout


def test_cmake_builds_the_plan_from_any_path(family_box):
    box = family_box
    need("cmake", "ninja")
    write(box)
    box.write("CMakeLists.txt", CMAKE)
    box.write("parts/CMakeLists.txt", "add_library(work STATIC ../work.c)")
    configure = "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=Release"
    box.run(configure, CC="smartcc")
    box.run("ninja -C build")
    assert box.json(f"{ONCE} -- build/app")["adopted"]
    box.run("smartcc flags --format cmake")
    elsewhere(box)
    configure += f" -DCMAKE_PROJECT_INCLUDE={box.folder}/smartcc-flags.cmake"
    box.run(configure, CC=str(strictly(box)))
    said = box.run("ninja -v -C build").stdout
    assert f"-fprofile-use={box.folder}/smartcc-flags/" in said
    assert "warning" not in said
    assert box.run("build/other").stdout == "build/other 35\n"
    assert " work\n" not in box.run("nm -g build/app").stdout
    assert " work\n" in box.run("nm -g build/other").stdout

    shutil.rmtree(box.folder / "build")
    other, flag = OTHERS[box.cc.family]
    assert box.run(configure, CC=other).stderr == ""
    assert flag in box.run("ninja -v -C build").stdout
    shutil.rmtree(box.folder / "build")
    assert "building stock" in " ".join(box.run(configure, CC=unsupported(box)).stderr.split())
    assert "-flto" not in box.run("ninja -v -C build").stdout


def test_flags_needs_a_result(box):
    slow_program.build(box)
    assert "has a tuned or locked result" in box.refusal("smartcc flags")


def test_a_locked_unit_with_sensitive_floats_keeps_its_recipe_under_hardening_alone(box):
    box.predict()
    box.write("work.c", ROOTS)
    loose = "-O2 -ffp-contract=fast"
    box.write("main.c", "double work(void);\nint main(void) { return work() < 0; }\n")
    box.run(["sh", "-ec", f"smartcc {loose} -c main.c work.c; smartcc *.o -lm -o app"])
    results.store(box, "app", {"work.c": "level=3 unroll=on"})
    box.run("smartcc lock")
    box.environment |= {"SMARTCC_HOME": str(box.base / "new"), "SMARTCC_MODE": "frozen"}

    def origin(more):
        box.run(f"smartcc {loose} {more} -c work.c")
        return box.last()

    assert origin(hardened := "-g -O2 -fstack-protector-strong -D_FORTIFY_SOURCE=2") == "lock"
    assert origin(f"{hardened} -DSCALE=2") == origin(f"{hardened} -O1") == "not_locked"
    box.write("work.c", ROOTS.replace("< 8", "< 9"))
    assert origin(hardened) == "not_locked"


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_result_survives_a_packagers_options(box, is_locked):
    tuned(box, "--allow x86-64-v2")
    if is_locked:
        box.run("smartcc lock")
        box.environment |= {"SMARTCC_HOME": str(box.base / "new"), "SMARTCC_MODE": "frozen"}

    def recipe(more):
        box.run(["make", "-B", "CC=smartcc", f"CFLAGS=-O2 {more}"])
        assert box.last() == ("lock" if is_locked else "tuned")
        return box.json("smartcc explain --json work.c")["recipe"]

    whole = recipe("")
    assert whole["native"] == "x86-64-v2"
    assert recipe(f"-g -pipe -ffile-prefix-map={box.folder}=.") == whole
    if is_locked:
        assert box.json("smartcc lock --check --json")["state"] == "current"
    lasting = {"level": "3", "lto": "on", "pgo": "on"} | padding()
    assert recipe("-g -DBUILD_ID=2 -fno-omit-frame-pointer -fstack-protector-all") == lasting
    assert b"__stack_chk_fail" in (box.folder / "app").read_bytes()
    if is_locked:
        done = box.run("smartcc lock --check --json", check=False)
        assert (done.returncode, '"stale"' in done.stdout) == (1, True)
        assert "still gives 2 units a recipe" in done.stderr
        (box.folder / "smartcc.profiles/line-counts.txt").unlink()
        box.run("make -B CC=smartcc", SMARTCC_CC="clang-19")
        assert "does not apply" in box.run("smartcc lock --check", check=False).stderr


def test_an_edit_shows_what_is_left_of_the_profile_and_one_trial_renews_it(family_box):
    box = family_box
    write(box)
    box.run("make CC=smartcc")
    slow_program.tune_to(box, "align_functions=64 level=3 lto=on pgo=on")

    def status():
        return box.json("smartcc status --json")["programs"][0]

    source = box.folder / "work.c"
    source.write_text("\n" + source.read_text())
    assert (status()["stale"], status()["profiled"]) == (True, 1.0)
    branch = "if (n == 12345) return 7 * n * n / (n % 17 + 1); return n % 64"
    source.write_text(source.read_text().replace("return n % 64", branch))
    assert 0.1 < status()["profiled"] < 0.9
    box.run("make CC=smartcc")
    report = box.json(f"{ONCE} -- ./app")
    assert report["trials"] == 1
    assert "align_functions" in report["recipes"][str(source)]
    assert (status()["stale"], origins(box)) == (False, ["tuned", "tuned"])
