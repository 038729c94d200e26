"""Reading commands, recipes, and the tables' agreement with the real compilers."""

import os
import re
import shutil
import subprocess
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandbox import ROOT

from smartcc.commands.scratch import Scratch
from smartcc.commands.tools import Tools
from smartcc.store.file_store import Memo
from smartcc.toolchain import depfile, digests, knobs, options, reasons, response, steps
from smartcc.toolchain.command import Command
from smartcc.toolchain.compiler import Compiler, read_identity
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Call

WORDS = st.sampled_from(
    "-c -o -x c none -O2 -O0 a.c b.cc c.o -I -include -MF -MD -l - -Xclang -fPIC --odd".split()
) | st.text(max_size=6)


def unit_of(arguments, family="gcc"):
    compiler = Compiler("cc", "/cc", "id", (family, "12.0.0", True))
    return Call(compiler, Command(arguments.split()), "/work", {}).units()[0]


@given(st.lists(WORDS, max_size=12))
def test_reading_a_command_loses_and_reorders_nothing(words):
    command = Command(words)
    assert command.words_without() == words
    if not (command.unrecorded_reason("/work") or command.stock_reason()):
        assert command.sources
        assert command.level


@pytest.mark.parametrize("option", ["-include", "-MT", "-Xclang", "-mllvm", "-Xlinker", "-o", "-D"])
@pytest.mark.parametrize("operand", ["x.c", "-O0", "-E"])
def test_an_operand_is_neither_a_source_nor_a_flag(option, operand):
    command = Command(["-O2", option, operand, "-c", "a.c"])
    assert [source.value for source in command.sources] == ["a.c"]
    assert (command.level, command.unrecorded_reason("/work")) == ("2", None)


def test_every_option_that_clang_lists_with_a_separate_operand_is_known(clang_box):
    listing = clang_box.run([clang_box.cc.c, "--help-hidden"]).stdout
    names = re.findall(r"^  (-[-\w+]+) <", listing, re.MULTILINE)
    assert len(names) > 40
    for name in names:
        _, role, takes_next = options.look_up(name)
        assert takes_next or role in reasons.MEANINGS, name


def test_every_option_that_gcc_lists_with_a_separate_operand_is_known():
    listing = subprocess.check_output(["gcc", "--help=separate"], text=True)
    names = set(re.findall(r"^  (-[\w-]+)(?![\w=-])", listing, re.MULTILINE))
    bare_for_the_driver = {"-MD", "-MMD", "--write-dependencies", "--write-user-dependencies"}
    for name in names - bare_for_the_driver:
        _, role, takes_next = options.look_up(name)
        assert takes_next or role in reasons.MEANINGS, name


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0\n"), min_size=1)))
def test_escaped_words_in_a_response_file_come_back(words):
    text = "\r\n".join("".join(f"\\{character}" for character in word) for word in words)
    assert response.split(text) == words


@pytest.mark.parametrize(
    "text", ["-DA='x y'", '-DA="x\\"y"', "-DA=x\\ y", r'-DA="\\\$\`"', "-DA=é\u2003é"]
)
def test_a_response_file_is_read_as_the_compiler_reads_it(cc, tmp_path, text):
    (tmp_path / "r").write_text(text, encoding="utf-8")

    def macros(*words):
        command = [cc.c, "-w", "-dM", "-E", "-xc", os.devnull, *words]
        return subprocess.run(command, capture_output=True).stdout

    assert macros(*response.expand([f"@{tmp_path}/r"])) == macros(f"@{tmp_path}/r")


@pytest.mark.parametrize("text", [r"-DA='x\y'", r'-DA="x\y"', "-DA=x\\\ny", "-DA=x\\"])
def test_a_backslash_that_compilers_read_in_different_ways_is_left_to_the_compiler(text):
    assert response.split(text) is None


def test_response_files_that_multiply_are_refused(tmp_path):
    for level in range(12):
        (tmp_path / str(level)).write_text(f"@{tmp_path}/{level + 1} " * 20)
    (tmp_path / "12").write_text("-c")
    assert response.expand([f"@{tmp_path}/0"]) is None


def test_a_depfile_gives_the_names_that_the_compiler_read(each_box):
    names = ["a b.h", "do$llar.h", "ha#sh.h", "é.h"]
    for name in names:
        each_box.write(name, "")
    each_box.write("a.c", "".join(f'#include "{name}"\n' for name in names))
    each_box.run([each_box.cc.c, "-nostdinc", "-c", "a.c", *depfile.request("deps")])
    found = depfile.read(str(each_box.folder / "deps"))
    assert list(map(os.path.normpath, found)) == ["a.c", *names]


