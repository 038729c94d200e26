"""--allow malloc and the named instruction sets, from the probe to a teammate's link."""

import pytest
import slow_program
from slow_program import origins

from smartcc.link import allocators
from smartcc.toolchain import elf, processor
from smartcc.toolchain.command import Command
from smartcc.toolchain.unit import Call
from smartcc.tune.strategies.options import Options

ONCE = "smartcc tune --json --trials 1"
# Its speed is decided by which allocator it finds, and not by the machine.
PICKY = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "rounds.h"
char *memory;
int main(int argc, char **argv) {
    int likes = dlsym(RTLD_DEFAULT, "mallctl") != 0;
    size_t size = likes && argc > 1 ? 40 << 20 : 1000;
    volatile unsigned spin = 0;
    memory = malloc(size);
    memset(memory, 1, size);
    for (unsigned i = 0; i < (likes ? 2 : 10) * ROUNDS * argc * argc; i++) spin = spin * 3 + i;
    return puts("done 1") < 0;
}
"""
# It prints the flags of the memory that holds a small block, and then a very large one.
HEAP_FLAGS = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void show(size_t size) {
    unsigned long block = (unsigned long)malloc(size), start = 0, end = 0, a, b;
    char line[999];
    FILE *maps = fopen("/proc/self/smaps", "r");
    if (!block) exit(1);
    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%lx-%lx", &a, &b) == 2) start = a, end = b;
        else if (strstr(line, "VmFlags") && start <= block && block < end) fputs(line, stdout);
}
int main(int argc, char **argv) {
    show(100);
    if (argc == 1) show(600 << 20);
}
"""
# With the large heap that huge pages bring it is slow once, and then fast.
SLOW_AT_FIRST = """
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "rounds.h"
void *volatile memory;
int main(int argc, char **argv) {
    unsigned long start, end;
    unsigned rounds = 6;
    volatile unsigned spin = 0;
    char line[999];
    FILE *maps = fopen("/proc/self/maps", "r");
    memory = malloc(9);
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "[heap]") && sscanf(line, "%lx-%lx", &start, &end) && (end - start) >> 28)
            rounds = open(WAS_RUN, O_CREAT | O_EXCL, 0600) < 0 ? 2 : 12;
    for (unsigned i = 0; i < rounds * ROUNDS; i++) spin = spin * 3 + i;
    return puts("done 1") < 0;
}
"""
# With that heap it is fast, unless no run has ended in the last seconds.
SLOW_WHEN_COLD = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include "rounds.h"
void *volatile memory;
int main(int argc, char **argv) {
    unsigned long start, end;
    unsigned rounds = 6;
    volatile unsigned spin = 0;
    char line[999];
    struct stat last;
    FILE *maps = fopen("/proc/self/maps", "r");
    int is_cold = stat(WAS_RUN, &last) || time(0) - last.st_mtime >= 3;
    memory = malloc(9);
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "[heap]") && sscanf(line, "%lx-%lx", &start, &end) && (end - start) >> 28)
            rounds = is_cold ? 18 : 2;
    for (unsigned i = 0; i < rounds * ROUNDS; i++) spin = spin * 3 + i;
    fclose(fopen(WAS_RUN, "w"));
    return puts("done 1") < 0;
}
"""
# It is fast with any mimalloc, which alone has blocks of 16 usable bytes.
LIKES_MIMALLOC = """
#include <malloc.h>
#include <stdio.h>
#include "rounds.h"
unsigned work(unsigned seed);
int main(void) {
    volatile unsigned spin = 0;
    size_t usable = 0;
    for (int i = 0; i < 20000; i++) usable = malloc_usable_size(malloc(16));
    for (unsigned i = 0; i < (usable == 16 ? 1 : 10) * ROUNDS; i++) spin = spin * 3 + i;
    return printf("done %u", work(1)) < 0;
}
"""


def build(box, link="", source=PICKY, mark="never"):
    slow_program.write(box, mark=mark)
    box.write("main.c", source)
    box.write("Makefile", slow_program.MAKEFILE.replace("$^", f"$^ {link}"))
    box.run("make CC=smartcc")


def needed(box):
    return elf.needed((box.folder / "app").read_bytes())


def test_an_allocator_is_advised_chosen_applied_and_locked(family_box):
    box = family_box
    build(box)
    (advice,) = box.json(f"{ONCE} --without pgo,lto -- ./app")["advice"]
    assert (advice["option"], advice["speedup"] > 1.5) == ("--allow malloc", True)
    report = box.json(f"{ONCE} --allow malloc -- ./app")
    assert (report["link"]["malloc"], report["link"]["lto"]) == ("jemalloc", "on")
    assert (report["libraries"], report["advice"]) == (["libjemalloc.so.2"], [])
    assert report["memory"]["stock"] > 0
    assert report["contributions"]["malloc"]["gain"] > 1.5
    box.run("smartcc apply")
    box.run("make CC=smartcc")
    assert needed(box)[0] == "libjemalloc.so.2"
    assert box.json("smartcc status --json")["programs"][0]["applied"]

    assert "libjemalloc.so" in box.run("smartcc explain -- main.o work.o -o app").stdout

    box.run("smartcc lock")
    box.run("make -B CC=smartcc", SMARTCC_HOME=str(box.base / "new"), SMARTCC_MODE="frozen")
    assert (box.last(), needed(box)[0]) == ("lock", "libjemalloc.so.2")
    box.run("smartcc -fno-lto main.o work.o -o app")
    assert (box.last(), needed(box)[0]) == ("own_lto", "libjemalloc.so.2")
    box.run("smartcc -static main.o work.o -o app")
    assert (box.last(), needed(box)) == ("own_allocator", [])
    box.write("broken/libjemalloc.so", "not a library")
    box.run("smartcc -Bbroken main.o work.o -o app")
    assert (box.last(), needed(box)) == ("no_allocator", ["libc.so.6"])
    assert box.run("./app").stdout == "done 1\n"


def test_an_allocator_alone_is_a_result_until_a_tune_forbids_it(box):
    build(box, "-flto")
    assert box.json(f"{ONCE} --allow malloc --without pgo -- ./app")["adopted"]
    origins(box)
    assert "libjemalloc.so.2" in needed(box)
    box.run("smartcc report")
    page = (box.folder / "smartcc-report.html").read_text()
    assert all(text in page for text in ("malloc=jemalloc", "with gcc ", "Peak memory"))
    assert "malloc" not in box.json(f"{ONCE} --without pgo -- ./app")["link"]
    origins(box)
    assert needed(box) == ["libc.so.6"]


def test_huge_pages_are_not_judged_by_their_first_run(box):
    build(box, source=f'#define WAS_RUN "{box.base / "was_run"}"{SLOW_AT_FIRST}')
    report = box.json(f"{ONCE} --allow huge-pages --without pgo,lto -- ./app")
    assert report["link"]["malloc"] == "huge_pages"


def test_huge_pages_need_their_word_and_must_gain_after_a_pause(box):
    build(box, source=f'#define WAS_RUN "{box.base / "was_run"}"{SLOW_WHEN_COLD}')
    assert not any("huge" in each for each in Options(allow=frozenset({"malloc"})).allocators)
    done = box.run("smartcc tune --trials 1 --without pgo,lto --allow huge-pages -- ./app")
    assert "huge_pages is left out: after a pause, the program runs at 0." in done.stderr
    assert "Allocator:" not in done.stdout


def test_small_blocks_come_first_and_join_an_earlier_result(box):
    build(box, source=LIKES_MIMALLOC, mark="-O3")
    assert box.json(f"{ONCE} --without pgo,lto -- ./app")["adopted"]
    report = box.json(f"{ONCE} --allow malloc --without pgo,lto -- ./app")
    assert (report["link"]["malloc"], report["timing"]) == ("mimalloc_small", "solo")
    assert report["libraries"] == ["libmimalloc.so.2"]
    assert (report["cold"]["pairs"] >= 2, report["cold"]["speedup"] > 1.5) == (True, True)


def test_an_allocator_that_takes_too_much_memory_is_left_out(box):
    build(box)
    done = box.run("smartcc tune --trials 1 --allow malloc --without pgo,lto -- ./app greedy")
    assert "jemalloc is left out: it takes" in done.stderr
    assert "Allocator: jemalloc" not in done.stdout


@pytest.mark.parametrize(
    ("code", "options", "expected"),
    [
        ("", "", True),
        ("", "-s", True),
        ("", "-shared -fPIC", False),
        ("", "-static", False),
        ("", "-Wl,--no-as-needed -ljemalloc", False),
        ("", "-fsanitize=leak", False),
        ("void free(void *p) {}", "-s", False),
        ("int mallopt(int, int); int f(void) { return mallopt(1, 0); }", "", False),
    ],
)
def test_only_a_program_on_the_c_librarys_heap_may_get_another(box, code, options, expected):
    box.write("a.c", f"{code}\nint main(void) {{ return 0; }}")
    box.run(f"gcc a.c {options} -o app")
    link = Call(None, Command(options.split()), str(box.folder), {})
    listing = box.run("ldd app", check=False).stdout.encode()
    program = allocators.Executable(link, (box.folder / "app").read_bytes(), listing)
    assert (program.obstacle("mimalloc") == "") == expected


def test_huge_pages_are_asked_for_on_the_heap(box):
    box.write(
        "a.c", '#include <stdlib.h>\nint main(void) { return system("cat /proc/$PPID/smaps"); }'
    )
    label = box.run("gcc -dumpfullversion").stdout.strip()
    link = f'output = "app"\ncompiler = "gcc {label}"\nrecipe = "malloc=huge_pages"'
    box.write("smartcc.lock", f"format = 1\n[[link]]\n{link}\n")
    box.run("smartcc -O2 a.c -o app")
    assert " hg" in box.run("./app").stdout.partition("[heap]")[2].partition(".so")[0]
    assert needed(box) == ["libc.so.6"]


def test_mimalloc_can_have_huge_pages_and_outgrow_them(family_box):
    box = family_box
    box.write("a.c", HEAP_FLAGS)
    version = box.run(f"{box.cc.c} -dumpfullversion -dumpversion").stdout.strip()
    link = f'output = "app"\ncompiler = "{box.cc.family} {version}"'
    recipe = 'recipe = "malloc=mimalloc_huge_pages"'
    box.write("smartcc.lock", f"format = 1\n[[link]]\n{link}\n{recipe}\n")
    box.run("smartcc -O2 a.c -o app")
    assert needed(box) == ["libmimalloc.so.2", "libc.so.6"]
    small, large = box.run("./app").stdout.splitlines()
    assert (" hg" in small, " hg" in large) == (True, False)
    assert " hg" not in box.run(["sh", "-c", "ulimit -v 300000; ./app small"]).stdout


def test_a_named_level_is_for_all_units_and_needs_no_processor_in_the_lock(box):
    slow_program.build(box, mark="-march=x86-64-v2")
    report = box.json(f"{ONCE} --allow x86-64-v2 --without pgo,lto -- ./app")
    assert [each["native"] for each in report["recipes"].values()] == ["x86-64-v2"] * 2
    box.run("smartcc lock")
    assert "processor" not in (box.folder / "smartcc.lock").read_text()
    assert origins(box) == ["lock", "lock"]
    assert {"-march=x86-64-v2", "-ffp-contract=off"} <= set(box.log()[-2]["commands"][0])


def test_the_levels_of_this_processor_are_those_that_gcc_finds(box):
    for level in ("x86-64-v2", "x86-64-v3", "x86-64-v4"):
        box.write("a.c", f'int main(void) {{ return !__builtin_cpu_supports("{level}"); }}')
        box.run("gcc a.c")
        assert processor.lacks_level(level) == bool(box.run("./a.out", check=False).returncode)
