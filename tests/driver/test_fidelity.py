"""With a recipe in force, smartcc leaves what the real compiler leaves."""

import random

import pytest
from differential import FILES, compare

from smartcc.toolchain import digests

# A command that starts with ++ is for the C++ compiler; those before && only prepare.
COMMANDS = {
    "own_lto": """
        -O2 -c w.c -flto
        -O2 m.c a.c -flto -o prog
    """,
    "predicted": """
        -O2 -c w.c
        -O1 -c w.c
        -O -c w.c -o inc/other.o
        -O0 -O3 -c w.c -oglued.o
        -O2 --compile w.c --output=long.o
        -O2 w.c
        -O2 w.c -o prog -lm
        -O2 m.c a.c -o prog
        -O2 -c m.c a.c
        -O2 -c flat.c w.c
        -O2 flat.c w.c s.s -o prog -Wl,--gc-sections -L. -lm
        -O2 -c a.c && -O2 m.c a.o -o prog
        -O2 -x c w.txt -x none flat.c -o prog
        -O2 -x c -c w.txt
        -O2 -xc++ -c w.c
        -O2 -c w.i
        -O2 -c 'sub dir/sp ace$#é.c' -MMD -o 'sub dir/o b$#.o'
        @r.rsp
        -O2 -c w.c -include inc/extra.h
        -O2 -c w.c -imacros inc/extra.h -I inc -isystem inc -iquote inc -idirafter inc
        -O2 -c w.c -D SCALE=7 -U NDEBUG -D TEXT=-O0
        -O2 -c w.c -MMD -MP
        -O2 -c w.c -MD -o inc/w.x.o
        -O2 -c w.c -MD -MF deps.d -MT -c
        -O2 -c w.c -MMD -MQ '$(out)' -MT second.c
        -O2 -c w.c -Wp,-MMD,kernel.d -o k.o
        -O2 -c m.c a.c -MMD
        -O2 w.c -MMD -o prog
        -O2 m.c a.c flat.c -MD -MF all.d -o prog
        -O2 -c w.c -g -gsplit-dwarf
        -O2 -c w.c -save-temps
        -O2 -c w.c -fstack-usage -o inc/su.o
        -O2 -c w.c -Wall -Wextra -Werror -I. -MMD -pedantic -std=c99
        -O2 -c unused.c -Wall
        -O2 -c unused.c -Wall -fdiagnostics-color=always
        -O2 unused.c flat.c -Wall -o prog
        -O2 -c warns_at_o3.c -Wall
        -O2 -c warns_at_o3.c -Wall -Werror
        -O2 -c warns_late.c -Wall
        -O2 -c w.c -lm
        -O2 -c w.c -fPIC -ffunction-sections -fdata-sections -g3
        -g -O2 -c w.c -fstack-protector-strong -Wformat -Werror=format-security -D_FORTIFY_SOURCE=2
        -O2 -c w.c -fno-unroll-loops -fno-inline -fwrapv
        -O2 -shared -fPIC a.c -o liba.so -Wl,-soname,liba.so.1
        -O2 w.c -static -o prog
        -O2 w.c flat.c -o prog -Xlinker -Map -Xlinker prog.map
        -O2 -c w.c -pipe -pthread -Wa,--noexecstack
        -O2 -c w.c -Xassembler --noexecstack --param ssp-buffer-size=4
        -O2 -c w.c -march=native
        -O2 -c floats.c
        -O2 -c w.c -o old.o
        -O2 -x c-header scale.h -o scale.h.gch && -O2 -c w.c -Winvalid-pch
        ++ -O2 -c x.cpp -std=c++17 -Wall
        ++ -O3 x.cpp -o prog
        ++ -O2 -c w.c
        ++ -O2 -g -c x.cpp -fvisibility=hidden -fvisibility-inlines-hidden -MD -MT x.o -MF x.o.d
    """,
    "query": """
        --version
        -dumpmachine
        -dumpversion
        -print-file-name=libc.so
        -print-search-dirs
        -O2
        -O2 -c
    """,
    "no_object": """
        -O2 -E w.c
        -O2 -M w.c
        -O2 -c -MM w.c -o old.o
        -O2 -S w.c
        -O2 -fsyntax-only -c w.c -o old.o
        -O2 -c w.c -o /dev/null
        -O2 -S a.c -o -
        -O2 -dM -E -x c /dev/null
    """,
    "not_optimized": """
        -c w.c
        -O0 -c w.c
        -Og -g -c w.c
        -Os -c w.c
        -Oz -c w.c
        -O2 -O0 w.c -o prog
        -Onothing -c w.c
    """,
    "link": """
        -c w.c && w.o -o prog
        -c m.c a.c && -O2 m.o a.o -o prog -lm
        -O2 missing.o -o prog
    """,
    "other_language": """
        -O2 -c s.s
        -O2 -x assembler-with-cpp -c s.s
        -O2 scale.h -o scale.h.gch
    """,
    "stdin": """
        -O2 -x c -c - -o in.o
        -O2 -x c - a.c -o prog
    """,
    "response_file": """
        -O2 -c w.c @missing.rsp
        -O2 -c w.c @self.rsp
    """,
    "unsupported_command": """
        -O2 -c m.c a.c -o both.o
        -O2 -c w.c old.o
        -O2 -c w.c -o
        -O2 -c w.c --no-such-option
        -O2 -c w.c -Xpreprocessor -DSCALE=9
    """,
    "instrumented": """
        -O2 -c w.c --coverage
        -O2 -c w.c -fsanitize=address
        -O2 -c w.c -fprofile-generate
        -O2 -c w.c -pg
    """,
    "compile_error": """
        -O2 -c broken.c
        -O2 -c broken.c -o old.o -MMD
        -O2 -c w.c broken.c
        -O2 -c missing.c
        -O2 -c unused.c -Wall -Werror
        -O2 -c w.c -fno-such-option
        -O2 -c w.c -o no/such/folder.o
        -O2 m.c -o prog
    """,
    "no_gain_expected": "-O2 -c flat.c",
    "freestanding": "-O2 -c a.c -ffreestanding",
    "float_sensitive": """
        -O2 -c floats.c -ffast-math
        -Ofast -c floats.c
    """,
}
CASES = [
    (line.strip(), expected)
    for expected, lines in COMMANDS.items()
    for line in lines.strip().splitlines()
]
MIXABLE = """
    -g -g3 -gsplit-dwarf -fPIC -fpie -pipe -pthread -Wall -Wextra -Werror -w -pedantic -std=gnu11
    -std=c99 -MD -MMD -MP -MFdeps.d -MTtarget -Iinc -DSCALE=11 -UNDEBUG -includeinc/extra.h -O1 -O3
    -fwrapv -fno-strict-aliasing -fno-inline -funroll-loops -fno-builtin -fcommon -fno-plt -flto
    -ffunction-sections -fstack-protector-all -fvisibility=hidden -fno-omit-frame-pointer -lm -s
    -fstack-usage -save-temps=obj -fexceptions -ffile-prefix-map=/a=/b -Wl,-z,relro -mtune=generic
""".split()
SHAPES = ["-c w.c", "-c w.c -o inc/w.o", "w.c -o prog", "m.c a.c flat.c -o prog", "-c a.c flat.c"]


