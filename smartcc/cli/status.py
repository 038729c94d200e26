"""``smartcc status``."""

from __future__ import annotations

import argparse
import os
from contextlib import closing

from smartcc.applying import ageing, outdated
from smartcc.cli import background, output
from smartcc.kd import counters, database, decisions
from smartcc.kd.home import Home
from smartcc.kd.registry import Registry
from smartcc.toolchain import reasons

_ORIGINS = {
    "lock": "built with a locked recipe",
    "tuned": "built with a tuned recipe",
    "predicted": "built with a predicted recipe",
}


def run(arguments: argparse.Namespace) -> int:
    home = Home.find(dict(os.environ))
    calls = counters.read(home)
    lines = [f"{output.count(sum(calls.values()), 'compiler call')}"]
    for name, number in sorted(calls.items(), key=lambda pair: -pair[1]):
        meaning = _ORIGINS.get(name) or f"stock: {reasons.MEANINGS.get(name, name)}"
        lines.append(f"  {number:>7,}  {name:<20} {meaning}")
    programs = []
    with closing(database.connect(home)) as connection:
        tunings = decisions.tunings(connection)
        lines.append(output.count(len(tunings), "tuned program"))
        for program, speedup, low, high, objective, _ in tunings:
            units = decisions.of_program(connection, program)
            stale = decisions.is_out_of_date(units, home)
            applied = not outdated.files(connection, home, program)
            compiler = decisions.build_of(connection, program)[0]
            profiled = ageing.profiled_share(home, units) if stale else None
            programs.append(
                {
                    "program": program,
                    "speedup": speedup,
                    "interval": [low, high],
                    "stale": stale,
                    "profiled": profiled,
                    "applied": applied,
                    "compiler": compiler or next((each.compiler for each in units), None),
                }
            )
            gain = output.speedup(speedup, low, high) if speedup > 1 else "pinned to stock"
            if objective == "size":
                gain = f"tuned for size; {output.speedup(speedup, low, high)}"
            gain += f", with {compiler}" * bool(compiler)
            if stale:
                gain += "; stale, so tune it again"
                if profiled is not None:
                    gain += f" ({profiled:.0%} of the profiled work still has a profile)"
            elif not applied:
                gain += "; not in the file on disk, so run `smartcc apply` and build"
            lines.append(f"  {program}: {gain}")
    if database.files_set_aside(home):
        lines.append("A damaged KD was set aside; see `smartcc doctor`.")
    work, said = background.overview(Registry(home))
    lines += said if work.pop("programs") else []
    output.result(arguments, {"calls": calls, "programs": programs, "background": work}, lines)
    return 0
