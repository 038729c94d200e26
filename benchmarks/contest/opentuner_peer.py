"""OpenTuner with what smartcc has: its flags, a profile, LTO, and a paired race of the leaders."""

from __future__ import annotations

import json
import math
import random
import re
import time
from pathlib import Path
from typing import Any

from contest import pairs
from contest.arena import JOBS, Arena, Compiler
from contest.commands import run
from smartcc.toolchain import knobs
from smartcc.toolchain.pgo.profile import IN_CONTEXT

_SHARE_TO_RACE = 0.15
_LABEL = "(with a context-sensitive profile)"
_NOT_OFFERED = {knobs.LEVEL, knobs.CS_PGO, knobs.UNSAFE_MATH, *knobs.ON_REQUEST.values()}
_PROFILE = {
    False: "-fprofile-use -Wno-coverage-mismatch -Wno-missing-profile",
    True: "-fprofile-use -Wno-backend-plugin",
}


def search(arena: Arena, budget: float, seed: int) -> tuple[Path, dict[str, Any]]:
    """Its best build and its account.

    The profile and the race are paid from the budget, and a context-sensitive profile is free.
    """
    python, stock, choices = arena.work.opentuner_python(), arena.stock, _choices(arena.compiler)
    start = time.monotonic()
    sources = arena.profiled_checkout()
    words = arena.compiler.expert_flags.split()
    expert = [knobs.PGO, knobs.LTO, *(name for name in choices if choices[name][0] in words)]
    task = {
        "cc": arena.compiler.cc,
        "clang": arena.compiler.is_clang,
        "level": arena.level,
        "choices": choices,
        "expert": {name: choices[name][0] for name in expert},
        "sources": str(sources),
        "make": arena.make_command(),
        "binary": arena.program.binary,
        "stock": str(arena.install(stock)),
        "command": arena.tuning_command,
        "spent": time.monotonic() - start,
        "budget": budget * (1 - _SHARE_TO_RACE),
        "seed": seed,
        "jobs": JOBS,
    }
    argv = [str(python), "-B", "-m", "contest.opentuner_search", json.dumps(task)]
    path = {"PYTHONPATH": str(Path(__file__).resolve().parent.parent)}
    account = json.loads(run(argv, arena.new_folder(), path))
    found = account.pop("leaders").items()
    leaders = {arena.base_flags: stock} | {flags: arena.work.keep(Path(at)) for flags, at in found}
    flags = _race(arena, leaders, budget * _SHARE_TO_RACE)
    if arena.compiler.is_clang and {"-flto", "-fprofile-use"} <= set(flags.split()):
        leaders = {flags: leaders[flags], f"{flags} {_LABEL}": _in_context(arena, flags)}
        flags = _race(arena, leaders, budget * _SHARE_TO_RACE / 3)
    return leaders[flags], account | {"flags": flags}


def _in_context(arena: Arena, flags: str) -> Path:
    folder = arena.profiled_checkout()
    arena.build(folder, f"{flags} {IN_CONTEXT}").unlink()
    run(arena.tuning_command, folder, {"LLVM_PROFILE_FILE": "later/%m.profraw"})
    parts = [profile := folder / "default.profdata", *folder.glob("later/*")]
    arena.compiler.merge_profiles(parts, folder / "both").replace(profile)
    return arena.build(folder, flags)


def _choices(compiler: Compiler) -> dict[str, list[str]]:
    """Each choice that smartcc's search has with nothing allowed, as the options of its values."""
    major = re.findall(r"(\d+)\.\d+\.\d+", compiler.version)[0]
    offered = {
        name: [
            options
            for value, options in knob.values.items()
            if knobs.is_safe(compiler.family, major, name, value)
        ]
        for name, knob in knobs.KNOBS[compiler.family].items()
        if name not in _NOT_OFFERED
    }
    offered[knobs.PGO] = [_PROFILE[compiler.is_clang]]
    return {name: options for name, options in offered.items() if options}


def _race(arena: Arena, builds: dict[str, Path], seconds: float) -> str:
    """All at once on one core, on the tuning input, for as many rounds as there is time for."""
    expected = run(arena.tuning_command, arena.install(arena.stock)).encode()
    end, draw, totals = time.monotonic() + seconds, random.Random(0), dict.fromkeys(builds, 0.0)
    while True:
        taken = pairs.sample(arena, builds, arena.tuning_command, expected, draw)
        totals = {name: total + math.log(taken[name]) for name, total in totals.items()}
        if time.monotonic() > end:
            return min(totals, key=totals.__getitem__)