def test_there_are_at_least_a_hundred_commands():
    assert len(set(CASES)) >= 100


@pytest.mark.parametrize(("arguments", "expected"), CASES, ids=[case[0] for case in CASES])
def test_command(forced, arguments, expected):
    assert compare(forced, arguments, stdin=FILES["m.c"]) == expected


@pytest.mark.parametrize("seed", range(12))
def test_random_mix(forced, seed):
    draw = random.Random(seed)
    words = ["-O2", *draw.sample(MIXABLE, draw.randint(2, 7)), draw.choice(SHAPES)]
    draw.shuffle(words)
    treated = "own_lto" if "-flto" in words else "predicted"
    assert compare(forced, " ".join(words)) in (treated, "side_files", "compile_error")


def test_a_recipe_changes_the_code(forced):
    forced.write("w.c", FILES["w.c"].replace('#include "scale.h"', "#define SCALE 3"))
    forced.predict("level=3 vectorize=off")
    forced.run(f"{forced.cc.c} -O3 -c w.c -o stock.o")
    forced.run("smartcc -O3 -c w.c")
    assert digests.of_code(forced.folder / "w.o") != digests.of_code(forced.folder / "stock.o")


def test_gcc_really_warns_only_under_the_recipe(box):
    """Without this, the commands on warns_at_o3.c above would show nothing."""
    box.write("w.c", FILES["warns_at_o3.c"])
    assert box.run("gcc -O2 -Wall -c w.c").stderr == ""
    assert "warning" in box.run("gcc -O3 -Wall -c w.c").stderr


