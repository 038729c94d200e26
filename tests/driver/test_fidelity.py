"""With a recipe in force, smartcc leaves what the real compiler leaves."""

import random

import pytest
from differential import FILES, compare
from invocations import CASES
from sandbox import CLANGS

from smartcc.toolchain import digests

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
@pytest.mark.parametrize("cc", CLANGS[:1], ids=lambda each: each.c, indirect=True)
def test_command(forced, arguments, expected):
    """test_every_path.py gives these to gcc and to the newer clang."""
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
