"""Stand-ins leave unoptimised what hardly runs. No result does."""

import pytest
import slow_program
from hypothesis import given
from hypothesis import strategies as st
from slow_program import same_code
from test_tune_costs import says_compile_takes

from smartcc.toolchain import elf
from smartcc.tune import cold_functions

SPINS = "".join(f"if (spin > {n}) spin = spin * {n} + 1;" for n in range(2, 80))
# smartcc adds many counts to these, which must not make their function look hot.
LOOPS = "while (spin > 1) while (spin > 2) while (spin > 3) spin--;" * 20
COLD = """
static __attribute__((noinline, used)) void hidden(void) { volatile int spin = 0; SPINS }
void unused(void) { volatile int spin = 1; int seven = 7; MORE; SPINS }
__attribute__((constructor)) void set_up(void) { volatile int spin = 0; int seven = 7; MORE; LOOPS }
""".replace("SPINS", SPINS).replace("LOOPS", LOOPS)


def tuned_on_stand_ins(box, more=""):
    """Returns the size of each function in each stand-in's object, and in the program."""
    slow_program.write(box, mark="-mtune=native")
    box.write("work.c", slow_program.WORK % "" + COLD.replace("MORE", more))
    (kept := box.base / "kept").mkdir()
    wrapper = box.bin / "marking-cc"
    copy = f'while [ "$1" != -o ]; do shift; done; cp "$2" {kept}'
    keep = f' || exit; case "$*" in *-fprofile-use*-fno-lto*" -c "*) {copy};; esac\n'
    wrapper.write_text(wrapper.read_text().replace("exec ", "").rstrip() + keep)
    box.run("make CC=smartcc")
    says_compile_takes(box, "work.o", 8)
    report = box.json("smartcc tune --json --trials 9 --output ../best -- ./app")
    assert (report["stand_ins"] >= 4, report["speedup"] > 2) == (True, True)
    box.run("smartcc apply")
    box.run("make CC=smartcc")
    assert same_code(box, "app", "../best")
    return [sizes(path) for path in kept.iterdir()], sizes(box.folder / "app")


def sizes(path):
    return {each.name: each.size for each in elf.symbols(path.read_bytes())}


def test_only_stand_ins_have_cold_functions_unoptimised(family_box):
    # Without optimisation, each of these is a store.
    stores = "int idle;" + "idle = seven;" * 2000
    stand_ins, program = tuned_on_stand_ins(family_box, stores)
    for name, optimised in {"unused": 4000, "set_up": 7000}.items():
        assert min(each[name] for each in stand_ins if "work" in each) > 8000
        assert program.get(name, 0) < optimised


@pytest.mark.lengthy
def test_a_function_that_builds_only_if_optimised_still_gets_stand_ins(box):
    tuned_on_stand_ins(box, '__asm__ volatile("" :: "i"(seven))')


@given(st.dictionaries(st.text(), st.tuples(st.integers(1, 10**5), st.integers(0, 10**9))))
def test_cold_functions_have_little_of_the_counts_and_none_if_small(functions):
    size, count = ({name: pair[at] for name, pair in functions.items()} for at in (0, 1))
    cold = cold_functions.coldest(size, count)
    assert 19 * sum(count[name] for name in cold) <= sum(count.values())
    never_run = {name for name in size if not count[name]}
    assert never_run <= cold <= never_run | {name for name in size if size[name] > 256}
