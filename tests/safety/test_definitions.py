"""A recipe leaves an object with stock's symbols, and no function with wider instructions."""

import json
import re

import pytest
from links import call_of

from smartcc.link import selection

# A chain of this many steps is too long to inline at -O2, and short enough for `inline=most`.
_STEPS = " ".join(f"a = (a ^ a >> {n}) / b + a % c;" for n in range(1, 22))
MIX = f"template <class T> T mix(T a, T b, T c) {{ {_STEPS} return a; }}\n"
HOT = """unsigned hot(unsigned n, unsigned b) {
    unsigned s = 1;
    while (n--) s = mix(s + n, b, n | 1), s = mix(s, n | 1, b);
    return s;
}
"""
TOOL = """template <class T> T mix(T, T, T);
extern "C" int printf(const char *, ...);
int main() { printf("%u", mix(5u, 2u, 3u)); }
"""
INLINING = "inline=most level=3"


def lock(box, units, links=()):
    """``units`` has the options and the recipe of each source."""
    compiler, text = f'compiler = "{call_of(box, "").compiler.label}"', "format = 1\n"
    for name, (options, recipe) in units.items():
        text += f'[[unit]]\nsource = "{name}"\n{compiler}\nrecipe = "{recipe}"\n'
        text += f"options = {json.dumps(options.split())}\n"
    for output in links:
        text += f'[[link]]\noutput = "{output}"\n{compiler}\nrecipe = "level=3 lto=on"\n'
    box.write("smartcc.lock", text)


def global_symbols(box, path):
    listed = box.run(f"nm --defined-only --extern-only {path}").stdout
    return {line.split()[-1] for line in listed.splitlines()}


def code_of(box, path, function):
    return box.run(f"objdump -dr --disassemble={function} {path}").stdout.partition(">:")[2]


def test_an_instance_that_a_recipe_inlines_is_still_defined(each_box):
    box = each_box
    box.write("mix.cc", MIX + HOT)
    box.write("tool.cc", TOOL)
    lock(box, {"mix.cc": ("-O2", INLINING)})
    box.run(f"{box.cc.cxx} -O2 tool.cc mix.cc -o stock")
    box.run("smartc++ -O2 -c mix.cc")
    assert box.last() == "lock"
    assert not re.search(r"R_X86.*mix", code_of(box, "mix.o", "_Z3hotjj"))
    box.run(f"{box.cc.cxx} tool.cc mix.o -o apart")
    box.run("smartc++ -O2 tool.cc mix.cc -o together")
    assert box.last() == "lock"
    assert box.run("./apart").stdout == box.run("./together").stdout == box.run("./stock").stdout


def test_a_library_with_lto_still_exports_its_instances(each_box):
    box = each_box
    shape = """struct Shape { Shape(unsigned); virtual ~Shape() {} unsigned n; };
    __attribute__((noinline)) inline Shape::Shape(unsigned a) : n(a) {}
    template <class T> struct Limit { static T most; }; template <class T> T Limit<T>::most = 7;
    struct Part { ~Part(); }; struct Many { Part parts[9], a, b, c, d, e, f, g, h, i, j, k, l; };
    template <class T> void drop(T *first, T *second) { first->~T(); second->~T(); }
    void drop_both(Many *first, Many *second) { drop(first, second); }
    Shape *made() { return new Shape(Limit<unsigned>::most++); }
    """
    box.write("mix.cc", MIX + HOT + shape)
    lock(box, {"mix.cc": ("-O2 -fPIC", f"{INLINING} lto=on")}, ["libmix.so"])
    box.run(f"{box.cc.cxx} -O2 -fPIC -shared mix.cc -o stock.so")
    box.run("smartc++ -O2 -fPIC -c mix.cc")
    assert (box.last(), box.log()[-1]["error"]) == ("lock", None)
    box.run("smartc++ -shared mix.o -o libmix.so")
    assert box.last() == "lock", box.log()[-1]
    stock = global_symbols(box, "-D stock.so")
    assert {"_Z3mixIjET_S0_S0_S0_", "_ZTV5Shape"} <= stock
    assert stock <= global_symbols(box, "-D libmix.so")


def test_plug_ins_still_share_the_static_variable_of_an_inline_function(box):
    shared = "inline int take() { static int n; return ++n; }"
    box.write("a.cc", shared + 'extern "C" int f() { return take(); }')
    host = """#include <dlfcn.h>
    int call(const char *name) { return ((int (*)(void))dlsym(dlopen(name, RTLD_NOW), "f"))(); }
    int main(void) { call("./one.so"); return call("./two.so"); }"""
    box.write("host.c", host)
    box.run("gcc host.c -o host")
    box.run("smartc++ -O2 -fPIC -c a.cc", SMARTCC_EFFORT="high")
    for name in ("one.so", "two.so"):
        box.run(f"smartc++ -shared a.o -o {name}", SMARTCC_EFFORT="high")
        assert box.last() == "predicted"
    assert box.run("./host", check=False).returncode == 2


