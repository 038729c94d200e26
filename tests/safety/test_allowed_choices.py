"""An allocator or a compiler that the user allows must still not break the program."""

import shutil
from contextlib import closing

import pytest
import results
from sandbox import LOOP, need

from smartcc.commands.recorded import Recorded
from smartcc.store.journal import Entry
from smartcc.toolchain import elf, second_compilers
from smartcc.tune.search import type_layouts

MAIN = "int main(void) { return 0; }\n"


def link_with(box, allocator, words, name="smartcc"):
    version = box.run(f"{box.cc.c} -dumpfullversion -dumpversion").stdout.strip()
    link = f'output = "app"\ncompiler = "{box.cc.family} {version}"\nrecipe = "malloc={allocator}"'
    box.write("smartcc.lock", f"format = 1\n[[link]]\n{link}\n")
    box.run(f"{name} -O2 -w {words} -o app")
    return any("alloc" in each for each in elf.needed(box.files()["app"]))


@pytest.mark.parametrize("allocator", ["mimalloc", "jemalloc", "tcmalloc"])
def test_a_failed_new_still_throws(family_box, allocator):
    box = family_box
    body = 'try { kept = new char[argc * (1ul << 60)]; } catch (std::bad_alloc &) { puts("no"); }'
    head = "#include <cstdio>\n#include <new>\nchar *volatile kept;"
    box.write("a.cc", f"{head} int main(int argc, char **) {{ {body} }}")
    assert link_with(box, allocator, "a.cc", "smartc++")
    assert box.run("./app").stdout == "no\n"


@pytest.mark.parametrize("where", ["program", "library", "library's library"])
@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("void *_Znwm(long n) { return 0; }", "defines _Znwm"),
        ('#include <dlfcn.h>\nvoid *f(int how) { return dlopen("p.so", how); }', "calls dlopen"),
        ("#include <sys/prctl.h>\nint f(void *p) { return prctl(22, 2, p); }", "calls prctl"),
        ("#include <malloc.h>\nvoid *f(void) { return pvalloc(1); }", "jemalloc lacks"),
    ],
    ids=["new", "plug-in", "seccomp", "pvalloc"],
)
def test_what_any_loaded_file_depends_on_rules_an_allocator_out(family_box, where, code, cause):
    box, found = family_box, "-L. -Wl,--no-as-needed,-rpath,$ORIGIN"
    for place, name in {"program": "a", "library": "near", "library's library": "far"}.items():
        box.write(f"{name}.c", (code if place == where else "") + "\n" + MAIN * (name == "a"))
    box.run(f"{box.cc.c} -shared -fPIC far.c -o libfar.so")
    box.run(f"{box.cc.c} -shared -fPIC near.c {found} -lfar -o libnear.so")
    assert not link_with(box, "jemalloc", f"a.c {found} -lnear")
    assert (box.last(), cause in box.log()[-1]["error"]) == ("own_allocator", True)
    if "dlopen" in cause:
        link_with(box, "huge_pages", f"a.c {found} -lnear")
        assert box.last() == "lock"


def test_a_library_that_only_the_link_can_find_is_looked_into(box):
    box.write("a.c", MAIN)
    for code, expected in (("int f;", True), ("void free(void *p) {}", False)):
        box.write("b.c", code)
        box.run("gcc -shared -fPIC b.c -o libb.so")
        assert link_with(box, "mimalloc", "a.c -Wl,--no-as-needed -L. -lb") == expected


def disagreement(box, name, code, second_compiler):
    need(second_compiler)
    box.write(name, code)
    with closing(Recorded(box.home)) as recorded:
        place = str(box.folder), {"PATH": box.environment["PATH"]}
        call = recorded.call(Entry("", box.cc.c, ["-O2", "-c", name], *place, ""))
        tools, (unit,) = recorded.tools(call), call.units()
        return type_layouts.disagreement(
            unit,
            second_compilers.unit_for(tools.named_second_compiler(second_compiler, call), unit),
            tools,
        )


OPTIONS = """struct options {
#if %s
    long extra;
#endif
    long limit;
};
long f(struct options *o) { return o->limit; }
"""
WIDE = "long f(long a, long b, long c, long d, long e, __int128 x) { return x >> 64; }"
USUAL = """#include <map>
#include <string>
struct flags { unsigned a : 3, b : 9; char c; virtual int size() { return c; } };
int f(std::map<std::string, flags> &all) { return all["x"].size(); }
"""


@pytest.mark.parametrize(
    ("name", "code", "second_compiler", "expected"),
    [
        ("a.cc", OPTIONS % "__cplusplus >= 201703L", "clang-14", ""),
        ("a.cc", USUAL, "clang-19", ""),
        ("a.c", OPTIONS % "__GNUC__ >= 5", "clang-19", "lays out the type options"),
        ("a.c", WIDE, "clang-14", "passes __int128"),
        ("a.c", WIDE, "clang-19", ""),
    ],
    ids=["standard", "usual", "macro", "old __int128", "new __int128"],
)
def test_compilers_that_would_misunderstand_each_other_are_told(
    box, name, code, second_compiler, expected
):
    found = disagreement(box, name, code, second_compiler)
    assert (expected in found, bool(found)) == (True, bool(expected))


def test_gcc_as_a_second_compiler_gets_clangs_default_standard(clang_box):
    assert not disagreement(clang_box, "a.cc", OPTIONS % "__cplusplus >= 201703L", "gcc")


def test_tune_declines_such_a_compiler_for_a_unit_that_never_runs(box):
    need("clang-19")
    box.write("a.c", LOOP)
    box.write("b.c", OPTIONS % "__clang__")
    box.run("smartcc -O2 a.c b.c -o app")
    said = box.run("smartcc tune --trials 1 --compilers clang-19 -- ./app").stderr
    assert "going on without clang-19, as it lays out the type options otherwise" in said


@pytest.mark.parametrize("tool", ["make", "cmake"])
@pytest.mark.parametrize("name", ["a$(touch ran)", "b`touch ran`", "c$(pwd>ran)", "d'e", "plain"])
def test_a_checkouts_path_stays_text(box, tool, name):
    need(tool)
    box.write("a.c", LOOP)
    box.write("Makefile", "CFLAGS = -O2\napp: a.o\n\t$(CC) $^ -o $@\n")
    box.write("CMakeLists.txt", "project(a C)\ninclude(smartcc-flags.cmake)\n")
    box.run("make CC=smartcc")
    results.store(box, "app", {"a.c": "level=3 unroll=on"})
    box.run(f"smartcc flags --format {tool}")
    shutil.copytree(box.folder, copy := box.base / name)
    command = "make -B -f Makefile -f smartcc.mk CC=gcc" if tool == "make" else "cmake -B build"
    done = box.run(command, cwd=copy)
    is_refused = name != "plain" and (tool, name) != ("cmake", "d'e")
    assert ("building stock" in done.stderr, list(box.base.rglob("ran"))) == (is_refused, [])
    assert ("-funroll-loops" in done.stdout) == ((tool, name) == ("make", "plain"))
