"""Random programs with floats, libm and complex numbers give stock's bits under any prediction."""

from pathlib import Path
from random import Random

import pytest
import random_programs

from smartcc.store import starter
from smartcc.toolchain import steps

PROGRAMS_FOR_EACH_SEED = 2
HAS_FMA = Path("/proc/cpuinfo").exists() and " fma " in Path("/proc/cpuinfo").read_text()


def test_a_predicted_build_of_a_random_program_gives_stocks_bits(each_box, program_seed):
    box, first = each_box, PROGRAMS_FOR_EACH_SEED * program_seed
    vetted = starter.vetted(box.cc.family)
    for seed in range(first, first + PROGRAMS_FOR_EACH_SEED):
        random = Random(f"options {seed}")
        box.predict(random.choice([each for each in vetted if "level=3" in each]), "level=3")
        box.write("p.c", random_programs.floats(seed, HAS_FMA))
        target = random.choice(["", "", "", "-mfma", "-mfma -ffp-contract=off"]) * HAS_FMA
        arguments = f"{random.choice(['-O1', '-O2', '-O2'])} {target} p.c -lm"
        box.run(f"smartcc {arguments} -o ours")
        assert box.last() in ("predicted", "float_sensitive")
        if box.last() == "predicted":
            box.run(f"{box.cc.c} {arguments} -o stock")
            assert box.run("./ours").stdout == box.run("./stock").stdout, (seed, arguments)


@pytest.mark.skipif(not HAS_FMA, reason="this processor cannot fuse")
def test_native_fuses_no_complex_product(each_box):
    box = each_box
    box.write(
        "p.c",
        """
        #include <stdio.h>
        double a[128], b[128], c[128];
        __attribute__((noinline)) void multiply(void) {
            for (int i = 0; i < 128; i += 2) {
                c[i] = a[i] * b[i] - a[i + 1] * b[i + 1];
                c[i + 1] = a[i] * b[i + 1] + a[i + 1] * b[i];
            }
        }
        int main(int argc, char **argv) {
            for (int i = 0; i < 128; i++) a[i] = argc / (i + 3.0), b[i] = argc / (i + 7.0);
            multiply();
            for (int i = 0; i < 128; i++) printf("%a\\n", c[i]);
        }
        """,
    )
    box.run(f"{box.cc.c} -O3 p.c -o stock")
    box.run([box.cc.c, "-O3", *steps.knob_flags(box.cc.family, {"native": "on"}), "p.c"])
    assert box.run("./a.out").stdout == box.run("./stock").stdout
