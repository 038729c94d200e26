"""Passes that are off by default, alone and in mixes with PGO and LTO, on random programs.

To admit another compiler version, add it to `knobs.SOAKED` and to the sandbox's toolchains, and run
this file with `--csmith 12` or more.
"""

import itertools
import shutil
from pathlib import Path
from random import Random

import pytest
import random_programs
from sandbox import need

from smartcc.toolchain import knobs, steps

FIRST_SEED = 2_000_000
KINDS = ("nests", "machines", "floats", "csmith")
MIXES = ("", "pgo", "lto", "pgo lto")


def run(box, program):
    done = box.run(["sh", "-c", f"ulimit -t 2; exec ./{program}"], check=False)
    return done.returncode, done.stdout


def write_program(box, kind, seed):
    """Return the options that it needs, and what its unoptimised build prints."""
    options = ["-w", "p.c", "-lm"]
    if kind == "floats":  # folding is no fault of a pass
        options += ["-fno-builtin", "-ffp-contract=off"]
        options += ["-fcx-limited-range"] * (box.cc.family == "gcc")
    for each in itertools.count(FIRST_SEED + 50 * seed):
        if kind == "csmith":
            need("csmith")
            options.append(f"-I{Path(shutil.which('csmith')).resolve().parents[1]}/include/csmith")
            box.write("p.c", box.run(f"csmith --seed {each} --max-funcs 3").stdout)
        else:
            box.write("p.c", getattr(random_programs, kind)(each))
        box.run([box.cc.c, "-O0", *options, "-o", "stock"])
        expected = run(box, "stock")
        if kind != "csmith" or expected[0] == 0:  # some of csmith's never end
            return options, expected


def recorded_profile(box, options):
    box.run([box.cc.c, "-O3", "-fprofile-generate=counts", *options, "-o", "ours"])
    box.run("./ours")
    if box.cc.family == "clang":
        merge = Path(box.cc.opt).resolve().with_name("llvm-profdata")
        box.run([merge, "merge", "-o", "counts/default.profdata", *box.folder.glob("counts/*raw")])
    return ["-fprofile-use=counts"]


@pytest.mark.parametrize("kind", KINDS)
def test_passes_that_are_off_by_default_keep_a_programs_output(
    each_box, kind, program_seed, request
):
    box, family, random = each_box, each_box.cc.family, Random(f"{kind} {program_seed}")
    major = box.run([box.cc.c, "-dumpversion"]).stdout.strip().partition(".")[0]
    offered = [word.split("=") for word, majors in knobs.SOAKED[family].items() if major in majors]
    if not offered:
        pytest.skip(f"{family} {major} is given no such pass")
    options, expected = write_program(box, kind, program_seed)
    assert expected[0] == 0
    trials = [({name: value}, "") for name, value in offered]
    trials += [(dict(random.sample(offered, len(offered) * 2 // 3)), mix) for mix in MIXES]
    if request.config.getoption("--csmith") <= 2:
        trials = random.sample(trials[-len(MIXES) :], 1)
    profile = recorded_profile(box, options) if any("pgo" in mix for _, mix in trials) else []
    for settings, mix in trials:
        flags = steps.knob_flags(family, settings) + profile * ("pgo" in mix)
        if "lto" in mix:
            tuning = [after for word, after in itertools.pairwise(flags) if word == "-mllvm"]
            flags += ["-flto", *(f"-Wl,-plugin-opt={word}" for word in tuning)]
        box.run([box.cc.c, "-O3", *flags, *options, "-o", "ours"])
        assert run(box, "ours") == expected, flags