@pytest.mark.parametrize(
    "text", ["fplugin=x", "level=fast", "unroll=-B/tmp", "level", "passes=default,print", "passes="]
)
@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_a_recipe_outside_the_space_is_refused(family, text):
    with pytest.raises(ValueError, match="not a choice"):
        Recipe.parse(text, family)


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_the_coarse_recipes_are_written_in_their_stored_form(family):
    for text in knobs.COARSE[family]:
        assert Recipe.parse(text, family).text == text


@pytest.mark.parametrize(
    ("arguments", "left"),
    [
        ("-O2", "inline=more level=3 unroll=on vectorize=off"),
        ("-O2 -fvisibility-inlines-hidden -Dunroll", "inline=more level=3 unroll=on vectorize=off"),
        ("-O2 -fno-unroll-loops", "inline=more level=3 vectorize=off"),
        ("-O2 -fno-inline -ftree-vectorize", "level=3 unroll=on"),
        ("-O2 --param max-inline-insns-auto=3", "level=3 unroll=on vectorize=off"),
        (
            "-O2 -flax-vector-conversions -frandom-seed=unroll",
            "inline=more level=3 unroll=on vectorize=off",
        ),
        ("-O2 --param=max-unroll-times=2 -fvect-cost-model=cheap", "inline=more level=3"),
        ("-Ofast", "inline=more unroll=on vectorize=off"),
        ("-O3 -fno-inline -fno-tree-vectorize -funroll-loops", ""),
    ],
)
def test_a_recipe_undoes_no_explicit_option(arguments, left):
    recipe = Recipe.parse("inline=more level=3 unroll=on vectorize=off", "gcc")
    assert unit_of(f"{arguments} -c a.c").fit(recipe).text == left


@pytest.mark.parametrize(
    ("option", "is_kept"),
    [
        ("-mno-omit-leaf-frame-pointer", True),
        ("-mno-red-zone", True),
        ("-mno-avx512f", False),
        ("-march=core2", False),
    ],
)
def test_only_a_choice_of_instructions_rules_native_out(option, is_kept):
    assert bool(unit_of(f"-O2 {option} -c a.c").fit(Recipe({"native": "on"}))) == is_kept


@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_a_user_who_gives_a_knobs_own_option_has_decided_it(family):
    for name, knob in knobs.KNOBS[family].items():
        for flags in knob.values.values():
            if knob.topics and flags:
                fitted = unit_of(f"-O2 {flags} -c a.c", family).fit(
                    Recipe({name: next(iter(knob.values))})
                )
                assert not fitted, flags


@pytest.mark.parametrize(
    ("version", "left"),
    [("19.1.7", "level=3 polly=on unroll=on"), ("22.1.0", "level=3 unroll=on")],
)
def test_a_stored_recipe_loses_only_the_passes_that_its_compiler_is_not_trusted_with(version, left):
    unit = unit_of("-O2 -c a.c", "clang")
    unit.compiler.version = version
    stored = "dfa_threading=true level=3 loop_flattening=true polly=on unroll=on"
    assert unit.fit(Recipe.parse(stored, "clang")).text == left


def test_the_tables_of_unsafe_passes_name_real_choices():
    assert {*knobs.KNOBS["gcc"], *knobs.KNOBS["clang"]} >= knobs.WITHDRAWN
    for family, soaked in knobs.SOAKED.items():
        assert all(Recipe.parse(text, family) for text in soaked)


def test_raising_o1_does_not_bring_strict_aliasing():
    treatment = steps.Treatment(unit_of("-O1 -c a.c"), Recipe({"level": "3"}))
    assert treatment.around(["-O1"]) == [
        "cc",
        "-fno-strict-aliasing",
        "-fno-tree-loop-distribute-patterns",
        "-O1",
        "-O3",
    ]


@pytest.mark.parametrize(
    ("family", "arguments", "sensitive"),
    [
        ("gcc", "-O2", False),
        ("gcc", "-O2 -march=haswell", True),
        ("gcc", "-O2 -march=haswell -ffp-contract=off", False),
        ("gcc", "-O2 -mfma -ffp-contract=off -ffp-contract=on", True),
        ("gcc", "-O2 -mavx10.1", True),
        ("gcc", "-O2 -march=x86-64", False),
        ("clang", "-O2 -ffp-model=aggressive", True),
        ("clang", "-O2 -march=haswell", False),
        ("clang", "-O2 -ffast-math", True),
        ("clang", "-O2 -m32", True),
    ],
)
def test_when_floating_point_results_depend_on_optimisation(family, arguments, sensitive):
    assert unit_of(f"{arguments} a.c", family).floats_depend_on_optimisation() == sensitive


