"""A profile from tiny tests does not cost real input the fast loops that stock has."""

import os
import platform
import re
import shutil

import pytest
from sandbox import GCC, Sandbox, Toolchain, need

from smartcc.toolchain import loops

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86-64 code")

TOOLS = os.environ.get("CURRENT_TOOLS", "CURRENT_TOOLS")
LIBRARY = """
#include <stddef.h>
static unsigned char shifted(unsigned char c) { return c >= '0' && c <= '9' ? c + 49 : c; }
void shift_digits(unsigned char *restrict to, const unsigned char *restrict from, size_t n) {
    for (size_t i = 0; i < n; i++) to[i] = shifted(from[i]);
}
unsigned check_word(const unsigned char *p, size_t n) {
    unsigned short word = 7;
    while (n--) {
        word ^= *p++ << 8;
        for (int bit = 0; bit < 8; bit++) word = word & 0x8000 ? word << 1 ^ 0x8005 : word << 1;
    }
    return word;
}
unsigned residue(const unsigned char *p, size_t n) {
    unsigned sum = 1;
    for (size_t i = 0; i < n; i++) sum += p[i], sum = sum >= 65521 ? sum - 65521 : sum;
    return sum;
}
static unsigned often(unsigned n) { return n * 0x4321abc; }
static unsigned once(unsigned n) { return n * 0x8765def; }
unsigned (*volatile steps[])(unsigned) = {often, once};
unsigned hot(unsigned n) { return steps[0](n) + 1; }
unsigned brief(unsigned n) { return steps[1](n) + 1; }
"""
TEST = """
#include <stddef.h>
void shift_digits(void *, const void *, size_t);
unsigned check_word(const void *, size_t), hot(unsigned), brief(unsigned);
unsigned residue(const void *, size_t);
int main(void) {
    char text[6];
    unsigned sum = brief(1);
    for (int i = 0; i < 3000; i++)
        shift_digits(text, "room 7", 6), sum += check_word(text, 6) + residue(text, 6) + hot(i);
    return text[5] != 'h' || !sum;
}
"""
MAKEFILE = """
CFLAGS = -O%s -fPIC
libtext.so: text.o
\t$(CC) $(CFLAGS) -shared $^ -o $@
test_text: test_text.o libtext.so
\t$(CC) test_text.o ./libtext.so -o $@
check: test_text
\t./test_text
"""


def shape(box, path):
    """What matters of the code that is in the file."""
    listing = box.run(f"objdump -d --no-show-raw-insn {path}").stdout
    code = dict(re.findall(r"(?s)<(\w+)>:\n(.*?\n)(?:\n|$)", listing))
    bits = code["check_word"]
    return {
        "whole vectors": bool(re.search(r"movdqu +\S*\(%r\w+,%r\w+,1\),", code["shift_digits"])),
        "branches on bits": bool(re.search(r"\tjn?s ", bits)) or "cmov" not in bits,
        "selects": "cmov" in code["residue"],
        "inlines the hot target": "0x4321abc" in code["hot"],
    }


def tuned(tmp_path, compiler, level):
    """A sandbox, and the shape that a build with its profile must have."""
    need(compiler)
    family = "clang" if "clang" in compiler else "gcc"
    box = Sandbox(tmp_path, Toolchain(family, compiler, compiler, None))
    for name, text in (("text.c", LIBRARY), ("test_text.c", TEST), ("Makefile", MAKEFILE % level)):
        box.write(name, text)
    box.run(f"{compiler} -O{level} -fPIC -c text.c -o stock")
    stock = shape(box, "stock")
    assert stock["selects"]
    assert stock["whole vectors"] or (family, level) == ("gcc", 2)
    assert not stock["inlines the hot target"]
    box.run("make CC=smartcc")
    assert box.json("smartcc tune --json --trials 1")["adopted"]
    box.run("make -B CC=smartcc")
    assert (box.last(), "-flto" in str(box.log()[-1])) == ("tuned", True)
    return box, stock | {"inlines the hot target": True}


