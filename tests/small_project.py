"""A library, a tool and a test, for each build system. What a build does wrong is set by macros."""

LIBRARY = """
unsigned stride(unsigned);
unsigned sum(unsigned rounds) {
    volatile unsigned total = 0;
#ifdef MARKED
    %s
#endif
    for (unsigned i = 0; i < rounds; i++) total += stride(i);
    return total;
}
"""
STEP = "unsigned stride(unsigned i) { return i % 3 ? i & 1 : 2; }\n"
OTHER = "int other(int n) { int s = 0; while (n--) s += n % 7 ? n : 1; return s; }\n"
TOOL = """
#include <stdio.h>
#include <stdlib.h>
unsigned sum(unsigned);
int other(int);
int main(int argc, char **argv) {
    printf("%u\\n", argc > 2 ? other(atoi(argv[1])) : sum(atoi(argv[1])));
    return 0;
}
"""
TEST = """
#include <stdlib.h>
unsigned sum(unsigned);
int main(int argc, char **argv) { return (argc > 1 && !sum(atoi(argv[1]))) || sum(600) != 600; }
"""
MAKEFILE = """
CFLAGS = -O2 -fPIC
OBJECTS = sum.o step.o other.o
tool: tool.o libsum.so
\t$(CC) -o $@ tool.o -L. -lsum -Wl,-rpath,'$$ORIGIN'
libsum.so: $(OBJECTS)
\t$(CC) -shared -o $@ $^
libsum.a: $(OBJECTS)
\t$(AR) rc $@ $^
test_static: test_sum.o libsum.a
\t$(CC) -o $@ $^
test_copy: test_sum.c sum.c step.c
\t$(CC) -O2 -DTESTING -o $@ $^
test_shared: test_sum.o libsum.so
\t$(CC) -o $@ test_sum.o -L. -lsum -Wl,-rpath,'$$ORIGIN'
"""
CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(sum C)
add_library(sum SHARED sum.c step.c other.c)
add_executable(tool tool.c)
add_executable(verify verify.c)
target_link_libraries(tool sum)
target_link_libraries(verify sum)
install(TARGETS sum tool)
enable_testing()
add_test(NAME verify COMMAND verify)
"""
MESON = """
project('sum', 'c', default_options: ['buildtype=release'])
sum = shared_library('sum', 'sum.c', 'step.c', 'other.c', install: true)
executable('tool', 'tool.c', link_with: sum, install: true)
verify = executable('verify', 'verify.c', link_with: sum)
test('verify', verify)
"""


def write(box, when_marked="", mark="-fprofile-use"):
    """MARKED is defined wherever a recipe adds the mark."""
    if when_marked:
        text = f'case "$*" in *{mark}*) set -- -DMARKED "$@";; esac; exec {box.cc.c} "$@"'
        box.environment["SMARTCC_CC"] = str(box.script("marking-cc", text))
    files = {"sum.c": LIBRARY % when_marked, "step.c": STEP, "other.c": OTHER, "tool.c": TOOL}
    for name, text in (files | {"test_sum.c": TEST, "verify.c": TEST}).items():
        box.write(name, text)
    box.predict()


def with_make(box, rules="check: test_shared\n\t./test_shared\n", goal="", **marks):
    write(box, **marks)
    box.write("Makefile", MAKEFILE + rules)
    box.run(f"make {goal}", CC="smartcc")


def with_cmake(box, more="", **marks):
    write(box, **marks)
    box.write("CMakeLists.txt", CMAKE + more)
    box.run("cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER_WORKS=1", CC="smartcc")
    box.run("cmake --build build")


def adopted(box, report):
    found = (each["path"] for each in report["outputs"] if each["adopted"])
    return sorted(path.removeprefix(f"{box.folder}/") for path in found)


def applied(box, build="make CC=smartcc"):
    """What each source gets in the build after ``apply``."""
    box.run("smartcc apply")
    box.log_file.unlink()
    box.run(build)
    assert all(each["applied"] for each in box.json("smartcc status --json")["programs"])
    lines = (each for each in box.log() if each["source"])
    return {each["source"].rpartition("/")[2]: each["reason"] or each["origin"] for each in lines}
