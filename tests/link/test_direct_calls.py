"""``direct-calls``: a library's calls skip the loader, but for addresses and overrides."""

import json
import shutil

import pytest
from sandbox import ROOT

from smartcc.driver.lock import lock_file
from smartcc.link import preemption
from smartcc.store.home import Home
from smartcc.store.overrides import Overrides
from smartcc.toolchain import elf, machine_code

FILES = {
    "inner.c": """
        unsigned inner(unsigned i) { return i % 3 ? i & 1 : 2; }
        unsigned named(unsigned i) { return i; }
        __attribute__((weak)) unsigned spare(unsigned i) { return i; }
    """,
    "hook.c": """
        __attribute__((noinline)) unsigned hook(void) { volatile int one = 1; return one; }
        unsigned hooked(unsigned n) { unsigned s = 0; while (n--) s += hook(); return s; }
    """,
    "outer.c": """
        unsigned inner(unsigned), named(unsigned), spare(unsigned), hook(void);
        int is_named(unsigned (*f)(unsigned)) { return f == named; }
        unsigned outer(unsigned n) {
            unsigned s = named(0) + spare(0) + hook();
            while (n--) s += inner(n);
            return s;
        }
    """,
    "tool.c": """
        #include <stdio.h>
        unsigned outer(unsigned), named(unsigned), hooked(unsigned);
        int is_named(unsigned (*)(unsigned));
        int main(void) { printf("%u %d %u\\n", outer(600), is_named(named), hooked(9)); }
    """,
    "mock.c": """
        unsigned hooked(unsigned), outer(unsigned);
        unsigned hook(void) { return 5; }
        int main(void) { return hooked(2) != 10 || outer(0) != 5; }
    """,
    "Makefile": """
CFLAGS = -O2 -fPIC
all: tool
libw.so: inner.o outer.o hook.o
\t$(CC) -shared -o $@ $^
tool mock: %: %.c libw.so
\t$(CC) -O2 -fno-pie -no-pie -o $@ $< -L. -lw -Wl,-rpath,'$$ORIGIN'
check: tool mock
\t./tool && ./mock
""",
}


@pytest.fixture
def project(family_box):
    for name, text in FILES.items():
        family_box.write(name, text)
    family_box.predict("level=3")
    return family_box


def through_the_loader(box):
    content = (box.folder / "libw.so").read_bytes()
    names = [symbol.name for symbol, _ in elf.dynamic_symbols(content)]
    assert box.run("./tool").stdout == "601 1 9\n"
    return {names[each.symbol] for each in machine_code.loader_relocations(content)}


@pytest.mark.parametrize("effort", ["normal", "high"])
def test_prediction_binds_calls_only_if_allowed(project, effort):
    project.run("make CC=smartcc", SMARTCC_EFFORT=effort)
    assert "inner" in through_the_loader(project)
    project.write("smartcc.toml", 'allow = ["direct-calls"]\n')
    project.run("make -B CC=smartcc", SMARTCC_EFFORT=effort)
    assert through_the_loader(project) & {"inner", "hook", "named", "spare"} == {"named", "spare"}


@pytest.mark.parametrize("is_archived", [False, True], ids=["objects", "archive"])
def test_a_later_override_is_told_and_then_honoured_in_its_own_project(project, is_archived):
    project.environment["SMARTCC_ALLOW"] = "direct-calls"
    if is_archived:
        whole = (
            "$(AR) rc w.a $^; $(CC) -shared -o $@ -Wl,--whole-archive w.a -Wl,--no-whole-archive"
        )
        project.write("Makefile", FILES["Makefile"].replace("$(CC) -shared -o $@ $^", whole))
    other = shutil.copytree(project.folder, project.base / "other")
    assert "mock replaces hook" in project.run("make tool mock CC=smartcc").stderr
    assert not project.run("make -B check CC=smartcc").stderr
    assert through_the_loader(project) & {"inner", "hook"} == {"hook"}

    if not is_archived:
        (project.folder / "out").mkdir()
        assert not project.run("make -B -f ../Makefile check CC=smartcc VPATH=..", cwd="out").stderr
    project.folder = other
    project.run("make CC=smartcc")
    assert not through_the_loader(project) & {"inner", "hook"}


def test_a_frozen_build_goes_by_the_overrides_in_its_lock_alone(project):
    project.environment["SMARTCC_ALLOW"] = "direct-calls"
    project.run("make CC=smartcc")
    project.run("smartcc lock")
    project.environment["SMARTCC_MODE"] = "frozen"
    project.run("make -B CC=smartcc")
    before = project.files()["libw.so"]
    assert "hook" not in through_the_loader(project)
    for _ in range(2):
        assert "run `smartcc lock`" in project.run("make -B tool mock CC=smartcc").stderr
        assert project.files()["libw.so"] == before
    project.run("smartcc lock")
    empty = str(project.base / "empty")
    assert not project.run("make -B check CC=smartcc", SMARTCC_HOME=empty).stderr
    assert through_the_loader(project) & {"inner", "hook"} == {"hook"}


def test_a_tuned_library_leaves_an_override_alone(project):
    project.run("make CC=smartcc")
    done = project.run("smartcc tune --json --trials 1 --allow direct-calls", CC="smartcc")
    assert "no direct calls to hook in libw.so" in done.stderr
    assert all(each["direct_calls"] for each in json.loads(done.stdout)["recipes"].values())
    project.run("smartcc apply")
    project.run("make check CC=smartcc")
    assert through_the_loader(project) & {"inner", "hook", "named"} == {"hook", "named"}
    project.run("smartcc lock")
    project.run("make -B check CC=smartcc", SMARTCC_HOME=str(project.base / "empty"))
    assert through_the_loader(project) & {"inner", "hook"} == {"hook"}


