"""Taking each choice out of the winner, to measure it and to drop it if it adds nothing."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field

from smartcc.measure import statistics
from smartcc.measure.processes import OutOfTime
from smartcc.measure.statistics import Estimate
from smartcc.toolchain import knobs
from smartcc.tuning.builder import Builder, Candidate
from smartcc.tuning.trials import Trial, Trials

_SAMPLES, _FINAL_SAMPLES = 5, 8
_NEGLIGIBLE = 0.004
_LOW_NOISE = 0.02  # above this, a few samples cannot show that a choice is needless


@dataclass
class Pruned:
    """``contributions``: how much better the winner was than itself without each kept choice."""

    trial: Trial
    contributions: dict[str, Estimate] = field(default_factory=dict)


def prune(trials: Trials, winner: Trial, most: float) -> Pruned:
    """Uses at most ``most`` trials and the clock's time. Choices that it does not reach stay."""
    builder, clock = trials.builder, trials.builder.replay.clock
    names = _choices(builder, winner.candidate)[: int(min(max(most - 1, 0), 99))]
    result, inert, needless = Pruned(winner), [], []
    to_finish = min(clock.left / 3, _seconds_to_finish(trials))
    clock.reserve += to_finish
    candidates = [_without(builder, winner.candidate, [name]) for name in names]
    with contextlib.suppress(OutOfTime), contextlib.closing(trials.run(candidates, 0)) as built:
        for name, trial in zip(names, built, strict=True):
            if trial.binary is winner.binary:
                inert.append(name)
            elif samples := trials.duel(trial.binary, winner.binary, _SAMPLES):
                reversed_ = [(without, whole) for whole, without in samples]
                result.contributions[name] = statistics.estimate(reversed_)
                if statistics.gain(reversed_) < _NEGLIGIBLE and trials.timer.noise <= _LOW_NOISE:
                    needless.append(name)
    clock.reserve -= to_finish
    # The level stays, as the vetted part that outlasts an edit is found by it.
    if dropped := [name for name in inert + needless if name != knobs.LEVEL]:
        with contextlib.suppress(OutOfTime):
            (plain,) = trials.run([_without(builder, winner.candidate, dropped)], 0)
            if plain.binary is not trials.stock and _is_as_good(trials, plain, winner):
                kept = {n: each for n, each in result.contributions.items() if n not in dropped}
                return Pruned(plain, kept)
    return result


def _choices(builder: Builder, candidate: Candidate) -> list[str]:
    """The likeliest to be needless come first."""
    names: dict[str, None] = {}
    for unit, recipe in zip(builder.project.units, candidate, strict=True):
        if unit in builder.scope.searched:
            names |= dict.fromkeys(recipe.as_json())
    return sorted(names, key=lambda name: name in (knobs.LEVEL, knobs.PGO, knobs.NATIVE))


def _without(builder: Builder, candidate: Candidate, names: list[str]) -> Candidate:
    return builder.within_scope(recipe.without(*names) for recipe in candidate)


def _is_as_good(trials: Trials, plain: Trial, winner: Trial) -> bool:
    if plain.binary is winner.binary:
        return True
    samples = trials.duel(plain.binary, winner.binary, _FINAL_SAMPLES)
    return bool(samples) and statistics.gain(samples) > -_NEGLIGIBLE


def _seconds_to_finish(trials: Trials) -> float:
    builder = trials.builder
    compiling = sum(builder.objects.stock_seconds[unit] for unit in builder.scope.searched)
    return 2 * compiling + _FINAL_SAMPLES * trials.timer.sample_seconds + 0.5
