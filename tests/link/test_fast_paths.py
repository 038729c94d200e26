"""The C library's fast paths give glibc's results, and only where the functions are glibc's."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from links import call_of
from sandbox import CLANGS, GCC, Sandbox, installed, need

from smartcc.commands.scratch import Scratch
from smartcc.commands.tools import Tools
from smartcc.link import command, fast_paths, no_builtin
from smartcc.link.request import LinkRequest, Unfit
from smartcc.store.file_store import Memo
from smartcc.toolchain import elf, knobs, machine_code
from smartcc.toolchain.recipe import Recipe

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="they are for x86-64")

HERE = Path(__file__).parent
ROUNDS = 100_000  # each makes about ten calls
FORTIFIED = "-O2 -w -fPIC -D_FORTIFY_SOURCE=2"
MAIN = """
int compare(unsigned long, long, const char *), conditions(const char *), atoi(const char *);
int main(int count, char **words) {
    return count == 2 ? conditions(words[1]) : !!compare(atoi(words[1]), atoi(words[2]), "comma");
}
"""
SMALL = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char **words) {
    printf("%g %d\n", strtod(words[1], 0), !strcmp(words[0], words[1]));
}
"""
CHARMAP = "CHARMAP\n" + "".join(f"<U{n:04X}> \\x{n:02x}\n" for n in range(128)) + "END CHARMAP\n"
COMMA = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
EVERY_PATH = "strtod strtol sscanf strcmp snprintf fprintf"


def request_for(box, words):
    """Make the plain link, and return the request for the same link with fast paths."""
    box.run(f"{box.cc.c} {words} -o plain")
    tools = Tools(Memo(box.home), Scratch(box.environment))
    call = call_of(box, f"{words} -o plain")
    return LinkRequest(call, Recipe({knobs.FAST_PATHS: "on"}), tools, str(box.folder / "plain"))


def link_fast(box, words, output):
    """Link with fast paths, check that nothing else has changed, and return the wrapped names."""
    link = request_for(box, words)
    done = box.run(*command.commands(link, {}, output, str(box.scratch)))
    command.check(link, output, b"")
    before, after = ((box.folder / each).read_bytes() for each in ("plain", output))
    assert not done.stderr
    assert (elf.needed(after), exports(after)) == (elf.needed(before), exports(before))
    return set(link.fast_paths.wrapped)


def exports(content):
    return {s.name for s, _ in elf.dynamic_symbols(content) if s.section != elf.UNDEFINED}


def cause(box, words):
    with pytest.raises(Unfit) as refusal:
        link_fast(box, words, "refused")
    return str(refusal.value)


def sandbox_with_comma(folder, toolchain):
    need("localedef")
    box = Sandbox(folder, toolchain)
    box.write("ascii", CHARMAP)
    box.write("comma.txt", COMMA)
    box.run("localedef -c -f ./ascii -i ./comma.txt ./comma", check=False)  # it has one category
    box.environment["LOCPATH"] = str(box.folder)
    box.write("main.c", MAIN)
    box.write("small.c", SMALL)
    for name in ("fast_cases.c", "fast_conditions.c"):
        shutil.copy(HERE / name, box.folder)
    return box


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """gcc's executable ./app, which is not position-independent."""
    box = sandbox_with_comma(tmp_path_factory.mktemp("program"), GCC)
    box.run("gcc -O1 -w -U_FORTIFY_SOURCE -fno-pie -c fast_cases.c fast_conditions.c main.c")
    link_fast(box, "-no-pie main.o fast_cases.o fast_conditions.o -lm", "app")
    box.run("gcc -O2 -U_FORTIFY_SOURCE -c small.c")
    return box


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """An ordinary ./app, with clang's fortified shared library."""
    box = sandbox_with_comma(tmp_path_factory.mktemp("library"), installed(CLANGS[-1]))
    box.run(f"{box.cc.c} {FORTIFIED} -c fast_cases.c fast_conditions.c")
    wrapped = link_fast(box, "-shared -Wl,-z,defs fast_cases.o fast_conditions.o -lm", "lib.so")
    assert {"__snprintf_chk", "__sprintf_chk", "__fprintf_chk"} <= wrapped
    box.run("gcc main.c ./lib.so -o app")
    return box


def test_random_calls_give_what_glibc_gives(request, program_seed):
    box = request.getfixturevalue("library" if program_seed % 2 else "program")
    assert box.run(f"./app {program_seed} {ROUNDS}").stdout == ""


@pytest.mark.parametrize("kind", ["program", "library"])
def test_a_call_is_fast_unless_its_conditions_are_unusual(request, kind):
    assert request.getfixturevalue(kind).run("./app all").stdout.splitlines() == [
        f"at first: {EVERY_PATH}",
        "rounding up: strtol sscanf strcmp",
        "with a comma: strtol sscanf strcmp",
        f"with threads: {EVERY_PATH}",
        "with a handler: strtod strtol sscanf strcmp",
    ]


def test_a_fortified_overflow_still_aborts(library):
    done = library.run("./app overflow", check=False)
    assert done.returncode == -signal.SIGABRT
    assert "buffer overflow detected" in done.stderr