def test_a_compiler_that_only_claims_to_be_gcc_is_unknown():
    gcc = "#define __GNUC__ 9\n#define __GNUC_MINOR__ 4\n#define __GNUC_PATCHLEVEL__ 0\n"
    assert read_identity(gcc) == ("gcc", "9.4.0", True)
    assert read_identity(gcc + "#define __FP_FAST_FMA 1\n") == ("gcc", "9.4.0", False)
    assert read_identity(gcc + "#define __INTEL_COMPILER 1910\n") is None


def test_the_compiler_accepts_the_space_and_no_choice_changes_a_macro(each_box):
    cc = each_box.cc
    with closing(Scratch(each_box.environment)) as scratch:
        tools = Tools(Memo(each_box.home), scratch)
        compiler = tools.identify(cc.c, shutil.which(cc.c))

        def macros(*flags):
            lines = each_box.run([cc.c, "-dM", "-E", "-xc", os.devnull, *flags]).stdout.splitlines()
            return {line for line in lines if "__tune_" not in line}

        table = dict(knobs.KNOBS[cc.family])
        for name in (*knobs.ON_REQUEST.values(), knobs.UNSAFE_MATH):
            table.pop(name, None)
        for place in range(4):
            chosen = {n: list(k.values)[place % len(k.values)] for n, k in table.items()}
            accepted = tools.accepted_settings(compiler, chosen)
            newer = {"cmov", "reverse_allocation", "select_optimize"}
            lacking = {"12": set(), "14": newer, "19": set()}.get(
                compiler.major, {"polly", "schedule"}
            )
            assert chosen.keys() - accepted.keys() <= lacking
            assert macros("-O3", *steps.knob_flags(cc.family, accepted)) == macros("-O2")
        if cc.family == "clang":
            passes = list(knobs.PASSES)
            assert tools.accepted_passes(tools.llvm_tool(compiler, "opt"), passes) == passes


SUMS = """
#include <stdio.h>
float v[999], w[999];
__attribute__((noinline)) void report(int n) {
    float sum = 0, dot = 0, scaled = 0;
    for (int i = 0; i < n; i++) sum += v[i];
    for (int i = 0; i < n; i++) dot += v[i] * w[i] + w[i] / 3;
    for (int j = 0; j < 9; j++) for (int i = 0; i < n / 9; i++) scaled += v[i * 9 + j];
    printf("%a %a %a\\n", sum, dot, scaled);
}
int main(int argc, char **argv) {
    for (int i = 0; i < 999; i++) v[i] = 1.f / (i + argc), w[i] = i * .37f;
    report(998 + argc);
}
"""


def test_no_choice_changes_a_floating_point_result(each_box):
    """Choices about loops are tried alone, as one could hide another; the rest all at once."""
    box, family = each_box, each_box.cc.family
    box.write("sums.c", SUMS)

    def printed(*flags):
        box.run("rm -f a.out")
        accepted = box.run([box.cc.c, "-O3", *flags, "sums.c"], check=False).returncode == 0
        return box.run("./a.out").stdout if accepted else None

    stock = printed()
    assert printed("-ffast-math") not in (stock, None)
    table = {n: k for n, k in knobs.KNOBS[family].items() if n != knobs.FAST_MATH}
    alone = [n for n, k in table.items() if {"vect", "graphite"} & set(k.topics)]
    tried = [{name: value} for name in alone for value in table[name].values]
    tried.append({name: next(reversed(k.values)) for name, k in table.items() if name not in alone})
    tried[-1][knobs.NATIVE] = "on"
    assert {printed(*steps.knob_flags(family, each)) for each in tried} - {None} == {stock}


@pytest.mark.parametrize("source", ["lz_pack/lz_pack.c", "image_filter/image_filter.c"])
def test_the_default_pipeline_through_opt_gives_plain_clangs_code(clang_box, source):
    cc, path = clang_box.cc, ROOT / "share/corpus" / source
    compiler = Compiler(cc.c, cc.c, "id", ("clang", "0", True))
    (unit,) = Call(compiler, Command(["-O3", "-c", str(path)]), ".", {}).units()
    recipe = Recipe({"level": "3"})
    recipe.passes = ("default",)
    for step in steps.object_steps(steps.Treatment(unit, recipe, opt=cc.opt), "split.o", "s", []):
        clang_box.run(step)
    clang_box.run([cc.c, "-O3", "-c", path, "-o", "plain.o"])
    folder = clang_box.folder
    assert digests.of_code(folder / "split.o") == digests.of_code(folder / "plain.o")