# Stock inlines it. A recipe does not, since that would add a buffer to its caller's frame.
SHARED = """inline int total(const int *values) {
    volatile int buffer[40];
    buffer[*values] = __builtin_popcount(values[1]);
    return buffer[values[2]];
}
"""
CALLER = "int %s(const int *values) { return total(values) + 1; }\n"
KEEPER = "int (*%s)(const int *) = total;\n"
MAIN = "int narrow(const int *); int v[3]; int main() { return narrow(v) != 1; }\n"


def wide_functions(box):
    """Return the functions that ``main`` reaches, and that have an instruction of the wide unit."""
    reached = ["main"]
    for name in reached:
        called = re.findall(r"(?:call|jmp).*<([\w.]+)>", code_of(box, "app", name))
        reached += sorted(set(called) - set(reached))
    return [name for name in reached if "popcnt" in code_of(box, "app", name)]


@pytest.mark.parametrize("recipe", ["level=3", "level=3 lto=on"])
@pytest.mark.parametrize("wide", [CALLER, KEEPER], ids=["inlined in stock", "kept in stock"])
def test_no_function_comes_from_a_unit_with_more_instructions(family_box, wide, recipe):
    box = family_box
    sources = {"wide.cc": wide % "wide", "narrow.cc": CALLER % "narrow", "main.cc": MAIN}
    options = dict.fromkeys(sources, "-O2") | {"wide.cc": "-O2 -mpopcnt"}
    lock(box, {name: (options[name], recipe) for name in sources}, ["app"] * ("lto" in recipe))
    for compiler in (box.cc.cxx, "smartc++"):
        for name, text in sources.items():
            box.write(name, SHARED + text)
            box.run(f"{compiler} {options[name]} -c {name}")
        box.run("ar rc all.a wide.o narrow.o")
        box.run(f"{compiler} main.o -Wl,--whole-archive all.a -Wl,--no-whole-archive -o app")
        assert wide_functions(box) == []
    assert [line["origin"] for line in box.log()[:3]] == ["lock"] * 3
    assert "total" in code_of(box, "narrow.o", "_Z6narrowPKi")


def test_units_with_one_instruction_set_all_take_part_in_lto(family_box):
    box = family_box
    sources = {"narrow.cc": SHARED + CALLER % "narrow", "main.cc": MAIN}
    lock(box, dict.fromkeys(sources, ("-O2 -mpopcnt", "level=3 lto=on")), ["app"])
    for name, text in sources.items():
        box.write(name, text)
    box.run("smartc++ -O2 -mpopcnt -c narrow.cc main.cc")
    box.run("smartc++ narrow.o main.o -o app")
    assert (box.last(), "narrow" in code_of(box, "app", "main")) == ("lock", False)


def test_a_recipe_adds_no_call_to_an_inline_function_of_c_that_is_defined_nowhere(family_box):
    box = family_box
    box.write("a.c", SHARED + CALLER % "first")
    lock(box, {"a.c": ("-O2", "level=3")})
    box.run("smartcc -O2 -c a.c")
    assert (box.last(), "total" in box.run("nm a.o").stdout) == ("new_call", False)


def test_lto_leaves_no_such_call_in_a_library(box):
    box.write("a.c", SHARED + CALLER % "first")
    lock(box, {"a.c": ("-O2 -fPIC", "level=3 lto=on")}, ["liba.so"])
    box.run("smartcc -O2 -fPIC -c a.c")
    box.run("smartcc -shared a.o -o liba.so")
    assert (box.last(), "total" in box.run("nm liba.so").stdout) == ("lto_failed", False)


def test_another_compilers_lto_object_must_name_the_same_variables(box):
    """From version 18 on, clang puts a template's parameters into its name in another way."""
    template = "template <class T, typename T::type = 0> int &count() { static int n; return n; }"
    plain = "template <class T> int &count() { static int n; return n; }"
    for text, is_taken in ((template, False), (plain, True)):
        box.write("a.cc", text + "struct A { typedef int type; }; int f() { return ++count<A>(); }")
        box.run("g++ -O2 -c a.cc")
        box.run("clang++-19 -O2 -flto -c a.cc -o a.bc")
        candidate = selection.Input(box.files()["a.o"], box.files()["a.bc"])
        assert bool(selection.for_lto([candidate])) == is_taken
