"""The ways to build a program. Each sees the tuning input only."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from contest import opentuner_peer
from contest.arena import JOBS, Arena
from contest.commands import CommandFailed, run

_NATIVE_FLAGS = "-O3 -march=native -ffp-contract=off"
_OUTCOME = ("adopted", "speedup", "interval", "trials", "rejected", "seconds", "timing")
_ACCOUNTS = ("history", "cpu", "peak_memory")
_TOO_SHORT = "raise --budget"  # the advice with which tune refuses a budget


@dataclass(frozen=True)
class Rules:
    budget: float
    seed: int


@dataclass(frozen=True)
class Entry:
    """A build, what its search reported, and the build to time it beside if that is not stock."""

    binary: Path
    search: dict[str, Any] = field(default_factory=dict)
    rival: Path | None = None


def by_recipe(recipes: dict[str, Any]) -> list[dict[str, Any]]:
    """Each of ``tune``'s recipes once, with the names of its units."""
    units: dict[str, list[str]] = {}
    for source, recipe in recipes.items():
        units.setdefault(json.dumps(recipe), []).append(Path(source).name)
    return [{"recipe": json.loads(recipe), "units": names} for recipe, names in units.items()]


class _Smartcc:
    """A checkout that is built through smartcc, which starts from the starter KD alone."""

    def __init__(self, arena: Arena, **variables: str) -> None:
        self._arena, self._folder = arena, arena.checkout()
        self._variables = variables | arena.fresh_smartcc()
        self.predicted = self._build()

    def tune(self, rules: Rules, *options: str, share: float = 1.0) -> Entry:
        argv = ["smartcc", "tune", "--json", "--budget", f"{rules.budget * share:g}", *options]
        argv += ["--seed", str(rules.seed), "--jobs", str(JOBS)]
        if extension := self._arena.program.extension:
            argv += ["--target", extension]
        printed = run([*argv, "--", *self._arena.tuning_command], self._folder, self._variables)
        report = json.loads(printed)
        search = {key: report[key] for key in (*_OUTCOME, *_ACCOUNTS)}
        search["recipes"] = by_recipe(report["recipes"])
        return Entry(self._build(), search)

    def _build(self) -> Path:
        return self._arena.build(self._folder, self._arena.base_flags, self._variables)


def _stock(arena: Arena, rules: Rules) -> Entry:
    """Timed beside itself, it shows the error of the method."""
    return Entry(arena.stock)


def _o3(arena: Arena, rules: Rules) -> Entry:
    return Entry(arena.build(arena.checkout(), "-O3"))


def _predicted(arena: Arena, rules: Rules) -> Entry:
    return Entry(_Smartcc(arena).predicted)


def _tuned(arena: Arena, rules: Rules) -> Entry:
    return _Smartcc(arena).tune(rules)


def _quick(arena: Arena, rules: Rules) -> Entry:
    smartcc = _Smartcc(arena)
    try:
        return smartcc.tune(rules, share=0.1)
    except CommandFailed as failure:
        if _TOO_SHORT not in failure.stderr:
            raise
        return Entry(smartcc.predicted, {"refused": True})


def _random(arena: Arena, rules: Rules) -> Entry:
    return _Smartcc(arena).tune(rules, "--strategy", "random")


def _native(arena: Arena, rules: Rules) -> Entry:
    entry = _Smartcc(arena, SMARTCC_ALLOW="native").tune(rules, "--allow", "native")
    return Entry(entry.binary, entry.search, arena.build(arena.checkout(), _NATIVE_FLAGS))


def _pgo(arena: Arena, rules: Rules) -> Entry:
    flags = f"{arena.compiler.expert_flags} -flto -fprofile-use"
    return Entry(arena.build(arena.profiled_checkout(), flags))


def _opentuner(arena: Arena, rules: Rules) -> Entry:
    return Entry(*opentuner_peer.search(arena, rules.budget, rules.seed))


CONTENDERS: dict[str, Callable[[Arena, Rules], Entry]] = {
    "stock": _stock,
    "O3": _o3,
    "predicted": _predicted,
    "quick": _quick,
    "tuned": _tuned,
    "pgo": _pgo,
    "random": _random,
    "opentuner": _opentuner,
    "native": _native,
}