def test_a_warning_that_only_stock_gives_still_fails_the_build(box):
    box.predict("level=3")
    box.write(
        "w.c",
        """
        void never(void) __attribute__((warning("still called")));
        void f(int *v, int n) {
            int i, x = 1;
            for (i = 0; i < 6; i++) { v[i] += n; x = x * 3 ^ i; }
            if (x == 77) never();
        }""",
    )
    box.run("gcc -O3 -Werror -c w.c")
    stock = box.run("gcc -O2 -Werror -c w.c", check=False)
    ours = box.run("smartcc -O2 -Werror -c w.c", check=False)
    assert (ours.returncode, ours.stderr) == (1, stock.stderr)


def test_code_generation_options_survive_the_split(clang_box):
    clang_box.predict("level=3 passes=default,gvn")
    clang_box.write("w.c", FILES["w.c"])
    clang_box.write("scale.h", FILES["scale.h"])
    clang_box.run("smartcc -O2 -g -fPIC -ffunction-sections -fstack-protector-all -c w.c")
    assert len(clang_box.log()[-1]["commands"]) == 3
    listing = clang_box.run("readelf -W -S -s w.o").stdout
    for mark in (".text.weigh", ".debug_info", "__stack_chk_fail"):
        assert mark in listing
    clang_box.run(f"{clang_box.cc.c} -shared w.o -o w.so")


@pytest.mark.parametrize("options", ["", "-g -MMD -Wall", "-g3 -fPIC -ffunction-sections"])
def test_a_compile_that_is_also_analysed_gives_stocks_object(each_box, options):
    box = each_box
    box.predict()
    box.write("x.cpp", FILES["x.cpp"])
    box.run(f"{box.cc.cxx} -O3 {options} -c x.cpp")
    stock = box.files()
    explain = f"smartc++ explain --json -- -O3 {options} -c x.cpp"
    analysed_apart = box.json(explain, SMARTCC_HOME=str(box.base / "other"))
    box.run("rm -f x.o x.d")
    assert box.run(f"smartc++ -O3 {options} -c x.cpp").stderr == ""
    assert (box.files(), box.last()) == (stock, "no_gain_expected")
    assert box.json(explain)["unit_features"] == analysed_apart["unit_features"]
    assert analysed_apart["hot_function"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-O2 -x c-header scale.h -o s.pch && -O2 -c w.c -include-pch s.pch -Werror", "predicted"),
        ("++ -O2 -std=c++20 --precompile part.cppm", "no_object"),
        (
            "++ -O2 -std=c++20 --precompile part.cppm && "
            "-O2 -std=c++20 -fprebuilt-module-path=. -c importer.cpp",
            "modules",
        ),
    ],
)
def test_clangs_precompiled_headers_and_modules(clang_box, arguments, expected):
    clang_box.predict_something()
    assert compare(clang_box, arguments) == expected


def test_gccs_modules(box):
    box.predict_something()
    module = "-O2 -std=c++20 -fmodules-ts"
    assert compare(box, f"++ {module} -c -x c++ part.cppm && {module} -c importer.cpp") == "modules"
