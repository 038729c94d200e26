"""Which links and which units may take part in LTO."""

import pytest
from links import call_of

from smartcc.link import fidelity
from smartcc.toolchain import steps
from smartcc.toolchain.recipe import Recipe

LTO = Recipe({"level": "3", "lto": "on"})
OWN_STREAMS = (
    "namespace std { struct ios_base { struct Init { Init(); ~Init(); }; };\n"
    "static ios_base::Init __ioinit; }\n"
)


def compiled(box, words, recipe=LTO):
    """The stock object and the recipe's."""
    (unit,) = call_of(box, f"{words} -c").units()
    box.run(f"{box.cc.c} {words} -c -o plain.o")
    for step in steps.object_steps(steps.Treatment(unit, recipe), "lto.o", "passing", ["-w"]):
        box.run(step)
    return (box.folder / "plain.o").read_bytes(), (box.folder / "lto.o").read_bytes()


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("-shared -Wl,--version-script,v.map,--wrap=f,-z,relro -fuse-ld=gold -s", None),
        ("-Wl,--version-script v.map -Wl,-rpath,. -Wl,-O1 -Wl,-init,f", None),
        ("-fuse-ld=lld", "linker_lacks_lto"),
        ("-fuse-ld=lld -fuse-ld=bfd", None),
        ("-fno-lto", "own_lto"),
        ("-flto=4", "own_lto"),
        ("-r", "partial_link"),
        ("-Xlinker --relocatable", "partial_link"),
        ("-T s.ld", "linker_script"),
        ("-Wl,-Ts.ld", "linker_script"),
        ("-Wl,--script=s.ld", "linker_script"),
        ("s.ld", "linker_script"),
        ("-Wl,s.ld", "linker_script"),
        ("-Wl,--defsym,a=b", "linker_option"),
        ("-Wl,@ld.rsp", "linker_option"),
        ("-z muldefs", "linker_option"),
        ("-Wl,@missing", "response_file"),
        ("-Wl,@loop.rsp", "response_file"),
    ],
)
def test_obstacles(box, words, reason):
    box.write("v.map", "{ local: *; };")
    box.write("s.ld", "a = b;")
    box.write("ld.rsp", "-defs=a=b")
    box.write("loop.rsp", "@loop.rsp @loop.rsp")
    assert fidelity.obstacle(call_of(box, f"m.o {words}")) == reason


UNITS = [
    (True, "u.c -g -ffunction-sections", "_Thread_local int t; int g(int); int f() {return g(t);}"),
    (True, "u.c", 'int f(int x) { __asm__("" : "+r"(x)); return x; }'),
    (True, "u.c", '__asm__(".globl _ZSt21ios_base_library_initv"); int f() { return 1; }'),
    (False, "u.c", '__asm__(".globl _ZSt21ios_base_library_initv"); __asm__("a: ret");'),
    (False, "u.c", '__asm__(".globl a; a: ret");'),
    (False, "u.c", 'int f() { __asm__(".symver f,f@V1"); return 1; }'),
    (False, "u.c", "int mocked() { return 1; }"),
    (False, "u.c", "int mocked(); int f() { return mocked(); }"),
    (False, "u.c", "int __real_mocked(); int f() { return __real_mocked(); }"),
    (False, "u.c", "void *memset(void *p, int c, unsigned long n) { return p; }"),
    (False, "u.c", '__attribute__((section("plugins"))) int entry = 1;'),
    (False, "u.c", "int g(); __attribute__((constructor)) void f() { g(); }"),
    (False, "u.c", "int g(); __attribute__((destructor)) void f() { g(); }"),
    (True, "u.cpp", "#include <iostream>\nvoid f() { try { std::cout << 1; } catch (...) {} }"),
    (True, "u.cpp -fno-pie", OWN_STREAMS + "int main() {}"),
    (True, "u.cpp -O1 -fPIC", OWN_STREAMS + "int f() { return 1; }"),
    (False, "u.cpp", OWN_STREAMS + "extern int w; int half = w / 2;"),
    (False, "u.cpp", OWN_STREAMS + "static volatile int a, b = a; int f() { return b; }"),
    (
        False,
        "u.cpp -O1",
        OWN_STREAMS
        + "int g(); [[gnu::noinline]] static int f() { return g(); } static int a = f();",
    ),
]


def test_units_that_lto_cannot_treat_faithfully_do_not_stand_in(each_box):
    link = call_of(each_box, "u.o -Wl,--wrap -Wl,mocked")
    for expected, words, text in UNITS:
        each_box.write(words.split()[0], text)
        ordinary, lto_object = compiled(each_box, f"-O2 {words}")
        assert fidelity.can_stand_in(link, ordinary, lto_object) == expected, text
        assert not fidelity.can_stand_in(link, ordinary, ordinary)


def test_exports_are_compared_with_their_versions(box):
    box.write("u.cpp", 'inline int i() { return 1; } extern "C" int f() { return i(); } int g;')
    box.run("gcc -fPIC -c u.cpp")
    scripts = {
        "same": "A { f; g; };",
        "moved": "A { g; }; B { f; };",
        "lost": "A { global: f; local: g; };",
        "inlined": "A { f; g; };",
    }
    for name, script in scripts.items():
        box.write(f"{name}.map", script)
        level = "-O2" if name == "inlined" else "-O2 -fkeep-inline-functions"
        box.run(f"gcc {level} -fPIC -shared u.cpp -Wl,--version-script={name}.map -o {name}")
    box.run("gcc -shared u.o -Wl,--version-script=same.map -o plain")
    objects = [(box.folder / "u.o").read_bytes()]
    for name in scripts:
        paths = str(box.folder / "plain"), str(box.folder / name)
        assert fidelity.same_exports(*paths, objects) == (name == "same")
        assert fidelity.same_exports(*paths, [])


def test_a_level_leaves_clangs_vectorisers_off(clang_box):
    box = clang_box
    box.write("u.c", "int f(int *v, int n) { int s = 0; while (n--) s += v[n] * 3; return s; }")
    for words, vectorised in (
        ("-O2 -fno-vectorize -fno-slp-vectorize", False),
        ("-fno-tree-vectorize -O1", False),
        ("-O2 -fno-vectorize -fvectorize", True),
    ):
        for recipe in (LTO, LTO.only("level")):
            compiled(box, f"u.c -fPIC {words}", recipe)
            box.run(steps.link_step(call_of(box, "-shared lto.o"), {}, "u.so", LTO))
            assert ("paddd" in box.run("objdump -d u.so").stdout) == vectorised, (words, recipe)
    box.run(f"{box.cc.c} -O1 -flto -fPIC -c u.c")
    for words, vectorised in (("-O1 -fno-vectorize", False), ("-O1", True)):
        link = call_of(box, f"-flto -shared u.o {words}")
        box.run(steps.link_step(link, {}, "u.so", LTO.only("level")))
        assert ("paddd" in box.run("objdump -d u.so").stdout) == vectorised


def test_a_link_keeps_its_own_level_where_that_means_more_than_speed(box):
    for level, kept in (("-Ofast", True), ("-Os", True), ("-O2", False), ("", False)):
        step = steps.link_step(call_of(box, f"m.o {level}"), {}, "app", LTO)
        assert ("-O3" not in step) == kept