def test_a_preloaded_function_gets_its_calls(program):
    program.write(
        "mine.c",
        r"""
        #include <unistd.h>
        double strtod(const char *text, char **end) { return 7; }
        int strcmp(const char *a, const char *b) {
            for (; *a && *a == *b; b++) a++;
            return *a - *b;
        }
        int snprintf(char *to, size_t size, const char *format, int whole, double real) {
            return whole == 1 && real == 2.5 ? 5 : 0;
        }
        int vfprintf(void) { _exit(9); } /* glibc's fprintf does not call this one */
        """,
    )
    program.run("gcc -w -shared -fPIC mine.c -o mine.so")
    assert program.run("./app first", LD_PRELOAD="./mine.so").stdout == "at first: strtol sscanf\n"


@pytest.mark.parametrize(
    "words",
    [
        "-fuse-ld=gold -Wl,--gc-sections -rdynamic small.o",
        "-fuse-ld=lld -s small.o",
        "-O2 -flto -fno-plt -U_FORTIFY_SOURCE small.c",
    ],
)
def test_each_linker_wraps_only_what_is_imported(program, words):
    need("ld.gold", "ld.lld")
    assert link_fast(program, words, "small") == {"strtod", "strcmp", "printf", "vprintf"}
    assert program.run("./small 1.25e2").stdout == "125 0\n"


def test_a_program_keeps_its_own_copy_of_the_conversions(program):
    program.write(
        "own.cpp",
        """
        #include <charconv>
        extern "C" long width(char *to, double value) {
            std::from_chars(to, to + 1, value);
            return std::to_chars(to, to + 9, value, std::chars_format::general, 3).ptr - to;
        }
        """,
    )
    program.run("g++ -std=c++17 -c own.cpp")
    link_fast(program, "small.o own.o -l:libstdc++.a -lm", "small")
    assert program.run("./small 0.1").stdout == "0.1 0\n"


def test_a_function_that_the_build_treats_specially_is_left_alone(program):
    box, others = program, {"strtod", "printf", "vprintf"}
    box.write("taken.c", "int strcmp();\nvoid *taken(void) { return strcmp; }\n")
    box.write("wrap.c", "int __wrap_strtod(void) { return 0; }\n")
    box.write("other.c", "double strtod(void) { return 0; }\n")
    box.run("gcc -w -shared -fPIC other.c -o other.so")
    box.run("smartcc -O2 -U_FORTIFY_SOURCE -fno-builtin-strcmp -c small.c -o as_written.o")
    assert link_fast(box, "-w small.o taken.c", "small") == others
    assert link_fast(box, "-w -fno-pie -no-pie small.o taken.c", "small") == others
    assert link_fast(box, "as_written.o", "small") == others
    assert "strtod" not in link_fast(box, "-w small.o ./other.so", "small")
    assert "strtod" not in link_fast(box, "small.o wrap.c -Wl,--wrap=strtod", "small")

    box.run("ar rc as_written.a as_written.o")
    no_builtin.note(box.home, str(box.folder / "as_written.o"))
    assert link_fast(box, "as_written.a", "small") == others


def test_an_unsuitable_link_gets_a_reason(program):
    box = program
    box.write("idle.c", "int main(void) { return 0; }\n")
    box.write("length.c", "unsigned long strnlen(void) { return 0; }\n")
    box.run("gcc -w -c length.c")
    box.run("ar rc length.a length.o")
    assert cause(box, "idle.c") == "it imports no function that has one"
    assert not fast_paths.could_gain((box.folder / "plain").read_bytes())
    assert "-fno-builtin" in cause(box, "-fno-builtin small.o")
    assert "linked statically" in cause(box, "-static small.o")
    assert cause(box, "-fsanitize=undefined small.o") == "it has a sanitizer"
    assert cause(box, "small.o length.o") == "it has its own strnlen"
    assert cause(box, "small.o length.a") == "they would bring in its own strnlen"

    link = request_for(box, "small.o")
    plain = Path(link.plain)
    plain.write_bytes(plain.read_bytes().replace(b"libc.so.6\0", b"libc.so\0\0\0"))  # as musl's
    with pytest.raises(Unfit, match="glibc on x86-64"):
        command.options(link)


def test_a_library_never_comes_to_need_a_newer_glibc(program):
    box = program
    printing = '#include <stdio.h>\nint show(int n) { return printf("%d", n); }\n'
    box.write("old.c", printing)
    assert "newer glibc" in cause(box, "-shared -fPIC old.c")
    copying = "void copy(void *a, void *b, long n) { __builtin_memcpy(a, b, n); }"
    box.write("show.c", printing + copying)
    box.run("smartcc -O2 -shared -fPIC show.c -o show.so", SMARTCC_ALLOW="recommended")
    assert b"__wrap_printf" in box.files()["show.so"]
    versions = re.findall(r"GLIBC_2\.(\d+)", box.run("objdump -T show.so").stdout)
    assert max(map(int, versions)) == 14
    box.write("shows.c", "int show(int); int main(void) { show(4); show(2); }")
    box.run("gcc shows.c ./show.so -o shows")
    assert box.run("./shows").stdout == "42"


def test_a_build_without_libstdcxx_is_stock_and_says_why(box):
    real = shutil.which("gcc")
    box.script("gcc", f'case "$*" in *=libstdc++.a) echo libstdc++.a;; *) exec {real} "$@";; esac')
    box.write("small.c", SMALL)
    box.run("smartcc -O2 small.c -shared -fPIC -o small.so", SMARTCC_ALLOW="recommended")
    assert "libstdc++.a is not installed" in box.log()[-1]["error"]
    assert "nl_langinfo" not in machine_code.imported((box.folder / "small.so").read_bytes())
