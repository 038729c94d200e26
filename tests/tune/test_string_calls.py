"""A profile does not turn memcpy into a slower instruction."""

import platform

import pytest
import slow_program

COPY = """
#include <string.h>
char from[999], to[999];
volatile int length = 200;
__attribute__((noinline)) void copy(void) {
    for (int i = 0; i < 9999; i++) { memcpy(to, from, length + i % 99); from[i % 99] += to[7]; }
}
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has the instruction")
@pytest.mark.parametrize("own", ["", "-mmemcpy-strategy=rep_8byte:-1:noalign"])
def test_memcpy_stays_a_call_unless_the_user_has_chosen(box, own):
    slow_program.write(box)
    box.write("work.c", COPY + slow_program.WORK % "copy();")
    box.write("Makefile", slow_program.MAKEFILE.replace("-O2", f"-O2 {own}"))
    box.run("make CC=smartcc")
    assert box.json("smartcc tune --json --trials 1 -- ./app")["adopted"]
    box.run("smartcc apply")
    box.run("make CC=smartcc")
    assert ("rep movs" in box.run("objdump -d app").stdout) == bool(own)
    assert ("stringop-strategy=libcall" in box.run("smartcc flags --json").stdout) != bool(own)
