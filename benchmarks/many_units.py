"""Time the first trial of ``tune``, and ``lock``, on a project of many tiny units that all run."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from contest.arena import JOBS
from contest.commands import BenchError, run, say
from contest.report import markdown

_CALLS = 60_000_000  # about a fifth of a second
_MAKEFILE = """\
CFLAGS = -O2
app: $(patsubst %.c,%.o,$(sort $(wildcard *.c)))
\t$(CC) -o $@ $^
"""
_UNIT = """\
unsigned step{number}(unsigned state)
{{
    return (state ^ state >> {shift}) * {factor}u + {number};
}}
"""
_MAIN = """\
#include <stdio.h>
{declarations}
int main(void)
{{
    unsigned state = 1;
    for (int round = 0; round < {rounds}; round++) {{
{calls}    }}
    printf("%u\\n", state);
}}
"""


def write_project(folder: Path, units: int) -> None:
    folder.mkdir()
    for number in range(units):
        text = _UNIT.format(number=number, shift=5 + number % 17, factor=2 * number + 69069)
        (folder / f"step{number}.c").write_text(text)
    main = _MAIN.format(
        declarations="".join(f"unsigned step{number}(unsigned);\n" for number in range(units)),
        calls="".join(f"        state = step{number}(state);\n" for number in range(units)),
        rounds=max(1, _CALLS // units),
    )
    (folder / "main.c").write_text(main)
    (folder / "Makefile").write_text(_MAKEFILE)


def measure(compiler: str, units: int, scratch: Path) -> list[str]:
    folder = scratch / "project"
    write_project(folder, units)

    def timed(*argv: str) -> tuple[float, str]:
        start = time.monotonic()
        variables = {"SMARTCC_CC": compiler, "SMARTCC_HOME": str(scratch / "state")}
        printed = run(argv, folder, variables)
        return time.monotonic() - start, printed

    build, _ = timed("make", f"-j{JOBS}", "CC=smartcc")
    options = "--json", "--trials", "1", "--jobs", str(JOBS)
    tune, printed = timed("smartcc", "tune", *options, "--", "./app")
    first = json.loads(printed).get("milestones", {}).get("first_trial_finished")
    lock, _ = timed("smartcc", "lock")
    seconds = ("none" if each is None else f"{each:.1f}" for each in (build, first, tune, lock))
    return [compiler, str(units), *seconds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compilers", nargs="+", default=["gcc", "clang-19"])
    parser.add_argument("--units", type=int, default=1000, help="default: 1000")
    arguments = parser.parse_args()
    if arguments.units < 1:
        parser.error("--units must be at least 1")
    rows = [["compiler", "units", "build, s", "first trial done, s", "whole tune, s", "lock, s"]]
    try:
        for compiler in arguments.compilers:
            with tempfile.TemporaryDirectory() as scratch:
                rows.append(measure(compiler, arguments.units, Path(scratch)))
    except BenchError as error:
        say(str(error))
        return 1
    print("\n".join(markdown(rows)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