def test_the_stored_samples_open(tmp_path):
    link, _ = lock_file.read(str(ROOT / "tests/stored/direct-calls/smartcc.lock"))["link"]
    assert (link["recipe"], link["overrides"]) == ("direct_calls=on level=3 lto=on", ["hook"])
    older = shutil.copytree(ROOT / "tests/stored/direct-calls/state", tmp_path / "state")
    assert Overrides(Home(str(older))).names(["/any/library.so"]) == {"hook"}
    newer = Overrides(Home(str(ROOT / "tests/stored/overrides-2/state")))
    assert (newer.names(["/project/src"]), newer.names(["/other"])) == ({"hook"}, set())


def test_an_override_of_the_first_format_goes_to_the_library_that_has_it(project):
    project.environment["SMARTCC_ALLOW"] = "direct-calls"
    project.run("make CC=smartcc")
    shutil.rmtree(project.home.path("overrides-2"))
    shutil.copytree(
        ROOT / "tests/stored/direct-calls/state", project.home.folder, dirs_exist_ok=True
    )
    assert not project.run("make -B check CC=smartcc").stderr
    assert Overrides(project.home).names([str(project.base / "elsewhere")]) == set()


def test_a_lock_and_plain_flags_keep_direct_calls(project):
    project.run("make CC=smartcc")
    project.run("smartcc tune --trials 1 --allow direct-calls --test ./tool")
    project.run("smartcc lock")
    project.run("make -B CC=smartcc", SMARTCC_HOME=str(project.base / "empty"))
    assert through_the_loader(project) & {"inner", "named"} == {"named"}
    flags = project.run("smartcc flags --json").stdout
    assert "-Wl,-Bsymbolic-functions" in flags
    assert "--export-dynamic-symbol=named" in flags


SHARING = """
    int level;
    __thread int depth;
    __asm__(".pushsection .data; .globl bare; bare: .long 1; .size bare, 4; .popsection");
    extern int bare;
    int older(void) { return 1; }
    int newer(void) { return 2; }
    __asm__(".symver older, get@V1; .symver newer, get@@V2");
    int sum(void) { return level + depth + bare; }
"""
TAKING = """
    int get(void), sum(void);
    int is_get(int (*f)(void)) { return f == get ? sum() : 0; }
"""
SHARER = """
    int level = 100, bare = 20, get(void), is_get(int (*)(void));
    __thread int depth = 3;
    int main(void) { __builtin_printf("%d", is_get(get)); }
"""


def test_variables_and_versioned_addresses_stay_shared_with_the_program(box):
    box.write("sharing.c", SHARING)
    box.write("taking.c", TAKING)
    box.write("main.c", SHARER)
    box.write("v.map", "V1 { global: *; }; V2 { } V1;")
    box.run("gcc -O2 -fPIC -c sharing.c taking.c")
    link = "-shared sharing.o taking.o -Wl,--version-script=v.map"
    box.run(f"gcc {link} -o plain.so")
    box.run("gcc -fno-pie -no-pie main.c ./plain.so -o main")
    plain = box.files()["plain.so"]
    for linker in ("bfd", "lld"):
        box.run(f"smartcc {link} -fuse-ld={linker} -o plain.so", SMARTCC_ALLOW="direct-calls")
        assert box.run("./main").stdout == "123"
        assert "sum" not in preemption.relocated(box.files()["plain.so"], are_calls=True)
    box.run(f"gcc {link} -fuse-ld=lld -Wl,-Bsymbolic -o bound.so")
    assert preemption.lost(plain, box.files()["bound.so"]) == ["bare", "depth", "get", "level"]


def test_a_link_that_declines_direct_calls_has_no_inlined_ones_either(box):
    box.environment["SMARTCC_ALLOW"] = "direct-calls"
    source = "int hook(void) { return 1; } int call(void) { return hook(); }"
    box.write("sub/lib.c", source)
    box.write("hook.list", "{ hook; };")
    box.write("main.c", 'int call(); int hook() { return 2; } main() { printf("%d", call()); }')
    box.run("smartcc -O2 -fPIC -c lib.c", cwd="sub")
    box.run("ar rc lib.a sub/lib.o")
    box.run("gcc -shared sub/lib.o -o lib.so")
    box.run("gcc -w main.c ./lib.so -o main")
    assert box.run("./main").stdout == "1"
    link = "smartcc -shared -Wl,--dynamic-list=hook.list -o lib.so"
    for words in ("-O2 -fPIC sub/lib.c", "-Wl,-u,call lib.a", "sub/lib.o"):
        assert not box.run(f"{link} {words}").stderr
        assert box.run("./main").stdout == "2", words
    assert "no direct_calls, as the link's own options choose" in box.run("smartcc status").stdout

    box.run("smartcc lock")
    frozen = {"SMARTCC_MODE": "strict", "SMARTCC_HOME": str(box.base / "empty")}
    box.run("smartcc -O2 -fPIC -c lib.c", cwd="sub", **frozen)
    box.run(f"{link} sub/lib.o", **frozen)
    assert box.run("./main").stdout == "2"
    box.write("sub/lib.c", f"{source} int more;")
    assert "lib.c cannot be compiled again" in box.run(f"{link} sub/lib.o").stderr
