"""``smartcc compare``."""

from __future__ import annotations

import argparse
import math
import os
from collections.abc import Iterator
from contextlib import closing

from smartcc.cli import output, workloads
from smartcc.errors import some_of
from smartcc.measure import orphans, scoring, verdicts
from smartcc.measure.clock import Clock
from smartcc.measure.harness import PAIRED
from smartcc.measure.statistics import Estimate
from smartcc.measure.workload import EXE
from smartcc.rebuild.replay import Replay
from smartcc.store.settings.lookup import Settings
from smartcc.tune import used_files
from smartcc.tune.comparison import Compared, Wishes, compare, estimate_of

_MOST_FILES = 6


def run(arguments: argparse.Namespace) -> int:
    """Returns 1 if the built files give other output than stock."""
    scripts = [*arguments.run, arguments.serve or ""]
    has_own_programs = arguments.run and not any(EXE in each for each in scripts)
    if has_own_programs and not (arguments.words or arguments.target):
        arguments.words = ["/bin/sh"]
    target, workload = workloads.named(arguments, finds_its_files=True)
    wishes = Wishes(arguments.timing, arguments.budget, arguments.jobs)
    orphans.adopt()
    with closing(Replay(Settings(dict(os.environ)).home, Clock(math.inf))) as replay:
        workload = workloads.with_standard_input(workload, replay)
        if arguments.target:
            subject = used_files.of_target(target, workload, replay)
        else:
            subject = used_files.of_command(workload, replay, output.say)
        found = compare(subject, wishes, replay, output.say)
    output.result(arguments, _data(found), _lines(found))
    return int(found.same_output is False)


def _data(found: Compared) -> dict[str, object]:
    return {
        "verdict": found.verdict,
        **_figure(found.estimate),
        "timing": found.harness.method,
        "pairs": len(found.samples),
        "time": found.seconds and dict(zip(("stock", "tuned"), found.seconds, strict=True)),
        "size": found.size._asdict(),
        "memory": found.memory and found.memory._asdict(),
        "files": [link.found_at for link in found.subject.used],
        "is_stock": found.is_stock,
        "same_output": found.same_output,
        "workloads": [
            {"command": command, **_figure(estimate_of(samples))}
            for command, samples in found.commands.items()
        ],
    }


def _figure(estimate: Estimate | None) -> dict[str, object]:
    return estimate.as_json() if estimate else {"speedup": None, "interval": None}


def _lines(found: Compared) -> Iterator[str]:
    names = [os.path.relpath(link.found_at) for link in found.subject.used]
    how = "side by side on one core" if found.harness.method == PAIRED else "in turn"
    pairs = output.count(len(found.samples), "pair")
    yield f"Compared {some_of(names, _MOST_FILES)} with stock, in {pairs} of runs taken {how}."
    if found.estimate:
        yield f"Speed-up over stock: {found.estimate}"
        for command, samples in found.commands.items() if len(found.commands) > 1 else ():
            yield f"  {estimate_of(samples)}  {command}"
    if seconds := found.seconds:
        clock = "CPU " if found.harness.times_the_cpu else ""
        yield f"Median {clock}time: {seconds[1]:.3g} s, from stock's {seconds[0]:.3g} s."
    yield f"Code and data: {found.size}."
    if memory := found.memory:
        yield f"Peak memory: {memory.tuned / 1e6:.1f} MB, from stock's {memory.stock / 1e6:.1f} MB."
    yield from _doubts(found)
    yield verdicts.sentence(found.verdict, "this build")


def _doubts(found: Compared) -> Iterator[str]:
    harness, estimate = found.harness, found.estimate
    if found.same_output is None:
        yield "The output was not compared, as stock's own varies; --check can judge it."
    elif not found.same_output:
        fault = "fails --check" if found.subject.workload.check else "differs from stock's"
        yield f"The output {fault}, so the two may not have done the same work."
    if found.is_stock:
        yield "These files have stock's code. If you have tuned, run `smartcc apply` and build."
    elif not estimate:
        yield "The budget holds too few runs for a figure; raise --budget, or leave it out."
    elif found.verdict in (verdicts.FASTER, verdicts.SLOWER):
        return
    elif scoring.is_mostly_start_up(harness):
        yield "The command is so short that its time is mostly start-up; give it more input."
    elif not estimate.is_narrow:
        yield "The times vary too much to show a small change; raise --budget."
    elif harness.check.left_out and not harness.figure:
        yield "If it runs for a fixed time, score what it prints, with --maximize or --minimize."
