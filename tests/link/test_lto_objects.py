"""Builds from a lock file with LTO: objects stay ordinary, and only the planned link optimises."""

import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from links import call_of
from sandbox import need

from smartcc.analysis.unit_analysis import Analyst
from smartcc.commands.recorded import Recorded
from smartcc.driver.choosing import treating
from smartcc.store.journal import Journal
from smartcc.toolchain import digests, steps
from smartcc.toolchain.recipe import Recipe

LTO = "level=3 lto=on"
STEP = "unsigned step(unsigned x, unsigned d) { return x / d + x % d; }\n"
SUM = """unsigned step(unsigned, unsigned);
unsigned sum(unsigned n) { unsigned s = 0; while (n--) s += step(n, 8); return s; }
"""
MAIN = """int printf(const char *, ...); unsigned sum(unsigned);
int main(int c, char **v) { printf("%u", sum(100 + c)); return 0; }
"""
PRINTED = str(sum(n // 8 + n % 8 for n in range(101)))


def lock(box, sources, outputs="app", options="-O2", link=LTO):
    """Write the sources, and a lock that gives each of them and each output LTO."""
    compiler, text = f'compiler = "{call_of(box, "").compiler.label}"', "format = 1\n"
    for name, source in sources.items():
        box.write(name, source)
        text += f'[[unit]]\nsource = "{name}"\n{compiler}\nrecipe = "{LTO}"\n'
        text += f"options = {json.dumps(options.split())}\n"
    for output in outputs.split():
        text += f'[[link]]\noutput = "{output}"\n{compiler}\nrecipe = "{link}"\n'
    box.write("smartcc.lock", text)


def compile_three(box, outputs="app", options="-O2", step="", more=""):
    lock(box, {"main.c": MAIN, "sum.c": SUM + more, "step.c": STEP + step}, outputs, options)
    box.run(f"smartcc {options} -c main.c sum.c step.c")


def is_inlined(box, file="app"):
    return not re.search(r"(call|jmp).*<(step|_Z4stepjj)", box.run(f"objdump -d {file}").stdout)


def link(box, words, expected, output="app", name="smartcc"):
    """The link says nothing, and the log names how it went."""
    done = box.run(f"{name} {words} -o {output}")
    assert (done.stdout, done.stderr, box.last()) == ("", "", expected), box.log()[-1]
    assert not list(box.scratch.iterdir())


def test_objects_are_ordinary_and_the_link_has_the_tuners_code(each_box):
    box = each_box
    compile_three(box)
    for name in ("main", "sum", "step"):
        box.run(f"{box.cc.c} -O3 -c {name}.c -o plain.o")
        assert box.files()["plain.o"] == box.files()[f"{name}.o"]
    link(box, "main.o sum.o step.o", "lock")
    assert (box.run("./app").stdout, is_inlined(box)) == (PRINTED, True)
    entry = Journal(box.home).find(str(box.folder / "app"))
    assert (entry.link, entry.code) == (LTO, digests.of_code(entry.output))
    assert entry.seconds > 0
    link(box, "main.o sum.o step.o", "link", "other")
    assert not is_inlined(box, "other")

    call, recipe = call_of(box, "-O2 main.c sum.c step.c"), Recipe.parse(LTO, box.cc.family)
    lto_objects = {unit.source: f"{unit.source.value}.lto.o" for unit in call.units()}
    with closing(Recorded(box.home)) as recorded:
        call.variables = box.environment
        for unit in call.units():
            treatment = treating.treatment(unit, recipe, "", Analyst(recorded.tools(call)))
            box.run(*steps.object_steps(treatment, lto_objects[unit.source], "", ["-w"]))
    box.run(steps.link_step(call, lto_objects, "tuners", recipe))
    assert digests.of_code(str(box.folder / "tuners")) == entry.code
    link(box, "-O2 main.c sum.c step.c", "lock")
    assert digests.of_code(entry.output) == entry.code
    link(box, "-O2 main.c sum.o step.o", "lock")
    assert digests.of_code(entry.output) == entry.code


def test_members_of_archives_are_swapped(family_box):
    box = family_box
    compile_three(box)
    box.run("ar rcs libs.a sum.o step.o")
    box.run("ar rcsT thin.a sum.o step.o")
    before = box.files()
    for library in ("libs.a", "-L. -ls -fuse-ld=gold", "thin.a"):
        link(box, f"main.o {library}", "lock")
        assert (box.run("./app").stdout, is_inlined(box)) == (PRINTED, True)
    assert box.files().items() >= before.items()


def test_an_object_that_was_rewritten_or_left_out_goes_in_as_it_is(box):
    compile_three(box, step="unsigned mock(unsigned x, unsigned d) { return 1; }")
    box.run("objcopy --redefine-sym step=mock sum.o renamed.o")
    link(box, "main.o renamed.o step.o", "lock")
    assert box.run("./app").stdout == "101"
    before = box.files()["step.o"]
    box.run("smartcc -O3 -fno-lto -c step.c", SMARTCC_MODE="off")
    assert box.files()["step.o"] == before
    link(box, "main.o sum.o step.o", "lock")
    assert not is_inlined(box)


def test_a_wrapped_symbol_reaches_its_mock(family_box):
    box = family_box
    compile_three(box)
    box.write("mock.c", "unsigned __wrap_step(unsigned x, unsigned d) { return 2; }")
    box.run(f"{box.cc.c} -c mock.c")
    link(box, "main.o sum.o step.o mock.o -Wl,--wrap=step", "lock")
    assert box.run("./app").stdout == "202"


def test_a_library_keeps_its_versioned_symbols_and_its_name(family_box):
    box, options = family_box, "-O2 -fPIC -fno-semantic-interposition"
    old = 'int api_old(void) { return 1; }\n__asm__(".symver api_old,api@V1");'
    lock(box, {"old.c": old, "sum.c": SUM, "step.c": STEP}, "libs.so", options)
    box.write("v.map", "V1 { global: sum; api; local: *; };")
    box.run(f"smartcc {options} -c old.c sum.c step.c")
    for linker in ("bfd", "gold"):
        words = f"-shared -fuse-ld={linker} -Wl,--version-script=v.map old.o sum.o step.o"
        link(box, words, "lock", "libs.so")
        assert " T api@V1" in box.run("nm -D libs.so").stdout
        assert is_inlined(box, "libs.so")
        assert bytes(box.scratch) not in box.files()["libs.so"]


def test_constructors_keep_their_order_and_find_the_streams_started(family_box):
    need("ld.gold", "ld.lld")
    box = family_box
    sources = {
        "step.cpp": f"#include <iostream>\n{STEP} int say(int n) {{ std::cout << n; return n; }}",
        "width.cpp": "int say(int); int width = say(80);",
        "half.cpp": "int say(int); extern int width; int half = say(width / 2);",
        "main.cpp": SUM + "int main(int c, char **) { return sum(c); }",
    }
    lock(box, sources)
    box.run(f"smartc++ -O2 -c {' '.join(sources)}")
    for linker in ("bfd", "gold", "lld"):
        lacks_lto = (box.cc.family, linker) == ("gcc", "lld")
        words = f"-fuse-ld={linker} step.o width.o half.o main.o"
        link(box, words, "linker_lacks_lto" if lacks_lto else "lock", name="smartc++")
        assert (box.run("./app").stdout, is_inlined(box)) == ("8040", not lacks_lto)


def test_a_member_that_only_an_lto_object_draws_in_does_not_add_its_constructor(box):
    dead = "void extra(void); void f(int n) { int s = 0; for (int i = 0; i < 4; i++) s += i * i;"
    compile_three(box, more=dead + " if (s != 14) extra(); }")
    box.write(
        "x.c", 'int puts(); void extra() {} __attribute__((constructor)) void c() {puts("");}'
    )
    box.run("gcc -c x.c")
    box.run("ar rcs libx.a x.o")
    link(box, "main.o sum.o step.o libx.a", "lto_differs")
    assert box.run("./app").stdout == PRINTED


def test_a_function_that_only_assembly_mentions_is_not_lost(family_box):
    box = family_box
    in_assembly = """int target(void) { return 7; }
    void via(void) { __asm__ volatile("jmp target@PLT"); }"""
    compile_three(box, "app libs.so", "-O2 -fPIC", step=in_assembly)
    link(box, "main.o sum.o step.o -Wl,-u,via", "lto_failed")
    box.write("v.map", "{ global: sum; via; local: *; };")
    for linker in ("bfd", "gold", "lld")[: 2 + (box.cc.family == "clang")]:
        words = f"-shared -fuse-ld={linker} sum.o step.o -Wl,--version-script=v.map"
        box.run(f"smartcc {words} -o libs.so")
        assert "<target>" in box.run("objdump -d --disassemble=via libs.so").stdout, linker
    link(box, "-shared sum.o -Wl,--fatal-warnings", "lock", "libs.so")


def test_a_link_that_takes_no_lto_objects_is_stocks(box):
    compile_three(box)
    for words, reason in (
        ("main.o sum.o step.o -Wl,--defsym=alias=step", "linker_option"),
        ("-r sum.o step.o", "partial_link"),
        ("main.o sum.o step.o -fno-lto", "own_lto"),
    ):
        box.run(f"gcc {words} -o app")
        stock = box.files()["app"]
        link(box, words, reason)
        assert box.files()["app"] == stock
        assert not Journal(box.home).find(str(box.folder / "app")).link
    failed = box.run("smartcc main.o -o app", check=False)
    stock = box.run("gcc main.o -o app", check=False)
    assert (failed.returncode, failed.stderr) == (stock.returncode, stock.stderr)


def test_one_command_with_a_linker_that_lacks_lto_still_has_its_functions(box):
    need("ld.lld")
    lock(box, {"sum.c": SUM, "step.c": STEP}, "libs.so", "-O2 -fPIC")
    link(box, "-O2 -fPIC -shared sum.c step.c -fuse-ld=lld", "linker_lacks_lto", "libs.so")
    assert box.run("nm -D libs.so").stdout.count(" T ") == 2


def test_a_lost_damaged_or_unmade_lto_object_fails_no_build(box):
    compile_three(box)
    folder = Path(box.home.path("twins"))
    for path in folder.glob("*/*"):
        path.write_bytes(path.read_bytes()[:-1])
    link(box, "main.o sum.o step.o", "no_twins")
    shutil.rmtree(folder)
    folder.write_text("no folder")
    box.script("picky", 'case "$*" in *-flto=*) echo refused >&2; exit 1;; esac; exec gcc "$@"')
    for compiler, cause in (("gcc", "twins"), ("picky", "refused")):
        assert box.run("smartcc -O2 -c step.c", SMARTCC_CC=compiler).stderr == ""
        assert box.last() == "lock"
        assert cause in box.log()[-1]["error"]
    link(box, "main.o sum.o step.o", "no_twins")
    assert box.run("./app").stdout == PRINTED


def test_the_map_describes_the_final_file_and_the_depfile_the_users_inputs(box):
    compile_three(box)
    link(box, "main.o sum.o step.o -Wl,-Map=app.map,--dependency-file=app.d", "lock")
    files = box.files()
    address = re.search(r"(\w+) T main", box.run("nm app").stdout)[1]
    assert re.search(f"0x{address} +main\n", files["app.map"].decode())
    assert b"ltrans" in files["app.map"]
    assert b"OUTPUT(app " in files["app.map"]
    assert b" step.o" in files["app.d"]
    assert bytes(box.scratch) not in files["app.d"]


@pytest.mark.parametrize("at_once", [False, True])
def test_any_checkout_gives_the_same_bytes_with_debug_information(family_box, at_once):
    box = family_box
    lock(box, {"main.c": MAIN, "sum.c": SUM, "step.c": STEP}, options="-O2 -g -ffile-prefix-map=")
    text = (box.folder / "smartcc.lock").read_text()
    box.write("smartcc.lock", text.replace("-map=", "-map={root}=."))
    other = shutil.copytree(box.folder, box.base / "a/longer/path")
    for folder in (box.folder, other):
        compile_ = f"smartcc -O2 -g -ffile-prefix-map={folder}=. main.c sum.c step.c"
        commands = [f"{compile_} -c", "ar rcs s.a sum.o step.o", "smartcc -g main.o s.a -o app"]
        for command in [f"{compile_} -o app"] if at_once else commands:
            box.run(command, cwd=folder)
    assert is_inlined(box)
    assert (other / "app").read_bytes() == box.files()["app"]


def test_a_link_with_lto_of_its_own_gets_flags_and_a_digest(family_box):
    box = family_box
    lock(box, {}, link="level=3")
    box.write("m.c", "int main(void) { return 0; }")
    box.run(f"{box.cc.c} -O2 -flto -c m.c")
    link(box, "-O2 -flto m.o", "lock")
    assert [[w for w in each if w[:2] == "-O"] for each in box.log()[-1]["commands"]] == [
        ["-O2", "-O3"]
    ]
    link(box, "-O2 -flto m.o", "link", "other")
    entry = Journal(box.home).find(str(box.folder / "other"))
    assert entry.code == digests.of_code(entry.output)


def test_explain_shows_the_commands_that_the_log_records(box):
    compile_three(box)

    def shape(commands):
        return [[word for word in each if not word.startswith("/")] for each in commands]

    for words in ("-O2 -c step.c", "main.o sum.o step.o -o app", "-O2 main.c sum.o step.o -o app"):
        foreseen = box.json(f"smartcc explain --json -- {words}")["commands"]
        box.run(f"smartcc {words}")
        assert shape(foreseen) == shape(box.log()[-1]["commands"])
        assert "-flto=auto" in foreseen[-1]
        assert "-flto=auto" not in foreseen[0]