@pytest.mark.parametrize(
    ("compiler", "level"),
    [(GCC.c, 2), (f"{TOOLS}/gcc", 3), ("clang", 2), ("clang-22", 3)],
    ids=["gcc", "newest gcc", "clang", "clang-22"],
)
def test_the_unit_and_the_link_keep_stocks_loops_and_still_gain(tmp_path, compiler, level):
    box, wanted = tuned(tmp_path, compiler, level)
    assert shape(box, "text.o") == shape(box, "libtext.so") == wanted
    assert level == 3 or not wanted["branches on bits"]
    if box.cc.family == "gcc":  # in a busy program, a function that ran once keeps its counts too
        assert "0x8765def" in box.run("objdump --disassemble=brief libtext.so").stdout


@pytest.mark.parametrize(("compiler", "level"), [(GCC.c, 3), ("clang-19", 2)])
def test_so_does_every_other_way_to_the_profile(tmp_path, compiler, level):
    box, wanted = tuned(tmp_path, compiler, level)
    assert shape(box, "libtext.so") == wanted
    sources = shutil.ignore_patterns("*.o", "*.so")
    shutil.copytree(box.folder, box.base / "stranger", ignore=sources)
    box.run("smartcc lock")
    box.run("smartcc flags --format make")
    shutil.copytree(box.folder, box.base / "checkout", ignore=sources)
    for folder, words, home, origin in (
        ("../stranger", "CC=smartcc", box.home.folder, "recognised"),
        ("../checkout", "CC=smartcc", str(box.base / "empty"), "lock"),
        ("../checkout", f"-B -f Makefile -f smartcc.mk CC={compiler}", None, "lock"),
    ):
        box.run(f"make {words}", cwd=folder, SMARTCC_HOME=home)
        assert box.last() == origin
        assert shape(box, f"{folder}/text.o") == shape(box, f"{folder}/libtext.so") == wanted


def test_gcc_unrolls_nothing_in_a_unit_that_ran_little(box):
    brief = TEST.replace("3000", "600")
    for name, text in (("text.c", LIBRARY), ("test_text.c", brief), ("Makefile", MAKEFILE % 2)):
        box.write(name, text)
    box.run("make CC=smartcc")
    assert box.json("smartcc tune --json --trials 1")["adopted"]
    box.run("make -B CC=smartcc")
    assert box.run("objdump --disassemble=residue libtext.so").stdout.count("cmov") == 1
    assert shape(box, "libtext.so")["inlines the hot target"]
    assert "0x8765def" not in box.run("objdump --disassemble=brief libtext.so").stdout


ASSEMBLY = """
wide:
1:  movdqu (%rdi,%rax), %xmm0; paddb %xmm1, %xmm0; add $16, %rax; cmp %rax, %rsi; jne 1b; ret
narrow:
1:  movd (%rdi,%rax), %xmm0; movd %xmm0, (%rdx,%rax); add $4, %rax; cmp %rax, %rsi; jne 1b; ret
nested:
1:  call memset
2:  test %eax, %eax; cmovs %edx, %eax; dec %ecx; jne 2b
    dec %esi; jne 1b; ret
scattered:
1:  test %eax, %eax; js 3f
2:  cmovs %edx, %eax; dec %ecx; jne 1b; ret
3:  inc %eax; jmp 2b
no_loop:
    test %eax, %eax; js 2f
1:  cmovs %edx, %eax; ret
2:  inc %eax; jmp 1b
"""


def test_loops_are_found_by_their_flow_and_told_apart(box):
    box.write("a.s", ASSEMBLY)
    box.run("gcc -c a.s")
    found = loops.functions(box.run([*loops.DISASSEMBLE, "a.o"]).stdout)
    assert {name: (each.loops, each.branches, {*each.forms}) for name, each in found.items()} == {
        "wide": (1, 0, {loops.VECTOR_LOOP}),
        "narrow": (1, 0, set()),
        "nested": (1, 0, {loops.SELECTING_LOOP, "memset"}),
        "scattered": (1, 1, set()),
        "no_loop": (0, 0, set()),
    }


def test_a_predicted_level_keeps_a_conditional_move(box):
    box.predict("level=3")
    box.write("text.c", LIBRARY)
    box.run("gcc -O2 -c text.c -o stock.o")
    box.run("gcc -O3 -c text.c -o plain.o")
    box.run("smartcc -O2 -c text.c")

    def jumps(name):
        listing = box.run(f"objdump --disassemble=check_word {name}").stdout
        return len(re.findall(r"\tj(?!mp)", listing))

    assert box.last() == "predicted"
    assert jumps("text.o") <= jumps("stock.o") < jumps("plain.o")
